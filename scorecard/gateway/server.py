"""Serves one attempt's requests: checks each, sends it until it is answered, and records what was said."""

from __future__ import annotations

import hmac
import json
import secrets
from dataclasses import dataclass

from scorecard.errors import LimitReached, ProviderError, ScorecardError
from scorecard.gateway.conversations import Conversations, ExitCode, Thread
from scorecard.gateway.dialects import CHAT
from scorecard.gateway.dialects.base import Item, ParsedReply
from scorecard.gateway.forward import MISSHAPEN, Try
from scorecard.gateway.ledger import Ledger, Unanswered
from scorecard.gateway.relay import Connection
from scorecard.gateway.upstream import Route, Upstream
from scorecard.gateway.wire import Client, Refused, Request
from scorecard.meter import Meter
from scorecard.provider import Failure, Retries
from scorecard.provider.usage import Prices
from scorecard.records import Json

_WORTH_RETRYING = ("passing", "unreachable", "rate")
_DEAD_ACCOUNT = (401, 402, 403, 429)  # with these, programs keep trying for minutes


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
    """With `main_has_tools`, a request with none is taken for an aside, such as a title for the conversation."""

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
        self._budgeted = meter.budget is not None or meter.purse.budget is not None
        self._main_has_tools = main_has_tools
        self._conversations = Conversations(self.ledger.record, main_has_tools, exit_code)
        self._main_model: str | None = None  # a program may swap the run's model for another
        self._broken: dict[str | None, Retries] = {}  # by conversation: tries that the program itself must repeat

    def serve(self, connection: Connection) -> None:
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
            known = f"The attempt reached its limit: {error}." if isinstance(error, LimitReached) else str(error)
            client.refuse(400, known if isinstance(error, LimitReached | ScorecardError) else "The attempt is over.")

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
                options = body["stream_options"] = body.get("stream_options") or {}
                hide_usage, options["include_usage"] = not options.get("include_usage"), True
            removed = dialect.confine(body)
            if not route.free:
                if self._main_has_tools and self._main_model is None and dialect.tools(body):
                    self._main_model = model
                self._upstream.apply_settings(route, body, own_model=self._is_own_model(model))
            items = [item.checked() for item in dialect.items(body)]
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
        this = self._try(call)
        self._send(call, this)
        this.deliver()

    def _call(self, call: _Call) -> None:
        ledger, dialect, name = self.ledger, call.route.dialect, self._upstream.priced_name(call.model)
        if self._budgeted and self._prices.lookup(name) is None:
            raise Refused(f"{name[:100]} has no price, so the budget could not count it. Add it under `prices`.")
        params = {key: value for key, value in call.body.items() if key not in (*dialect.conversation_keys, "tools")}
        with ledger.lock:
            ledger.check()
            thread = self._conversations.hear(call.model, call.items, dialect.tools(call.body), params)
            retries = self._broken.pop(thread.name, None)
        retries = retries or Retries(self._upstream.endpoint, ledger, name, thread.name)
        while True:
            retries.admit()
            if self._ask(call, thread, retries, name):
                return

    def _ask(self, call: _Call, thread: Thread, retries: Retries, name: str) -> bool:
        """Make one try, and say whether the program's request is done with."""
        this = self._try(call)

        def charge_so_far() -> Json:
            charge = self._prices.charge(name, list(this.events))
            return {**charge, "partial": this.streamed} if charge["usage"] else {}

        self.ledger.watch(charge_so_far)
        self._send(call, this)
        outcome = this.outcome(self._upstream.settings.params)
        if isinstance(outcome, ParsedReply):
            self._replied(thread, outcome, self._prices.charge(name, this.events), retries.seconds)
        elif self._failed(call, thread, outcome, charge_so_far(), retries):
            return call.client.gave_up
        this.deliver()
        return True

    def _try(self, call: _Call) -> Try:
        return Try(call.route.dialect, call.client, self._upstream.endpoint.api_key, call.hide_usage)

    def _send(self, call: _Call, this: Try) -> None:
        import httpx

        try:
            with self._upstream.send(call.route, call.request, call.body) as response:
                this.read(response, lambda: self.ledger.closed)
        except (httpx.HTTPError, *MISSHAPEN) as error:
            this.broke(error)

    def _replied(self, thread: Thread, answer: ParsedReply, charge: Json, seconds: float) -> None:
        ledger = self.ledger
        with ledger.lock:
            said = self._conversations.reply_fields(thread, answer.items)
            served = {"finish": answer.finish, "message": answer.message, "model": answer.model}
            ledger.record("reply", **said, **served, **charge, seconds=seconds, thread=thread.name)
            if self._is_own(thread):
                ledger.models.add(thread.kind[0])
                ledger.last_text = "" if said["calls"] else said["text"]
                ledger.last_stop = None if answer.finish == "stop" else answer.finish
                ledger.last_error = None
        if self._budgeted and charge["cost_usd"] is None:
            ledger.remark(
                "warning", "A reply came with no usage that could be priced, so the budget does not count it."
            )
        if charge["tokens"]["cached"] and not self._upstream.settings.cache:
            ledger.remark("warning", "The provider cached the prompt despite --no-cache.")

    def _failed(self, call: _Call, thread: Thread, failure: Failure, charge: Json, retries: Retries) -> bool:
        """Record a failure, and say whether to try again. If not, the program is told, and may find a way round."""
        stop, error = None, None
        counts = self._is_own(thread) or not self.ledger.totals.replies
        if counts and failure.kind in _WORTH_RETRYING:  # the program may give up before we do
            self.ledger.last_error = Unanswered(f"{call.model} gave no whole reply: {failure.message}")
        try:
            retries.failed(failure, **charge)
            if call.client.answered:
                self._broken[thread.name] = retries
            return not call.client.answered
        except LimitReached as reached:
            stop = reached.stop
        except ProviderError as refusal:
            own_model = self._is_own_model(call.model)
            if (own_model and failure.status in _DEAD_ACCOUNT) or failure.kind in _WORTH_RETRYING:
                raise
            # That another model is unusable says nothing of the run's own.
            error = refusal if own_model else ProviderError(str(refusal))
        if counts:
            self.ledger.last_stop, self.ledger.last_error = stop, error
        return False

    def _is_own_model(self, model: str) -> bool:
        return model in (self._upstream.model, self._main_model)

    def _is_own(self, thread: Thread) -> bool:
        """Whether it is the agent's own conversation. Where asides cannot be told apart, each may be."""
        return thread.name is None or not self._main_has_tools
