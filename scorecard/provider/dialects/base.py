"""What there is to know of an API, and the common form that its conversations are read into."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from scorecard.records import Json

# What a model is doing, as the display words it.
THINKING = "thinking"
WRITING = "writing"
CALLING = "writing a call"
NO_TEXT = "(empty)"  # servers reject a conversation that holds an empty turn


class RemoteInput(ValueError):
    """A conversation gives an image or a file by its address, which the provider would fetch."""


@dataclass(frozen=True)
class Item:
    """One piece of a conversation.

    Its `kind` is `system`, `user`, `assistant`, `reasoning`, `call`, `result`, or a `link` to an earlier reply.
    """

    kind: str
    text: str = ""  # of a call, its arguments
    id: str | None = None
    name: str | None = None
    error: bool = False
    commentary: bool = False  # said on the way, and no part of a final answer

    def checked(self) -> Item:
        """Raise TypeError unless its fields are text. They come from JSON that a program or a provider wrote."""
        if not all(isinstance(each, str) for each in (self.kind, self.text, self.id or "", self.name or "")):
            raise TypeError("a role, text, id or name is not a string")
        return self


@dataclass(frozen=True)
class Assembled:
    """A response put together. `message` is in the provider's own form, and `reason` is its own word for the end."""

    message: Json
    reason: str | None  # None when the response broke off, or is no reply
    model: str | None = None


@dataclass(frozen=True)
class Turn:
    """An earlier reply as it goes back, and how many tool calls it holds."""

    blocks: list[Json]
    calls: int


class Dialect(ABC):
    name: ClassVar[str]  # also its source in scorecard.provider.usage
    path: ClassVar[re.Pattern[str]]  # how the path of a model call ends
    conversation_keys: ClassVar[tuple[str, ...]]  # the other keys of a request are its tools and parameters
    params: ClassVar[Mapping[str, str]]  # where each `--param` goes in a request, as a dotted path

    @abstractmethod
    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        """Put a reply together from a stream's events, or from the one body of a response that was not streamed."""

    @abstractmethod
    def said(self, message: Json) -> Iterator[Item]:
        """Read the reasoning, text and calls of an assembled message."""

    @abstractmethod
    def activity(self, event: Json) -> str | None:
        """Say what an event shows the model to be doing. One that only keeps the connection open shows nothing."""

    @abstractmethod
    def closes(self, event: Json) -> bool:
        """Say whether a client could take the reply for complete on seeing this event."""

    @abstractmethod
    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        """Give the blocks in which a message goes back: as they came, but for what a server would reject."""

    @abstractmethod
    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        """Put each turn in the place of its stand-in, which is known by its text."""

    def is_last(self, event: Json) -> bool:
        """Say whether nothing follows this event in a stream."""
        return False

    def ask_for_stream(self, url: str, body: Json) -> str:
        """Make a request ask for a stream, and return its address."""
        body["stream"] = True
        return url

    def add_defaults(self, body: Json) -> None:  # noqa: B027  (most APIs need none)
        """Add to a request of our own what this API needs and litellm leaves out."""

    def parameters(self, body: Json) -> Json:
        """Return a request without its conversation and its tools."""
        return {key: value for key, value in body.items() if key not in (*self.conversation_keys, "tools")}


class GatewayDialect(Dialect):
    """An API that programs may speak to the gateway, so that its requests must be read too."""

    @abstractmethod
    def items(self, body: Json) -> Iterator[Item]:
        """Read a request's conversation."""

    def as_quoted(self, item: Item) -> Item:
        """Give an item of a reply as `items` will read it, when a later request quotes it."""
        return item

    def tools(self, body: Json) -> list[Json]:
        """List the tools that a request offers."""
        return objects(body.get("tools"))


def objects(value: Any) -> list[Json]:
    """Read a field that holds a list of objects, one object, or nothing."""
    if value is None:
        return []
    found = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in found):
        raise TypeError(f"expected objects, not {value!r:.80}")
    return found


def parts(content: Any) -> list[Json]:
    """Read a message's content as a list of parts. Bare text is a part too."""
    listed = content if isinstance(content, list) else [content]
    found = []
    for part in listed:
        if isinstance(part, str):
            found.append({"type": "text", "text": part})
        else:
            found += objects(part)
    return found


def last_value(events: Sequence[Json], key: str) -> Any:
    """Find what the latest event that has this key says."""
    return next((event[key] for event in reversed(events) if event.get(key)), None)


def has_words(value: Any) -> bool:
    """Say whether a piece of a stream holds anything but blanks."""
    if isinstance(value, str):
        return bool(value.strip())
    return bool(value)


def refuse_address(address: Any) -> None:
    """Raise RemoteInput for an address, unless it holds the data itself."""
    if isinstance(address, str) and not address.startswith("data:"):
        raise RemoteInput("An input given by its address would be fetched by the provider. Send its bytes instead.")


def as_text(value: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def as_object(arguments: Any) -> Json:
    """Return a call's arguments if they are an object. Servers reject any other kind in a conversation."""
    if isinstance(arguments, dict):
        return arguments
    return {}


def parsed_arguments(written: str) -> Any:
    """Parse the arguments that a stream wrote in pieces. Those that were cut off stay as they were written."""
    try:
        return json.loads(written)
    except ValueError:
        return written


def swap_turns(blocks: list[Json], turns: Mapping[str, Turn], *, calls_follow: bool) -> list[Json]:
    """Replace each stand-in among these blocks. With `calls_follow`, its calls are the blocks after it."""
    swapped: list[Json] = []
    place = 0
    while place < len(blocks):
        block = blocks[place]
        place += 1
        turn = turns.get(_first_text(block))
        if turn is None:
            swapped.append(block)
            continue
        swapped += turn.blocks
        if calls_follow:
            place += turn.calls
    return swapped


def _first_text(block: Json) -> str:
    first = next(iter(parts(block.get("content"))), block)
    return str(first.get("text"))
