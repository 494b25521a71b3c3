"""Ollama's own chat API, which unlike its copy of OpenAI's takes a context size."""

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
    as_text,
    has_words,
    last_value,
    objects,
    swap_turns,
)
from scorecard.records import Json

_ACTIVITIES = {"thinking": THINKING, "content": WRITING, "tool_calls": CALLING}


class Ollama(Dialect):
    name = "ollama"
    path = re.compile(r"/api/chat$")
    conversation_keys = ("messages",)
    params: ClassVar = {"max_tokens": "options.num_predict", "reasoning_effort": "think"}

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        message: Json = {"role": "assistant", "content": ""}
        for event in events:
            for key, piece in event["message"].items():
                if key in _ACTIVITIES and message.get(key) and piece:
                    message[key] = message[key] + piece
                elif piece:
                    message[key] = piece
        reason = last_value(events, "done_reason")
        if not streamed or self.closes(events[-1]):
            reason = reason or "stop"
        return Assembled(message, reason, last_value(events, "model"))

    def said(self, message: Json) -> Iterator[Item]:
        yield Item("reasoning", message.get("thinking") or "")
        yield Item("assistant", message["content"])
        for call in objects(message.get("tool_calls")):
            function = call["function"]
            yield Item("call", as_text(function.get("arguments") or {}), call.get("id"), function.get("name"))

    def activity(self, event: Json) -> str | None:
        message = event.get("message") or {}
        return next((doing for key, doing in _ACTIVITIES.items() if has_words(message.get(key))), None)

    def closes(self, event: Json) -> bool:
        return bool(event.get("done"))

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        if message["content"] or call_ids:
            return [message]
        return [{**message, "content": NO_TEXT}]

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        body["messages"] = swap_turns(body["messages"], turns, calls_follow=False)
