"""litellm's bundled price table, read as a file because importing litellm takes seconds."""

from __future__ import annotations

import importlib.util
import json
import re
import threading
from functools import cache
from pathlib import Path

from scorecard.records import Json

_RATES = {
    "input_cost_per_token": "input",
    "cache_read_input_token_cost": "cached",
    "input_cost_per_token_cache_hit": "cached",
    "cache_creation_input_token_cost": "cache_write",
    "cache_creation_input_token_cost_above_1hr": "cache_write_1h",
    "cache_creation_input_token_cost_above_12hr": "cache_write_12h",
    "output_cost_per_token": "output",
}
_KEY = re.compile(f"({'|'.join(_RATES)})(?:_above_([0-9]+)k_tokens)?(?:_(priority|flex|ultrafast|balanced))?")
_reading = threading.Lock()  # the parsed table is large, so jobs must not each hold one


def bundled_price(model: str) -> Json | None:
    with _reading:
        return _bundled_price(model)


def read_table() -> dict[str, Json]:
    spec = importlib.util.find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Json] = json.loads(path.read_bytes())
    return table


def price_in(table: dict[str, Json], model: str) -> Json | None:
    provider, _, bare = model.partition("/")
    entry = table.get(model) or table.get(bare) or {}
    entry = table.get(entry.get("alias_of", ""), {}) | entry
    # Without its prefix a name may be another seller's, at another price.
    if model not in table and not str(entry.get("litellm_provider")).startswith(provider):
        return None
    price = _convert(entry)
    if "input" not in price or "output" not in price:
        return None
    # The table also writes 0 where it does not know.
    known_free = provider in ("ollama", "lemonade") or model.endswith(":free")
    return price if price["input"] or price["output"] or known_free else None


@cache
def _bundled_price(model: str) -> Json | None:
    return price_in(read_table(), model)


def _convert(entry: Json) -> Json:
    price: Json = {}
    ranges = [(int(tier["range"][0]), tier) for tier in entry.get("tiered_pricing") or () if "range" in tier]
    for start, rates in [(0, entry), *ranges]:
        for key, usd in rates.items():
            if (match := _KEY.fullmatch(key)) and isinstance(usd, int | float):
                rate, thousands, service = match.groups()
                place = price.setdefault("service_tiers", {}).setdefault(service, {}) if service else price
                _tier(place, int(thousands) * 1000 if thousands else start)[_RATES[rate]] = round(usd * 1e6, 9)
    extras = entry.get("provider_specific_entry") or {}
    if multipliers := {name: factor for name, factor in extras.items() if type(factor) in (int, float)}:
        price["multipliers"] = multipliers
    return price


def _tier(price: Json, above: int) -> Json:
    if not above:
        return price
    tiers: list[Json] = price.setdefault("tiers", [])
    if not any(tier["above"] == above for tier in tiers):
        tiers.append({"above": above})
    return next(tier for tier in tiers if tier["above"] == above)
