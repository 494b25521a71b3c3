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
_ROUTE = re.compile("/(responses|converse|invoke)/")
_reading = threading.Lock()


def entry_of(model: str) -> Json:
    """Find a model's entry in the bundled table, and remember it.

    The parsed table is large, so it is not kept, and jobs must not each hold one.
    """
    with _reading:
        return _remembered_entry(model)


@cache
def _remembered_entry(model: str) -> Json:
    return entry_in(read_table(), model)


def read_table() -> dict[str, Json]:
    """Parse the whole table."""
    spec = importlib.util.find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Json] = json.loads(path.read_bytes())
    return table


def without_route(model: str) -> str:
    """Take out of a name the part that only chooses an API, as in `openai/responses/NAME`."""
    return _ROUTE.sub("/", model, count=1)


def entry_in(table: dict[str, Json], model: str) -> Json:
    """Find a model's entry, by its name with or without its own provider's prefix. It is empty for an unknown one."""
    model = without_route(model)
    provider, _, bare = model.partition("/")
    entry = table.get(model) or table.get(bare) or {}
    entry = table.get(entry.get("alias_of", ""), {}) | entry
    # Without its prefix a name may be another seller's, at another price.
    if model not in table and not str(entry.get("litellm_provider")).startswith(provider):
        return {}
    return entry


def price_in(entry: Json, model: str) -> Json | None:
    """Give the price in a model's entry, in scorecard's form."""
    price = _convert(entry)
    if "input" not in price or "output" not in price:
        return None
    # The table also writes 0 where it does not know.
    known_free = model.startswith(("ollama/", "lemonade/")) or model.endswith(":free")
    if price["input"] or price["output"] or known_free:
        return price
    return None


@cache
def bundled_price(model: str) -> Json | None:
    """Find a model's price in the bundled table."""
    return price_in(entry_of(model), model)


def _convert(entry: Json) -> Json:
    price: Json = {}
    _add_rates(price, entry, 0)
    for tier in entry.get("tiered_pricing") or ():
        if "range" in tier:
            _add_rates(price, tier, int(tier["range"][0]))
    extras = entry.get("provider_specific_entry") or {}
    if multipliers := {name: factor for name, factor in extras.items() if type(factor) in (int, float)}:
        price["multipliers"] = multipliers
    if cheaper := entry.get("off_peak_pricing"):
        price["off_peak"] = {"windows": _windows(cheaper)}
        _add_rates(price["off_peak"], cheaper, 0)
    return price


def _add_rates(price: Json, rates: Json, above: int) -> None:
    for key, usd in rates.items():
        match = _KEY.fullmatch(key)
        if not match or not isinstance(usd, int | float):
            continue
        rate, thousands, service = match.groups()
        place = price
        if service:
            place = price.setdefault("service_tiers", {}).setdefault(service, {})
        start = int(thousands) * 1000 if thousands else above
        _tier(place, start)[_RATES[rate]] = round(usd * 1e6, 9)


def _windows(cheaper: Json) -> list[Json]:
    windows = []
    for window in cheaper.get("windows") or [cheaper]:
        hours = window.get("hours_utc") or []
        if isinstance(hours, str):
            hours = [hours]
        windows.append({"hours_utc": hours, "weekdays": window.get("weekdays") or [1, 2, 3, 4, 5, 6, 7]})
    return windows


def _tier(price: Json, above: int) -> Json:
    if not above:
        return price
    tiers: list[Json] = price.setdefault("tiers", [])
    if not any(tier["above"] == above for tier in tiers):
        tiers.append({"above": above})
    return next(tier for tier in tiers if tier["above"] == above)
