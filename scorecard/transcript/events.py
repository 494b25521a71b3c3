"""The events of a transcript, as types. docs/archive.md describes the JSON that they are read from.

A user's agent may record any fields, and an archive may come from a later release. So reading never fails: a field
of the wrong type counts as missing, and an unknown event keeps only its name and text.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from scorecard.outcomes import Stop
from scorecard.records import BUCKETS, Json, Tokens

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """A tool call. Its `arguments` are as the model wrote them, which may not be JSON."""

    id: str
    name: str
    arguments: str

    def parsed_arguments(self) -> Json | None:
        """Return the arguments by name, or None when the model wrote anything but a JSON object."""
        try:
            value = json.loads(self.arguments, parse_constant=str)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True, kw_only=True)
class BaseEvent:
    t: float | None = None  # seconds since the attempt began
    thread: str | None = None  # None is the main conversation


@dataclass(frozen=True, kw_only=True)
class StartEvent(BaseEvent):
    at: str | None = None


@dataclass(frozen=True, kw_only=True)
class ConfigEvent(BaseEvent):
    """The parameters and tools of the requests that follow. `tools` is None where they did not change."""

    params: Json | None = None
    tools: list[Any] | None = None


@dataclass(frozen=True, kw_only=True)
class MessageEvent(BaseEvent):
    role: str = "user"
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class RequestEvent(BaseEvent):
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class ChargedEvent(BaseEvent):
    """The end of a call to the provider. It is `partial` when a stream broke off before its usage was whole."""

    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: float | None = None
    partial: bool = False
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class ReplyEvent(ChargedEvent):
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    finish: str | None = None
    model: str | None = None  # as served
    served_by: str | None = None
    api: str | None = None
    effort: str | None = None
    output_limit: int | None = None


@dataclass(frozen=True, kw_only=True)
class FailureEvent(ChargedEvent):
    """A call that gave no usable reply. It is `billed` when it may have been charged unseen."""

    error: str = ""
    billed: bool = False


@dataclass(frozen=True, kw_only=True)
class ResultEvent(BaseEvent):
    """The result of the call `id`. `text` is what the model saw, and `output` is more of it, where there was more."""

    id: str | None = None
    name: str | None = None
    text: str = ""
    output: str = ""
    exit_code: int | None = None
    error: bool = False
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class NoteEvent(BaseEvent):
    text: str = ""
    output: str = ""


@dataclass(frozen=True, kw_only=True)
class WarningEvent(BaseEvent):
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class EndEvent(BaseEvent):
    stop: Stop | None = None
    elapsed_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class UnknownEvent(BaseEvent):
    type: str
    text: str = ""


Event = (
    StartEvent
    | ConfigEvent
    | MessageEvent
    | RequestEvent
    | ReplyEvent
    | FailureEvent
    | ResultEvent
    | NoteEvent
    | WarningEvent
    | EndEvent
    | UnknownEvent
)


def read_event(line: Json) -> Event:
    """Turn one line of a transcript into its event."""
    base: Json = {"t": _number(line.get("t")), "thread": _name(line.get("thread"))}
    text = _text(line.get("text"))
    match line.get("type"):
        case "start":
            return StartEvent(**base, at=_only(str, line.get("at")))
        case "config":
            return ConfigEvent(**base, params=_only(dict, line.get("params")), tools=_only(list, line.get("tools")))
        case "message":
            return MessageEvent(**base, role=str(line.get("role")), text=text)
        case "request":
            return RequestEvent(**base, model=_only(str, line.get("model")))
        case "reply":
            return ReplyEvent(
                **base,
                **_charge(line),
                text=text,
                reasoning=_text(line.get("reasoning")),
                calls=_calls(line.get("calls")),
                finish=_only(str, line.get("finish")),
                model=_only(str, line.get("model")),
                served_by=_only(str, line.get("served_by")),
                api=_only(str, line.get("api")),
                effort=_only(str, line.get("effort")),
                output_limit=_only(int, line.get("output_limit")),
            )
        case "failure":
            return FailureEvent(
                **base, **_charge(line), error=_text(line.get("error")), billed=bool(line.get("billed"))
            )
        case "result":
            return ResultEvent(
                **base,
                id=_name(line.get("id")),
                name=_name(line.get("name")),
                text=text,
                output=_text(line.get("output")),
                exit_code=_only(int, line.get("exit_code")),
                error=bool(line.get("error")),
                seconds=_number(line.get("seconds")),
            )
        case "note":
            return NoteEvent(**base, text=text, output=_text(line.get("output")))
        case "warning":
            return WarningEvent(**base, text=text)
        case "end":
            stop = cast(Stop | None, _only(str, line.get("stop")))  # a user's agent may have words of its own
            return EndEvent(**base, stop=stop, elapsed_s=_number(line.get("elapsed_s")))
        case other:
            return UnknownEvent(**base, type=str(other), text=_text(line.get("output")) or text)


def _charge(line: Json) -> Json:
    counts = _only(dict, line.get("tokens")) or {}
    return {
        "tokens": Tokens(*(_only(int, counts.get(name)) for name in BUCKETS)),
        "cost_usd": _number(line.get("cost_usd")),
        "partial": bool(line.get("partial")),
        "seconds": _number(line.get("seconds")),
    }


def _calls(value: object) -> tuple[Call, ...]:
    calls = [each for each in _only(list, value) or () if isinstance(each, dict)]
    return tuple(Call(_text(each.get("id")), str(each.get("name")), _text(each.get("arguments"))) for each in calls)


def _only(kind: type[T], value: object) -> T | None:
    return value if isinstance(value, kind) else None


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def _name(value: object) -> str | None:
    return None if value is None else str(value)


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
