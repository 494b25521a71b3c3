"""Keeps from a grader whose work it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from scorecard.records import BASELINES, Attempt
from scorecard.transcript.events import (
    Call,
    Event,
    ReplyEvent,
    RequestEvent,
    ResultEvent,
)

HIDDEN = "[hidden]"
# What a model or a vendor's program calls itself when it signs its work.
_MAKERS = (
    *("anthropic", "claude code", "claude", "openai", "chatgpt", "gpt", "codex", "gemini", "gemma", "deepmind"),
    *("llama", "mistral", "devstral", "qwen", "deepseek", "grok", "kimi", "openclaw", "antigravity"),
)
_PLAIN_WORDS = {"full", "lean", "text", "imported", "none", "unknown", *BASELINES}
_VERSION = r"(?:[- ]?(?:[0-9]+(?:\.[0-9]+)*[a-z]?|opus|sonnet|haiku|pro|flash|mini|coder)\b)*"


def identities(attempt: Attempt, events: Iterable[Event]) -> set[str]:
    """Collect the names that would tell a grader which run this is, in lower case."""
    models = {
        attempt.model,
        *(event.model for event in events if isinstance(event, RequestEvent | ReplyEvent) and event.model),
    }
    names = {attempt.run, attempt.agent, *models, *(model.rpartition("/")[2] for model in models), *_MAKERS}
    return {name.lower() for name in names if len(name) > 2} - _PLAIN_WORDS


def hider(names: Iterable[str]) -> Callable[[str], str]:
    """Replaces each name, with any version after it. Longer names go first, so that no part of one is left."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?:(?<![a-z0-9])|(?<=\\[nt]))(?:{choices}){_VERSION}(?![a-z0-9])", re.IGNORECASE)
    return lambda text: pattern.sub(HIDDEN, text)


def blind_events(events: Iterable[Event], hide: Callable[[str], str]) -> Iterator[Event]:
    """Keep only what was said and done. System prompts, reasoning, ids, usage and timing all differ by maker."""
    threads: dict[str | None, str] = {}
    calls: dict[str | None, str] = {}

    def numbered(known: dict[str | None, str], name: str | None) -> str:
        return known.setdefault(name, str(len(known) + 1))

    for event in events:
        if not isinstance(event, ReplyEvent | ResultEvent):
            continue
        thread = None if event.thread is None else numbered(threads, event.thread)
        if isinstance(event, ReplyEvent):
            made = [
                Call(numbered(calls, call.id), hide(call.name.lower()), hide(call.arguments)) for call in event.calls
            ]
            yield ReplyEvent(thread=thread, text=hide(event.text), calls=tuple(made))
        else:
            yield ResultEvent(
                thread=thread,
                id=numbered(calls, event.id),
                text=hide(event.text),
                exit_code=event.exit_code,
                error=event.error,
            )
