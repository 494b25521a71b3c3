"""What a provider's error means, and what is done about it. The loop and the gateway both go by these tables.

An error is told by its status, then by its code, and only then by its words. Words are the weakest evidence: a
gateway's "context deadline exceeded" is no full context, and an error may quote whatever the model wrote.
"""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from scorecard.errors import ModelUnusable, ProviderError
from scorecard.outcomes import Stop
from scorecard.provider.error_text import ErrorText, read_error


@dataclass(frozen=True)
class Policy:
    """What follows a failure: more tries, or the attempt's `stop`. Otherwise, and after the last try, `error`."""

    retried: bool = False
    stop: Stop | None = None
    error: type[ProviderError] = ProviderError
    remedy: str = ""


POLICIES = {
    "passing": Policy(retried=True),
    "rate": Policy(retried=True),
    "unreachable": Policy(retried=True, remedy="Check the address, and that the server is running."),
    "stalled": Policy(retried=True, remedy="For a slow model, raise the task's `timeout` or --param timeout=SECONDS."),
    "doubtful": Policy(retried=True),  # an empty reply, or one that ends in an unknown way
    "context": Policy(stop="context"),
    "refusal": Policy(stop="refusal"),
    "malformed": Policy(),  # the model's own bad call, which counts as its reply
    "stream": Policy(),  # the loop asks again without a stream
    "quota": Policy(error=ModelUnusable, remedy="The quota or credit is spent: add to it, or wait."),
    "key": Policy(error=ModelUnusable, remedy="Check the key, and that it may use this model."),
    "tools": Policy(error=ModelUnusable, remedy="Turn on tool calling in the server, or use --agent text."),
    "model": Policy(
        error=ModelUnusable, remedy="Check the model's name, and any --api-base (most servers want /v1 at its end)."
    ),
    "parameter": Policy(error=ModelUnusable, remedy="Change or leave out the --param that it names."),
    "library": Policy(error=ModelUnusable, remedy="Install scorecard again, to get a litellm that it is tested with."),
    "final": Policy(),
}


@dataclass(frozen=True)
class Failure:
    """A call that gave no usable reply. `billed` says that the provider may have charged for it unseen."""

    kind: str  # a key of POLICIES
    message: str
    status: int | None = None
    retry_after: float | None = None
    billed: bool = False

    @property
    def policy(self) -> Policy:
        """What is done about it."""
        return POLICIES[self.kind]


@dataclass(frozen=True)
class _Sign:
    """With one of these statuses, any of the `codes` or `words` shows a failure of this kind."""

    kind: str
    statuses: Collection[int]
    codes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()


