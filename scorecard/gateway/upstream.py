"""The provider behind the gateway: which routes lead there, and how a request is addressed and signed."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from scorecard.errors import UsageError
from scorecard.gateway.wire import Refused, Request
from scorecard.provider import full_name, resolve_endpoint
from scorecard.provider.caching import remove_cache_marks
from scorecard.provider.catalogue import facts_of
from scorecard.provider.connection import client_options, timeouts
from scorecard.provider.dialects import ANTHROPIC, CHAT, GEMINI, RESPONSES
from scorecard.provider.dialects.base import GatewayDialect
from scorecard.provider.endpoint import NO_KEY
from scorecard.records import Json, ModelSettings

if TYPE_CHECKING:
    import httpx

# Clients differ over whether the version belongs to the base address or to the path.
_PATH = re.compile(r"(?:/v1(?:beta)?)*(/.*)")
_GEMINI_PATH = re.compile(r"/models/(\w[\w.-]*):(generateContent|streamGenerateContent|countTokens)", re.ASCII)
_PATHS: dict[str, GatewayDialect] = {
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
_CLAUDE_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_PASSED_QUERIES = ("alt", "beta")


@dataclass(frozen=True)
class Route:
    dialect: GatewayDialect
    path: str
    model: str | None = None  # where the path names it

    @property
    def free(self) -> bool:
        """Whether it only counts tokens, which costs nothing."""
        return self.path.endswith(("count_tokens", "countTokens"))


class Upstream:
    """The run's model and its provider. Many attempts can use one at once."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.endpoint = endpoint = resolve_endpoint(settings)
        self.model = endpoint.model
        self._name = full_name(settings)
        self._params = {name: value for name, value in settings.params.items() if name != "timeout"}  # ours to keep
        self._dialects: Sequence[GatewayDialect] = _DIALECTS.get(endpoint.provider, (CHAT,))
        if endpoint.api_base is None or endpoint.provider.startswith(_SIGN_THEIR_OWN_WAY):
            raise UsageError(
                f"A command agent cannot reach {self._name}: the gateway does not speak `{endpoint.provider}`'s API. "
                "Name an address that speaks OpenAI's or Anthropic's, as in `--model openai/NAME --api-base URL`."
            )

    def choose_api(self, spoken: Sequence[str] | None, agent: str) -> str:
        """Choose the provider's best API among those that a program speaks. Refuse a `--param` that it would lose."""
        usable = list(self._dialects)
        if spoken:
            usable = [dialect for dialect in usable if dialect.name in spoken][:1]
            if not usable:
                raise UsageError(
                    f"The agent `{agent}` speaks only {' and '.join(spoken)}, and {self._name} is not served that way. "
                    f"Use a model named {_PREFIXES[spoken[0]]}/NAME, with --api-base if another server offers that "
                    "API, or --agent full."
                )
        known = {name for dialect in usable for name in dialect.params}
        if unknown := [name for name in self._params if name not in known]:
            raise UsageError(
                f"The gateway cannot add --param {unknown[0]} to the requests of the agent `{agent}`. "
                f"It can add {', '.join(sorted(known))}."
            )
        if usable[0] is ANTHROPIC and "reasoning_effort" in self._params:
            self._check_effort()
        return usable[0].name

    def _check_effort(self) -> None:
        facts = facts_of(self.endpoint.name)
        has_levels = facts.entry.get("supports_output_config") or facts.entry.get("supports_adaptive_thinking")
        if facts.listed and not has_levels:
            raise UsageError(
                f"{self._name} has no levels of effort. Give it a budget for thinking instead, as in "
                """--param 'thinking={"type": "enabled", "budget_tokens": 8000}'."""
            )
        if self._params["reasoning_effort"] not in _CLAUDE_EFFORTS:
            raise UsageError(f"--param reasoning_effort for {self._name} is one of {', '.join(_CLAUDE_EFFORTS)}.")

    def route(self, request: Request) -> Route:
        """Tell which API a program's request is for, or refuse it."""
        path = ""
        if whole := _PATH.fullmatch(request.path):
            path = whole[1]
        route = None
        if named := _GEMINI_PATH.fullmatch(path):
            route = Route(GEMINI, path, named[1])
        elif path in _PATHS:
            route = Route(_PATHS[path], path)
        if request.method != "POST" or route is None:
            raise Refused(f"The gateway passes on only model calls, not {request.method} {request.path[:100]}.", 404)
        if route.dialect not in self._dialects:
            offered = " or ".join(each.name for each in self._dialects)
            raise Refused(f"{self._name} is served by {offered}, not by {route.dialect.name}.")
        return route

    def priced_name(self, model: str) -> str:
        """Give the name by which a request's model is priced."""
        if model == self.model:
            return self._name
        return f"{self.endpoint.provider}/{model}"

    def apply_settings(self, route: Route, body: Json, *, own_model: bool) -> None:
        """Make a request follow `--param` and `--no-cache`."""
        if not self.settings.cache and route.dialect in (ANTHROPIC, CHAT):
            remove_cache_marks(body)
        if not own_model:
            return
        for name, value in self._params.items():
            if name not in route.dialect.params:
                raise Refused(f"The run's --param {name} has no place in a request of {route.dialect.name}.")
            *outer, key = route.dialect.params[name].split(".")
            holder = body
            for step in outer:
                holder[step] = holder.get(step) or {}
                holder = holder[step]
            if name == "stop" and isinstance(value, str):
                value = [value]
            holder[key] = copy.deepcopy(value)

    def send(self, route: Route, request: Request, body: Json, patience: float) -> httpx.Response:
        """Send a program's request with the real key, and return the response once its headers have come."""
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
        client = _client()
        built = client.build_request(
            "POST",
            self._url(route),
            params=query,
            headers=headers,
            content=json.dumps(body),
            timeout=timeouts(patience),
        )
        return client.send(built, stream=True)

    def _url(self, route: Route) -> str:
        provider = self.endpoint.provider
        between = ""
        if provider == "anthropic" or provider.startswith("ollama"):
            between = "/v1"
        elif provider == "gemini" and route.dialect is CHAT:
            between = "/openai"
        return f"{self.endpoint.api_base}{between}{route.path}"


@cache
def _client() -> httpx.Client:
    import httpx

    return httpx.Client(**client_options())
