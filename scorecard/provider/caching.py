"""Claude's cache marks: the loop adds them, and the gateway removes a program's under `--no-cache`."""

from __future__ import annotations

from collections.abc import Sequence

from scorecard.provider.dialects.base import objects, parts
from scorecard.records import Json

_MARK = "cache_control"


def with_cache_marks(messages: Sequence[Json]) -> list[Json]:
    """Mark the end of the system prompt, of this request, and of the one before, which is where the cache will hit."""
    places = {len(messages) - 1}
    replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    if replies:
        places.add(replies[-1] - 1)
    if messages and messages[0]["role"] == "system":
        places.add(0)
    marked = list(messages)
    for place in places & set(range(len(marked))):
        marked[place] = {**marked[place], _MARK: {"type": "ephemeral"}}
    return marked


def remove_cache_marks(body: Json) -> None:
    """Take every mark out of a request to the Messages or the Chat API."""
    messages = objects(body.get("messages"))
    blocks = [block for message in messages for block in parts(message.get("content"))]
    inner = [part for block in blocks if block.get("type") == "tool_result" for part in parts(block.get("content"))]
    for holder in (body, *objects(body.get("tools")), *parts(body.get("system")), *messages, *blocks, *inner):
        holder.pop(_MARK, None)
