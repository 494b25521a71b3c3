"""Sends each of the model's turns back as it came.

Agents keep a conversation as OpenAI-style messages, and litellm translates those for each API. That translation
regroups thinking blocks and drops fields. So a reply's message also carries the provider's own form. litellm gets a
stand-in for it, which the dialect swaps for the real turn in the request that litellm has built.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Sequence

from scorecard.provider.dialects.base import NO_TEXT, Dialect, Turn
from scorecard.provider.dialects.chat import sendable_arguments
from scorecard.provider.replies import ParsedReply
from scorecard.records import Json

STAND_IN = f"turn-{secrets.token_hex(8)}-"
_EXTRAS = "provider_specific_fields"


def message_for(reply: ParsedReply, call_ids: Sequence[str], dialect: Dialect | None, model: str) -> Json:
    """Write a reply as an OpenAI-style message. With a `dialect`, the provider's own form rides along."""
    message: Json = {"role": "assistant"}
    if reply.text or not reply.calls:
        message["content"] = reply.text or NO_TEXT
    if reply.calls:
        message["tool_calls"] = [
            _call(call_id, call.name or "unnamed", call.text)
            for call_id, call in zip(call_ids, reply.calls, strict=True)
        ]
    if dialect is None:
        return message
    blocks = dialect.turn(reply.message, call_ids)
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    # Should an agent edit the message, litellm still finds Claude's signatures here.
    if signed := [block for block in blocks if block.get("type") in ("thinking", "redacted_thinking")]:
        message["thinking_blocks"] = signed
    return {**message, _EXTRAS: {"turn": blocks, "model": model, "digest": _digest(message)}}


def with_stand_ins(messages: Sequence[Json], model: str) -> tuple[list[Json], dict[str, Turn]]:
    """Return the conversation for litellm, and the turn that each stand-in is for, by the stand-in's text.

    A message that its agent has edited, or that another model wrote, goes as it reads.
    """
    conversation = []
    turns: dict[str, Turn] = {}
    for message in messages:
        extras = message.get(_EXTRAS)
        if not isinstance(extras, dict) or "turn" not in extras:
            conversation.append(message)
            continue
        plain = {key: value for key, value in message.items() if key != _EXTRAS}
        if extras.get("model") != model or extras.get("digest") != _digest(plain):
            conversation.append(plain)
            continue
        text = f"{STAND_IN}{len(turns)}"
        stand_in: Json = {"role": "assistant", "content": text}
        calls = [_call(call["id"], call["function"]["name"], "{}") for call in plain.get("tool_calls", ())]
        if calls:
            stand_in["tool_calls"] = calls
        conversation.append(stand_in)
        turns[text] = Turn(extras["turn"], len(calls))
    return conversation, turns


def _call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": sendable_arguments(arguments)}}


def _digest(message: Json) -> str:
    return hashlib.blake2b(json.dumps(message, sort_keys=True, default=str).encode(), digest_size=8).hexdigest()
