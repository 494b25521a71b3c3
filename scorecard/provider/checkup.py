"""`doctor --model`: one small conversation with a real provider, and what worked in it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass

from scorecard.errors import LimitReached, ProviderError, UsageError
from scorecard.meter import Meter
from scorecard.protocols import Reply
from scorecard.provider.catalogue import facts_of, retirement_warning
from scorecard.provider.client import open_model
from scorecard.provider.endpoint import full_name, resolve_endpoint
from scorecard.provider.params import check_model
from scorecard.provider.usage import Prices
from scorecard.records import Json, ModelSettings
from scorecard.util.text import money

STEPS = ("key", "api", "tools", "replay", "usage", "caching", "price")
_NEEDED = ("key", "api", "tools", "replay")
_TIMEOUT = 180
_USUAL_CACHE_MINIMUM = 1024  # tokens: providers cache no shorter prompt
_TOKENS_IN_A_LINE = 8  # of the padding, at the least
_WORD = "marigold"
_PROMPT = "Call `look_up` with the name `door`. Then tell me the word that it gave, and nothing else."
_TOOL = {
    "type": "function",
    "function": {
        "name": "look_up",
        "description": "Give the word that is stored under a name.",
        "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
    },
}


@dataclass(frozen=True)
class Checked:
    """How one of STEPS went. `ok` is None for what could not be told."""

    name: str
    ok: bool | None
    detail: str = ""
    warnings: tuple[str, ...] = ()


def check_up(settings: ModelSettings, prices: Prices) -> list[Checked]:
    """Make two calls, the first with a tool call, and report on each of STEPS."""
    found = {each.name: each for each in _CheckUp(settings, prices).run()}
    return [found.get(step, Checked(step, None)) for step in STEPS]


def is_usable(checked: list[Checked]) -> bool:
    """Say whether a run could use the model. It can do without counts, a cache and a price."""
    return all(each.ok for each in checked if each.name in _NEEDED)


class _CheckUp:
    def __init__(self, settings: ModelSettings, prices: Prices) -> None:
        self._settings = settings
        self._prices = prices
        self._events: list[Json] = []
        self._meter = Meter(self._events.append, timeout=_TIMEOUT)

    def run(self) -> Iterator[Checked]:
        try:
            endpoint = resolve_endpoint(self._settings)
        except UsageError as error:
            yield Checked("key", False, str(error))
            return
        check_model(self._settings)
        model = open_model(self._settings, self._prices)
        messages: list[Json] = [{"role": "system", "content": _padding(endpoint.name)}]
        messages.append({"role": "user", "content": _PROMPT})
        try:
            first = model.complete(messages, [_TOOL], self._meter)
        except (ProviderError, LimitReached) as error:
            yield self._refused(error)
            return
        yield Checked("key", True, "It was accepted." if endpoint.api_key else "None was needed.")
        yield self._api()
        yield _tools(first)
        messages.append(first.message)
        messages += [{"role": "tool", "tool_call_id": call.id, "content": _WORD} for call in first.calls]
        if not first.calls:
            messages.append({"role": "user", "content": f"The word is {_WORD}. Repeat it."})
        try:
            yield _replay(model.complete(messages, [_TOOL], self._meter))
        except (ProviderError, LimitReached) as error:
            yield Checked("replay", False, _explained(error))
        yield self._usage()
        yield self._caching()
        yield self._price()

    def _of(self, kind: str) -> list[Json]:
        return [event for event in self._events if event["type"] == kind]

    def _refused(self, error: Exception) -> Checked:
        kinds = [event["meaning"] for event in self._of("failure")]
        step = "api"
        if kinds and kinds[-1] in ("key", "quota"):
            step = "key"
        elif kinds and kinds[-1] == "tools":
            step = "tools"
        return Checked(step, False, _explained(error), self._retirement())

    def _retirement(self) -> tuple[str, ...]:
        return tuple(filter(None, [retirement_warning(full_name(self._settings))]))

    def _api(self) -> Checked:
        reply = self._of("reply")[0]
        detail = f"{reply['model'] or 'It'} answered by the {reply['api']} API"
        if reply["served_by"]:
            detail += f", served by {reply['served_by']}"
        limit = f"{reply['output_limit']:,} tokens" if reply["output_limit"] else "the provider's default"
        effort = reply["effort"] or "the provider's default"
        detail += f". Effort: {effort}. Output limit: {limit}."
        failures = dict.fromkeys(f"A try failed first: {event['error']}" for event in self._of("failure"))
        return Checked("api", True, detail, (*self._retirement(), *failures))

    def _usage(self) -> Checked:
        if any(reply["tokens"]["total"] is None for reply in self._of("reply")):
            return Checked("usage", False, "A reply had no count of tokens, so costs and budgets will not work.")
        tokens = self._meter.totals.spend.tokens
        written = (tokens.output or 0) + (tokens.reasoning or 0)
        return Checked("usage", True, f"It read {tokens.context or 0:,} tokens and wrote {written:,}.")

    def _caching(self) -> Checked:
        replies = self._of("reply")
        if len(replies) < 2:
            return Checked("caching", None)
        if cached := replies[1]["tokens"]["cached"]:
            return Checked("caching", True, f"The second call read {cached:,} tokens from the cache.")
        if replies[1]["tokens"]["cached"] is None:
            return Checked("caching", None, "The provider does not say whether it used a cache.")
        return Checked("caching", False, "The second call read nothing from a cache, so long tasks may cost more.")

    def _price(self) -> Checked:
        cost = self._meter.totals.spend.cost_usd
        if cost is not None:
            return Checked("price", True, f"This check cost {money(cost)}.")
        if self._prices.can_price(full_name(self._settings)):
            return Checked("price", None, "There is a price, but no usage to apply it to.")
        return Checked("price", False, "None is known. For costs and budgets, add it under `prices` in the suite.")


def _padding(model: str) -> str:
    """Write a system prompt that is just long enough to be cached."""
    tokens = facts_of(model).entry.get("prompt_cache_min_tokens") or _USUAL_CACHE_MINIMUM
    lines = [f"Line {number} is here only as padding." for number in range(tokens // _TOKENS_IN_A_LINE)]
    return "\n".join(["Be brief. The numbered lines test the provider's cache: ignore them.", *lines])


def _tools(reply: Reply) -> Checked:
    for call in reply.calls:
        try:
            arguments = json.loads(call.arguments)
        except ValueError:
            continue
        if call.name == "look_up" and isinstance(arguments, dict) and "name" in arguments:
            return Checked("tools", True, "The model called the tool.")
    return Checked("tools", False, "The model made no usable call. If it cannot call tools, use --agent text.")


def _replay(reply: Reply) -> Checked:
    detail = "The provider took the model's own turn back"
    if _WORD in reply.text.lower():
        return Checked("replay", True, f"{detail}, and the model read what followed it.")
    return Checked("replay", True, f"{detail}.", ("The model did not repeat the word that it was given.",))


def _explained(error: Exception) -> str:
    if isinstance(error, LimitReached):
        return f"The call stopped short ({error.stop})."
    return str(error)
