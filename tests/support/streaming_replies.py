"""A scripted step in each API's words: the whole body, and the events of the same reply as a stream."""

import json


def halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def anthropic(seen, step, call, number):
    blocks = [{"type": "text", "text": step.text}] if step.text else []
    if call:
        blocks.append({"type": "tool_use", "id": f"toolu_{number:04}", "name": call[0], "input": call[1]})
    reason = {"length": "max_tokens", "refusal": "refusal"}.get(step.finish, "tool_use" if call else "end_turn")
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 0}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": seen.model}
    opening = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": part} for part in halves(block["text"])]
        else:
            written = halves(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in written]
        events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}})
    events.append({"type": "message_stop"})
    return {**head, "content": blocks, "stop_reason": reason, "usage": {**usage, "output_tokens": 20}}, events


def chat(seen, step, call, number):
    message = {"role": "assistant", "content": step.text or None}
    deltas = [{"role": "assistant"}, *({"content": part} for part in halves(step.text))]
    if call:
        head, arguments = {"id": f"call_{number:04}", "type": "function"}, json.dumps(call[1])
        message["tool_calls"] = [{**head, "function": {"name": call[0], "arguments": arguments}}]
        deltas.append({"tool_calls": [{**head, "index": 0, "function": {"name": call[0], "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": part}}]} for part in halves(arguments)]
    reason = {"length": "length", "refusal": "content_filter"}.get(step.finish, "tool_calls" if call else "stop")
    usage = {"prompt_tokens": 1100, "completion_tokens": 20, "total_tokens": 1120}
    usage["prompt_tokens_details"] = {"cached_tokens": 1000}
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": seen.model}
    events = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if seen.body.get("stream_options", {}).get("include_usage"):
        events.append({**head, "choices": [], "usage": usage})
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    return {**head, "object": "chat.completion", "choices": choices, "usage": usage}, [*events, "[DONE]"]


def responses(seen, step, call, number):
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": seen.model}
    output, events = [], [{"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}]

    def add(item, empty, kind, text):
        place = {"output_index": len(output)}
        output.append({**item, "status": "completed"})
        events.append({"type": "response.output_item.added", **place, "item": {**item, **empty}})
        for part in halves(text):
            events.append({"type": kind, **place, "item_id": item["id"], "content_index": 0, "delta": part})
        events.append({"type": "response.output_item.done", **place, "item": output[-1]})

    if step.text:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
        add(item, {"content": []}, "response.output_text.delta", step.text)
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "id": f"ctc_{number}", "call_id": f"call_{number:04}", "name": call[0]}
        add({**item, "input": call[1]}, {"input": ""}, "response.custom_tool_call_input.delta", call[1])
    elif call:
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number:04}", "name": call[0]}
        arguments = json.dumps(call[1])
        add({**item, "arguments": arguments}, {"arguments": ""}, "response.function_call_arguments.delta", arguments)
    usage = {"input_tokens": 1100, "output_tokens": 20, "total_tokens": 1120}
    usage |= {"input_tokens_details": {"cached_tokens": 1000}, "output_tokens_details": {"reasoning_tokens": 0}}
    whole = {**head, "status": "completed", "output": output, "usage": usage}
    if reason := {"length": "max_output_tokens", "refusal": "content_filter"}.get(step.finish):
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


def gemini(seen, step, call, number):
    calls = [{"functionCall": {"name": call[0], "args": call[1]}, "thoughtSignature": "c2ln"}] if call else []
    reason = {"length": "MAX_TOKENS", "refusal": "SAFETY"}.get(step.finish, "STOP")
    usage = {"promptTokenCount": 1100, "cachedContentTokenCount": 1000, "candidatesTokenCount": 20}

    def body(parts, last):
        candidate = {
            "index": 0,
            "content": {"role": "model", "parts": parts},
            **({"finishReason": reason} if last else {}),
        }
        counts = {**usage, "totalTokenCount": 1120} if last else {"promptTokenCount": 1100, "totalTokenCount": 1100}
        return {"candidates": [candidate], "usageMetadata": counts, "modelVersion": seen.model}

    pieces = [{"text": part} for part in halves(step.text)] + calls
    whole = body(([{"text": step.text}] if step.text else []) + calls, last=True)
    return whole, [body([piece], piece is pieces[-1]) for piece in pieces]
