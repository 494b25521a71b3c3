"""What the gateway needs to know of an API, and the common form that its conversations are read into."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from scorecard.gateway.wire import Refused
from scorecard.records import Json


@dataclass(frozen=True)
class Item:
    """Its `kind` is `system`, `user`, `assistant`, `reasoning`, `call`, `result`, or a `link` to a reply."""

    kind: str
    text: str = ""  # a call's arguments
    id: str | None = None
    name: str | None = None
    error: bool = False

    def checked(self) -> Item:
        """It is read from JSON that a program or a provider wrote, so its fields may hold anything."""
        if not all(isinstance(each, str) for each in (self.kind, self.text, self.id or "", self.name or "")):
            raise TypeError("a role, text, id or name is not a string")
        return self


@dataclass(frozen=True)
class ParsedReply:
    """A response, put together. `finish` is None when it broke off, or holds an error instead."""

    message: Any
    items: Sequence[Item]
    finish: str | None
    model: str | None


class Dialect(ABC):
    name: ClassVar[str]  # also its source in scorecard.provider.usage
    conversation_keys: ClassVar[tuple[str, ...]]  # the other keys of a request are its parameters
    params: ClassVar[Mapping[str, str]]  # where each `--param` goes in a request, as a dotted path

    @abstractmethod
    def confine(self, body: Json) -> list[str]:
        """Remove the tools that would run at the provider, and name them."""

    @abstractmethod
    def items(self, body: Json) -> Iterator[Item]:
        """A request's conversation."""

    @abstractmethod
    def answer(self, events: Sequence[Json], streamed: bool) -> ParsedReply:
        """Read a stream's events, or the one body of a response that was not streamed."""

    @abstractmethod
    def closes(self, event: Json) -> bool:
        """Whether a program could take the reply for complete on seeing this event."""

    def tools(self, body: Json) -> list[Json]:
        return objects(body.get("tools"))


def objects(value: Any) -> list[Json]:
    """A field that holds a list of objects, one object, or nothing."""
    found = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in found):
        raise TypeError(f"expected objects, not {value!r:.80}")
    return found


def parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def keep_tools(holder: Json, allowed: Callable[[Json], bool], key: str = "tools") -> list[str]:
    """Filter `holder[key]`, and name what went."""
    tools = objects(holder.get(key))
    removed = [str(tool.get("type")) for tool in tools if not allowed(tool)]
    if removed:
        holder[key] = [tool for tool in tools if allowed(tool)]
        if not holder[key] and holder.get("type") is None:
            drop(holder, key, "parallel_tool_calls", "tool_choice")
        elif isinstance(choice := holder.get("tool_choice"), dict) and _chooses_removed(choice, tools, allowed):
            del holder["tool_choice"]
    return removed


def _chooses_removed(choice: Json, tools: list[Json], allowed: Callable[[Json], bool]) -> bool:
    key = "name" if "name" in choice else "type"
    return any(tool.get(key) == choice.get(key) for tool in tools if not allowed(tool))


def drop(body: Json, *keys: str) -> list[str]:
    return [key for key in keys if body.pop(key, None) is not None]


def refuse_address(address: Any) -> None:
    if isinstance(address, str) and not address.startswith("data:"):
        raise Refused("An input given by its address would be fetched by the provider. Send its bytes instead.")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
