"""A scripted model endpoint on loopback. It speaks six APIs, streams when asked, and rejects what real ones reject.

with Provider(steps(bash("ls"), [bash("a"), call("read", path="x")], "All done.")) as provider:
    run("scorecard", "run", *provider.flags("anthropic"))
    assert provider.tally["output"] == 60
"""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby

from scorecard.records import ModelSettings
from support import provider_bodies, provider_streams
from support.provider_rules import Rejected, Rules

ROUTES = ("openai", "anthropic", "gemini")
EVERY_ROUTE = (*ROUTES, "responses", "bedrock", "ollama")
_PATHS = {
    "enerateContent": "gemini",
    "/messages": "anthropic",
    "awPredict": "anthropic",
    "/responses": "responses",
    "/converse": "bedrock",
    "/api/chat": "ollama",
}
_PREFIXES = {"responses": "openai/responses/", "bedrock": "bedrock/anthropic.claude-"}


@dataclass
class Call:
    """`arguments` is any JSON value. On the OpenAI route a string is sent as it is, so it can be broken JSON."""

    name: str
    arguments: object


@dataclass
class Say:
    """A reply. `usage` holds buckets; by default `input` is a quarter of the request's bytes. None sends no usage."""

    text: str = ""
    calls: list = field(default_factory=list)
    usage: dict | None = field(default_factory=dict)
    finish: str | None = None  # `length`, `refusal`, or the route's own word
    thinking: str | None = None
    delay: float = 0
    endless: bool = False  # its stream goes on with more text for as long as it is read


@dataclass
class Stream:
    """A stream of these events. Among them, bytes are sent as they are and a number is a pause in seconds."""

    events: object


@dataclass
class Http:
    """Any status and body. A string becomes the message of an error object, and bytes are sent as they are."""

    status: int
    body: object = "scripted failure"
    headers: dict = field(default_factory=dict)
    delay: float = 0


def call(name, /, **arguments):
    return Call(name, arguments)


def bash(command):
    return call("bash", command=command)


def steps(*replies):
    """Each conversation gets these replies in turn, then the last one again. Any number may run at once."""
    return lambda request: replies[min(request.turn, len(replies) - 1)]


def in_order(*replies):
    """The n-th request gets the n-th reply, whatever its conversation, and later ones the last. For retries."""
    return lambda request: replies[min(request.number, len(replies) - 1)]


def by_prompt(scripts):
    """The script, or reply, of the first key that occurs in the conversation's first user message."""
    return lambda request: next(script for text, script in scripts.items() if text in request.prompt)


@dataclass
class Request:
    number: int
    path: str
    headers: dict  # with lower-case names
    body: dict
    size: int

    @property
    def route(self):
        return next((route for part, route in _PATHS.items() if part in self.path), "openai")

    @property
    def wants_stream(self):
        return bool(self.body.get("stream")) or ":stream" in self.path or self.path.endswith("-stream")

    @property
    def model(self):
        return self.body.get("model") or self.path.split("/")[-1].split(":")[0]

    @property
    def key(self):
        sent = self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or self.headers.get("authorization")
        return sent and sent.removeprefix("Bearer ")

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("contents") or self.body.get("input") or []

    @property
    def turn(self):
        """How many replies this conversation has had."""
        roles = [_is_models(message) for message in self.messages]
        return sum(is_models for is_models, _ in groupby(roles))

    @property
    def system(self):
        given = self.body.get("system") or self.body.get("system_instruction")
        return _text(given or [m for m in self.messages if m.get("role") in ("system", "developer")])

    @property
    def prompt(self):
        return _text(next(message for message in self.messages if message.get("role") == "user"))

    @property
    def last(self):
        """The text of all that came after the model's last reply: tool results, or a user's message."""
        roles = [_is_models(message) for message in self.messages]
        return _text(self.messages[len(roles) - roles[::-1].index(True) :]) if any(roles) else self.prompt

    @property
    def tools(self):
        tools = self.body.get("toolConfig", self.body).get("tools", [])
        declared = [each for tool in tools for each in tool.get("function_declarations", [tool])]
        return [(tool.get("function") or tool.get("toolSpec") or tool)["name"] for tool in declared]


