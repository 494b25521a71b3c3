"""Gemini's generateContent API, which takes each key in camel case or in snake case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from scorecard.gateway.dialects.base import Dialect, Item, ParsedReply, as_text, drop, objects, refuse_address
from scorecard.gateway.wire import Refused
from scorecard.records import Json

_FUNCTIONS = ("functionDeclarations", "function_declarations")
_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


class Gemini(Dialect):
    name = "gemini"
    conversation_keys = ("systemInstruction", "system_instruction", "contents")
    params: ClassVar = {
        "temperature": "generationConfig.temperature",
        "top_p": "generationConfig.topP",
        "top_k": "generationConfig.topK",
        "max_tokens": "generationConfig.maxOutputTokens",
        "seed": "generationConfig.seed",
        "stop": "generationConfig.stopSequences",
    }

    def confine(self, body: Json) -> list[str]:
        if _field(body, "cachedContent"):
            raise Refused("A request with `cachedContent` cannot be recorded. Send the whole conversation.")
        tools = self.tools(body)
        removed = [name for tool in tools for name in drop(tool, *(key for key in tool if key not in _FUNCTIONS))]
        if removed:
            body["tools"] = [tool for tool in tools if tool]
            if not body["tools"]:
                drop(body, "tools", "toolConfig", "tool_config")
        return removed

    def items(self, body: Json) -> Iterator[Item]:
        system = _field(body, "systemInstruction")
        yield from _items("system", [{"text": system}] if isinstance(system, str) else (system or {}).get("parts"))
        for content in objects(body.get("contents")):
            yield from _items("assistant" if content.get("role") == "model" else "user", content.get("parts"))

    def answer(self, events: Sequence[Json], streamed: bool) -> ParsedReply:
        whole: Json = {}
        parts: list[Json] = []
        reason = None
        for event in events:
            whole.update(event)
            for candidate in objects(event.get("candidates"))[:1]:
                parts += objects((candidate.get("content") or {}).get("parts"))
                reason = candidate.get("finishReason") or reason
        finish: str | None = "length" if reason == "MAX_TOKENS" else "stop"
        if reason in _REFUSALS or (whole.get("promptFeedback") or {}).get("blockReason"):
            finish = "refusal"
        elif reason is None and (streamed or not parts):
            finish = None
        message = {"role": "model", "parts": _joined(parts)}
        items = list(_items("assistant", parts))
        return ParsedReply(message, items, finish, whole.get("modelVersion"))

    def closes(self, event: Json) -> bool:
        return "promptFeedback" in event or any(each.get("finishReason") for each in objects(event.get("candidates")))


def _field(holder: Json, name: str) -> Any:
    return holder.get(name) or holder.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))


def _joined(parts: list[Json]) -> list[Json]:
    """A stream cuts a text into many parts."""
    joined: list[Json] = []
    for part in parts:
        if joined and "text" in part and "text" in joined[-1] and part.get("thought") == joined[-1].get("thought"):
            joined[-1] = {**joined[-1], **part, "text": joined[-1]["text"] + part["text"]}
        else:
            joined.append(part)
    return joined


def _items(role: str, given: Any) -> Iterator[Item]:
    for part in _joined(objects(given)) if role == "assistant" else objects(given):
        refuse_address(_field(_field(part, "fileData") or {}, "fileUri"))
        # Calls and results go without their ids, which the model may leave out and a program then makes up.
        if call := _field(part, "functionCall"):
            yield Item("call", as_text(call.get("args", {})), name=call.get("name"))
        elif result := _field(part, "functionResponse"):
            list(_items(role, result.get("parts")))  # refuses addresses there too
            response = result.get("response") or {}
            text = as_text(response["output"] if list(response) == ["output"] else response)
            yield Item("result", text, name=result.get("name"), error="error" in response)
        elif "text" in part:
            yield Item("reasoning" if part.get("thought") else role, as_text(part["text"]))
        elif role != "assistant":
            yield Item(role, f"[{next(iter(part), 'empty')}]")
