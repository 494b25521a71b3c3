"""A whole body as the events of each API's stream, and those events as bytes."""

import json
import struct
import zlib


def events_of(route, body, with_usage=True):
    """`with_usage` matters only to a chat stream, which has none unless it is asked for."""
    events = list(_SPLITTERS[route](body))
    if route == "openai" and not with_usage:
        return [event for event in events if "usage" not in event]
    return events


def endless(events):
    """The events up to the first that holds some of the reply's text, and that one again and again."""
    first = next(n for n, event in enumerate(events) if '"content": "' in json.dumps(event) or "_delta" in str(event))
    yield from events[:first]
    while True:
        yield from (events[first], 0.05)


def content_type(route):
    return {"bedrock": "application/vnd.amazon.eventstream", "ollama": "application/x-ndjson"}.get(
        route, "text/event-stream"
    )


def encode(route, event):
    if isinstance(event, bytes):
        return event
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    if route == "bedrock":
        return _amazon_frame(event)
    if route == "ollama":
        return f"{json.dumps(event)}\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _amazon_frame(event):
    ((name, payload),) = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    headers = b""
    for key, value in {":message-type": kind, f":{kind}-type": name}.items():
        headers += struct.pack("!B", len(key)) + key.encode() + struct.pack("!BH", 7, len(value)) + value.encode()
    data = json.dumps(payload).encode()
    prelude = struct.pack("!II", len(headers) + len(data) + 16, len(headers))
    frame = prelude + struct.pack("!I", zlib.crc32(prelude)) + headers + data
    return frame + struct.pack("!I", zlib.crc32(frame))


def _halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _openai(body):
    (choice,) = body["choices"]
    head = {key: value for key, value in body.items() if key != "usage"} | {"object": "chat.completion.chunk"}
    deltas = [{"role": "assistant", "content": None}]
    for key in ("reasoning_content", "content"):
        deltas += [{key: part} for part in _halves(choice["message"].get(key) or "")]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for part in _halves(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    for delta in deltas:
        yield {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if "usage" in body:
        yield {**head, "choices": [], "usage": body["usage"]}
    yield "[DONE]"


def _responses(body):
    opening = {key: value for key, value in body.items() if key not in ("usage", "incomplete_details")}
    yield {"type": "response.created", "response": {**opening, "status": "in_progress", "output": []}}
    for index, item in enumerate(body["output"]):
        if item["type"] == "message":
            kind, empty, text = "output_text", {"content": []}, item["content"][0]["text"]
        elif item["type"] == "function_call":
            kind, empty, text = "function_call_arguments", {"arguments": ""}, item["arguments"]
        elif item["type"] == "custom_tool_call":
            kind, empty, text = "custom_tool_call_input", {"input": ""}, item["input"]
        else:
            kind, empty, text = "reasoning_summary_text", {"summary": []}, ""
        place = {"output_index": index}
        yield {"type": "response.output_item.added", **place, "item": {**item, **empty, "status": "in_progress"}}
        for part in _halves(text):
            yield {"type": f"response.{kind}.delta", **place, "item_id": item["id"], "content_index": 0, "delta": part}
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": f"response.{body['status']}", "response": body}


def _anthropic(body):
    opening = {**body, "content": [], "stop_reason": None}
    closing = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}}
    if "usage" in body:
        closing["usage"] = {key: value for key, value in body["usage"].items() if key.startswith("output")}
        opening["usage"] = {key: value for key, value in body["usage"].items() if "input" in key}
        opening["usage"]["output_tokens"] = 1
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(body["content"]):
        empty, deltas = {}, []
        for key in ("text", "thinking", "signature"):
            if key in block:
                empty[key] = ""
                deltas += [{"type": f"{key}_delta", key: part} for part in _halves(block[key])]
        if "input" in block:
            empty["input"] = {}
            deltas = [
                {"type": "input_json_delta", "partial_json": part} for part in _halves(json.dumps(block["input"]))
            ]
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield closing
    yield {"type": "message_stop"}


def _gemini(body):
    (candidate,) = body["candidates"]
    pieces = []
    for part in candidate["content"]["parts"]:
        if "text" in part and "thoughtSignature" not in part:
            pieces += [{**part, "text": half} for half in _halves(part["text"])]
        else:
            pieces.append(part)
    so_far = {key: value for key, value in body.items() if key != "usageMetadata"}
    if "usageMetadata" in body:
        so_far["usageMetadata"] = dict.fromkeys(
            ("promptTokenCount", "totalTokenCount"), body["usageMetadata"]["promptTokenCount"]
        )
    for piece in pieces[:-1]:
        yield {**so_far, "candidates": [{"index": 0, "content": {"role": "model", "parts": [piece]}}]}
    yield {**body, "candidates": [{**candidate, "content": {"role": "model", "parts": pieces[-1:]}}]}


def _bedrock(body):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(body["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if call := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            yield {"contentBlockStart": {**place, "start": start}}
            deltas = [{"toolUse": {"input": part}} for part in _halves(json.dumps(call["input"]))]
        elif "text" in block:
            deltas = [{"text": part} for part in _halves(block["text"])]
        else:
            thought = block["reasoningContent"]["reasoningText"]
            deltas = [{"reasoningContent": {"text": part}} for part in _halves(thought["text"])]
            deltas.append({"reasoningContent": {"signature": thought["signature"]}})
        for delta in deltas:
            yield {"contentBlockDelta": {**place, "delta": delta}}
        yield {"contentBlockStop": place}
    yield {"messageStop": {"stopReason": body["stopReason"]}}
    if "usage" in body:
        yield {"metadata": {"usage": body["usage"]}}


def _ollama(body):
    message = body["message"]
    pieces = [{key: part} for key in ("thinking", "content") for part in _halves(message.get(key, ""))]
    pieces += [{"tool_calls": [call]} for call in message.get("tool_calls", ())]
    for piece in pieces:
        yield {"model": body["model"], "message": {"role": "assistant", "content": "", **piece}, "done": False}
    yield {**body, "message": {"role": "assistant", "content": ""}}


_SPLITTERS = {
    "openai": _openai,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
    "ollama": _ollama,
}