_BAD_REQUEST = (200, 400, 413, 422)  # an error inside a 200 may be anything
_CERTAIN = {401: "key", 402: "quota"}
_SIGNS = (
    _Sign(
        "malformed",
        (*_BAD_REQUEST, 424, 500),
        ("tool_use_failed", "output_parse_failed", "malformed_function_call"),
        (
            r"(error parsing|failed to parse) (the )?(tool|function)[ _]call|tool call validation failed",
            r"failed to parse input at pos|invalid sequence as part of ToolUse",
            r"model produced output that does not match",
        ),
    ),
    _Sign(
        "quota",
        (*_BAD_REQUEST, 403, 429),
        ("insufficient_quota", "billing_hard_limit_reached", "billing_error", "budget_exceeded"),
        (
            r"insufficient[_ ](quota|balance|credits?|funds)|credit balance|billing_hard_limit|budget_exceeded",
            r"(spend(ing)?|API usage) (limit|cap)s?|quotaId\W+\w*PerDay",
        ),
    ),
    _Sign("rate", (200,), ("rate_limit_error", "rate_limit_exceeded", "resource_exhausted", "throttlingexception")),
    _Sign(
        "context",
        (*_BAD_REQUEST, 500),
        ("context_length_exceeded", "exceed_context_size_error", "request_too_large", "model_context_window_exceeded"),
        (
            r"context_length_exceeded|ContextWindowExceeded|maximum (context|prompt) length",
            r"exceeds? (the )?(available |model's |maximum |max )*context",
            r"context (size|length|window|limit) (has been |is |was )?(exceeded|full)",
            r"exceeded model token limit|input tokens exceed|(prompt|input) (is )?too (long|large for model)",
            r"input token count.{0,40}exceeds|longer than the (model's )?(context|maximum model)",
            r"reduce the length of the messages|too many (input|total text) (tokens|bytes)",
            r"greater than the context length|context (the )?overflows|reached context length",
            r"context shift is disabled",
            r"`inputs`.{0,60}must (be <=|have less than)|exceeds the maximum allowed length|too large for model with",
        ),
    ),
    _Sign(
        "refusal",
        (*_BAD_REQUEST, 403, 451),
        (
            "content_filter",
            "content_policy_violation",
            "invalid_prompt",
            "moderation_blocked",
            "data_inspection_failed",
        ),
        (r"content[_ ]?(policy|filter|management)|safety system|usage polic|requires moderation|was flagged",),
    ),
    _Sign(
        "key",
        _BAD_REQUEST,
        ("invalid_api_key", "authentication_error"),
        (r"API[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect)[_ ](x-)?api[_ -]key",),
    ),
    _Sign(
        "stream",
        (*_BAD_REQUEST, 403, 404, 405, 415, 500, 501),
        words=(
            r"stream_options|include_usage|streamGenerateContent|InvokeModelWithResponseStream|verified to stream",
            r"\bstream(ing|s)?\b.{0,60}not (\w+ )?(support|allow|implement|permit|availab)",
            r"\bstream(ing|s)?\b.{0,60}(unsupported|disabled|false)",
            r"(not support|unsupported|cannot|can't|unknown|unrecognized|not permitted).{0,60}\bstream(ing|s)?\b",
        ),
    ),
    _Sign(
        "tools",
        (*_BAD_REQUEST, 404, 500),
        words=(r"(does not|doesn't|that) support tool|tool choice requires --enable|tools param requires --jinja",),
    ),
    _Sign(
        "model",
        _BAD_REQUEST,
        ("model_not_found", "model_decommissioned"),
        (r"(invalid|unknown|not a valid) model|model\b.{0,80}(not found|not exist|identifier is invalid)",),
    ),
    _Sign(
        "parameter",
        (400, 422),
        ("unsupported_parameter", "unsupported_value", "unknown_parameter"),
        (
            r"unsupported[_ ]?(param|value)|unknown[_ ](parameter|name)|unrecognized request argument",
            r"inputs are not permitted",
        ),
    ),
)
_OTHERWISE = {403: "key", 404: "model", 405: "model", 408: "passing", 409: "passing", 425: "passing", 429: "rate"}
_KEY_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_LONGEST_MESSAGE = 2000


def classify(
    status: int | None,
    text: str,
    headers: Mapping[str, str] | None = None,
    params: Iterable[str] = (),
    conversation: Any = None,
) -> Failure:
    """Tell what an error means from its status and its body, which must be scrubbed first.

    `status` is None when no answer came. `params` names the parameters that the user chose, and `conversation` is
    the request, whose own text an error may quote.
    """
    error = read_error(text, conversation)
    wait = _retry_after({name.lower(): value for name, value in (headers or {}).items()}, text)
    if status is None:
        kind = "unreachable"
    elif status < 300:
        kind = _kind(error.status or 200, error, params)
    else:
        kind = _kind(status, error, params)
    return Failure(kind, " ".join(error.shown.split())[:_LONGEST_MESSAGE], status, wait)


def scrub(text: str, *keys: str | None) -> str:
    """Remove these keys from a text, and the value of any variable that is named like a secret."""
    secrets = [key for key in keys if key and len(key) >= 4]
    secrets += [value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.search(name) and len(value) >= 12]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
    return text


def _kind(status: int, error: ErrorText, params: Iterable[str]) -> str:
    if status in _CERTAIN:
        return _CERTAIN[status]
    possible = [sign for sign in _SIGNS if status in sign.statuses]
    for sign in possible:
        # A parameter's code does not say whose it is: it may be our own `stream`.
        if sign.kind != "parameter" and not error.codes.isdisjoint(sign.codes):
            return sign.kind
    for sign in possible:
        if not error.codes.isdisjoint(sign.codes) or any(map(error.says, sign.words)):
            return sign.kind
    if status in _OTHERWISE:
        return _OTHERWISE[status]
    if status >= 500 or status < 300:
        return "passing"
    if any(error.says(rf"\b{re.escape(name)}\b") for name in params):
        return "parameter"
    return "final"


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    given = [(headers.get("retry-after-ms"), 0.001), (headers.get("retry-after"), 1)]
    if in_body := re.search(r"retryDelay\W+([0-9.]+)s", text):  # Gemini sends no header
        given.append((in_body[1], 1))
    for value, unit in given:
        if value and (seconds := _seconds(value)) is not None:
            return max(seconds * unit, 0)
    return None


def _seconds(value: str) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return seconds if math.isfinite(seconds) else None
