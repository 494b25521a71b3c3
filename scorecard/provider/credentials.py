"""Which credentials a provider takes. Only API keys and a cloud's own sign-in are supported."""

from __future__ import annotations

import importlib.util
import os
import re

from scorecard.errors import UsageError

_SUBSCRIPTION_TOKENS = {"sk-ant-oat": "Anthropic", "sk-ant-ort": "Anthropic", "ya29.": "Google"}
_SUBSCRIPTION_VARIABLES = {"anthropic": ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")}
_SUBSCRIPTION_PROVIDERS = ("chatgpt", "github_copilot")  # litellm would start a sign-in in the browser
_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_CLOUD_VARIABLES = {
    "bedrock": _AWS,
    "bedrock_mantle": _AWS,
    "sagemaker": _AWS[:-1],
    "vertex_ai": ("VERTEXAI_CREDENTIALS", "VERTEXAI_PROJECT", "VERTEXAI_LOCATION"),
    "azure": ("AZURE_API_KEY", "AZURE_API_BASE", "AZURE_API_VERSION"),
    "azure_ai": ("AZURE_AI_API_KEY", "AZURE_AI_API_BASE"),
}
OPTIONAL_VARIABLES = ("AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_API_VERSION")


def variables_for(provider: str) -> tuple[str, ...]:
    """Name the environment variables with which a machine that has no other sign-in reaches this provider."""
    return _CLOUD_VARIABLES.get(provider) or (re.sub("[^A-Z0-9]", "_", provider.upper()) + "_API_KEY",)


def check_provider(provider: str) -> None:
    """Refuse a provider that needs a subscription, or a package that is not installed."""
    if provider in _SUBSCRIPTION_PROVIDERS:
        raise UsageError(
            f"`{provider}` signs in with a subscription, which is meant for its maker's own programs. "
            "scorecard takes API keys only: name the model at a provider that sells it by the token."
        )
    if provider.startswith("vertex_ai") and not _is_installed("google.auth"):
        raise UsageError(
            "Vertex AI needs Google's sign-in library. Install scorecard again with its `vertex` extra, "
            "as in `pip install 'scorecard-runner[vertex]'`."
        )


def refuse_subscription(provider: str, variable: str, key: str | None) -> None:
    """Refuse a subscription's token, whether it stands in `variable` as the `key` or is all that is set."""
    held = {variable: key}
    if key is None:
        held = {name: os.environ.get(name) for name in _SUBSCRIPTION_VARIABLES.get(provider, ())}
    for name, value in held.items():
        for prefix, maker in _SUBSCRIPTION_TOKENS.items():
            if value and value.startswith(prefix) and provider in ("anthropic", "gemini"):
                raise UsageError(
                    f"{name} holds a subscription's sign-in token. {maker} reserves those for its own programs, and "
                    f"may suspend an account that uses one elsewhere. scorecard takes API keys only: set {variable} "
                    "to one."
                )


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False