def _is_models(message):
    return message.get("role") in ("assistant", "model") or message.get("type") in ("reasoning", "function_call")


def _text(value):
    if isinstance(value, list):
        return "\n".join(_text(each) for each in value if "cachePoint" not in each)
    if isinstance(value, dict):
        keys = ("text", "content", "parts", "function_response", "functionResponse", "response", "output", "toolResult")
        return next((_text(value[key]) for key in keys if key in value), "")
    return value or ""


class Provider:
    """A script maps a Request to a Say, a Stream, an Http, a text, a Call, a list of calls, or another script."""

    def __init__(self, script="Done."):
        self.script = script
        self.requests = []
        self.tally = Counter()  # the buckets that it reported, with `total` and `replies`
        self.rejected = []  # why each request that broke a rule was answered with 400
        self.closing = threading.Event()
        self._rules = Rules()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def api_base(self, route="openai"):
        return self.url + {"openai": "/v1", "responses": "/v1", "gemini": "/v1beta"}.get(route, "")

    def flags(self, route="openai", model="scripted"):
        return ["--model", self.settings(route, model).name, "--api-base", self.api_base(route)]

    def settings(self, route="openai", model="scripted", **more):
        return ModelSettings(name=_PREFIXES.get(route, f"{route}/") + model, api_base=self.api_base(route), **more)

    def respond(self, path, headers, data):
        if path == "/api/show":  # litellm asks Ollama about the model
            return None, Http(200, {"template": "tools"})
        with self._lock:
            request = Request(len(self.requests), path, headers, json.loads(data), len(data))
            self.requests.append(request)
        try:
            self._rules.check(request)
        except Rejected as rejection:
            self.rejected.append(str(rejection))
            return request, Http(400, str(rejection))
        reply = self.script
        while callable(reply):
            reply = reply(request)
        if isinstance(reply, str):
            reply = Say(reply)
        elif isinstance(reply, list):
            reply = Say(calls=reply)
        elif isinstance(reply, Call):
            reply = Say(calls=[reply])
        self.closing.wait(getattr(reply, "delay", 0))
        if isinstance(reply, Say):
            reply = self._say(request, reply)
        elif isinstance(reply, Http):
            self._rules.sent(reply.body)
        else:
            self._rules.sent(reply.events)
        return request, reply

    def _say(self, request, say):
        usage = None
        counts = {"replies": 1, "total": 0}
        if say.usage is not None:
            usage = Counter({"input": request.size // 4, "output": 20} | say.usage)
            counts |= {**usage, "total": usage.total()}
        with self._lock:
            self.tally.update(counts)
        body = provider_bodies.build(request.route, request.model, request.turn, say, usage)
        self._rules.issued(request.route, body)
        if not request.wants_stream:
            return Http(200, body)
        with_usage = request.body.get("stream_options", {}).get("include_usage")
        events = provider_streams.events_of(request.route, body, with_usage)
        if say.endless:
            return Stream(provider_streams.endless(events))
        return Stream(events)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # clients hang up on purpose in many tests
            self.close_connection = True

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply = self.server.provider.respond(self.path, headers, data)
        if isinstance(reply, Stream):
            self._stream(request.route, reply.events)
        else:
            self._whole(reply)

    def _stream(self, route, events):
        head = f"Content-Type: {provider_streams.content_type(route)}\r\nTransfer-Encoding: chunked\r\n"
        unsent = f"HTTP/1.1 200 Scripted\r\n{head}\r\n".encode()
        for event in events:
            if isinstance(event, int | float):
                self.wfile.write(unsent)
                unsent = b""
                if self.server.provider.closing.wait(event):
                    raise ConnectionResetError
            else:
                data = provider_streams.encode(route, event)
                unsent += b"%x\r\n%b\r\n" % (len(data), data)
        self.wfile.write(unsent + b"0\r\n\r\n")

    def _whole(self, reply):
        body = {"error": {"message": reply.body}} if isinstance(reply.body, str) else reply.body
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload), **reply.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {reply.status} Scripted\r\n{head}\r\n".encode() + payload)
