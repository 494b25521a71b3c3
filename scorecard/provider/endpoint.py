"""Where a model is served, and with which key."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from scorecard.errors import UsageError
from scorecard.provider.credentials import check_provider, refuse_subscription
from scorecard.provider.library import load_litellm
from scorecard.records import ModelSettings
from scorecard.util.text import nearest

NO_KEY = "no-key"  # clients insist on one, and a server of the user's own may not
_LOCAL = {"ollama", "ollama_chat", "lm_studio", "llamafile", "docker_model_runner", "lemonade", "oobabooga"}
_OWN_SIGN_IN = ("bedrock", "sagemaker", "vertex_ai")  # their SDKs find credentials in many places


@dataclass(frozen=True)
class _Known:
    api_base: str
    base_variables: tuple[str, ...]
    key_variables: tuple[str, ...]


# These resolve without litellm, so a missing key is reported at once.
_KNOWN = {
    "openai": _Known("https://api.openai.com/v1", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",)),
    "anthropic": _Known(
        "https://api.anthropic.com", ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"), ("ANTHROPIC_API_KEY",)
    ),
    "gemini": _Known(
        "https://generativelanguage.googleapis.com/v1beta", ("GEMINI_API_BASE",), ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "openrouter": _Known("https://openrouter.ai/api/v1", ("OPENROUTER_API_BASE",), ("OPENROUTER_API_KEY",)),
    "ollama": _Known("http://localhost:11434", ("OLLAMA_API_BASE",), ("OLLAMA_API_KEY",)),
    "ollama_chat": _Known("http://localhost:11434", ("OLLAMA_API_BASE",), ("OLLAMA_API_KEY",)),
}


@dataclass(frozen=True)
class Endpoint:
    """`model` has no provider prefix. `api_base` ends in /v1 for OpenAI, /v1beta for Gemini, neither for Anthropic."""

    provider: str
    model: str
    api_base: str | None
    api_key: str | None = field(repr=False)

    @property
    def name(self) -> str:
        """The model's name with its provider, which the user may have left out."""
        return f"{self.provider}/{self.model}"

    @property
    def is_default(self) -> bool:
        """Whether this is the provider's usual address, which litellm knows best."""
        return self.api_base is None or (self.provider in _KNOWN and self.api_base == _KNOWN[self.provider].api_base)


def full_name(settings: ModelSettings) -> str:
    """Join `--provider` and `--model` into the name that the run goes by."""
    if settings.provider and not settings.name.startswith(f"{settings.provider}/"):
        return f"{settings.provider}/{settings.name}"
    return settings.name


def is_local(settings: ModelSettings) -> bool:
    """Say whether the provider is one that serves a model at a time from the user's own machine."""
    return full_name(settings).partition("/")[0] in _LOCAL


def resolve_endpoint(settings: ModelSettings) -> Endpoint:
    """Find a model's provider, address and key. An unknown provider, a bad address or no key is a UsageError."""
    provider, _, model = full_name(settings).partition("/")
    check_provider(provider)
    base = settings.api_base
    key = None
    if provider not in _KNOWN or not model:
        provider, model, key, found_base = _ask_litellm(settings)
        base = base or found_base
    variables = _usual_key_variables(provider)
    if known := _KNOWN.get(provider):
        base = base or _first_set(known.base_variables) or known.api_base
        variables = known.key_variables
    key = _first_set(variables) or key
    if key and not re.fullmatch("[!-~]+", key):
        raise UsageError(f"{variables[0]} holds a space or a character that no key has. Copy the key again.")
    endpoint = Endpoint(provider, model, base and _tidy_base(provider, base), key)
    own_server = bool(settings.api_base) or provider in _LOCAL or (known is not None and not endpoint.is_default)
    if key or not own_server:
        refuse_subscription(provider, variables[0], key)
    if not key and not own_server and (missing := _missing_keys(endpoint)):
        raise UsageError(
            f"No key for {full_name(settings)}. Set {' and '.join(missing)} in the environment, "
            "or name a server of your own with --api-base."
        )
    return endpoint


def _usual_key_variables(provider: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{re.sub('[-_]', joint, provider.upper())}_API_KEY" for joint in ("_", "")))


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((value for name in variables if (value := os.environ.get(name, "").strip())), None)


def _ask_litellm(settings: ModelSettings) -> tuple[str, str, str | None, str | None]:
    name = full_name(settings)
    if settings.api_base and "/" not in name and not name.startswith(("claude", "gemini")):
        return "openai", name, None, None  # what nearly every server speaks
    if name.startswith("claude-"):
        return "anthropic", name, None, None
    if re.match(r"gpt-\d", name):
        return "openai", name, None, None  # also on the day of its launch
    if name.startswith("gemini-"):
        return "gemini", name, None, None  # litellm would take it to Vertex AI, which few mean
    litellm = load_litellm()
    try:
        model, provider, key, base = litellm.get_llm_provider(name)
    except Exception:
        providers = (str(getattr(each, "value", each)) for each in litellm.provider_list)
        hint = ""
        if "/" in name:
            hint = nearest(name.partition("/")[0], providers)
        raise UsageError(
            f"Cannot tell the provider of `{name}`.{hint} Write the model as PROVIDER/NAME, or add --provider; "
            "a server that speaks OpenAI's API is `--provider openai --api-base URL`."
        ) from None
    if not model:
        raise UsageError(f"`{name}` names a provider but no model. Write it as {provider}/NAME.")
    if provider == "hosted_vllm" and not (base or settings.api_base):
        raise UsageError(f"{name} needs its server's address, such as --api-base http://localhost:8000/v1.")
    return provider, model, key, base


def _missing_keys(endpoint: Endpoint) -> tuple[str, ...]:
    if endpoint.provider in _KNOWN:
        return _KNOWN[endpoint.provider].key_variables[:1]
    if endpoint.provider.startswith(_OWN_SIGN_IN):
        return ()
    if endpoint.provider == "azure" and os.environ.get("AZURE_AD_TOKEN"):
        return ()
    missing = load_litellm().validate_environment(f"{endpoint.provider}/{endpoint.model}")["missing_keys"]
    empty = [name for name in _usual_key_variables(endpoint.provider) if name in os.environ]  # as CI leaves a secret
    return tuple(name for name in missing or empty if name.endswith(("KEY", "TOKEN")))


def _tidy_base(provider: str, base: str) -> str:
    """Give the address as litellm wants it, from any of the forms that servers print."""
    base = base.strip().rstrip("/")
    try:
        parts = urlsplit(base)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"`{base}` is no address for --api-base. Write it like http://localhost:8080/v1.")
    if parts.password:
        raise UsageError(f"--api-base is archived, so it may hold no password. Set {provider.upper()}_API_KEY instead.")
    if provider == "anthropic" or provider.startswith("ollama"):
        return re.sub("/v1(/messages)?$", "", base)
    if provider == "gemini" and not parts.path:
        return f"{base}/v1beta"
    return base.removesuffix("/chat/completions")
