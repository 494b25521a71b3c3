"""The provider behind the gateway: which routes lead there, and how a request is addressed and signed."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from scorecard.errors import UsageError
from scorecard.gateway.dialects import ANTHROPIC, CHAT, GEMINI, RESPONSES
from scorecard.gateway.dialects.anthropic import remove_cache_marks
from scorecard.gateway.dialects.base import Dialect
from scorecard.gateway.wire import Refused, Request
from scorecard.provider import full_name, resolve_endpoint
from scorecard.provider.endpoint import NO_KEY
from scorecard.records import Json, ModelSettings

if TYPE_CHECKING:
    import httpx

# Clients differ over whether the version belongs to the base address or to the path.
_PATH = re.compile(r"(?:/v1(?:beta)?)*(/.*)")
_GEMINI_PATH = re.compile(r"/models/(\w[\w.-]*):(generateContent|streamGenerateContent|countTokens)", re.ASCII)
_PATHS = {
    "/messages": ANTHROPIC,
    "/messages/count_tokens": ANTHROPIC,
    "/chat/completions": CHAT,
    "/responses": RESPONSES,
}
_DIALECTS = {"anthropic": (ANTHROPIC, CHAT), "openai": (RESPONSES, CHAT), "gemini": (GEMINI, CHAT)}
_PREFIXES = {"anthropic": "anthropic", "openai-responses": "openai", "openai-chat": "openai", "gemini": "gemini"}
_SIGN_THEIR_OWN_WAY = ("bedrock", "sagemaker", "vertex_ai", "azure")
_PASSED_HEADERS = re.compile(
    r"anthropic-(version|beta)|openai-beta|user-agent|originator|x-app|x-goog-api-client|(x-codex|x-openai)-.*|session.id"
)
_PASSED_QUERIES = ("alt", "beta")


@dataclass(frozen=True)
class Route:
    dialect: Dialect
    path: str
    model: str | None = None  # where the path names it

    @property
    def free(self) -> bool:
        return self.path.endswith(("count_tokens", "countTokens"))


class Upstream:
    """Many attempts can use one at once."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.endpoint = endpoint = resolve_endpoint(settings)
        self.model = endpoint.model
        self._name = full_name(settings)
        self._dialects: Sequence[Dialect] = _DIALECTS.get(endpoint.provider, (CHAT,))
        if endpoint.api_base is None or endpoint.provider.startswith(_SIGN_THEIR_OWN_WAY):
            raise UsageError(
                f"A command agent cannot reach {self._name}: the gateway does not speak `{endpoint.provider}`'s API. "
                "Name an address that speaks OpenAI's or Anthropic's, as in `--model openai/NAME --api-base URL`."
            )

    def choose_api(self, spoken: Sequence[str] | None, agent: str) -> str:
        """The provider's best API among those that a program speaks. None, or a `--param` lost in it, is refused."""
        usable = [dialect for dialect in self._dialects if not spoken or dialect.name in spoken]
        if spoken and not usable:
            prefix = _PREFIXES[spoken[0]]
            raise UsageError(
                f"The agent `{agent}` speaks only {' and '.join(spoken)}, and {self._name} is not served that way. "
                f"Use a model named {prefix}/NAME, with --api-base if another server offers that API, or --agent full."
            )
        known = [name for dialect in (usable[:1] if spoken else usable) for name in dialect.params]
        if unknown := [name for name in self.settings.params if name not in known]:
            raise UsageError(
                f"The gateway cannot add --param {unknown[0]} to the requests of the agent `{agent}`. "
                f"It can add {', '.join(sorted(set(known)))}."
            )
        return usable[0].name

    def route(self, request: Request) -> Route:
        path = whole[1] if (whole := _PATH.fullmatch(request.path)) else ""
        named = _GEMINI_PATH.fullmatch(path)
        dialect = GEMINI if named else _PATHS.get(path)
        if request.method != "POST" or dialect is None:
            raise Refused(f"The gateway passes on only model calls, not {request.method} {request.path[:100]}.", 404)
        if dialect not in self._dialects:
            offered = " or ".join(each.name for each in self._dialects)
            raise Refused(f"{self._name} is served by {offered}, not by {dialect.name}.")
        return Route(dialect, path, named[1] if named else None)

    def priced_name(self, model: str) -> str:
        return self._name if model == self.model else f"{self.endpoint.provider}/{model}"

    def apply_settings(self, route: Route, body: Json, *, own_model: bool) -> None:
        """Make a request follow `--param` and `--no-cache`."""
        if not self.settings.cache and route.dialect in (ANTHROPIC, CHAT):
            remove_cache_marks(body)
        for name, value in self.settings.params.items() if own_model else ():
            if name not in route.dialect.params:
                raise Refused(f"The run's --param {name} has no place in a request of {route.dialect.name}.")
            *outer, key = route.dialect.params[name].split(".")
            holder = body
            for step in outer:
                holder[step] = holder.get(step) or {}
                holder = holder[step]
            holder[key] = [value] if name == "stop" and isinstance(value, str) else copy.deepcopy(value)

    def send(self, route: Route, request: Request, body: Json) -> AbstractContextManager[httpx.Response]:
        key = self.endpoint.api_key or NO_KEY
        headers = {name: value for name, value in request.headers.items() if _PASSED_HEADERS.fullmatch(name)}
        headers = {name: value for name, value in headers.items() if value.isascii()}
        headers |= {"content-type": "application/json", "accept-encoding": "identity"}
        if route.dialect is ANTHROPIC:
            headers = {"anthropic-version": "2023-06-01", **headers, "x-api-key": key}
        elif route.dialect is GEMINI:
            headers["x-goog-api-key"] = key
        else:
            headers["authorization"] = f"Bearer {key}"
        query = {name: value for name, value in request.query.items() if name in _PASSED_QUERIES}
        return _client().stream("POST", self._url(route), params=query, headers=headers, content=json.dumps(body))

    def _url(self, route: Route) -> str:
        provider, between = self.endpoint.provider, ""
        if provider == "anthropic" or provider.startswith("ollama"):
            between = "/v1"
        elif provider == "gemini" and route.dialect is CHAT:
            between = "/openai"
        return f"{self.endpoint.api_base}{between}{route.path}"


@cache
def _client() -> httpx.Client:
    import httpx

    return httpx.Client(timeout=httpx.Timeout(3600, connect=30), limits=httpx.Limits(max_connections=None))
