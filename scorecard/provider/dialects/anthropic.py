"""Anthropic's Messages API, which Vertex AI and Azure also serve."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from scorecard.provider.dialects.base import (
    CALLING,
    NO_TEXT,
    THINKING,
    WRITING,
    Assembled,
    GatewayDialect,
    Item,
    Turn,
    as_object,
    as_text,
    has_words,
    objects,
    parsed_arguments,
    parts,
    refuse_address,
    swap_turns,
)
from scorecard.records import Json

_THOUGHTS = ("thinking", "redacted_thinking")
_ACTIVITIES = {"thinking": THINKING, "signature": THINKING, "text": WRITING, "partial_json": CALLING}


class Anthropic(GatewayDialect):
    name = "anthropic"
    path = re.compile(r"/v1/messages$|/publishers/anthropic/models/[^/]+:rawPredict$")
    conversation_keys = ("system", "messages")
    params: ClassVar = {
        **{name: name for name in ("temperature", "top_p", "top_k", "max_tokens", "thinking", "service_tier")},
        "stop": "stop_sequences",
        "reasoning_effort": "output_config.effort",
    }

    def items(self, body: Json) -> Iterator[Item]:
        yield from _items("system", body.get("system"))
        for message in objects(body.get("messages")):
            yield from _items(message["role"], message.get("content"))

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        if streamed:
            message = _from_stream(events)
            return Assembled(message, message.get("stop_reason"), message.get("model"))
        message = {key: value for key, value in events[0].items() if key != "usage"}
        if "content" not in message:
            return Assembled(message, None)
        return Assembled(message, message.get("stop_reason") or "stop", message.get("model"))

    def said(self, message: Json) -> Iterator[Item]:
        return _items("assistant", message.get("content"))

    def activity(self, event: Json) -> str | None:
        if (event.get("content_block") or {}).get("type") in _THOUGHTS:
            return THINKING  # which may be hidden, so that nothing more comes for a while
        delta = event.get("delta") or {}
        return next((doing for key, doing in _ACTIVITIES.items() if has_words(delta.get(key))), None)

    def closes(self, event: Json) -> bool:
        return event.get("type") in ("message_delta", "message_stop")

    def is_last(self, event: Json) -> bool:
        return event.get("type") == "message_stop"

    def ask_for_stream(self, url: str, body: Json) -> str:
        body["stream"] = True
        return url.replace(":rawPredict", ":streamRawPredict")

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        given = parts(message.get("content"))
        if given and given[-1].get("type") == "thinking" and not given[-1].get("signature"):
            given = given[:-1]  # it was cut off before it was signed
        ids = iter(call_ids)
        blocks = []
        for block in given:
            if block.get("type") == "tool_use":
                blocks.append({**block, "id": next(ids), "input": as_object(block.get("input"))})
            elif block.get("type") != "text" or has_words(block.get("text")):
                blocks.append(block)
        if all(block.get("type") in _THOUGHTS for block in blocks):
            blocks.append({"type": "text", "text": NO_TEXT})
        return blocks

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        ids = {}
        for message in body["messages"]:
            if isinstance(message["content"], str):
                continue
            message["content"] = swap_turns(message["content"], turns, calls_follow=True)
            # litellm respells the ids of results for Anthropic's sake, but other servers of this API use any.
            for block in message["content"]:
                if block.get("type") == "tool_use":
                    ids[re.sub("[^a-zA-Z0-9_-]", "_", block["id"])] = block["id"]
                elif block.get("type") == "tool_result":
                    block["tool_use_id"] = ids.get(block["tool_use_id"], block["tool_use_id"])


def _items(role: str, content: Any) -> Iterator[Item]:
    for block in parts(content):
        kind = block.get("type")
        if kind == "tool_use":
            yield Item("call", as_text(block.get("input")), block.get("id"), block.get("name"))
        elif kind == "tool_result":
            text = "\n".join(map(_text, parts(block.get("content"))))
            yield Item("result", text, block.get("tool_use_id"), error=bool(block.get("is_error")))
        elif kind in _THOUGHTS:
            yield Item("reasoning", block.get("thinking") or "")
        elif kind == "text" or role != "assistant":
            yield Item(role, _text(block))


def _text(block: Json) -> str:
    source = block.get("source")
    if isinstance(source, dict):
        refuse_address(source.get("url"))
        for inner in parts(source.get("content")):
            _text(inner)
    return as_text(block.get("text", f"[{block.get('type')}]"))


def _from_stream(events: Sequence[Json]) -> Json:
    message: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            message = {key: value for key, value in event["message"].items() if key != "usage"}
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            _extend(blocks[event["index"]], event["delta"])
        elif kind == "message_delta":
            message.update(event.get("delta") or {})
    for block in blocks.values():
        if written := block.pop("partial_json", None):
            block["input"] = parsed_arguments(written)
    return {**message, "content": list(blocks.values())}


def _extend(block: Json, delta: Json) -> None:
    for key, piece in delta.items():
        if key == "citation":
            block["citations"] = [*(block.get("citations") or ()), piece]
        elif key != "type" and isinstance(piece, str):
            block[key] = (block.get(key) or "") + piece
