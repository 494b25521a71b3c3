"""What is known of a model besides its price: from litellm's table or, on its launch day, from its family."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from functools import cache

from scorecard.provider.usage.table import entry_of
from scorecard.records import Json

_OPENAI_REASONING = re.compile(r"(ft:)?(o[1-9]\d*(-|$)|gpt-([5-9]|[1-2]\d)(?!\d)|gpt-.*-latest$|codex-)")
_CHAT_ONLY = re.compile("search|audio|realtime")
_CLAUDE_LINES = ("haiku", "opus", "fable")
_TRAITS = re.compile("supports_|thinking_|max_(input|output)_tokens|mode$|prompt_cache_min_tokens")


@dataclass(frozen=True)
class ModelFacts:
    """`entry` is the table's. For a name that is not `listed`, it has the traits of the newest model of its family."""

    entry: Json
    listed: bool
    is_claude: bool
    uses_responses: bool

    @property
    def output_limit(self) -> int | None:
        """The most tokens that one reply can have."""
        return self.entry.get("max_output_tokens")

    @property
    def default_effort(self) -> str | None:
        """How hard it reasons when it is not told, where the table says."""
        return self.entry.get("default_reasoning_effort")


def retirement_warning(model: str, today: date | None = None) -> str | None:
    """Warn of a model whose retirement date has passed, and name its successor."""
    entry = facts_of(model).entry
    retired = entry.get("deprecation_date")
    if not retired or retired > (today or date.today()).isoformat():
        return None
    warning = f"{model} was retired on {retired}, by litellm's table, so its provider may refuse it."
    successor = entry.get("successor_model")
    if not successor:
        return warning
    provider = model.partition("/")[0]
    if "/" in model and not successor.startswith(f"{provider}/"):
        successor = f"{provider}/{successor}"
    return f"{warning} Its successor is {successor}."


@cache
def facts_of(model: str) -> ModelFacts:
    """Give what is known of a model, by its full name: PROVIDER/NAME."""
    provider, _, name = model.partition("/")
    entry = entry_of(model)
    listed = bool(entry)
    is_claude = "claude" in name.lower()
    uses_responses = False
    if provider in ("openai", "azure") and not _CHAT_ONLY.search(name):
        uses_responses = bool(_OPENAI_REASONING.match(name))
        if entry.get("mode") == "responses" or (entry.get("supports_reasoning") and "oss" not in name):
            uses_responses = True
    if not listed and (sibling := _sibling(provider, name, uses_responses)):
        entry = {key: value for key, value in entry_of(sibling).items() if _TRAITS.match(key)}
    return ModelFacts(entry, listed, is_claude, uses_responses)


def _sibling(provider: str, name: str, uses_responses: bool) -> str | None:
    """Name the table's alias for the newest model of a family. An old version that it has dropped has none."""
    if re.search(r"claude-([a-z]+-)?[1-4](?!\d)|gemini-[12](?!\d)", name):
        return None
    if "claude" in name:
        line = next((line for line in _CLAUDE_LINES if line in name), "sonnet")
        return f"anthropic/claude-{line}-latest"
    if uses_responses:
        return "openai/gpt-sol-latest"
    if provider in ("gemini", "vertex_ai") and name.startswith("gemini-"):
        return "gemini/gemini-flash-latest"
    return None
