"""An imported row's transcript, which may be a file beside the rows, a text, or a list of chat messages."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scorecard.records import Json
from scorecard.util.text import decode_saved

MAX_BYTES = 50 << 20
_PATH = re.compile(r"\S*[/\\]\S*|[^\n]*\.(?:jsonl?|txt|md|log|ya?ml)|\S+\.\w{1,8}|\.\w+", re.IGNORECASE)


class Unread(Exception):
    """The row stands, without its transcript."""


def read_transcript(value: Any, folder: Path) -> tuple[list[Json], str]:
    """Read a row's transcript as events and a final answer. Nothing outside `folder`, which holds the rows, is read."""
    if isinstance(value, str) and len(value) < 1000 and _PATH.fullmatch(value.strip()):
        value = _read_inside(value.strip(), folder.resolve())
    if not value:
        return [], ""
    messages = _messages(value)
    if not messages:
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        return [{"type": "note", "text": text}], text
    events = [event for message in messages for event in _events(message)]
    return events, next((e["text"] for e in reversed(events) if e["type"] == "reply" and e["text"].strip()), "")


def _read_inside(written: str, folder: Path) -> str:
    path = Path(written.replace("\\", "/"))
    # A script often writes `results/x.json` into results/rows.json, and the folder may have moved since.
    below = [Path(*path.parts[n + 1 :]) for n, part in enumerate(path.parts) if part == folder.name]
    problem = "was not found"
    for candidate in (path, *below):
        try:
            found = (folder / candidate).resolve()
            if not found.is_relative_to(folder):
                problem = "is outside the rows' folder"
            elif any(part.startswith(".") for part in found.relative_to(folder).parts):
                problem = "is a hidden file"
            elif found.is_file() and found.stat().st_size > MAX_BYTES:
                problem = "is past the limit of 50 MB"
            elif found.is_file():
                return decode_saved(found.read_bytes())
        except (OSError, ValueError, RuntimeError):
            problem = "cannot be read"
    raise Unread(f"its transcript {written} {problem}")


def _messages(value: Any) -> list[Json]:
    if isinstance(value, str):
        value = _parsed(value) or [_parsed(line) for line in value.split("\n") if line.strip()]
    if isinstance(value, dict):
        value = value.get("messages", [value])
    fits = isinstance(value, list) and all(isinstance(each, dict) and "role" in each for each in value)
    return value if fits else []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _events(message: Json) -> Iterator[Json]:
    """Of a message in OpenAI's form or in Anthropic's."""
    role, content = str(message["role"]).lower(), message.get("content")
    blocks, text = _objects(content), _text(content)
    if role in ("assistant", "model"):
        uses = [block for block in blocks if block.get("type") == "tool_use"]
        calls = [_call(block.get("id"), block.get("name"), block.get("input")) for block in uses]
        for call in _objects(message.get("tool_calls")):
            function = call["function"] if isinstance(call.get("function"), dict) else call
            calls.append(_call(call.get("id"), function.get("name"), function.get("arguments")))
        yield {"type": "reply", "text": text, "calls": calls}
    elif role in ("tool", "function"):
        yield {"type": "result", "id": str(message.get("tool_call_id") or ""), "text": text}
    else:
        for block in blocks:
            if block.get("type") == "tool_result":
                yield {"type": "result", "id": str(block.get("tool_use_id")), "text": _text(block.get("content"))}
        if text:
            yield {"type": "message", "role": "system" if role in ("system", "developer") else "user", "text": text}


def _call(call_id: Any, name: Any, arguments: Any) -> Json:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": str(call_id or ""), "name": str(name), "arguments": written}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(str(part) for part in parts if part)
    return "" if content is None else str(content)
