"""Gemini's generateContent API, which takes each key in camel case or in snake case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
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
    last_value,
    objects,
    refuse_address,
    swap_turns,
)
from scorecard.records import Json


class Gemini(GatewayDialect):
    name = "gemini"
    path = re.compile(r":generateContent$")
    conversation_keys = ("systemInstruction", "system_instruction", "contents")
    params: ClassVar = {
        "temperature": "generationConfig.temperature",
        "top_p": "generationConfig.topP",
        "top_k": "generationConfig.topK",
        "max_tokens": "generationConfig.maxOutputTokens",
        "seed": "generationConfig.seed",
        "stop": "generationConfig.stopSequences",
    }

    def items(self, body: Json) -> Iterator[Item]:
        system = field(body, "systemInstruction") or {}
        if isinstance(system, str):
            system = {"parts": [{"text": system}]}
        yield from _items("system", objects(system.get("parts")))
        for content in objects(body.get("contents")):
            if content.get("role") == "model":
                yield from map(self.as_quoted, self.said(content))
            else:
                yield from _items("user", objects(content.get("parts")))

    def as_quoted(self, item: Item) -> Item:
        return replace(item, id=None)  # the model may leave a call's id out, and a program then makes one up

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        candidates = [candidate for event in events for candidate in objects(event.get("candidates"))[:1]]
        parts = [part for candidate in candidates for part in _parts_of(candidate)]
        reason = last_value(candidates, "finishReason")
        if (last_value(events, "promptFeedback") or {}).get("blockReason"):
            reason = "refusal"
        elif streamed:
            parts = _joined(parts, keep_signed_apart=True)
        elif parts:
            reason = reason or "stop"
        return Assembled({"role": "model", "parts": parts}, reason, last_value(events, "modelVersion"))

    def said(self, message: Json) -> Iterator[Item]:
        return _items("assistant", _joined(objects(message.get("parts")), keep_signed_apart=False))

    def activity(self, event: Json) -> str | None:
        for candidate in objects(event.get("candidates")):
            for part in _parts_of(candidate):
                if field(part, "functionCall"):
                    return CALLING
                if has_words(part.get("text")):
                    return THINKING if part.get("thought") else WRITING
        return None

    def closes(self, event: Json) -> bool:
        if (event.get("promptFeedback") or {}).get("blockReason"):
            return True
        return any(candidate.get("finishReason") for candidate in objects(event.get("candidates")))

    def ask_for_stream(self, url: str, body: Json) -> str:
        separator = "&" if "?" in url else "?"
        return f"{url.replace(':generateContent', ':streamGenerateContent')}{separator}alt=sse"

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        parts = []
        for part in message["parts"]:
            call = part.get("functionCall")
            if call and "args" in call:
                parts.append({**part, "functionCall": {**call, "args": as_object(call["args"])}})
            elif part != {"text": ""}:
                parts.append(part)
        if all(part.get("thought") for part in parts):
            parts.append({"text": NO_TEXT})
        return parts

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        ids = set()
        for content in body["contents"]:
            content["parts"] = swap_turns(content["parts"], turns, calls_follow=True)
            # A result has an id only if the model gave its call one.
            for part in content["parts"]:
                if call := field(part, "functionCall"):
                    ids.add(call.get("id"))
                elif (result := field(part, "functionResponse")) and result.get("id") not in ids:
                    result.pop("id", None)


def field(holder: Json, name: str) -> Any:
    """Read a key that is named in camel case, in either spelling."""
    return holder.get(name) or holder.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))


def _parts_of(candidate: Json) -> list[Json]:
    return objects((candidate.get("content") or {}).get("parts"))


def _joined(parts: list[Json], *, keep_signed_apart: bool) -> list[Json]:
    """Join the many parts that a stream cuts a text into. A signature belongs to the very part that it came in."""
    joined: list[Json] = []
    for part in parts:
        last = joined[-1] if joined else {}
        same_kind = "text" in part and "text" in last and part.get("thought") == last.get("thought")
        signed = "thoughtSignature" in part or "thoughtSignature" in last
        if same_kind and not (signed and keep_signed_apart):
            joined[-1] = {**last, **part, "text": last["text"] + part["text"]}
        else:
            joined.append(part)
    return joined


def _items(role: str, parts: list[Json]) -> Iterator[Item]:
    for part in parts:
        refuse_address(field(field(part, "fileData") or {}, "fileUri"))
        if call := field(part, "functionCall"):
            yield Item("call", as_text(call.get("args", {})), call.get("id"), call.get("name"))
        elif result := field(part, "functionResponse"):
            list(_items(role, objects(result.get("parts"))))  # refuses addresses there too
            response = result.get("response") or {}
            text = as_text(response["output"] if list(response) == ["output"] else response)
            yield Item("result", text, name=result.get("name"), error="error" in response)
        elif "text" in part:
            yield Item("reasoning" if part.get("thought") else role, as_text(part["text"]))
        elif role != "assistant":
            yield Item(role, f"[{next(iter(part), 'empty')}]")
