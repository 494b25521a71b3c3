"""Serves one attempt's requests: checks each, sends it until it is answered, and records what was said."""

from __future__ import annotations

import hmac
import json
import secrets
from dataclasses import dataclass, replace
from functools import partial

from scorecard.errors import LimitReached, ProviderError, ScorecardError
from scorecard.gateway.confinement import confine
from scorecard.gateway.conversations import Conversations, ExitCode, Thread
from scorecard.gateway.forward import Forwarder
from scorecard.gateway.ledger import LastCall, Ledger
from scorecard.gateway.relay import Connection
from scorecard.gateway.upstream import Route, Upstream
from scorecard.gateway.wire import Client, Refused, Request
from scorecard.meter import CallMeter, Meter
from scorecard.outcomes import Stop
from scorecard.provider import Failure, Retries
from scorecard.provider.dialects import CHAT
from scorecard.provider.dialects.base import Item, RemoteInput
from scorecard.provider.effort import effective_settings
from scorecard.provider.incoming import MISSHAPEN, Incoming, Outgoing
from scorecard.provider.params import silence_limit
from scorecard.provider.replies import ParsedReply
from scorecard.provider.retries import ABANDONED
from scorecard.provider.usage import Prices
from scorecard.provider.warnings import has_budget, warnings_about
from scorecard.records import Json

_DEAD_ACCOUNT = ("key", "quota")  # told of these, programs keep trying for minutes
_STOPS: dict[str, Stop] = {"length": "length", "refusal": "refusal"}  # by how the last reply finished
_UNANSWERED = Failure("stalled", "The program ended while it waited for the reply.")


@dataclass(frozen=True)
class _Call:
    client: Client
    request: Request
    route: Route
    body: Json  # as it goes to the provider
    model: str
    items: list[Item]
    hide_usage: bool


