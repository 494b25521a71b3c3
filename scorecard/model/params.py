"""The parameters of a request. Each one that the user gave is sent or refused, never dropped."""

from __future__ import annotations

import copy
import re
from typing import Any

from scorecard.errors import UsageError
from scorecard.model.endpoint import Endpoint, full_name, resolve_endpoint
from scorecard.model.library import load_litellm
from scorecard.model.retries import allowed_retries
from scorecard.records import Json, ModelSettings

OLLAMA_CONTEXT = 32_768  # its own default is a few thousand tokens, past which it clips in silence
_RESERVED = {
    "model|custom_llm_provider": "Use --model and --provider.",
    "api_base|base_url": "Use --api-base.",
    "api_key|.*_secret.*|.*_token|.*_credentials|.*access_key.*": "Parameters are archived: set it in the environment.",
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


def route_of(endpoint: Endpoint) -> str:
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
    endpoint = resolve_endpoint(settings)
    if endpoint.provider.startswith("ollama"):
        return  # litellm would ask the server about the model
    for name in settings.params:
        if name not in _NOT_IN_BODY:
            _check_sent(endpoint, settings, name)


def _check_sent(endpoint: Endpoint, settings: ModelSettings, name: str) -> None:
    others = {key: value for key, value in settings.params.items() if key != name}
    try:
        sent = _translate(endpoint, settings.params)
    except Exception as error:
        reason = re.sub(r"^(litellm\.\w+: )+", "", str(error)).split("To drop")[0].strip().splitlines()[0]
        given = ", ".join(f"{key}={value}" for key, value in settings.params.items())
        raise UsageError(
            f"{full_name(settings)} does not take --param {given}: {reason}\nLeave it out, or send it anyway "
            "with --param 'allowed_openai_params=[\"NAME\"]'."
        ) from None
    try:
        dropped = name not in sent and sent == _translate(endpoint, others)
    except Exception:  # the others need this one
        dropped = False
    if dropped:
        raise UsageError(f"litellm would not send --param {name} to {full_name(settings)}. Leave it out.")


def _translate(endpoint: Endpoint, params: Json) -> Any:
    given = {"tools": [_ANY_TOOL]} | {key: value for key, value in params.items() if key != "timeout"}
    return load_litellm().utils.get_optional_params(
        model=endpoint.model, custom_llm_provider=route_of(endpoint), **copy.deepcopy(given)
    )
