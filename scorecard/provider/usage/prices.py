"""What a request costs. A price is JSON in USD per million tokens; docs/models.md lists its keys."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from scorecard.provider.usage.buckets import count_at, decode, find_usage
from scorecard.provider.usage.table import bundled_price
from scorecard.records import Json, Tokens

# Where usage says how many of the cache writes are the dearer, long-lived kind.
_LONG_WRITES = {
    "cache_write_1h": ("cache_creation.ephemeral_1h_input_tokens", "cacheWrite1h"),
    "cache_write_12h": (
        "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
        "prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
    ),
}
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
        """The price by exact name, with or without the provider's prefix. None is unknown, which is not free."""
        for name in (model, model.partition("/")[2]):
            if name in self._given:
                return self._given[name]
        prefixed = [price for name, price in self._given.items() if name.partition("/")[2] == model]
        return prefixed[0] if len(prefixed) == 1 and "/" not in model else bundled_price(model)

    def cost(self, model: str, tokens: Tokens, raw_usage: Any = None) -> float | None:
        """USD for one request. Never pass a sum: a tier depends on the size of each prompt."""
        price = self.lookup(model)
        if price is None or (tokens.context is None and tokens.output is None and tokens.reasoning is None):
            return None
        raw = raw_usage if isinstance(raw_usage, dict) else {}
        rates = _rates(price, tokens.context or 0)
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
        """The `usage`, `tokens` and `cost_usd` of a transcript event, from a response body or its stream events."""
        source, usage = find_usage(body)
        tokens = decode(source, usage)
        last = body[-1] if isinstance(body, list) and body else body
        holder = last.get("response", last) if isinstance(last, dict) else None
        tier = holder.get("service_tier") if isinstance(holder, dict) else None  # OpenAI puts it beside the usage
        cost = self.cost(model, tokens, {"service_tier": tier, **(usage or {})})
        return {"usage": usage, "tokens": asdict(tokens), "cost_usd": cost}


def prices_block(model: str) -> str:
    """YAML for the suite, for a model that has no price. It is refused until the numbers are filled in."""
    rows = "".join(f"\n    {key}: PRICE" for key in ("input", "cached", "cache_write", "output"))
    name = model if model.replace("/", "").replace("-", "").replace(".", "").isalnum() else json.dumps(model)
    return f"prices:  # USD per million tokens\n  {name}:{rows}"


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
