"""Amazon Bedrock's Converse API. Each event of its stream has its name under `type`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from scorecard.provider.dialects.base import (
    CALLING,
    NO_TEXT,
    THINKING,
    WRITING,
    Assembled,
    Dialect,
    Item,
    Turn,
    as_object,
    as_text,
    has_words,
    last_value,
    objects,
    parsed_arguments,
    swap_turns,
)
from scorecard.records import Json

_ACTIVITIES = {"reasoningContent": THINKING, "text": WRITING, "toolUse": CALLING}


class Converse(Dialect):
    name = "bedrock"
    path = re.compile(r"/converse$")
    conversation_keys = ("system", "messages", "toolConfig")
    params: ClassVar = {
        "max_tokens": "inferenceConfig.maxTokens",
        "reasoning_effort": "additionalModelRequestFields.output_config.effort",
    }

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        reason = last_value(events, "stopReason")
        if streamed:
            return Assembled({"role": "assistant", "content": _from_stream(events)}, reason)
        return Assembled(events[0]["output"]["message"], reason)

    def said(self, message: Json) -> Iterator[Item]:
        for block in objects(message.get("content")):
            if call := block.get("toolUse"):
                yield Item("call", as_text(call.get("input")), call.get("toolUseId"), call.get("name"))
            elif "reasoningContent" in block:
                yield Item("reasoning", _thought(block).get("text") or "")
            elif "text" in block:
                yield Item("assistant", block["text"])

    def activity(self, event: Json) -> str | None:
        delta = event.get("delta") or {}
        return next((doing for key, doing in _ACTIVITIES.items() if has_words(delta.get(key))), None)

    def closes(self, event: Json) -> bool:
        return event.get("type") == "messageStop"

    def ask_for_stream(self, url: str, body: Json) -> str:
        return f"{url}-stream"

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        given = objects(message.get("content"))
        if given and _thought(given[-1]) and not _thought(given[-1]).get("signature"):
            given = given[:-1]  # it was cut off before it was signed
        ids = iter(call_ids)
        blocks: list[Json] = []
        for block in given:
            if call := block.get("toolUse"):
                blocks.append({"toolUse": {**call, "toolUseId": next(ids), "input": as_object(call.get("input"))}})
            elif "text" not in block or has_words(block["text"]):
                blocks.append(block)
        if all("reasoningContent" in block for block in blocks):
            blocks.append({"text": NO_TEXT})
        return blocks

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        for message in body["messages"]:
            message["content"] = swap_turns(message["content"], turns, calls_follow=True)


def _thought(block: Json) -> Json:
    return (block.get("reasoningContent") or {}).get("reasoningText") or {}


def _from_stream(events: Sequence[Json]) -> list[Json]:
    blocks: dict[int, Json] = {}
    for event in events:
        if event.get("type") == "contentBlockStart" and "toolUse" in event["start"]:
            blocks[event["contentBlockIndex"]] = {"toolUse": {**event["start"]["toolUse"], "input": ""}}
        elif event.get("type") == "contentBlockDelta":
            _extend(blocks.setdefault(event["contentBlockIndex"], {}), event["delta"])
    for block in blocks.values():
        if call := block.get("toolUse"):
            call["input"] = parsed_arguments(call["input"] or "{}")
    return [block for block in blocks.values() if block]


def _extend(block: Json, delta: Json) -> None:
    reasoning = delta.get("reasoningContent") or {}
    if "text" in delta:
        block["text"] = block.get("text", "") + delta["text"]
    elif "toolUse" in delta:
        block["toolUse"]["input"] += delta["toolUse"]["input"]
    elif "redactedContent" in reasoning:
        block["reasoningContent"] = reasoning
    elif reasoning:
        thought = block.setdefault("reasoningContent", {}).setdefault("reasoningText", {"text": ""})
        for key, piece in reasoning.items():
            thought[key] = thought.get(key, "") + piece
