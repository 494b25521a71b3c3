"""One request through litellm, and what really passed on the wire.

litellm's usage figures mix buckets and fill gaps with guesses, and its exceptions carry statuses that no server sent.
So the body comes from its log object, and the status from the HTTP error beneath its own.
"""

from __future__ import annotations

import copy
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import Any

from scorecard.provider.failures import Failure, classify, scrub
from scorecard.provider.library import load_litellm
from scorecard.records import Json

_CONVERSATION_KEYS = {"model", "messages", "contents", "input", "tools", "system", "system_instruction", "instructions"}


class _Rehearsed(BaseException):
    """Stops a request just before it is sent. litellm would swallow an Exception."""


@dataclass
class Exchange:
    rehearsal: bool = False
    sent: Json = field(default_factory=dict)  # the request's body without the conversation
    answered: bool = False
    body: Any = None
    response: Any = None
    error: Exception | None = None

    def before_sending(self, *_: Any, additional_args: Json | None = None, **__: Any) -> None:
        self.sent = _parameters_in(_parsed((additional_args or {}).get("complete_input_dict")))
        if self.rehearsal:
            raise _Rehearsed

    def on_answer(self, original_response: Any, *_: Any, **__: Any) -> None:
        if not self.answered:
            self.answered, self.body = True, _parsed(original_response)

    def failure(self, key: str | None, params: Iterable[str]) -> Failure:
        """Why there was no reply."""
        causes = list(_causes(self.error))
        for cause in reversed(causes):
            if _is_a(cause, "HTTPStatusError"):
                response = cause.response
                return classify(response.status_code, scrub(_words(response.text), key), response.headers, params)
            if _is_a(cause, "TransportError"):
                unsent = _is_a(cause, "ConnectError", "ConnectTimeout", "ProxyError", "UnsupportedProtocol")
                text = scrub(f"{type(cause).__name__}: {cause}", key)
                return classify(None, text) if unsent else Failure("passing", text, billed=True)
        if isinstance(self.body, dict) and self.body.get("error"):
            code = self.body["error"].get("code") if isinstance(self.body["error"], dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 200
            return replace(classify(status, scrub(json.dumps(self.body), key), None, params), status=200)
        # With no HTTP error beneath it, a 422 is litellm's word for a body that it cannot read.
        unread = getattr(self.error, "status_code", None) == 422 or any(_is_a(c, "JSONDecodeError") for c in causes)
        if self.answered or unread:
            shown = "it cannot be read" if self.body is None else json.dumps(self.body)
            return replace(
                classify(200, scrub(f"The answer holds no reply: {shown}", key)), kind="passing", billed=True
            )
        text = scrub(plain_reason(self.error), key)
        if any(_is_a(cause, "UnsupportedParamsError") for cause in causes):
            return Failure("unusable", text, remedy="Change or leave out that --param.")
        return classify(getattr(self.error, "status_code", 500), text, None, params)


def send(arguments: Json, *, rehearsal: bool = False) -> Exchange:
    """`arguments` are litellm's. A rehearsal builds the request and does not send it."""
    exchange = Exchange(rehearsal)
    arguments = copy.deepcopy(arguments)  # litellm edits what it is given
    call = str(uuid.uuid4())
    try:
        log = _quiet_log()(
            model=arguments["model"],
            messages=[],
            stream=False,
            call_type="completion",
            start_time=datetime.now(),
            litellm_call_id=call,
            function_id=call,
        )
        # Not `logger_fn`, which is never called for the models that litellm takes to OpenAI's Responses API.
        log.pre_call, log.post_call = exchange.before_sending, exchange.on_answer
        exchange.response = load_litellm().completion(
            **arguments, num_retries=0, max_retries=0, litellm_logging_obj=log
        )
    except _Rehearsed:
        pass
    except Exception as error:
        exchange.error = error
    return exchange


def plain_reason(error: Exception | None) -> str:
    """litellm's message, without its prefixes, its traceback and its advice to drop parameters."""
    return re.split(r"To drop|\nTraceback", re.sub(r"^(litellm\.\w+: )+", "", str(error)))[0].strip()


@cache
def _quiet_log() -> Any:
    """litellm's record of a call, without the pricing and callbacks that are a third of its time."""
    unused = ("response_cost_calculator", "success_handler", "failure_handler")
    return type("QuietLog", (load_litellm().Logging,), dict.fromkeys(unused, lambda *args, **kwargs: None))


def _parsed(raw: Any) -> Any:
    try:
        return json.loads(raw) if isinstance(raw, str | bytes) else raw if isinstance(raw, dict) else raw.model_dump()
    except (ValueError, AttributeError, RecursionError):
        return None


def _parameters_in(body: Any) -> Json:
    if not isinstance(body, dict):
        return {}
    merged = {**body, **(body.get("extra_body") or {})}
    kept = {
        key: value for key, value in merged.items() if key not in {*_CONVERSATION_KEYS, "extra_body", "extra_headers"}
    }
    parameters: Json = json.loads(json.dumps(kept, default=str))
    return parameters


def _words(text: str) -> str:
    """An error object's message, with its other fields after it, since they can tell what kind it is."""
    body = _parsed(text)
    error = body.get("error") if isinstance(body, dict) else None
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return text
    rest = {key: value for key, value in error.items() if key != "message" and value is not None}
    return f"{error['message']} {json.dumps(rest) if rest else ''}"


def _causes(error: BaseException | None) -> Iterator[Any]:
    for _ in range(20):  # a chain can be a ring
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _is_a(error: BaseException, *names: str) -> bool:
    # By name, because the providers' SDKs bring more than one HTTP library.
    return any(kind.__name__ in names for kind in type(error).__mro__)
