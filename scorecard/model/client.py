"""One reply from a model: sent through litellm, retried, priced and recorded."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from scorecard.errors import Cancelled, LimitReached
from scorecard.meter import Meter
from scorecard.model.clipping import ClipWatch
from scorecard.model.endpoint import NO_KEY, full_name, is_local, resolve_endpoint
from scorecard.model.failures import Failure, classify, scrub
from scorecard.model.library import is_loaded, load_litellm
from scorecard.model.params import request_params, route_of
from scorecard.model.replies import read_reply
from scorecard.model.retries import Retries, interruptibly
from scorecard.protocols import Model, Reply
from scorecard.records import Json, ModelSettings, Tokens
from scorecard.usage import Prices

_REQUEST_TIMEOUT = 3600  # never the time left: litellm builds a new HTTP client for each value
_SELLS_CLAUDE = ("bedrock", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy")


def open_model(settings: ModelSettings, prices: Prices) -> Model:
    """A model that any number of attempts can use at once."""
    return _LiteLLMModel(settings, prices)


@dataclass
class _Exchange:
    """What one request came to."""

    response: Any = None
    error: Exception | None = None
    body: Any = None

    def keep_body(self, details: Json) -> None:
        # litellm's own usage figures mix buckets and fill gaps with guesses, so we take the body from its log hook.
        raw = details.get("original_response")
        if details.get("log_event_type") == "post_api_call" and self.body is None:
            try:
                self.body = json.loads(raw) if isinstance(raw, str | bytes) else raw.model_dump()  # type: ignore[union-attr]
            except (ValueError, AttributeError):
                self.body = None


class _LiteLLMModel:
    def __init__(self, settings: ModelSettings, prices: Prices) -> None:
        self._settings = settings
        self._prices = prices
        self._name = full_name(settings)
        self._endpoint = endpoint = resolve_endpoint(settings)
        self._own_server = is_local(settings) or bool(settings.api_base)
        self._clip_watch = ClipWatch()
        self._marks_cache = settings.cache and (
            endpoint.provider == "anthropic" or (endpoint.provider in _SELLS_CLAUDE and "claude" in endpoint.model)
        )
        keyless = not endpoint.is_default and not endpoint.provider.startswith(("ollama", "bedrock", "vertex", "azure"))
        self._arguments = {
            "timeout": _REQUEST_TIMEOUT,
            **request_params(settings),
            "model": f"{route_of(endpoint)}/{endpoint.model}",
            "api_base": None if endpoint.is_default else endpoint.api_base,
            "api_key": endpoint.api_key or (NO_KEY if keyless else None),
            "num_retries": 0,
            "max_retries": 0,
        }

    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        if not is_loaded():
            with meter.paused():
                interruptibly(load_litellm, meter)
        retries = Retries(self._endpoint, meter, self._name, thread)
        while True:
            retries.admit()
            try:
                exchange = interruptibly(partial(self._send, messages, tools), meter)
            except (LimitReached, Cancelled):
                retries.record(Failure("final", "The call was abandoned before its reply came.", billed=True))
                raise
            charge = self._prices.charge(self._name, exchange.body)
            reply = None if exchange.error else read_reply(exchange.response, exchange.body)
            if reply is not None:
                break
            retries.failed(self._failure(exchange), **(charge if charge["usage"] else {}))
        body = exchange.body if isinstance(exchange.body, dict) else {}
        meter.record(
            "reply",
            text=reply.text,
            reasoning=reply.message.get("reasoning_content") or None,
            calls=[asdict(call) for call in reply.calls],
            finish=reply.finish,
            message=reply.message,
            model=body.get("model") or body.get("modelVersion"),
            **charge,
            seconds=retries.seconds,
            thread=thread,
        )
        self._warn(meter, thread, messages, charge)
        return reply

    def _send(self, messages: Sequence[Json], tools: Sequence[Json]) -> _Exchange:
        exchange = _Exchange()
        # litellm edits what it is given.
        request = copy.deepcopy({**self._arguments, "messages": list(messages), "tools": list(tools) or None})
        if self._marks_cache:
            _mark_cache(request["messages"])
        try:
            exchange.response = load_litellm().completion(**request, logger_fn=exchange.keep_body)
        except Exception as error:
            exchange.error = error
        return exchange

    def _failure(self, exchange: _Exchange) -> Failure:
        error, key = exchange.error, self._endpoint.api_key
        text = re.sub(r"^(litellm\.\w+: )+", "", str(error))
        failure = classify(
            getattr(error, "status_code", 200),
            scrub(text, key),
            getattr(error, "litellm_response_headers", None),
            self._settings.params,
        )
        return replace(failure, billed=error is None)

    def _warn(self, meter: Meter, thread: str | None, messages: Sequence[Json], charge: Json) -> None:
        tokens = Tokens(**charge["tokens"])
        if self._own_server:
            self._clip_watch.observe(meter, thread, messages, tokens.context)
        warnings = []
        if tokens.cached and not self._settings.cache:
            warnings.append("The provider cached the prompt despite --no-cache: its caching cannot be turned off.")
        if charge["cost_usd"] is None and (meter.budget is not None or meter.purse.budget is not None):
            warnings.append("A reply came with no usage that could be priced, so the budget does not count it.")
        for text in warnings:
            if text not in meter.totals.warnings:
                meter.record("warning", text=text)


def _mark_cache(messages: list[Json]) -> None:
    """Mark the end of the system prompt, of this request, and of the one before, which is where the cache will hit."""
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    ends = {len(messages) - 1, *(index - 1 for index in replies[-1:])}
    for index, message in enumerate(messages):
        if index in ends or (index == 0 and message["role"] == "system"):
            message["cache_control"] = {"type": "ephemeral"}
