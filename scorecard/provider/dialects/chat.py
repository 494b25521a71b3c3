"""OpenAI's Chat Completions API, which most other providers copy, each a little loosely."""

from __future__ import annotations

import json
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
    as_text,
    has_words,
    last_value,
    objects,
    parts,
    refuse_address,
    swap_turns,
)
from scorecard.records import Json

_PARAMS = (
    "temperature top_p service_tier parallel_tool_calls max_tokens max_completion_tokens reasoning_effort seed stop"
)
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
# A stream sends these in pieces. It repeats any other field whole.
_GROWING_KEYS = (*_REASONING_KEYS, "content", "refusal", "arguments", "input", "text", "summary", "thinking")
_GROWING_PARTS = ("text", "thinking", "reasoning.text", "reasoning.summary")
_ACTIVITIES = {
    "tool_calls": CALLING,
    "function_call": CALLING,
    "content": WRITING,
    "refusal": WRITING,
    **dict.fromkeys((*_REASONING_KEYS, "reasoning_details"), THINKING),
}


class Chat(GatewayDialect):
    name = "openai-chat"
    path = re.compile(r"/chat/completions$")
    conversation_keys = ("messages",)
    params: ClassVar = {name: name for name in _PARAMS.split()}

    def items(self, body: Json) -> Iterator[Item]:
        for message in objects(body.get("messages")):
            yield from _items(message)

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        choices = [choice for event in events for choice in objects(event.get("choices")) if not choice.get("index")]
        message: Json = {}
        reason = last_value(choices, "finish_reason")
        if streamed:
            for choice in choices:
                _merge(message, choice.get("delta", choice.get("message")) or {})
            for call in objects(message.get("tool_calls")):
                call.pop("index", None)
        elif choices and (given := choices[0].get("message") or choices[0].get("delta")):
            message = dict(given)
            reason = reason or "stop"
        if message.get("refusal") and reason:
            reason = "refusal"
        return Assembled(message, reason, last_value(events, "model"))

    def said(self, message: Json) -> Iterator[Item]:
        return _items({**message, "role": "assistant"})

    def activity(self, event: Json) -> str | None:
        for choice in objects(event.get("choices")):
            delta = choice.get("delta") or {}
            for key, doing in _ACTIVITIES.items():
                if has_words(delta.get(key)):
                    return doing
        return None

    def closes(self, event: Json) -> bool:
        return any(choice.get("finish_reason") for choice in objects(event.get("choices")))

    def ask_for_stream(self, url: str, body: Json) -> str:
        body["stream"] = True
        body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        return url

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        fitted = {**message, "role": "assistant"}
        fitted.pop("tool_calls", None)
        if fitted.get("function_call"):
            del fitted["function_call"]
        calls = [_fitted_call(call, call_id) for call, call_id in zip(_calls(message), call_ids, strict=True)]
        if calls:
            fitted["tool_calls"] = calls
        elif not fitted.get("content"):
            fitted["content"] = NO_TEXT
        return [fitted]

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        body["messages"] = swap_turns(body["messages"], turns, calls_follow=False)


def content_text(content: Any) -> str:
    """Join the text of a message's parts, naming those that are not text."""
    texts = []
    for part in parts(content):
        for address in (part.get("image_url"), part.get("file_url")):
            refuse_address(address.get("url") if isinstance(address, dict) else address)
        texts.append(as_text(part.get("text", part.get("refusal", f"[{part.get('type')}]"))))
    return "\n".join(texts)


def sendable_arguments(arguments: Any) -> str:
    """Return a call's arguments as the text of a JSON object. Servers reject any other kind in a conversation."""
    text = as_text(arguments)
    try:
        value = json.loads(text)
        as_text(value).encode()  # fails on half of a surrogate pair
    except (ValueError, RecursionError):
        return "{}"
    return text if isinstance(value, dict) else "{}"


def _items(message: Json) -> Iterator[Item]:
    role = message["role"]
    thought = next((message[key] for key in _REASONING_KEYS if message.get(key)), None)
    if thought:
        yield Item("reasoning", as_text(thought))
    spoken = []
    for part in parts(message.get("content") or message.get("refusal")):
        if part.get("type") in ("thinking", "reasoning"):
            yield Item("reasoning", content_text(part.get(part["type"]) or part.get("text")))
        else:
            spoken.append(part)
    text = content_text(spoken)
    if role in ("tool", "function"):
        yield Item("result", text, message.get("tool_call_id"), message.get("name"))
    elif text:
        yield Item("system" if role == "developer" else role, text)
    for call in _calls(message):
        inner = call.get("function") or call.get("custom") or {}
        arguments = inner.get("arguments") or inner.get("input") or ""
        yield Item("call", as_text(arguments), str(call.get("id") or "") or None, inner.get("name"))


def _calls(message: Json) -> list[Json]:
    if message.get("function_call") and not message.get("tool_calls"):  # the form before `tool_calls`
        return [{"function": message["function_call"]}]
    return objects(message.get("tool_calls"))


def _fitted_call(call: Json, call_id: str) -> Json:
    if call.get("custom"):
        return {**call, "id": call_id}
    function = call.get("function") or {}
    arguments = sendable_arguments(function.get("arguments"))
    function = {**function, "name": function.get("name") or "unnamed", "arguments": arguments}
    return {**call, "id": call_id, "type": "function", "function": function}


def _merge(whole: Json, delta: Json) -> None:
    """Add a chunk's `delta` to the message so far."""
    for key, value in delta.items():
        before = whole.get(key)
        if not value:
            whole.setdefault(key, value)
        elif key == "tool_calls":
            whole[key] = _merged_calls(before or [], objects(value))
        elif isinstance(value, dict):
            whole[key] = before or {}
            _merge(whole[key], value)
        elif key == "reasoning_details" or (key in _GROWING_KEYS and list in (type(value), type(before))):
            whole[key] = _merged_parts(parts(before or None), parts(value))
        elif before and (key in _GROWING_KEYS or isinstance(value, list)):
            whole[key] = before + value
        else:
            whole[key] = value


def _merged_calls(calls: list[Json], pieces: list[Json]) -> list[Json]:
    calls = list(calls)
    for piece in pieces:
        same = [call for call in calls if call.get("index") == piece.get("index")]
        if same and piece.get("id") in (None, "", same[-1].get("id")):
            _merge(same[-1], piece)
        else:
            calls.append({})
            _merge(calls[-1], piece)
    return calls


def _merged_parts(earlier: list[Json], pieces: list[Json]) -> list[Json]:
    for piece in pieces:
        if not earlier or not _continues(earlier[-1], piece):
            earlier.append({})
        _merge(earlier[-1], piece)
    return earlier


def _continues(part: Json, piece: Json) -> bool:
    same_place = all(part.get(key) == piece.get(key) for key in ("type", "index"))
    return same_place and part.get("type") in _GROWING_PARTS and not part.get("signature")
