"""OpenAI's Responses API."""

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
    GatewayDialect,
    Item,
    Turn,
    as_text,
    has_words,
    last_value,
    objects,
    parts,
    swap_turns,
)
from scorecard.provider.dialects.chat import content_text
from scorecard.records import Json

_ENCRYPTED_REASONING = "reasoning.encrypted_content"


class Responses(GatewayDialect):
    name = "openai-responses"
    path = re.compile(r"/responses$")
    conversation_keys = ("instructions", "input", "previous_response_id")
    params: ClassVar = {
        **{name: name for name in ("temperature", "top_p", "service_tier", "parallel_tool_calls")},
        "max_tokens": "max_output_tokens",
        "max_completion_tokens": "max_output_tokens",
        "reasoning_effort": "reasoning.effort",
        "verbosity": "text.verbosity",
    }

    def tools(self, body: Json) -> list[Json]:
        holders = [body, *(item for item in inputs(body) if item.get("type") == "additional_tools")]
        return [tool for holder in holders for tool in objects(holder.get("tools"))]

    def items(self, body: Json) -> Iterator[Item]:
        if body.get("instructions"):
            yield Item("system", as_text(body["instructions"]))
        if body.get("previous_response_id"):
            yield Item("link", id=body["previous_response_id"])
        for item in inputs(body):
            yield from _items(item)

    def assemble(self, events: Sequence[Json], streamed: bool) -> Assembled:
        if streamed:
            response = last_value(events, "response") or {}
            whole = any(map(self.closes, events))
        else:
            response = events[0]
            whole = "output" in response
        output = objects(response.get("output"))
        if not output:
            output = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
        # The response also repeats the instructions and the tools, which the transcript already has.
        message = {"id": response.get("id"), "status": response.get("status"), "output": output}
        if not whole:
            return Assembled(message, None)
        reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status") or "stop"
        if any(part.get("type") == "refusal" for item in output for part in parts(item.get("content"))):
            reason = "refusal"
        return Assembled(message, reason, response.get("model"))

    def said(self, message: Json) -> Iterator[Item]:
        for item in message["output"]:
            yield from _items({"role": "assistant", **item})
        yield Item("link", id=message["id"])

    def activity(self, event: Json) -> str | None:
        kind = str(event.get("type"))
        if (event.get("item") or {}).get("type") == "reasoning":
            return THINKING  # which is hidden, so that nothing more may come for a while
        if not has_words(event.get("delta")):
            return None
        if "reasoning" in kind:
            return THINKING
        return CALLING if "_call" in kind else WRITING

    def closes(self, event: Json) -> bool:
        return event.get("type") in ("response.completed", "response.incomplete")

    def is_last(self, event: Json) -> bool:
        return self.closes(event)

    def add_defaults(self, body: Json) -> None:
        # Left unsaid, a tool is strict, and then the model must fill in its optional arguments too.
        for tool in objects(body.get("tools")):
            if tool.get("type") == "function" and tool.get("strict") is None:
                tool["strict"] = False
        # Each request holds the whole conversation, so the reasoning must travel with it.
        body.setdefault("store", False)
        if _ENCRYPTED_REASONING not in (body.get("include") or ()):
            body["include"] = [*(body.get("include") or ()), _ENCRYPTED_REASONING]

    def turn(self, message: Json, call_ids: Sequence[str]) -> list[Json]:
        ids = iter(call_ids)
        output = []
        for item in message["output"]:
            if str(item.get("type")).endswith("_call"):
                output.append({**item, "call_id": next(ids)})
            else:
                output.append(item)
        while output and output[-1].get("type") == "reasoning":  # rejected without the item that it led to
            output.pop()
        return output or [{"role": "assistant", "content": NO_TEXT}]

    def replay(self, body: Json, turns: Mapping[str, Turn]) -> None:
        body["input"] = swap_turns(inputs(body), turns, calls_follow=True)


def inputs(body: Json) -> list[Json]:
    """List the items of a request's `input`, which may be bare text."""
    given = body.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return objects(given)


def _items(item: Json) -> Iterator[Item]:
    kind = item.get("type") or "message"
    if kind == "message":
        role = "system" if item["role"] == "developer" else item["role"]
        yield Item(role, content_text(item.get("content")), commentary=item.get("phase") == "commentary")
    elif kind == "reasoning":
        yield Item("reasoning", content_text(item.get("summary") or item.get("content")))
    elif kind.endswith("_call"):
        arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
        yield Item("call", as_text(arguments), item.get("call_id"), item.get("name") or kind.removesuffix("_call"))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield Item("result", content_text(item.get("output")), item.get("call_id"))
    elif kind.endswith("_output"):
        yield Item("result", as_text(item.get("output", item.get("tools"))), item.get("call_id"))
