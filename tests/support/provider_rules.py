"""What real providers are documented, or reported by their users, to answer with 400."""

import json
import re
from collections import defaultdict
from itertools import pairwise

_CHAT_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "refusal"}


class Rejected(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Rejected(message)


class Rules:
    """Checks requests, also against what the provider itself has said before."""

    def __init__(self):
        self._fields = set(_CHAT_FIELDS)  # a server takes back any field of its own
        self._orders = defaultdict(list)  # by a call's id: the thinking and calls of the replies that held it

    def sent(self, scripted):
        if isinstance(scripted, dict | list):
            self._fields.update(re.findall(r"'(\w+)': ", repr(scripted)))

    def issued(self, route, body):
        if route == "openai":
            self._fields.update(body["choices"][0]["message"])
        elif route == "anthropic" and (ids := _ids(body["content"], "tool_use", "id")):
            self._orders[ids[0]].append(_order(body["content"]))

    def check(self, request):
        try:
            json.dumps(request.body, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise Rejected("The body is not valid JSON: no low surrogate in string") from None
        if rule := getattr(self, f"_{request.route}", None):
            rule(request.body)

    def _openai(self, body):
        require(body.get("stream") or "stream_options" not in body, "Options are only allowed with a streamed call")
        needs_responses = re.match(r"gpt-(5\.[6-9]|[6-9])", body["model"])
        require(not (needs_responses and body.get("tools")), "Function tools need /v1/responses with this model")
        waiting = []
        for message in body["messages"]:
            require(set(message) <= self._fields, f"A message has the unknown property {set(message) - self._fields}")
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message answers no call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "Each tool call must be followed by a tool message")
            require(message.get("content") or message.get("tool_calls") or message["role"] != "assistant", "Empty turn")
            require(message.get("tool_calls") != [], "tool_calls is an empty array")
            for call in message.get("tool_calls", ()):
                require(isinstance(call["function"]["arguments"], str), "A call's arguments are a string")
                waiting.append(call["id"])
        require(not waiting, "Each tool call must be followed by a tool message")

    def _responses(self, body):
        items = body["input"]
        calls = _ids(items, "function_call", "call_id")
        require(calls == _ids(items, "function_call_output", "call_id"), "No tool output found for a function call")
        for item, following in pairwise([*items, {}]):
            if item.get("type") == "reasoning":
                require(body.get("store", True) or item.get("encrypted_content"), "Items are not persisted")
                led_on = following.get("role") == "assistant" or following.get("type") in ("function_call", "reasoning")
                require(led_on, "A reasoning item was provided without its required following item")

    def _anthropic(self, body):
        require("max_tokens" in body, "max_tokens: Field required")
        require(body.get("thinking", {}).get("budget_tokens", 0) < body["max_tokens"], "max_tokens is below the budget")
        require(json.dumps(body).count('"cache_control": {') <= 4, "A maximum of 4 blocks may have cache_control")
        turns = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
        for blocks, following in pairwise([*turns, []]):
            require(blocks, "Messages must have non-empty content")
            ids = _ids(blocks, "tool_use", "id")
            require(ids == _ids(following, "tool_result", "tool_use_id"), "tool_use ids without tool_result blocks")
            if ids and ids[0] in self._orders:
                require(_order(blocks) in self._orders[ids[0]], "Thinking blocks cannot be modified")
            for block in blocks:
                require(block.get("text", "x").strip(), "Text content blocks must be non-empty")
                require(isinstance(block.get("input", {}), dict), "tool_use.input: Input should be a dictionary")
                require(block["type"] != "thinking" or block.get("signature"), "thinking.signature: Field required")

    def _gemini(self, body):
        turns = [content["parts"] for content in body["contents"]]
        for parts, following in pairwise([*turns, []]):
            require(parts, "contents.parts must not be empty")
            calls = [part for part in parts if "functionCall" in part or "function_call" in part]
            require(not calls or calls[0].get("thoughtSignature"), "Function call is missing a thought_signature")
            asked = [(part.get("functionCall") or part["function_call"]).get("id") for part in calls]
            answered = [part["function_response"].get("id") for part in following if "function_response" in part]
            require(asked == answered, "Function response parts must match the function call parts")


def _ids(blocks, kind, key):
    return [block[key] for block in blocks if block.get("type") == kind]


def _order(blocks):
    return [(block["type"], block.get("thinking"), block.get("signature")) for block in blocks if "text" not in block]
