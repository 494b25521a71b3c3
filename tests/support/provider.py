"""A scripted model endpoint on loopback. It speaks OpenAI chat, Anthropic and Gemini, and does not stream.

with Provider(steps(bash("ls"), [bash("a"), call("read", path="x")], "All done.")) as provider:
    run("scorecard", "run", *provider.flags("anthropic"))
    assert provider.tally["output"] == 60
"""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scorecard.records import ModelSettings

ROUTES = ("openai", "anthropic", "gemini")
_FINISH = {
    "openai": {"stop": "stop", "calls": "tool_calls", "length": "length", "refusal": "content_filter"},
    "anthropic": {"stop": "end_turn", "calls": "tool_use", "length": "max_tokens", "refusal": "refusal"},
    "gemini": {"stop": "STOP", "calls": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"},
}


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
        return "gemini" if ":generateContent" in self.path else "anthropic" if "/messages" in self.path else "openai"

    @property
    def model(self):
        return self.body.get("model") or self.path.split("/")[-1].split(":")[0]

    @property
    def key(self):
        sent = self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or self.headers.get("authorization")
        return sent and sent.removeprefix("Bearer ")

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("contents") or []

    @property
    def turn(self):
        """How many replies this conversation has had."""
        return sum(message.get("role") in ("assistant", "model") for message in self.messages)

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
        roles = [message.get("role") in ("assistant", "model") for message in self.messages]
        return _text(self.messages[len(roles) - roles[::-1].index(True) :]) if any(roles) else self.prompt

    @property
    def tools(self):
        declared = [each for tool in self.body.get("tools", []) for each in tool.get("function_declarations", [tool])]
        return [tool.get("function", tool)["name"] for tool in declared]


def _text(value):
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        keys = ("text", "content", "parts", "function_response", "functionResponse", "response")
        return next((_text(value[key]) for key in keys if key in value), "")
    return value or ""


class Provider:
    """A script maps a Request to a Say, an Http, a text, a Call, a list of calls, or another script."""

    def __init__(self, script="Done."):
        self.script = script
        self.requests = []
        self.tally = Counter()  # the buckets that it reported, with `total` and `replies`
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def api_base(self, route="openai"):
        return self.url + {"openai": "/v1", "anthropic": "", "gemini": "/v1beta"}[route]

    def flags(self, route="openai", model="scripted"):
        return ["--model", f"{route}/{model}", "--api-base", self.api_base(route)]

    def settings(self, route="openai", model="scripted", **more):
        return ModelSettings(name=f"{route}/{model}", api_base=self.api_base(route), **more)

    def respond(self, path, headers, data):
        with self._lock:
            request = Request(len(self.requests), path, headers, json.loads(data), len(data))
            self.requests.append(request)
        reply = self.script
        while callable(reply):
            reply = reply(request)
        if not isinstance(reply, Say | Http):
            reply = Say(reply) if isinstance(reply, str) else Say(calls=reply if isinstance(reply, list) else [reply])
        if reply.delay:
            self._closing.wait(reply.delay)
        if isinstance(reply, Http):
            return reply
        usage = None if reply.usage is None else Counter({"input": request.size // 4, "output": 20} | reply.usage)
        with self._lock:
            self.tally.update({"replies": 1, **(usage or {}), "total": usage.total() if usage else 0})
        finish = reply.finish or ("calls" if reply.calls else "stop")
        build = {"openai": _openai, "anthropic": _anthropic, "gemini": _gemini}[request.route]
        return Http(200, build(request, reply, _FINISH[request.route].get(finish, finish), usage))


def _given(usage, **names):
    return {name: usage[bucket] for name, bucket in names.items() if bucket in usage}


def _openai(request, say, finish, usage):
    message = {"role": "assistant", "content": say.text or None}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    for n, each in enumerate(say.calls):
        arguments = each.arguments if isinstance(each.arguments, str) else json.dumps(each.arguments)
        function = {"name": each.name, "arguments": arguments}
        message.setdefault("tool_calls", []).append(
            {"id": f"call_{request.turn}_{n}", "type": "function", "function": function}
        )
    body = {"id": f"chat-{request.number}", "object": "chat.completion", "created": 1, "model": request.model}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if usage is not None:
        body["usage"] = {
            "prompt_tokens": usage["input"] + usage["cached"] + usage["cache_write"],
            "completion_tokens": usage["output"] + usage["reasoning"],
            "total_tokens": usage.total(),
            "prompt_tokens_details": _given(usage, cached_tokens="cached", cache_write_tokens="cache_write"),
            "completion_tokens_details": _given(usage, reasoning_tokens="reasoning"),
        }
    return body


def _anthropic(request, say, finish, usage):
    blocks = [{"type": "thinking", "thinking": say.thinking, "signature": "c2lnbmVk"}] if say.thinking else []
    blocks += [{"type": "text", "text": say.text}] if say.text else []
    for n, each in enumerate(say.calls):
        blocks.append(
            {"type": "tool_use", "id": f"toolu_{request.turn}_{n}", "name": each.name, "input": each.arguments}
        )
    body = {"id": f"msg_{request.number}", "type": "message", "role": "assistant", "model": request.model}
    body |= {"content": blocks, "stop_reason": finish, "stop_sequence": None}
    if usage is not None:
        body["usage"] = {
            "input_tokens": usage["input"],
            "output_tokens": usage["output"] + usage["reasoning"],
            **_given(usage, cache_read_input_tokens="cached", cache_creation_input_tokens="cache_write"),
        }
        if "reasoning" in usage:
            body["usage"]["output_tokens_details"] = {"thinking_tokens": usage["reasoning"]}
    return body


def _gemini(request, say, finish, usage):
    parts = [{"text": say.text}] if say.text else []
    parts += [{"functionCall": {"name": each.name, "args": each.arguments}} for each in say.calls]
    if say.thinking:
        parts[0]["thoughtSignature"] = "c2lnbmVk"
        parts.insert(0, {"text": say.thinking, "thought": True})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish, "index": 0}
    body = {"candidates": [candidate], "modelVersion": request.model}
    if usage is not None:
        body["usageMetadata"] = {
            "promptTokenCount": usage["input"] + usage["cached"] + usage["cache_write"],
            "candidatesTokenCount": usage["output"],
            "totalTokenCount": usage.total(),
            **_given(usage, cachedContentTokenCount="cached", thoughtsTokenCount="reasoning"),
        }
    return body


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
        reply = self.server.provider.respond(self.path, {k.lower(): v for k, v in self.headers.items()}, data)
        body = {"error": {"message": reply.body}} if isinstance(reply.body, str) else reply.body
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload), **reply.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {reply.status} Scripted\r\n{head}\r\n".encode() + payload)
