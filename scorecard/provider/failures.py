"""What a provider's refusal to answer means, from its status and its words."""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

Kind = Literal["passing", "unreachable", "rate", "context", "refusal", "unusable", "final"]


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_CONTEXT = _any_of(
    r"context_length_exceeded|ContextWindowExceeded|request_too_large|exceed_context_size",
    r"maximum (context|prompt) length|exceeds? (the )?(available |model's |maximum )*context",
    r"context \w+ (has been )?exceeded|exceeded model token limit|input tokens exceed",
    r"(prompt|input) is too long|input token count.{0,40}exceeds|longer than the (model's )?(context|maximum model)",
    r"reduce the length of the messages|too many (input|total text) (tokens|bytes)|greater than the context length",
)
_SPENT = _any_of(
    r"insufficient[_ ](quota|balance|credits?|funds)|credit balance|billing_hard_limit|budget_exceeded",
    r"(spend(ing)?|API usage) (limit|cap)s?|quotaId\W+\w*PerDay",
)
_BAD_KEY = _any_of(r"API[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect)[_ ](x-)?api[_ -]key")
_NO_MODEL = _any_of(r"model_not_found|(invalid|unknown|not a valid) model|model\b.{0,80}(not found|not exist)")
_NO_TOOLS = _any_of(r"does not support tools|tool choice requires --enable|tools param requires --jinja")
_BAD_PARAMETER = _any_of(
    r"unsupported[_ ]?(param|value)|unknown[_ ](parameter|name)|unrecognized request argument|inputs are not permitted"
)
_FILTERED = _any_of(r"content[_ ]?(policy|filter|management)|safety system|invalid_prompt|usage polic")
_KEY_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD")
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Failure:
    """A call that gave no usable reply. `billed` says that the provider may have charged for it unseen."""

    kind: Kind
    message: str
    status: int | None = None
    retry_after: float | None = None
    billed: bool = False
    remedy: str = ""


def classify(
    status: int | None, text: str, headers: Mapping[str, str] | None = None, params: Iterable[str] = ()
) -> Failure:
    """`status` is None when no answer came. `params` names the parameters that the user chose. Scrub `text` first."""
    wait = _retry_after({name.lower(): value for name, value in (headers or {}).items()}, text)
    kind, remedy = _kind(status, text, params)
    return Failure(kind, " ".join(text.split())[:_LONGEST_MESSAGE], status, wait, remedy=remedy)


def scrub(text: str, *keys: str | None) -> str:
    """The text without these keys, nor any value of a variable that is named like a secret."""
    secrets = [key for key in keys if key and len(key) >= 4]
    secrets += [value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.search(name) and len(value) >= 12]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
    return text


def _kind(status: int | None, text: str, params: Iterable[str]) -> tuple[Kind, str]:
    if status is None:
        return "unreachable", "Check the address, and that the server is running."
    if status == 402 or _SPENT.search(text):
        return "unusable", "The quota or credit is spent: add to it, or wait."
    if status == 429:
        return "rate", ""
    if _CONTEXT.search(text):
        return "context", ""
    if status in (400, 403) and _FILTERED.search(text):
        return "refusal", ""
    if status in (401, 403) or _BAD_KEY.search(text):
        return "unusable", "Check the key, and that it may use this model."
    if _NO_TOOLS.search(text):
        return "unusable", "Turn on tool calling in the server, or use --agent text."
    if status in (404, 405) or (status < 500 and _NO_MODEL.search(text)):
        return "unusable", "Check the model's name, and any --api-base (most servers want /v1 at its end)."
    if status >= 500 or status < 300 or status in (408, 409, 425) or "tool_use_failed" in text:
        return "passing", ""
    if _BAD_PARAMETER.search(text) or any(re.search(rf"\b{re.escape(name)}\b", text) for name in params):
        return "unusable", "Change or leave out the --param that it names."
    return "final", ""


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    in_body = re.search(r"retryDelay\W+([0-9.]+)s", text)  # Gemini sends no header
    choices = ((headers.get("retry-after-ms"), 0.001), (headers.get("retry-after"), 1), (in_body and in_body[1], 1))
    for value, unit in choices:
        if value and (seconds := _seconds(value)) is not None:
            return max(seconds * unit, 0)
    return None


def _seconds(value: str) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
