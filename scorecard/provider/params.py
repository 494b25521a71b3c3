"""The parameters of a request. Each one that the user gave is sent or refused, never dropped."""

from __future__ import annotations

import copy
import math
import re
import threading
from dataclasses import replace

from scorecard.errors import UsageError
from scorecard.provider.catalogue import facts_of
from scorecard.provider.endpoint import NO_KEY, Endpoint, full_name, resolve_endpoint
from scorecard.provider.library import load_litellm
from scorecard.provider.retries import allowed_retries
from scorecard.provider.sending import plain_reason, rehearse
from scorecard.provider.silence import DEFAULT_LIMIT
from scorecard.records import Json, ModelSettings
from scorecard.util.holds import wait_limit
from scorecard.util.text import nearest

OLLAMA_CONTEXT = 32_768  # its own default is a few thousand tokens, past which it clips in silence
_REHEARSED = ("openai", "anthropic", "gemini")  # litellm builds their requests without signing in anywhere
_NEEDS_OUTPUT_LIMIT = ("anthropic", "bedrock", "vertex_ai", "azure_ai")  # or Claude gets a few thousand tokens
_SECRET_PARAMETER = "api_key|.*(secret|credentials|access_key).*|.*(session|_ad|identity|bearer|auth|access)_token"
_RESERVED = {
    "model|custom_llm_provider": "Use --model and --provider.",
    "api_base|base_url": "Use --api-base.",
    _SECRET_PARAMETER: "Parameters are archived: set it in the environment.",
    "messages|tools|functions": "The agent sets it.",
    "stream|stream_options|n": "Each call asks for one reply, as a stream where the server has them.",
    "(additional_)?drop_params": "A dropped parameter would make the run differ from its record.",
    "num_retries|max_retries": "Set SCORECARD_RETRIES.",
    "caching|cache|mock_.*|.*fallback.*|logger_fn|client": "Every reply must come from the model itself.",
}
_SECRET_HEADER = re.compile("authorization|api-?key|token|secret", re.IGNORECASE)
_NOT_IN_BODY = ("timeout", "extra_headers", "headers", "allowed_openai_params")
_ANY_TOOL = {"type": "function", "function": {"name": "bash", "parameters": {"type": "object", "properties": {}}}}
_introducing = threading.Lock()


def request_params(settings: ModelSettings) -> Json:
    """Return the user's parameters, and those that scorecard adds."""
    if full_name(settings).startswith(("ollama/", "ollama_chat/")):
        return {"num_ctx": OLLAMA_CONTEXT, **settings.params}
    return dict(settings.params)


def silence_limit(params: Json) -> float:
    """Return the seconds for which a call may give no output."""
    return float(params.get("timeout", DEFAULT_LIMIT))


def litellm_arguments(endpoint: Endpoint, params: Json, *, may_use_responses: bool = True) -> Json:
    """Return the arguments of `litellm.completion`, but for the messages and the tools."""
    arguments = {"timeout": DEFAULT_LIMIT, **_output_limit(endpoint, params), **params}
    arguments["model"] = _routed_name(endpoint, may_use_responses)
    arguments["api_key"] = endpoint.api_key
    if not endpoint.is_default:
        arguments["api_base"] = endpoint.api_base
        if not endpoint.provider.startswith(("ollama", "bedrock", "vertex", "azure")):
            arguments["api_key"] = endpoint.api_key or NO_KEY
    return arguments


def introduce(endpoint: Endpoint) -> None:
    """Tell litellm the traits of a model that it does not know yet, which are those of the model's family."""
    facts = facts_of(endpoint.name)
    if facts.listed or not facts.entry:
        return
    litellm = load_litellm()
    with _introducing:
        if endpoint.name not in litellm.model_cost:
            entry = {**facts.entry, "litellm_provider": endpoint.provider}
            litellm.register_model({endpoint.name: entry}, add_to_provider_model_sets=False)


def _routed_name(endpoint: Endpoint, may_use_responses: bool) -> str:
    facts = facts_of(endpoint.name)
    route = endpoint.provider
    if endpoint.provider == "ollama":
        route = "ollama_chat"  # litellm's plain `ollama` route imitates tool calls in a prompt
    elif "/" in endpoint.model:
        pass  # the user has named a route
    elif facts.uses_responses and may_use_responses:
        route += "/responses"
    elif endpoint.provider == "bedrock" and facts.is_claude:
        route += "/converse"  # which litellm chooses only for the names that it knows
    return f"{route}/{endpoint.model}"


def _output_limit(endpoint: Endpoint, params: Json) -> Json:
    facts = facts_of(endpoint.name)
    if "max_completion_tokens" in params or not facts.output_limit:
        return {}
    needed = facts.is_claude and endpoint.provider in _NEEDS_OUTPUT_LIMIT
    # For some models the table gives the whole context as the limit, which a request may not ask for.
    sound = facts.output_limit < facts.entry.get("max_input_tokens", 0)
    if needed or (endpoint.provider == "bedrock" and sound):
        return {"max_tokens": facts.output_limit}
    return {}


def check_model(settings: ModelSettings) -> None:
    """Raise UsageError for what would fail on the first call. It connects nowhere."""
    allowed_retries()
    wait_limit()
    for name, value in settings.params.items():
        for pattern, remedy in _RESERVED.items():
            if re.fullmatch(pattern, name):
                raise UsageError(f"--param {name} is not allowed. {remedy}")
        if name.endswith("headers") and isinstance(value, dict) and any(map(_SECRET_HEADER.search, value)):
            raise UsageError(f"--param {name} would put a key in the archive. Set the provider's key variable instead.")
    timeout = settings.params.get("timeout", DEFAULT_LIMIT)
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
        known = load_litellm().get_supported_openai_params(endpoint.model, endpoint.provider) or ()
        hint = nearest(name, set(known) - {name})
        raise UsageError(
            f"litellm would not send --param {name} to {full_name(settings)}.{hint} Change it or leave it out."
        )


def _translate(endpoint: Endpoint, params: Json) -> Json:
    """Return the parameters as the provider would get them."""
    introduce(endpoint)
    if endpoint.provider in _REHEARSED:
        arguments = litellm_arguments(replace(endpoint, api_key=NO_KEY), params)
        return rehearse({**arguments, "messages": [{"role": "user", "content": "?"}], "tools": [_ANY_TOOL]})
    given = {"tools": [_ANY_TOOL]} | {key: value for key, value in params.items() if key != "timeout"}
    translated: Json = load_litellm().utils.get_optional_params(
        model=endpoint.model, custom_llm_provider=endpoint.provider, **copy.deepcopy(given)
    )
    return translated
