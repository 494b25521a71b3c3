"""A command agent, or the gateway alone, between a real sandbox and a scripted provider."""

import json
import shlex
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

import httpx

from scorecard.agents.command.agent import CommandAgent
from scorecard.files.tar import tar_of
from scorecard.gateway import Gateway, Upstream
from scorecard.gateway.relay import Relay, relay_scripts
from scorecard.meter import Meter
from scorecard.protocols import Job, SandboxSpec
from scorecard.provider.usage import Prices
from scorecard.records import ModelSettings
from scorecard.sandbox import BackendOptions, open_backend
from support.engine import use_engine
from support.streaming import KEY, StreamingProvider

PRICES = Prices({"m": {"input": 1000, "cached": 100, "output": 10_000}, "small": {"input": 100, "output": 100}})
CALL_COST = 0.4  # of one scripted reply from `m`
PROVIDERS = {"anthropic": "anthropic", "chat": "openai", "responses": "openai", "gemini": "gemini"}


def set_keys(monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)


def backend_named(name):
    return closing(open_backend(name, BackendOptions(setup_network=use_engine() if name == "docker" else "host")))


def ask(api, model="m", stream=False, text="Hello", **more):
    """The path and body of a request with one message."""
    if api == "gemini":
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return f"/v1beta/models/{model}:{method}", {"contents": [{"role": "user", "parts": [{"text": text}]}], **more}
    path = {"anthropic": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}[api]
    messages = {"input" if api == "responses" else "messages": [{"role": "user", "content": text}]}
    return path, {"model": model, "stream": stream, **messages, **more}


def curl(api="chat", **request):
    """A shell command that makes one call, and fails if it is refused."""
    path, body = ask(api, **request)
    address = f'"$SCORECARD_API_BASE{path}"'
    return f'curl -sSf -H "x-api-key: $SCORECARD_API_KEY" -d {shlex.quote(json.dumps(body))} {address}'


@dataclass
class Rig:
    provider: StreamingProvider
    limits: dict
    events: list = field(default_factory=list)

    def __post_init__(self):
        self.meter = Meter(self.events.append, **self.limits)

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def settings(self, provider, model="m", **more):
        return ModelSettings(name=f"{provider}/{model}", api_base=self.provider.base(provider), **more)


@contextmanager
def served(sandbox, script, api="chat", settings=None, main_has_tools=False, **limits):
    """A gateway on a `local` sandbox, whose relay the test itself can reach: `rig.http` holds the token."""
    with ExitStack() as stack:
        rig = Rig(stack.enter_context(StreamingProvider(script)), limits)
        upstream = Upstream(rig.settings(PROVIDERS[api], **(settings or {})))
        rig.gateway = gateway = Gateway(upstream, rig.meter, PRICES, main_has_tools=main_has_tools)
        sandbox.put(tar_of(relay_scripts()), sandbox.home)
        relay = stack.enter_context(closing(Relay(sandbox, sandbox.home, gateway.serve)))
        stack.callback(gateway.ledger.close)
        rig.port, headers = relay.port, {"authorization": f"Bearer {gateway.token}"}
        http = httpx.Client(base_url=f"http://127.0.0.1:{relay.port}", headers=headers, verify=False, timeout=60)
        rig.http = stack.enter_context(http)
        rig.post = lambda path, body: http.post(path, json=body)
        yield rig


@contextmanager
def attempt(backend, definition, script, provider="openai", image=None, prompt="Fix it.", env=None, **limits):
    """An installed agent in a fresh sandbox. `rig.work()` runs it."""
    with StreamingProvider(script) as scripted:
        rig = Rig(scripted, {"timeout": 120, **limits})
        agent = CommandAgent({"name": "mine", **definition}, rig.settings(provider), PRICES)
        rig.installed = agent.install(backend, lambda line: None)
        image = image and backend.pull(image, lambda line: None)
        with closing(backend.start(SandboxSpec(image=image, tools=rig.installed.tools, env=env or {}))) as rig.sandbox:
            rig.work = lambda: agent.work(Job(prompt, rig.sandbox, None, rig.meter, 60))
            yield rig
