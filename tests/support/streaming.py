"""A scripted provider on loopback for the programs behind the gateway, whose tools and requests are their own."""

import json
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import provider_bodies, provider_streams
from support.provider import Call
from support.provider import Say as Scripted

KEY = "sk-real-3f9a1c77e2b04d58a6c1"
SHELLS = {  # each program's tool for commands, and its arguments
    "Bash": lambda command: {"command": command},
    "bash": lambda command: {"command": command},
    "exec": lambda command: {"command": command},
    "exec_command": lambda command: {"cmd": command},
    "run_shell_command": lambda command: {"command": command},
}


@dataclass
class Say:
    """A reply. `run` calls the program's shell tool; `call` is a name and arguments; `cut` breaks the stream off."""

    text: str = ""
    run: str | None = None
    call: tuple | None = None
    finish: str | None = None
    cut: bool = False
    hold: threading.Event | None = None  # the stream stops after its first event until this is set


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict

    @property
    def api(self):
        names = {"/messages": "anthropic", "/chat/completions": "chat", "/responses": "responses"}
        return next((api for part, api in names.items() if part in self.path), "gemini")

    @property
    def model(self):
        return self.body.get("model") or self.path.split("/")[-1].split(":")[0]

    @property
    def tools(self):
        holders = [self.body, *(item for item in self.body.get("input", ()) if isinstance(item, dict))]
        tools = [tool for holder in holders for tool in holder.get("tools", ())]
        tools = [inner for tool in tools for inner in tool.get("functionDeclarations") or tool.get("tools") or [tool]]
        return [tool.get("function", tool).get("name") for tool in tools]

    @property
    def results(self):
        """How many tool results the conversation holds."""
        text = json.dumps(self.body)
        marks = ('"type": "tool_result"', '"role": "tool"', '_call_output"', '"functionResponse"')
        return sum(text.count(mark) for mark in marks)


def conversation(*steps):
    """A script that gives each conversation with tools these steps, and any other a plain reply."""
    return lambda seen: steps[min(seen.results, len(steps) - 1)] if seen.tools else Say("An aside.")


def in_turn(*steps):
    """A script that gives each request the next step, and then repeats the last."""
    left = list(steps)
    return lambda seen: left.pop(0) if len(left) > 1 else left[0]


class StreamingProvider:
    """`script` turns a Seen into a Say or a Fail. Every reply reports 100 fresh, 1,000 cached and 20 output tokens."""

    def __init__(self, script):
        self.script = script
        self.seen = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def base(self, provider):
        """The `--api-base` for a provider's models."""
        return self.url + {"anthropic": "", "gemini": "/v1beta"}.get(provider, "/v1")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        provider.seen.append(seen)
        if "count_tokens" in self.path or "countTokens" in self.path:
            return self._json(200, {"input_tokens": 1100, "totalTokens": 1100})
        step = provider.script(seen)
        if isinstance(step, Fail):
            error = {"type": step.code or "api_error", "code": step.code, "message": step.message}
            return self._json(step.status, {"type": "error", "error": error}, step.headers)
        call = step.call
        if step.run is not None:
            name = next(name for name in SHELLS if name in seen.tools)
            call = (name, SHELLS[name](step.run))
        route = seen.api.replace("chat", "openai")
        said = Scripted(step.text, [Call(*call)] if call else [], finish=step.finish)
        usage = Counter(input=100, cached=1000, output=20)
        if route in ("anthropic", "responses"):  # the vendors' programs need every count
            usage["cache_write" if route == "anthropic" else "reasoning"] = 0
        whole = provider_bodies.build(route, seen.model, len(provider.seen), said, usage)
        events = provider_streams.events_of(route, whole, body.get("stream_options", {}).get("include_usage"))
        if not (body.get("stream") or "streamGenerateContent" in self.path):
            return self._json(200, whole)
        if seen.api == "gemini" and "alt=sse" not in self.path:
            return self._json(200, events)
        with suppress(ConnectionError):  # the gateway may have left
            self._stream(step, events)
        return None

    def _stream(self, step, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events[: max(1, len(events) // 2)] if step.cut else events:
            self.wfile.write(provider_streams.encode("openai", event))
            if step.hold:
                step.hold.wait(60)

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
