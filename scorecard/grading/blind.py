"""Keeps from a grader whose work it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from scorecard.records import BASELINES, Attempt, Json

HIDDEN = "[hidden]"
# What a model or a vendor's program calls itself when it signs its work.
_MAKERS = (
    *("anthropic", "claude code", "claude", "openai", "chatgpt", "gpt", "codex", "gemini", "gemma", "deepmind"),
    *("llama", "mistral", "devstral", "qwen", "deepseek", "grok", "kimi", "openclaw", "antigravity"),
)
_PLAIN_WORDS = {"full", "lean", "text", "imported", "none", "unknown", *BASELINES}
_VERSION = r"(?:[- ]?(?:[0-9]+(?:\.[0-9]+)*[a-z]?|opus|sonnet|haiku|pro|flash|mini|coder)\b)*"


def identities(attempt: Attempt, events: Iterable[Json]) -> set[str]:
    """The names that would tell a grader which run this is, in lower case."""
    models = {attempt.model, *(event["model"] for event in events if isinstance(event.get("model"), str))}
    names = {attempt.run, attempt.agent, *models, *(model.rpartition("/")[2] for model in models), *_MAKERS}
    return {name.lower() for name in names if len(name) > 2} - _PLAIN_WORDS


def hider(names: Iterable[str]) -> Callable[[str], str]:
    """Replaces each name, with any version after it. Longer names go first, so that no part of one is left."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?:(?<![a-z0-9])|(?<=\\[nt]))(?:{choices}){_VERSION}(?![a-z0-9])", re.IGNORECASE)
    return lambda text: pattern.sub(HIDDEN, text)


def blind_events(events: Iterable[Json], hide: Callable[[str], str]) -> Iterator[Json]:
    """What was said and done. System prompts, reasoning, ids, usage and timing all differ by maker, so none is kept."""
    threads: dict[object, str] = {}
    calls: dict[object, str] = {}

    def numbered(known: dict[object, str], name: object) -> str:
        return known.setdefault(str(name), str(len(known) + 1))

    for event in events:
        kept: Json = {"type": event.get("type"), "text": hide(str(event.get("text") or ""))}
        if event.get("type") == "reply":
            kept["calls"] = [
                {
                    "id": numbered(calls, call.get("id")),
                    "name": hide(str(call.get("name")).lower()),
                    "arguments": hide(str(call.get("arguments") or "")),
                }
                for call in event.get("calls") or ()
            ]
        elif event.get("type") == "result":
            kept |= {
                "id": numbered(calls, event.get("id")),
                "exit_code": event.get("exit_code"),
                "error": bool(event.get("error")),
            }
        else:
            continue
        if event.get("thread") is not None:
            kept["thread"] = numbered(threads, event["thread"])
        yield kept
