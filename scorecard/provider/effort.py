"""How hard a request lets the model reason, and how much it lets it write. Either can decide a comparison."""

from __future__ import annotations

from typing import Any

from scorecard.provider.catalogue import facts_of
from scorecard.provider.dialects.base import Dialect
from scorecard.records import Json

# Where a request may say it, besides the place that its dialect has for the `--param`.
_EFFORTS = ("reasoning.effort", "generationConfig.thinkingConfig.thinkingLevel")
_BUDGETS = (
    "thinking.budget_tokens",
    "reasoning.max_tokens",
    "generationConfig.thinkingConfig.thinkingBudget",
    "additionalModelRequestFields.thinking.budget_tokens",
)
_LIMITS = ("max_completion_tokens", "generationConfig.max_output_tokens")


def effective_settings(dialect: Dialect, sent: Json, model: str) -> Json:
    """Return a `reply` event's `effort` and `output_limit`: as sent, else the model's own, else None."""
    facts = facts_of(model)
    limit = _first(sent, dialect.params["max_tokens"], *_LIMITS)
    if type(limit) is not int:
        limit = facts.output_limit
    return {"effort": _effort(dialect, sent) or facts.default_effort, "output_limit": limit}


def _effort(dialect: Dialect, sent: Json) -> str | None:
    named = _first(sent, dialect.params.get("reasoning_effort", ""), *_EFFORTS)
    budget = _first(sent, *_BUDGETS)
    if named is False or budget == 0 or _first(sent, "thinking.type") == "disabled":
        return "none"
    if named is True:
        return "on"
    if named:
        return str(named).lower()[:40]
    if type(budget) is int and budget > 0:
        return f"{budget} thinking tokens"
    return None


def _first(sent: Json, *paths: str) -> Any:
    for path in paths:
        value: Any = sent
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None
