"""OpenAI's two APIs: Chat Completions, which most other providers copy, and Responses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from scorecard.gateway.wire import Refused
from scorecard.records import Json

_FINISHES = {"length": "length", "max_output_tokens": "length", "content_filter": "refusal"}
_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch")
_SHARED_PARAMS = {name: name for name in ("temperature", "top_p", "service_tier", "parallel_tool_calls")}


class Chat(Dialect):
    name = "openai-chat"
    conversation_keys = ("messages",)
    params: ClassVar = {
        **_SHARED_PARAMS,
        **{name: name for name in ("max_tokens", "max_completion_tokens", "reasoning_effort", "seed", "stop")},
    }

    def confine(self, body: Json) -> list[str]:
        removed = keep_tools(body, lambda tool: tool.get("type", "function") in ("function", "custom"))
        return removed + drop(body, "web_search_options", "search_parameters", "plugins")

    def items(self, body: Json) -> Iterator[Item]:
        for message in objects(body.get("messages")):
            yield from _chat_items(message)

    def answer(self, events: Sequence[Json], streamed: bool) -> ParsedReply:
        message: Json = {}
        reason = None
        for choice in (choice for event in events for choice in objects(event.get("choices"))):
            if not choice.get("index"):
                _merge(message, choice.get("delta") or choice.get("message") or {})
                reason = choice.get("finish_reason") or reason
        whole = reason not in (None, "error") if streamed else bool(message)
        finish = "refusal" if message.get("refusal") else _FINISHES.get(str(reason), "stop")
        items = list(_chat_items({**message, "role": "assistant"}))
        return ParsedReply(message, items, finish if whole else None, _last(events, "model"))

    def closes(self, event: Json) -> bool:
        return any(choice.get("finish_reason") for choice in objects(event.get("choices")))


class Responses(Dialect):
    name = "openai-responses"
    conversation_keys = ("instructions", "input", "previous_response_id")
    params: ClassVar = {
        **_SHARED_PARAMS,
        "max_tokens": "max_output_tokens",
        "max_completion_tokens": "max_output_tokens",
        "reasoning_effort": "reasoning.effort",
        "verbosity": "text.verbosity",
    }

    def confine(self, body: Json) -> list[str]:
        for key in ("background", "prompt"):
            if body.get(key):
                raise Refused(f"A request with `{key}` cannot be recorded and metered. Leave that key out.")
        return [name for holder in (body, *_inputs(body)) for name in _confine(holder)]

    def tools(self, body: Json) -> list[Json]:
        holders = [body, *(item for item in _inputs(body) if item.get("type") == "additional_tools")]
        return [tool for holder in holders for tool in objects(holder.get("tools"))]

    def items(self, body: Json) -> Iterator[Item]:
        if body.get("instructions"):
            yield Item("system", as_text(body["instructions"]))
        if body.get("previous_response_id"):
            yield Item("link", id=body["previous_response_id"])
        for item in _inputs(body):
            yield from _response_items(item)

    def answer(self, events: Sequence[Json], streamed: bool) -> ParsedReply:
        response = (_last(events, "response") or {}) if streamed else events[0]
        output = objects(response.get("output")) or [
            event["item"] for event in events if event.get("type") == "response.output_item.done"
        ]
        whole = any(map(self.closes, events)) if streamed else "output" in response
        reason = (response.get("incomplete_details") or {}).get("reason")
        refused = any(part.get("type") == "refusal" for item in output for part in parts(item.get("content")))
        finish = "refusal" if refused else _FINISHES.get(str(reason), "stop")
        items = [each for item in output for each in _response_items({"role": "assistant", **item})]
        items.append(Item("link", id=response.get("id")))
        # The response also repeats the instructions and the tools, which the transcript already has.
        message = {"id": response.get("id"), "status": response.get("status"), "output": output}
        return ParsedReply(message, items, finish if whole else None, response.get("model"))

    def closes(self, event: Json) -> bool:
        return event.get("type") in ("response.completed", "response.incomplete")


def _last(events: Sequence[Json], key: str) -> Any:
    return next((event[key] for event in reversed(events) if event.get(key)), None)


def _merge(whole: Json, delta: Json) -> None:
    """Add a chunk's `delta` to the message so far."""
    for key, value in delta.items():
        if key == "tool_calls":
            calls = whole.setdefault(key, [])
            for call in objects(value):
                same = [each for each in calls if each.get("index") == call.get("index")]
                if not same or call.get("id") not in (None, "", same[-1].get("id")):
                    same.append({})
                    calls.append(same[-1])
                _merge(same[-1], call)
        elif isinstance(value, dict) and isinstance(whole.setdefault(key, {}), dict):
            _merge(whole[key], value)
        elif isinstance(value, str | list) and whole.get(key) and key not in ("role", "id", "type", "name"):
            whole[key] = whole[key] + value
        elif value or key not in whole:
            whole[key] = value


def _chat_items(message: Json) -> Iterator[Item]:
    role, text = message["role"], _text(message.get("content") or message.get("refusal"))
    if thought := message.get("reasoning_content") or message.get("reasoning"):
        yield Item("reasoning", as_text(thought))
    if role in ("tool", "function"):
        yield Item("result", text, message.get("tool_call_id"), message.get("name"))
    elif text:
        yield Item("system" if role == "developer" else role, text)
    for call in objects(message.get("tool_calls")):
        inner = call.get("function") or call.get("custom") or {}
        yield Item("call", as_text(inner.get("arguments", inner.get("input", ""))), call.get("id"), inner.get("name"))


def _inputs(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _confine(holder: Json) -> list[str]:
    removed = keep_tools(holder, _runs_at_client)
    return removed + [name for tool in objects(holder.get("tools")) for name in _confine(tool)]


def _runs_at_client(tool: Json) -> bool:
    if tool.get("type") == "shell":
        return (tool.get("environment") or {}).get("type") == "local"
    return tool.get("type") in _CLIENT_TOOLS or (tool.get("type"), tool.get("execution")) == ("tool_search", "client")


def _response_items(item: Json) -> Iterator[Item]:
    kind = item.get("type") or "message"
    if kind == "message":
        yield Item("system" if item["role"] == "developer" else item["role"], _text(item.get("content")))
    elif kind == "reasoning":
        yield Item("reasoning", _text(item.get("summary") or item.get("content")))
    elif kind.endswith("_call"):
        arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
        yield Item("call", as_text(arguments), item.get("call_id"), item.get("name") or kind.removesuffix("_call"))
    elif kind.endswith("_output"):
        output = item.get("output", item.get("tools"))
        plain = kind in ("function_call_output", "custom_tool_call_output")
        yield Item("result", _text(output) if plain else as_text(output), item.get("call_id"))


def _text(content: Any) -> str:
    texts = []
    for part in parts(content):
        for address in (part.get("image_url"), part.get("file_url")):
            refuse_address(address.get("url") if isinstance(address, dict) else address)
        texts.append(as_text(part.get("text", part.get("refusal", f"[{part.get('type')}]"))))
    return "\n".join(texts)
