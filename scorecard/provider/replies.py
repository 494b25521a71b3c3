"""The one reading of a reply: how it ended, what it said, and what the transcript records of it."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scorecard.provider.dialects.base import Dialect, Item, last_value
from scorecard.provider.dialects.finishes import meaning_of
from scorecard.provider.failures import Failure
from scorecard.records import Json

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
EMPTY = "The provider's reply held no text and no call."


@dataclass(frozen=True)
class ParsedReply:
    """A reply. `message` is in the provider's own form, and `finish` is `stop`, `length`, `refusal` or `malformed`.

    `doubt` says why it may be the provider's fault and not the model's answer.
    """

    message: Json
    items: Sequence[Item]
    finish: str
    model: str | None = None
    served_by: str | None = None  # whom a router passed the request to
    doubt: str | None = None

    @property
    def calls(self) -> list[Item]:
        """Its tool calls."""
        return [item for item in self.items if item.kind == "call"]

    @property
    def text(self) -> str:
        """What it says. Commentary counts beside calls, but is no part of a final answer."""
        spoken = [item for item in self.items if item.kind == "assistant" and item.text]
        if not self.calls:
            spoken = [item for item in spoken if not item.commentary]
        return "\n".join(item.text for item in spoken)

    @property
    def reasoning(self) -> str | None:
        """As much of its thinking as the provider shows."""
        return "\n".join(item.text for item in self.items if item.kind == "reasoning" and item.text) or None

    def event_fields(self, call_ids: Sequence[str]) -> Json:
        """Return its part of a `reply` event."""
        calls = [
            {"id": call_id, "name": call.name or "", "arguments": call.text}
            for call_id, call in zip(call_ids, self.calls, strict=True)
        ]
        said = {"text": self.text, "reasoning": self.reasoning, "calls": calls, "finish": self.finish}
        return {**said, "message": self.message, "model": self.model, "served_by": self.served_by}


MALFORMED_REPLY = ParsedReply({}, (), "malformed")  # where a server reports the model's bad call as an error


def read_reply(dialect: Dialect, events: Sequence[Json], streamed: bool, ended: bool) -> ParsedReply | Failure | None:
    """Read a response's events. The result is None if it broke off, or is no reply."""
    assembled = dialect.assemble(events, streamed)
    reason = assembled.reason
    if reason is None and not (streamed and ended and assembled.message):
        return None
    reason = str(reason or "none")
    meaning = meaning_of(reason)
    if meaning == "error":
        return Failure("passing", f"The provider ended the reply with `{reason}`.", 200, billed=True)
    if meaning == "disabled":
        return Failure("key", f"The provider has limited or disabled the account (`{reason}`).", 200)
    message = _without_half_pairs(assembled.message)
    items = [item.checked() for item in dialect.said(message)]
    model = _text_or_none(assembled.model)
    served_by = _text_or_none(last_value(events, "provider"))
    reply = ParsedReply(message, items, meaning, model, served_by)
    finish, doubt = _judge(reply, reason)
    return ParsedReply(message, items, finish, model, served_by, doubt)


def _judge(reply: ParsedReply, reason: str) -> tuple[str, str | None]:
    if reply.finish == "unknown":
        return "stop", f"The provider ended a reply with the unknown reason `{reason[:100]}`."
    if reply.finish != "stop" or reply.calls or reply.text.strip():
        return reply.finish, None
    if reason in ("tool_calls", "tool_use"):  # the server saw a call, and could not read it
        return "malformed", None
    return "stop", EMPTY


def _text_or_none(value: Any) -> str | None:
    return value[:200] if isinstance(value, str) else None


def _without_half_pairs(message: Json) -> Json:
    """Spell out half of a surrogate pair, which a cut-off emoji leaves, since no provider would take it back."""
    if not _LONE_SURROGATE.search(json.dumps(message, ensure_ascii=False)):
        return message
    rejoined = json.loads(json.dumps(message))  # a stream may have parted the halves of a whole pair
    text = _LONE_SURROGATE.sub(lambda half: f"\\\\u{ord(half[0]):04x}", json.dumps(rejoined, ensure_ascii=False))
    spelled: Json = json.loads(text)
    return spelled
