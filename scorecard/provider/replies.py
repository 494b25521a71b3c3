"""A reply, from litellm's message and the provider's raw body. litellm smooths over how a reply ended; we may not."""

from __future__ import annotations

import json
import re
import uuid
from typing import Any

from scorecard.protocols import Reply, ToolCall
from scorecard.records import Json

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_FINISHES = {
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "refusal": "refusal content_filter safety recitation blocklist prohibited_content spii content_filtered "
    "guardrail_intervened",
    "malformed": "malformed_function_call unexpected_tool_call malformed_tool_use",
    "error": "error failed abort insufficient_system_resource",
}


def finish_of(body: Any) -> str | None:
    """`stop`, `length`, `refusal`, `malformed` or `error`. None when the body does not say."""
    if not isinstance(body, dict):
        return None
    if _inner(body, "promptFeedback").get("blockReason"):
        return "refusal"
    choice = _inner(body, "choices") or _inner(body, "candidates")
    if body.get("error") or choice.get("error") or (not choice and ("choices" in body or "candidates" in body)):
        return "error"
    if _inner(choice, "message").get("refusal"):
        return "refusal"
    words = (
        *(choice.get(key) for key in ("finish_reason", "finishReason")),
        *(body.get(key) for key in ("stop_reason", "stopReason", "done_reason")),
        _inner(body, "incomplete_details").get("reason"),
        body.get("status"),
    )
    word = next((str(word).lower() for word in words if word), None)
    if word is None:
        return "error" if "usageMetadata" in body and not choice else None
    return next((finish for finish, names in _FINISHES.items() if word in names.split()), "stop")


def read_reply(response: Any, body: Any) -> Reply | None:
    """`response` is None where litellm raised an error. The result is None when there is no reply to be had."""
    said = finish_of(body)
    choice = response.choices[0] if response is not None and response.choices else None
    if said == "error" or (choice is None and said is None):
        return None
    message = choice.message.model_dump() if choice else _salvage(body)
    for call in message.get("tool_calls") or ():
        if isinstance(arguments := (call.get("function") or {}).get("arguments"), str):
            call["function"]["arguments"] = _spell_out_surrogates(arguments)  # JSON inside JSON
    # Half of a surrogate pair, which a cut-off emoji leaves, is spelled out, or the next request could not be encoded.
    message = json.loads(_spell_out_surrogates(json.dumps(message, ensure_ascii=False, default=str)))
    message = {key: value for key, value in message.items() if value is not None}
    calls = tuple(
        ToolCall(str(call["id"]), str(call["function"].get("name") or ""), call["function"].get("arguments") or "")
        for call in message.get("tool_calls") or ()
        if call.get("function")
    )
    text = message.get("content") or ""
    if not calls and not text and (said is None or (choice is None and said == "stop")):
        return None
    finish = said or finish_of({"stop_reason": choice and choice.finish_reason}) or "stop"
    if finish == "stop" and not calls and not text and choice and choice.finish_reason == "tool_calls":
        finish = "malformed"
    return Reply(text, calls, finish, _fit_to_send_back(message))


def _spell_out_surrogates(json_text: str) -> str:
    return _LONE_SURROGATE.sub(lambda half: f"\\\\u{ord(half[0]):04x}", json_text)


def _salvage(body: Json) -> Json:
    """The message of an Anthropic or Gemini reply that was paid for but that litellm refuses, as with no usage."""
    parts = body.get("content") or _inner(_inner(body, "candidates"), "content").get("parts")
    parts = [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []
    signatures = [part["thoughtSignature"] for part in parts if "thoughtSignature" in part]
    calls = []
    for part in parts:
        if call := part if part.get("type") == "tool_use" else _inner(part, "functionCall"):
            function = {"name": call.get("name"), "arguments": json.dumps(call.get("input", call.get("args", {})))}
            calls.append({"id": call.get("id") or f"call_{uuid.uuid4().hex}", "type": "function", "function": function})
            if "thoughtSignature" in part:
                calls[-1]["provider_specific_fields"] = {"thought_signature": part["thoughtSignature"]}
    return {
        "role": "assistant",
        "content": "".join(str(part.get("text", "")) for part in parts if not part.get("thought")),
        "tool_calls": calls,
        "provider_specific_fields": {"thought_signatures": signatures or None},
        "thinking_blocks": [part for part in parts if part.get("type") in ("thinking", "redacted_thinking")] or None,
    }


def _fit_to_send_back(message: Json) -> Json:
    """Servers reject a conversation that holds an empty turn, or arguments that are no JSON object."""
    for call in message.get("tool_calls") or ():
        if (function := call.get("function")) and not _is_object(function.get("arguments")):
            function["arguments"] = "{}"
    if not message.get("tool_calls"):
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or "(empty)"
    extras = message.pop("provider_specific_fields", None) or {}
    if extras := {key: value for key, value in extras.items() if value is not None and value != message.get(key)}:
        message["provider_specific_fields"] = extras
    return message


def _is_object(arguments: Any) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError, RecursionError):
        return False


def _inner(holder: Json, key: str) -> Json:
    """The object at `key`, or the first of a list there."""
    value = holder.get(key)
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}
