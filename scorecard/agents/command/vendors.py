"""What each vendor's program says of its own run: its answer, and a cross-check on the gateway's record."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from scorecard.records import Json, Tokens

_CLAUDE_COUNTS = {
    "input_tokens": "inputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "output_tokens": "outputTokens",
}
# Each program's tool for commands: how its result gives the status, and how it shows a command that has not ended.
_SHELLS = {
    ("claude", "Bash"): (r"\AExit code (\d+)", r"\ACommand .*background"),
    ("codex", "exec_command"): (r"(?m)^Process exited with code (\d+)$", ""),  # it states a 0 too
    ("gemini", "run_shell_command"): (r"(?m)^Exit Code: (\d+)$", r"(?m)^Signal: |Command .*(background|cancelled)"),
    ("openclaw", "exec"): (r"\(Command exited with code (\d+)\)\s*\Z", r"Command (still running|timed out|aborted)"),
}
MAX_EVENT = 4 << 20


@dataclass
class Report:
    """Reads the JSON that the program `vendor` prints, line by line."""

    vendor: str
    answer: str = ""
    usage: Json | None = None
    error: str | None = None
    _object: bytearray | None = None  # one that is spread over several lines

    @property
    def usage_source(self) -> str:
        return _VENDORS[self.vendor][0]

    def exit_code(self, tool: str | None, text: str, error: bool) -> int | None:
        """Read the status of a command that the program ran from what it told the model. Most say nothing of a 0."""
        if (self.vendor, tool) not in _SHELLS:
            return None
        status, unfinished = _SHELLS[self.vendor, str(tool)]
        if found := re.search(status, text):
            return int(found[1][:9])
        return None if error or re.search(unfinished, text) else 0

    def feed(self, line: bytes) -> None:
        """Read one more line of the program's output."""
        if line.rstrip() == b"{":
            self._object = bytearray()
        if self._object is not None:
            self._object += line
            if line.rstrip() != b"}" and len(self._object) < MAX_EVENT:
                return
            line, self._object = bytes(self._object), None
        # The program may print anything, and so may the commands that it runs.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            _VENDORS[self.vendor][1](self, json.loads(line, strict=False))


def disagreement(own: Tokens, metered: Tokens) -> str | None:
    """Say how a program's count differs from the gateway's. Each divides the other buckets in its own way."""
    for name in ("total", "cached"):
        theirs, ours = getattr(own, name), getattr(metered, name)
        if theirs is not None and ours is not None and theirs != ours:
            return f"reports {theirs:,} {name} tokens and the gateway metered {ours:,}. The gateway's count stands."
    return None


def _claude(report: Report, event: Json) -> None:
    if event["type"] != "result":
        return
    if event.get("is_error"):
        report.error = str(event.get("result") or event.get("errors") or event.get("subtype"))
    else:
        report.answer, report.error = str(event.get("result") or ""), None
    report.usage = event.get("usage")
    if models := event.get("modelUsage"):  # unlike `usage`, this takes in the side conversations
        report.usage = {name: sum(each[key] for each in models.values()) for name, key in _CLAUDE_COUNTS.items()}


def _codex(report: Report, event: Json) -> None:
    if event["type"] == "item.completed" and event["item"]["type"] == "agent_message":
        report.answer = str(event["item"]["text"])
    elif event["type"] == "turn.completed":
        report.usage = event["usage"]
    elif event["type"] == "turn.failed":
        report.error = str(event["error"]["message"])


def _gemini(report: Report, event: Json) -> None:
    if event["type"] == "message" and event["role"] == "assistant":
        report.answer = (report.answer + event["content"])[:MAX_EVENT]
    elif event["type"] == "tool_use":
        report.answer = ""  # what it said on the way is not the answer
    elif event["type"] == "result":
        report.usage = event.get("stats")
        if event["status"] != "success":
            report.error = _message(event)


def _openclaw(report: Report, event: Json) -> None:
    if event["ok"]:
        report.answer, report.error = str(event.get("final") or ""), None
    else:
        report.answer, report.error = "", _message(event)
    report.usage = event.get("usage")


def _antigravity(report: Report, event: Json) -> None:
    if event["event"] == "result":
        result = event.get("result", event)
        report.answer, report.usage = str(result.get("response") or ""), result.get("usage")
        report.error = None if result["status"] == "SUCCESS" else _message(result)


def _message(event: Json) -> str:
    error = event.get("error") or event.get("status")
    return str(error.get("message", error) if isinstance(error, dict) else error)


_VENDORS: dict[str, tuple[str, Callable[[Report, Json], None]]] = {
    "claude": ("claude-cli", _claude),
    "codex": ("codex-cli", _codex),
    "gemini": ("gemini-cli", _gemini),
    "openclaw": ("openclaw", _openclaw),
    "antigravity": ("antigravity", _antigravity),
}
