"""What a request costs. A price is JSON in USD per million tokens; docs/models.md lists its keys."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, TypeGuard

from scorecard.provider.usage.buckets import count_at, decode, find_usage
from scorecard.provider.usage.table import bundled_price, without_route
from scorecard.records import Json, Tokens

# Where usage says how many of the cache writes are the dearer, long-lived kind.
_LONG_WRITES = {
    "cache_write_1h": ("cache_creation.ephemeral_1h_input_tokens", "cacheWrite1h"),
    "cache_write_12h": (
        "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
        "prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
    ),
}
_STATE_THEIR_BILL = ("openrouter/",)
_FALLBACK = {
    "cache_write_1h": "cache_write",
    "cache_write_12h": "cache_write",
    "cache_write": "input",
    "cached": "input",
}


class Prices:
    """The prices that the user gave, and behind them litellm's bundled table."""

    def __init__(self, given: Mapping[str, Json]) -> None:
        self._given = dict(given)

    def lookup(self, model: str) -> Json | None:
        """Find a price by exact name, with or without the provider's prefix. None is unknown, which is not free."""
        plain = without_route(model)
        for name in (model, model.partition("/")[2], plain, plain.partition("/")[2]):
            if name in self._given:
                return self._given[name]
        prefixed = [price for name, price in self._given.items() if name.partition("/")[2] == model]
        if len(prefixed) == 1 and "/" not in model:
            return prefixed[0]
        return bundled_price(model)

    def can_price(self, model: str) -> bool:
        """Say whether a model's calls will have a cost: by its price, or because its provider states each bill."""
        return model.startswith(_STATE_THEIR_BILL) or self.lookup(model) is not None

    def cost(self, model: str, tokens: Tokens, raw_usage: Any = None, at: datetime | None = None) -> float | None:
        """Work out the USD of one request, made `at` that time or now. Never pass a sum: tiers go by each prompt."""
        price = self.lookup(model)
        if price is None or (tokens.context is None and tokens.output is None and tokens.reasoning is None):
            return None
        raw = raw_usage if isinstance(raw_usage, dict) else {}
        rates = _rates(price, tokens.context or 0)
        if _is_off_peak(price, at or datetime.now(UTC)):
            rates |= price["off_peak"]
        rates |= _rates(price.get("service_tiers", {}).get(str(raw.get("service_tier")), {}), tokens.context or 0)
        usd = 0.0
        for key, number in _billed_counts(tokens, raw).items():
            while rates.get(key) is None and key in _FALLBACK:
                key = _FALLBACK[key]
            if number and rates.get(key) is None:
                return None
            usd += number * (rates.get(key) or 0) / 1e6
        for choice in ("speed", "inference_geo"):
            usd *= price.get("multipliers", {}).get(str(raw.get(choice)), 1)
        return round(usd, 12)

    def charge(self, model: str, body: Any) -> Json:
        """Return the `usage`, `tokens` and `cost_usd` of a transcript event, from a body or its stream's events."""
        source, usage = find_usage(body)
        tokens = decode(source, usage)
        cost = _stated_bill(usage or {})
        # Some proxies write 0 for a model whose price they do not know.
        if cost is None or (cost == 0 and not model.startswith(_STATE_THEIR_BILL)):
            cost = self.cost(model, tokens, {"service_tier": _service_tier(body), **(usage or {})})
        return {"usage": usage, "tokens": asdict(tokens), "cost_usd": cost}


def prices_block(model: str) -> str:
    """Write YAML for the suite, for a model that has no price. It is refused until the numbers are filled in."""
    rows = "".join(f"\n    {key}: PRICE" for key in ("input", "cached", "cache_write", "output"))
    name = model if re.fullmatch(r"[^\W_][\w/.-]*", model) else json.dumps(model)
    return f"prices:  # USD per million tokens\n  {name}:{rows}"


def _stated_bill(usage: Json) -> float | None:
    ticks = count_at(usage, "cost_in_usd_ticks")  # xAI's unit
    if ticks is not None:
        return ticks / 1e10
    cost = usage.get("cost")
    if isinstance(cost, dict):
        cost = cost.get("total_cost")
    if not _is_dollars(cost):
        return None
    # With a key of the user's own, OpenRouter's `cost` is only its fee, and the upstream provider bills the rest.
    details = usage.get("cost_details")
    if usage.get("is_byok") and isinstance(details, dict) and _is_dollars(details.get("upstream_inference_cost")):
        cost += details["upstream_inference_cost"]
    return round(float(cost), 12)


def _is_dollars(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and 0 <= value < 1e9


def _service_tier(body: Any) -> Any:
    """OpenAI puts it beside the usage."""
    if isinstance(body, list) and body:
        body = body[-1]
    if isinstance(body, dict):
        body = body.get("response", body)
    if isinstance(body, dict):
        return body.get("service_tier")
    return None


def _is_off_peak(price: Json, at: datetime) -> bool:
    at = at.astimezone(UTC)
    for window in price.get("off_peak", {}).get("windows", ()):
        if at.isoweekday() in window["weekdays"] and any(_within(at, hours) for hours in window["hours_utc"]):
            return True
    return False


def _within(at: datetime, hours: str) -> bool:
    start, _, end = hours.partition("-")
    time = f"{at:%H:%M}"
    if start < end:
        return start <= time < end
    return time >= start or time < end  # it runs past midnight


def _rates(price: Json, prompt_tokens: int) -> Json:
    rates = dict(price)
    for tier in sorted(price.get("tiers", ()), key=lambda tier: tier["above"]):
        if prompt_tokens > tier["above"]:
            rates |= tier
    return rates


def _billed_counts(tokens: Tokens, raw: Json) -> dict[str, int]:
    counts = {
        "input": tokens.input or 0,
        "cached": tokens.cached or 0,
        "cache_write": tokens.cache_write or 0,
        "output": (tokens.output or 0) + (tokens.reasoning or 0),
    }
    for key, paths in _LONG_WRITES.items():
        counts[key] = min(count_at(raw, *paths) or 0, counts["cache_write"])
        counts["cache_write"] -= counts[key]
    return counts