class Gateway:
    """Serves one attempt.

    With `main_has_tools`, a request with none is taken for an aside, such as a title for the conversation.
    """

    def __init__(
        self,
        upstream: Upstream,
        meter: Meter,
        prices: Prices,
        *,
        main_has_tools: bool = False,
        exit_code: ExitCode | None = None,
    ) -> None:
        self.token = f"scorecard-{secrets.token_hex(24)}"
        self.ledger = Ledger(meter)
        self._upstream = upstream
        self._prices = prices
        self._meter = meter
        self._main_has_tools = main_has_tools
        self._conversations = Conversations(self.ledger.record, main_has_tools, exit_code)
        self._main_model: str | None = None  # a program may swap the run's model for another
        self._broken: dict[str | None, Retries] = {}  # by conversation: tries that the program itself must repeat

    def serve(self, connection: Connection) -> None:
        """Answer the one request of a connection."""
        client = Client(connection)
        try:
            if request := client.read():
                route = self._upstream.route(request)
                self._check_token(request)
                call = self._prepare(client, request, route)
                if route.free:
                    self._count_tokens(call)
                else:
                    self._call(call)
        except Refused as refusal:
            self.ledger.remark("note" if refusal.status == 404 else "warning", f"The gateway refused: {refusal}")
            client.refuse(refusal.status, str(refusal))
        except Exception as error:  # the attempt's own thread raises it
            self.ledger.halt(error)
            client.refuse(400, _why_halted(error))

    def _check_token(self, request: Request) -> None:
        offered = [request.headers.get(name, "") for name in ("x-api-key", "x-goog-api-key")]
        offered += [request.headers.get("authorization", "").partition(" ")[2], request.query.get("key", "")]
        if not any(hmac.compare_digest(each.encode(), self.token.encode()) for each in offered):
            raise Refused("The request's key is not this attempt's. Send the value of SCORECARD_API_KEY.", 401)

    def _prepare(self, client: Client, request: Request, route: Route) -> _Call:
        dialect = route.dialect
        try:
            body = json.loads(request.body)
            model = route.model or body["model"]
            if not isinstance(model, str):
                raise TypeError("`model` is not text")
            hide_usage = False
            if dialect is CHAT and body.get("stream"):  # such a stream has no usage unless it is asked for
                hide_usage = not (body.get("stream_options") or {}).get("include_usage")
                CHAT.ask_for_stream(route.path, body)
            removed = confine(dialect, body)
            if not route.free:
                if self._main_has_tools and self._main_model is None and dialect.tools(body):
                    self._main_model = model
                self._upstream.apply_settings(route, body, own_model=self._is_own_model(model))
            items = [item.checked() for item in dialect.items(body)]
        except RemoteInput as error:
            raise Refused(str(error)) from error
        except MISSHAPEN as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise Refused(f"The body is not a JSON request of {dialect.name}: {problem}.") from error
        if removed:
            names = ", ".join(sorted(set(removed)))[:200]
            self.ledger.remark("warning", f"The gateway removed tools that would run at the provider: {names}.")
        return _Call(client, request, route, body, model, items, hide_usage)

    def _count_tokens(self, call: _Call) -> None:
        self.ledger.check()
        self.ledger.remark("note", "The program had the provider count tokens, which is free and is not recorded.")
        incoming = self._send(call, self.ledger)
        Forwarder(incoming, call.client, call.hide_usage).deliver()

    def _call(self, call: _Call) -> None:
        ledger = self.ledger
        dialect = call.route.dialect
        name = self._upstream.priced_name(call.model)
        if has_budget(self._meter) and not self._prices.can_price(name):
            raise Refused(f"{name[:100]} has no price, so the budget could not count it. Add it under `prices`.")
        with ledger.lock:
            ledger.check()
            thread = self._conversations.hear(
                call.model, call.items, dialect.tools(call.body), dialect.parameters(call.body)
            )
            retries = self._broken.pop(thread.name, None)
        retries = retries or Retries(self._upstream.endpoint, ledger, name, thread.name)
        while True:
            retries.admit()
            if self._ask(call, thread, retries):
                return

    def _ask(self, call: _Call, thread: Thread, retries: Retries) -> bool:
        """Make one try, and say whether the program's request is done with."""
        incoming = Incoming(self._outgoing(call), self.ledger)
        forwarder = Forwarder(incoming, call.client, call.hide_usage)
        self.ledger.watch(incoming)
        if self._is_own(thread) and self.ledger.last.error is None:
            self._note_failure(call, thread, _UNANSWERED, retries)
        try:
            incoming.read(partial(self._upstream.send, call.route, call.request, call.body), forwarder.on_frame)
        except LimitReached as reached:
            with self.ledger.lock:
                retries.record(ABANDONED, **incoming.charge_so_far())
                self._note(thread, LastCall(self.ledger.last.text))
                self.ledger.halt(reached)
            raise
        outcome = incoming.outcome()
        if isinstance(outcome, ParsedReply) and not call.client.answered:
            outcome = retries.doubts(outcome) or outcome
        if isinstance(outcome, ParsedReply):
            retries.answered(partial(self._send, call))
            self._replied(call, thread, outcome, incoming, retries.seconds)
        elif self._is_ours_to_drop(call, outcome):
            retries.write_off(outcome)
            return False
        elif self._failed(call, thread, outcome, incoming.charge_so_far(), retries):
            return call.client.gave_up
        forwarder.deliver()
        return True

    def _outgoing(self, call: _Call) -> Outgoing:
        upstream = self._upstream
        price = partial(self._prices.charge, upstream.priced_name(call.model))
        params = upstream.settings.params
        return Outgoing(call.route.dialect, price, silence_limit(params), upstream.endpoint.api_key, params, call.body)

    def _send(self, call: _Call, meter: CallMeter) -> Incoming:
        incoming = Incoming(self._outgoing(call), meter)
        incoming.read(partial(self._upstream.send, call.route, call.request, call.body))
        return incoming

    def _is_ours_to_drop(self, call: _Call, failure: Failure) -> bool:
        """Take back the gateway's own request for usage if the server refuses it, and say whether it did."""
        if failure.kind != "stream" or not call.hide_usage or call.client.answered:
            return False
        return call.body.pop("stream_options", None) is not None

    def _replied(self, call: _Call, thread: Thread, reply: ParsedReply, incoming: Incoming, seconds: float) -> None:
        ledger = self.ledger
        dialect = call.route.dialect
        charge = incoming.outgoing.price(incoming.events)
        name = f"{self._upstream.endpoint.provider}/{call.model}"
        asked = {"api": dialect.name, **effective_settings(dialect, dialect.parameters(call.body), name)}
        with ledger.lock:
            call_ids = self._conversations.note_reply(thread, [dialect.as_quoted(item) for item in reply.items])
            fields = reply.event_fields(call_ids)
            ledger.record("reply", **fields, **asked, **charge, seconds=seconds, thread=thread.name)
            if self._is_own(thread):
                ledger.models.add(call.model)
                stop = _STOPS.get(reply.finish)
                self._note(thread, LastCall("" if reply.calls else reply.text, stop))
        for text in warnings_about(reply, charge, self._meter, cache=self._upstream.settings.cache):
            ledger.remark("warning", text)

    def _failed(self, call: _Call, thread: Thread, failure: Failure, charge: Json, retries: Retries) -> bool:
        """Record a failure, and say whether to try again. If not, the program is told, and may find a way round."""
        self._note_failure(call, thread, failure, retries)
        try:
            retries.failed(failure, **charge)
        except LimitReached:
            return False
        except ProviderError:
            if failure.policy.retried or (failure.kind in _DEAD_ACCOUNT and self._is_own_model(call.model)):
                raise
            return False
        if call.client.answered:
            self._broken[thread.name] = retries
        return not call.client.answered

    def _note_failure(self, call: _Call, thread: Thread, failure: Failure, retries: Retries) -> None:
        policy = failure.policy
        error: ProviderError | None = None
        if policy.retried:  # the program may give up before we do
            error = ProviderError(f"{call.model} gave no whole reply: {failure.message}")
        elif not policy.stop:
            error = retries.error_for(failure)
            if not self._is_own_model(call.model):  # that another model is unusable says nothing of the run's own
                error = ProviderError(str(error))
        with self.ledger.lock:
            self._note(thread, replace(self.ledger.last, stop=policy.stop, failure=failure, error=error))

    def _note(self, thread: Thread, last: LastCall) -> None:
        if self._is_own(thread) or not self.ledger.totals.replies:
            self.ledger.last = last

    def _is_own_model(self, model: str) -> bool:
        return model in (self._upstream.model, self._main_model)

    def _is_own(self, thread: Thread) -> bool:
        """Say whether it is the agent's own conversation. Where asides cannot be told apart, each may be."""
        return thread.name is None or not self._main_has_tools


def _why_halted(error: Exception) -> str:
    if isinstance(error, LimitReached):
        return f"The attempt reached its limit: {error}."
    if isinstance(error, ScorecardError):
        return str(error)
    return "The attempt is over."
