"""One reply from a model: asked for, retried, priced and recorded."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from scorecard.errors import Cancelled, LimitReached
from scorecard.meter import CallMeter, Meter
from scorecard.protocols import Model, Reply, ToolCall
from scorecard.provider.caching import with_cache_marks
from scorecard.provider.catalogue import facts_of
from scorecard.provider.clipping import ClipWatch
from scorecard.provider.dialects import CHAT
from scorecard.provider.effort import effective_settings
from scorecard.provider.endpoint import full_name, is_local, resolve_endpoint
from scorecard.provider.failures import Failure
from scorecard.provider.incoming import Incoming, Outgoing
from scorecard.provider.library import is_loaded, load_litellm
from scorecard.provider.params import introduce, litellm_arguments, request_params, silence_limit
from scorecard.provider.replay import message_for, with_stand_ins
from scorecard.provider.replies import ParsedReply
from scorecard.provider.retries import ABANDONED, Retries
from scorecard.provider.sending import Sender
from scorecard.provider.usage import Prices
from scorecard.provider.warnings import warnings_about
from scorecard.records import Json, ModelSettings, Tokens

_SELLS_CLAUDE = ("bedrock", "bedrock_mantle", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy", "databricks")
_NO_SUCH_PATH = (404, 405, 501)


def open_model(settings: ModelSettings, prices: Prices) -> Model:
    """Make a model that any number of attempts can use at once."""
    return _LiteLLMModel(settings, prices)


class _LiteLLMModel:
    def __init__(self, settings: ModelSettings, prices: Prices) -> None:
        self._settings = settings
        self._name = full_name(settings)
        self._price = partial(prices.charge, self._name)
        self._endpoint = endpoint = resolve_endpoint(settings)
        self._may_clip = is_local(settings) or not endpoint.is_default
        self._clip_watch = ClipWatch()
        is_claude = endpoint.provider in _SELLS_CLAUDE and facts_of(endpoint.name).is_claude
        self._marks_cache = settings.cache and (endpoint.provider == "anthropic" or is_claude)
        # What the server turns out not to have is not asked for again.
        self._streams = True
        self._has_responses = True

    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        _wait_for_litellm(meter)
        introduce(self._endpoint)
        messages = list(messages)
        retries = Retries(self._endpoint, meter, self._name, thread)
        while True:
            retries.admit()
            sender = self._sender(messages, tools)
            incoming = Incoming(sender.outgoing, meter)
            try:
                incoming.read(sender.send)
            except (LimitReached, Cancelled):
                retries.record(ABANDONED, **incoming.charge_so_far())
                raise
            outcome = incoming.outcome()
            failure = outcome if isinstance(outcome, Failure) else retries.doubts(outcome)
            if failure is None:
                break
            if self._does_without(sender, failure):
                retries.write_off(failure)
            else:
                retries.failed(failure, **incoming.charge_so_far())
        assert isinstance(outcome, ParsedReply)
        retries.answered(partial(self._repeat, messages, tools))
        reply = self._record(outcome, sender, incoming, meter, thread, retries.seconds, messages)
        incoming.watch.check_deadline()
        return reply

    def _sender(self, messages: Sequence[Json], tools: Sequence[Json]) -> Sender:
        conversation, turns = with_stand_ins(messages, self._name)
        if self._marks_cache:
            conversation = with_cache_marks(conversation)
        params = request_params(self._settings)
        arguments = litellm_arguments(self._endpoint, params, may_use_responses=self._has_responses)
        arguments |= {"messages": conversation, "tools": list(tools) or None}
        outgoing = Outgoing(CHAT, self._price, silence_limit(params), self._endpoint.api_key, self._settings.params)
        return Sender(outgoing, arguments, turns, self._streams)

    def _repeat(self, messages: Sequence[Json], tools: Sequence[Json], meter: CallMeter) -> Incoming:
        sender = self._sender(messages, tools)
        incoming = Incoming(sender.outgoing, meter)
        incoming.read(sender.send)
        return incoming

    def _does_without(self, sender: Sender, failure: Failure) -> bool:
        """Give up the stream or the Responses API if that is what the server refused, and say whether it was."""
        no_such_path = failure.status in _NO_SUCH_PATH and not self._endpoint.is_default
        if sender.stream and (failure.kind == "stream" or (no_such_path and sender.stream_has_own_path)):
            self._streams = False
            return True
        chose_responses = sender.arguments["model"] == f"{self._endpoint.provider}/responses/{self._endpoint.model}"
        if no_such_path and chose_responses and not sender.turns:
            self._has_responses = False
            return True
        return False

    def _record(
        self,
        parsed: ParsedReply,
        sender: Sender,
        incoming: Incoming,
        meter: Meter,
        thread: str | None,
        seconds: float,
        messages: Sequence[Json],
    ) -> Reply:
        dialect = sender.outgoing.dialect
        call_ids = [call.id or f"call_{secrets.token_hex(8)}" for call in parsed.calls]
        charge = self._price(incoming.events)
        sent = dialect.parameters(sender.outgoing.body)
        asked = {"api": dialect.name, "sent": sent, **effective_settings(dialect, sent, self._endpoint.name)}
        meter.record("reply", **parsed.event_fields(call_ids), **asked, **charge, seconds=seconds, thread=thread)
        if incoming.framed and incoming.ended and charge["usage"] is None:
            self._streams = False  # a whole reply may have the usage that this server's streams lack
        if self._may_clip:
            self._clip_watch.observe(meter, thread, messages, Tokens(**charge["tokens"]).context)
        for text in warnings_about(parsed, charge, meter, cache=self._settings.cache):
            if text not in meter.totals.warnings:
                meter.record("warning", text=text)
        calls = (ToolCall(each, call.name or "", call.text) for each, call in zip(call_ids, parsed.calls, strict=True))
        own_form = sender.own_dialect if parsed.items else None
        return Reply(parsed.text, tuple(calls), parsed.finish, message_for(parsed, call_ids, own_form, self._name))


def _wait_for_litellm(meter: Meter) -> None:
    """Import litellm off the clock, and in a thread, so that the run can still be stopped."""
    if is_loaded():
        return
    importing = threading.Thread(target=_load_quietly, daemon=True)
    importing.start()
    with meter.paused():
        while importing.is_alive():
            importing.join(0.1)
            meter.check_time()
        load_litellm()  # raises, if the import failed


def _load_quietly() -> None:
    with suppress(Exception):
        load_litellm()
