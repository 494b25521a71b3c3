"""Anthropic's Messages API."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from scorecard.gateway.dialects.base import (
    Dialect,
    Item,
    ParsedReply,
    as_text,
    drop,
    keep_tools,
    objects,
    parts,
    refuse_address,
)
from scorecard.records import Json

_CLIENT_TOOLS = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_FINISHES = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}


class Anthropic(Dialect):
    name = "anthropic"
    conversation_keys = ("system", "messages")
    params: ClassVar = {
        **{name: name for name in ("temperature", "top_p", "top_k", "max_tokens", "thinking", "service_tier")},
        "stop": "stop_sequences",
    }

    def confine(self, body: Json) -> list[str]:
        removed = keep_tools(body, lambda tool: str(tool.get("type") or "custom").startswith(_CLIENT_TOOLS))
        return removed + drop(body, "mcp_servers", "container")

    def items(self, body: Json) -> Iterator[Item]:
        yield from _items("system", body.get("system"))
        for message in objects(body.get("messages")):
            yield from _items(message["role"], message.get("content"))

    def answer(self, events: Sequence[Json], streamed: bool) -> ParsedReply:
        message = _assemble(events) if streamed else events[0]
        reason = message.get("stop_reason")
        whole = reason is not None if streamed else "content" in message
        finish = _FINISHES.get(str(reason), "stop") if whole else None
        items = list(_items("assistant", message.get("content")))
        return ParsedReply(message, items, finish, message.get("model"))

    def closes(self, event: Json) -> bool:
        return event.get("type") in ("message_delta", "message_stop")


def remove_cache_marks(body: Json) -> None:
    blocks = [block for message in objects(body.get("messages")) for block in parts(message.get("content"))]
    inner = [part for block in blocks if block.get("type") == "tool_result" for part in parts(block.get("content"))]
    for holder in (body, *objects(body.get("tools")), *parts(body.get("system")), *blocks, *inner):
        holder.pop("cache_control", None)


def _items(role: str, content: Any) -> Iterator[Item]:
    for block in parts(content):
        kind = block.get("type")
        if kind == "tool_use":
            yield Item("call", as_text(block.get("input")), block.get("id"), block.get("name"))
        elif kind == "tool_result":
            text = "\n".join(map(_text, parts(block.get("content"))))
            yield Item("result", text, block.get("tool_use_id"), error=bool(block.get("is_error")))
        elif kind in ("thinking", "redacted_thinking"):
            yield Item("reasoning", block.get("thinking") or "")
        elif kind == "text" or role != "assistant":
            yield Item(role, _text(block))


def _text(block: Json) -> str:
    if isinstance(source := block.get("source"), dict):
        refuse_address(source.get("url"))
        for inner in parts(source.get("content")):
            _text(inner)
    return as_text(block.get("text", f"[{block.get('type')}]"))


def _assemble(events: Sequence[Json]) -> Json:
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            message = {key: value for key, value in event["message"].items() if key != "usage"}
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = blocks[event["index"]]
            for key, piece in event["delta"].items():
                if key != "type" and isinstance(piece, str):
                    block[key] = (block.get(key) or "") + piece
        elif kind == "message_delta":
            message.update(event.get("delta") or {})
    for block in blocks.values():
        if written := block.pop("partial_json", None):
            block["input"] = written
            with suppress(ValueError):  # arguments that were cut off stay as they were written
                block["input"] = json.loads(written)
    return {**message, "content": list(blocks.values())}
