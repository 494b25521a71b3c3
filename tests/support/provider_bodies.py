"""A scripted reply as the whole body of each API. `tag` keeps the ids of one conversation's replies apart."""

import json

SIGNATURE = "c2lnbmVk"
_FINISH = {
    "openai": {"calls": "tool_calls", "refusal": "content_filter"},
    "anthropic": {"stop": "end_turn", "calls": "tool_use", "length": "max_tokens"},
    "gemini": {"stop": "STOP", "calls": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"},
    "responses": {"stop": None, "calls": None, "length": "max_output_tokens", "refusal": "content_filter"},
    "bedrock": {"stop": "end_turn", "calls": "tool_use", "length": "max_tokens", "refusal": "content_filtered"},
    "ollama": {"calls": "stop"},
}


def build(route, model, tag, say, usage):
    finish = say.finish or ("calls" if say.calls else "stop")
    return _BUILDERS[route](model, tag, say, _FINISH[route].get(finish, finish), usage)


def _given(usage, **names):
    return {name: usage[bucket] for name, bucket in names.items() if bucket in usage}


def _prompt(usage):
    return usage["input"] + usage["cached"] + usage["cache_write"]


def _openai(model, tag, say, finish, usage):
    message = {"role": "assistant", "content": say.text or None}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    for n, each in enumerate(say.calls):
        arguments = each.arguments if isinstance(each.arguments, str) else json.dumps(each.arguments)
        function = {"name": each.name, "arguments": arguments}
        message.setdefault("tool_calls", []).append({"id": f"call_{tag}_{n}", "type": "function", "function": function})
    body = {"id": f"chat-{tag}", "object": "chat.completion", "created": 1, "model": model}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if usage is not None:
        body["usage"] = {
            "prompt_tokens": _prompt(usage),
            "completion_tokens": usage["output"] + usage["reasoning"],
            "total_tokens": usage.total(),
            "prompt_tokens_details": _given(usage, cached_tokens="cached", cache_write_tokens="cache_write"),
            "completion_tokens_details": _given(usage, reasoning_tokens="reasoning"),
        }
    return body


def _responses(model, tag, say, finish, usage):
    output = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        output.append({"type": "reasoning", "id": f"rs_{tag}", "summary": summary, "encrypted_content": SIGNATURE})
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{tag}", "role": "assistant", "content": content})
    for n, each in enumerate(say.calls):
        call = {"id": f"fc_{tag}_{n}", "call_id": f"call_{tag}_{n}", "name": each.name}
        if isinstance(each.arguments, str):
            output.append({"type": "custom_tool_call", **call, "input": each.arguments})
        else:
            output.append({"type": "function_call", **call, "arguments": json.dumps(each.arguments)})
    body = {"id": f"resp_{tag}", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    body["output"] = [{**item, "status": "completed"} for item in output]
    if finish:
        body |= {"status": "incomplete", "incomplete_details": {"reason": finish}}
    if usage is not None:
        body["usage"] = {
            "input_tokens": _prompt(usage),
            "output_tokens": usage["output"] + usage["reasoning"],
            "total_tokens": usage.total(),
            "input_tokens_details": _given(usage, cached_tokens="cached", cache_write_tokens="cache_write"),
            "output_tokens_details": _given(usage, reasoning_tokens="reasoning"),
        }
    return body


def _anthropic(model, tag, say, finish, usage):
    blocks = []
    if say.thinking:
        blocks.append({"type": "thinking", "thinking": say.thinking, "signature": SIGNATURE})
    if say.text:
        blocks.append({"type": "text", "text": say.text})
    for n, each in enumerate(say.calls):
        blocks.append({"type": "tool_use", "id": f"toolu_{tag}_{n}", "name": each.name, "input": each.arguments})
    body = {"id": f"msg_{tag}", "type": "message", "role": "assistant", "model": model}
    body |= {"content": blocks, "stop_reason": finish, "stop_sequence": None}
    if usage is not None:
        body["usage"] = {
            "input_tokens": usage["input"],
            "output_tokens": usage["output"] + usage["reasoning"],
            **_given(usage, cache_read_input_tokens="cached", cache_creation_input_tokens="cache_write"),
        }
        if "reasoning" in usage:
            body["usage"]["output_tokens_details"] = {"thinking_tokens": usage["reasoning"]}
    return body


def _gemini(model, tag, say, finish, usage):
    parts = [{"text": say.text}] if say.text else []
    calls = [{"functionCall": {"name": each.name, "args": each.arguments}} for each in say.calls]
    if calls:
        calls[0]["thoughtSignature"] = SIGNATURE
    elif parts and say.thinking:
        parts[0]["thoughtSignature"] = SIGNATURE
    if say.thinking:
        parts.insert(0, {"text": say.thinking, "thought": True})
    candidate = {"content": {"role": "model", "parts": parts + calls}, "finishReason": finish, "index": 0}
    body = {"candidates": [candidate], "modelVersion": model}
    if usage is not None:
        body["usageMetadata"] = {
            "promptTokenCount": _prompt(usage),
            "candidatesTokenCount": usage["output"],
            "totalTokenCount": usage.total(),
            **_given(usage, cachedContentTokenCount="cached", thoughtsTokenCount="reasoning"),
        }
    return body


def _bedrock(model, tag, say, finish, usage):
    blocks = []
    if say.thinking:
        blocks.append({"reasoningContent": {"reasoningText": {"text": say.thinking, "signature": SIGNATURE}}})
    if say.text:
        blocks.append({"text": say.text})
    for n, each in enumerate(say.calls):
        blocks.append({"toolUse": {"toolUseId": f"tooluse_{tag}_{n}", "name": each.name, "input": each.arguments}})
    body = {"output": {"message": {"role": "assistant", "content": blocks}}, "stopReason": finish}
    if usage is not None:
        body["usage"] = {
            "inputTokens": usage["input"],
            "outputTokens": usage["output"] + usage["reasoning"],
            "totalTokens": usage.total(),
            **_given(usage, cacheReadInputTokens="cached", cacheWriteInputTokens="cache_write"),
        }
    return body


def _ollama(model, tag, say, finish, usage):
    message = {"role": "assistant", "content": say.text}
    if say.thinking:
        message["thinking"] = say.thinking
    if say.calls:
        message["tool_calls"] = [{"function": {"name": each.name, "arguments": each.arguments}} for each in say.calls]
    body = {"model": model, "message": message, "done": True, "done_reason": finish}
    if usage is not None:
        body |= {"prompt_eval_count": _prompt(usage), "eval_count": usage["output"] + usage["reasoning"]}
    return body


_BUILDERS = {
    "openai": _openai,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
    "ollama": _ollama,
}
