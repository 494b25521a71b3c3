"""The parameters of a request. Each one that the user gave is sent or refused, never dropped."""

from __future__ import annotations

import copy
import math
import re
from dataclasses import replace

from scorecard.errors import UsageError
from scorecard.provider.endpoint import NO_KEY, Endpoint, full_name, resolve_endpoint
from scorecard.provider.library import load_litellm
from scorecard.provider.retries import allowed_retries
from scorecard.provider.round_trip import plain_reason, send
from scorecard.records import Json, ModelSettings
from scorecard.util.text import nearest

OLLAMA_CONTEXT = 32_768  # its own default is a few thousand tokens, past which it clips in silence
_REQUEST_TIMEOUT = 3600
_REHEARSED = ("openai", "anthropic", "gemini")  # litellm builds their requests without signing in anywhere
_SECRET_PARAMETER = "api_key|.*(secret|credentials|access_key).*|.*(session|_ad|identity|bearer|auth|access)_token"
_RESERVED = {
    "model|custom_llm_provider": "Use --model and --provider.",
    "api_base|base_url": "Use --api-base.",
    _SECRET_PARAMETER: "Parameters are archived: set it in the environment.",
    "messages|tools|functions": "The agent sets it.",
    "stream|stream_options|n": "Each call asks for one whole reply.",
    "(additional_)?drop_params": "A dropped parameter would make the run differ from its record.",
    "num_retries|max_retries": "Set SCORECARD_RETRIES.",
    "caching|cache|mock_.*|.*fallback.*|logger_fn|client": "Every reply must come from the model itself.",
}
_SECRET_HEADER = re.compile("authorization|api-?key|token|secret", re.IGNORECASE)
_NOT_IN_BODY = ("timeout", "extra_headers", "headers", "allowed_openai_params")
_ANY_TOOL = {"type": "function", "function": {"name": "bash", "parameters": {"type": "object", "properties": {}}}}


def request_params(settings: ModelSettings) -> Json:
    """The user's parameters, and those that scorecard adds."""
    ollama = full_name(settings).startswith(("ollama/", "ollama_chat/"))
    return ({"num_ctx": OLLAMA_CONTEXT} if ollama else {}) | settings.params


def litellm_arguments(endpoint: Endpoint, params: Json) -> Json:
    keyless = not endpoint.is_default and not endpoint.provider.startswith(("ollama", "bedrock", "vertex", "azure"))
    return {
        "timeout": _REQUEST_TIMEOUT,
        **params,
        "model": f"{_route(endpoint)}/{endpoint.model}",
        "api_base": None if endpoint.is_default else endpoint.api_base,
        "api_key": endpoint.api_key or (NO_KEY if keyless else None),
    }


def _route(endpoint: Endpoint) -> str:
    # litellm's plain `ollama` route imitates tool calls in a prompt. Its chat route has the real ones.
    return "ollama_chat" if endpoint.provider == "ollama" else endpoint.provider


def check_model(settings: ModelSettings) -> None:
    """Raise UsageError for what would fail on the first call. It connects nowhere."""
    allowed_retries()
    for name, value in settings.params.items():
        for pattern, remedy in _RESERVED.items():
            if re.fullmatch(pattern, name):
                raise UsageError(f"--param {name} is not allowed. {remedy}")
        if name.endswith("headers") and isinstance(value, dict) and any(map(_SECRET_HEADER.search, value)):
            raise UsageError(f"--param {name} would put a key in the archive. Set the provider's key variable instead.")
    timeout = settings.params.get("timeout", _REQUEST_TIMEOUT)
    if type(timeout) not in (int, float) or not 0 < timeout < math.inf:
        raise UsageError(f"--param timeout is `{timeout}`. Give a number of seconds, such as 600.")
    endpoint = resolve_endpoint(settings)
    if endpoint.provider.startswith("ollama"):
        return  # litellm would ask the server about the model
    for name in settings.params:
        if name not in _NOT_IN_BODY:
            _check_sent(endpoint, settings, name)


def _check_sent(endpoint: Endpoint, settings: ModelSettings, name: str) -> None:
    try:
        sent = _translate(endpoint, settings.params)
    except Exception as error:
        given = ", ".join(f"{key}={value}" for key, value in settings.params.items())
        reason = plain_reason(error).partition("\n")[0]
        raise UsageError(
            f"{full_name(settings)} does not take --param {given}: {reason}\nChange it or leave it out."
        ) from None
    try:
        without = _translate(endpoint, {key: value for key, value in settings.params.items() if key != name})
    except Exception:  # the others need this one
        return
    # A value that equals the default changes nothing, and is sent all the same.
    if sent == without and name not in sent:
        known = load_litellm().get_supported_openai_params(endpoint.model, _route(endpoint)) or ()
        hint = nearest(name, set(known) - {name})
        raise UsageError(
            f"litellm would not send --param {name} to {full_name(settings)}.{hint} Change it or leave it out."
        )


def _translate(endpoint: Endpoint, params: Json) -> Json:
    """The parameters as the provider would get them."""
    if endpoint.provider in _REHEARSED:
        arguments = litellm_arguments(replace(endpoint, api_key=NO_KEY), params)
        exchange = send(
            {**arguments, "messages": [{"role": "user", "content": "?"}], "tools": [_ANY_TOOL]}, rehearsal=True
        )
        if exchange.error:
            raise exchange.error
        return exchange.sent
    given = {"tools": [_ANY_TOOL]} | {key: value for key, value in params.items() if key != "timeout"}
    translated: Json = load_litellm().utils.get_optional_params(
        model=endpoint.model, custom_llm_provider=_route(endpoint), **copy.deepcopy(given)
    )
    return translated
