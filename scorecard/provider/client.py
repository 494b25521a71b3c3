"""One reply from a model: asked for, retried, priced and recorded."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from scorecard.errors import Cancelled, LimitReached
from scorecard.meter import Meter
from scorecard.protocols import Model, Reply
from scorecard.provider.clipping import ClipWatch
from scorecard.provider.endpoint import full_name, is_local, resolve_endpoint
from scorecard.provider.failures import Failure
from scorecard.provider.library import is_loaded, load_litellm
from scorecard.provider.params import litellm_arguments, request_params
from scorecard.provider.replies import read_reply
from scorecard.provider.retries import Retries, interruptibly
from scorecard.provider.round_trip import Exchange, send
from scorecard.provider.usage import Prices
from scorecard.records import Json, ModelSettings, Tokens

_SELLS_CLAUDE = ("bedrock", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy")


def open_model(settings: ModelSettings, prices: Prices) -> Model:
    """A model that any number of attempts can use at once."""
    return _LiteLLMModel(settings, prices)


class _LiteLLMModel:
    def __init__(self, settings: ModelSettings, prices: Prices) -> None:
        self._settings = settings
        self._prices = prices
        self._name = full_name(settings)
        self._endpoint = endpoint = resolve_endpoint(settings)
        self._arguments = litellm_arguments(endpoint, request_params(settings))
        self._may_clip = is_local(settings) or not endpoint.is_default
        self._hangs_up = is_local(settings) or (self._may_clip and endpoint.provider in ("openai", "hosted_vllm"))
        self._clip_watch = ClipWatch()
        self._marks_cache = settings.cache and (
            endpoint.provider == "anthropic" or (endpoint.provider in _SELLS_CLAUDE and "claude" in endpoint.model)
        )

    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        if not is_loaded():
            with meter.paused():
                interruptibly(load_litellm, meter)
        conversation = _with_cache_marks(messages) if self._marks_cache else list(messages)
        arguments = {**self._arguments, "messages": conversation, "tools": list(tools) or None}
        retries = Retries(self._endpoint, meter, self._name, thread)
        while True:
            exchange = self._try(arguments, retries, meter)
            charge = self._prices.charge(self._name, exchange.body)
            if reply := read_reply(exchange.response, exchange.body):
                break
            failure = exchange.failure(self._endpoint.api_key, self._settings.params)
            retries.failed(failure, **(charge if charge["usage"] else {}))
        body = exchange.body if isinstance(exchange.body, dict) else {}
        meter.record(
            "reply",
            text=reply.text,
            reasoning=reply.message.get("reasoning_content") or None,
            calls=[asdict(call) for call in reply.calls],
            finish=reply.finish,
            message=reply.message,
            model=body.get("model") or body.get("modelVersion"),
            sent=exchange.sent,
            **charge,
            seconds=retries.seconds,
            thread=thread,
        )
        self._warn(meter, thread, messages, charge)
        return reply

    def _try(self, arguments: Json, retries: Retries, meter: Meter) -> Exchange:
        retries.admit()
        if self._hangs_up and meter.remaining < arguments["timeout"]:
            # Hanging up soon after the deadline frees a local server for the next attempt. The figure is rounded
            # because litellm builds a client for each one.
            arguments = {**arguments, "timeout": math.ceil(meter.remaining / 2) * 2 + 1}
        try:
            return interruptibly(partial(send, arguments), meter)
        except (LimitReached, Cancelled) as reason:
            retries.record(Failure("final", "The call was abandoned before its reply came.", billed=True))
            if isinstance(reason, LimitReached) and not meter.totals.replies:
                meter.record("warning", text="Time ran out before the model's first reply. Is the server stuck?")
            raise

    def _warn(self, meter: Meter, thread: str | None, messages: Sequence[Json], charge: Json) -> None:
        tokens = Tokens(**charge["tokens"])
        if self._may_clip:
            self._clip_watch.observe(meter, thread, messages, tokens.context)
        warnings = []
        if tokens.cached and not self._settings.cache:
            warnings.append("The provider cached the prompt despite --no-cache: it does so by itself.")
        if charge["cost_usd"] is None and (meter.budget is not None or meter.purse.budget is not None):
            warnings.append("A reply came with no usage that could be priced, so the budget does not count it.")
        for text in warnings:
            if text not in meter.totals.warnings:
                meter.record("warning", text=text)


def _with_cache_marks(messages: Sequence[Json]) -> list[Json]:
    """Mark the end of the system prompt, of this request, and of the one before, which is where the cache will hit."""
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    marked = {len(messages) - 1, *(index - 1 for index in replies[-1:])}
    if messages and messages[0]["role"] == "system":
        marked.add(0)
    return [
        {**message, "cache_control": {"type": "ephemeral"}} if index in marked else message
        for index, message in enumerate(messages)
    ]
