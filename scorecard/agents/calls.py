"""The two ways for a model to ask for a tool, and the reading of what it asked."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from scorecard.protocols import Job, Reply, ToolCall
from scorecard.records import Json
from scorecard.util.text import nearest

_TYPES = {"string": str, "integer": int, "boolean": bool}
_JSON_NAMES = {type(None): "null", list: "a list", dict: "an object", str: "a string", bool: "a boolean"}
_OPENING_FENCE = re.compile(r"([^`]*)(`{3,}+)\s*+([^`\s]*+)[^`]*")
_ONE_LINE_BLOCK = re.compile(r"\s*```(?:bash|sh|shell) +([^`].*?)```\s*", re.IGNORECASE)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*\\?['"]?([A-Za-z_]\w*)""")
_TEXT_HINT = "The model wrote a tool call as text. If it cannot call tools, use --agent text."


class BadCall(Exception):
    """A call that cannot be carried out. The message is for the model."""


def read_arguments(call: ToolCall, tools: Sequence[Json]) -> Json:
    """Parse a call's arguments and check them against its tool. Raises BadCall with words for the model."""
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    if call.name not in schemas:
        raise BadCall(f"there is no tool `{call.name[:100]}`. The tools are: {', '.join(schemas) or 'none'}.")
    try:
        given = json.loads(call.arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise BadCall(f"the arguments are not valid JSON ({error}): {call.arguments[:200]!a}") from None
    if not isinstance(given, dict):
        raise BadCall(f"the arguments must be a JSON object, not {_kind_of(given)}.")
    properties, required = schemas[call.name]["properties"], schemas[call.name]["required"]
    problems = [f"The argument `{name}` is missing." for name in required if name not in given]
    # Models often spell out null for an argument that they do not want.
    arguments = {name: value for name, value in given.items() if value is not None or name in required}
    for name, value in arguments.items():
        if name not in properties:
            problems.append(f"There is no argument {name[:100]!a}.{nearest(name[:100], properties)}")
        elif type(value) is not _TYPES[kind := properties[name]["type"]]:
            problems.append(f"`{name}` must be of type {kind}, not {_kind_of(value)}.")
        elif isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            problems.append(f"`{name}` holds half of a surrogate pair, which is not text.")
    if problems:
        raise BadCall(f"`{call.name}` was not run. {' '.join(problems[:10])} It takes: {', '.join(properties)}.")
    return arguments


def _kind_of(value: Any) -> str:
    return _JSON_NAMES.get(type(value), "a number")


class NativeCalls:
    """The provider's own tool calling."""

    def __init__(self, job: Job, thread: str | None, tools: list[Json]) -> None:
        self.tools = tools
        self._job = job
        self._thread = thread

    def ask(self, messages: Sequence[Json]) -> Reply:
        return self._job.model.complete(messages, self.tools, self._job.meter, self._thread)

    def result_messages(self, calls: Sequence[ToolCall], results: Sequence[str]) -> list[Json]:
        pairs = zip(calls, results, strict=True)
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in pairs]

    def fault_in(self, reply: Reply) -> str | None:
        """Name the feedback for a reply that has no call and yet is no answer."""
        if reply.finish == "malformed":
            return "malformed"
        if not is_call_as_text(reply.text, [tool["function"]["name"] for tool in self.tools]):
            return None
        if _TEXT_HINT not in self._job.meter.totals.warnings:
            self._job.meter.record("warning", text=_TEXT_HINT)
        return "call_as_text"


def is_call_as_text(text: str, names: Sequence[str]) -> bool:
    """Say whether a text holds a call of one of these tools, in the notation of some chat template."""
    tool = f"(?:{'|'.join(names)})"
    notations = (
        rf"""["'](?:name|tool|function)["']\s*:\s*["']{tool}["']\s*,\s*["'](?:arguments|parameters|args|input)["']""",
        rf"""}}\s*,\s*["']name["']\s*:\s*["']{tool}["']\s*}}""",
        rf"""<(?:function|invoke)(?:=| name=)["']?{tool}\b""",
        rf"(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*(?:[\[{{]|{tool}\b)",
        rf"""^\[?{tool}\(\s*(?:\w+\s*=\s*["']|\{{\s*")""",
        rf"to=functions\.{tool}\b",
    )
    return bool(names) and re.search("|".join(notations), text, re.MULTILINE) is not None


class FencedCalls:
    """Each fenced bash block of a reply is a command, and the results come back in a user message."""

    def __init__(self, job: Job, thread: str | None) -> None:
        self.tools: list[Json] = []
        self._job = job
        self._thread = thread
        self._meter = job.meter.rewriting_replies(self._blocks_as_calls)
        self._calls: tuple[ToolCall, ...] = ()
        self._knows_the_format = False
        self._called_natively = False

    def ask(self, messages: Sequence[Json]) -> Reply:
        """Get a reply, and read its fenced blocks as calls."""
        reply = self._job.model.complete(messages, [], self._meter, self._thread)
        self._knows_the_format |= bool(self._calls)
        self._called_natively = bool(reply.calls)
        if reply.calls:  # sent back with no results, they would make the conversation invalid
            reply = replace(reply, message={"role": "assistant", "content": reply.text or "(a tool call)"})
        return replace(reply, calls=self._calls)

    def result_messages(self, calls: Sequence[ToolCall], results: Sequence[str]) -> list[Json]:
        return [{"role": "user", "content": "\n\n".join(results)}]

    def fault_in(self, reply: Reply) -> str | None:
        """Name what is wrong with the form of a reply that made no call, if anything is."""
        if split_fenced(reply.text)[1] is None:
            return "open_fence"
        # Later, a reply with some other block is an answer that quotes code.
        if self._called_natively or (not self._knows_the_format and _ends_in_a_vague_block(reply.text)):
            self._knows_the_format = True
            return "no_block"
        return "malformed" if reply.finish == "malformed" else None

    def _blocks_as_calls(self, reply: Json) -> Json:
        """Record a reply's blocks as `bash` calls, so that turns and tool counts compare across agents."""
        prose, commands = split_fenced(reply["text"])
        step = self._meter.totals.replies
        self._calls = tuple(
            ToolCall(f"block_{step}_{number}", "bash", json.dumps({"command": command}, ensure_ascii=False))
            for number, command in enumerate(commands or ())
        )
        text = prose if commands else reply["text"]
        return reply | {"text": text, "calls": [asdict(call) for call in self._calls]}


def _ends_in_a_vague_block(text: str) -> bool:
    parts = text.rstrip().split("```")
    return (
        len(parts) == 3 and not parts[2] and parts[1].partition("\n")[0].strip() in ("", "console", "terminal", "zsh")
    )


def split_fenced(text: str) -> tuple[str, list[str] | None]:
    """Split a reply into its prose and its commands. The commands are None when a block is left open."""
    prose: list[str] = []
    commands: list[str] = []
    # Some servers leave the reasoning in the text, and a block there is only a thought.
    thoughts = re.match(r"(?s)\s*<think>.*?</think>|.*?^</think>$", text, re.MULTILINE)
    spoken = text
    if thoughts:
        prose.append(thoughts[0])
        spoken = text[thoughts.end() :]
    every_line = spoken.replace("\r\n", "\n").split("\n")
    lone_words = {line.strip() for line in every_line}
    lines = iter(every_line)
    for line in lines:
        if short := _ONE_LINE_BLOCK.fullmatch(line):
            commands.append(short[1].strip())
            continue
        opening = _OPENING_FENCE.fullmatch(line)
        lead, fence, language = opening.groups() if opening else (line, "", "")
        is_shell = language.lower() in ("bash", "sh", "shell")
        if not fence or (lead.strip() and not is_shell):
            prose.append(line)
            continue
        block, closed = _read_block(lines, fence, lone_words if is_shell else set())
        if not is_shell:
            prose += [line, *block]
        elif closed:
            prose.append(lead)
            block[-1] = block[-1].rstrip().rstrip("`")
            commands.append("\n".join(inner.removeprefix(lead if lead.isspace() else "") for inner in block).rstrip())
        else:
            return text, None
    return "\n".join(prose).strip(), commands


def _read_block(lines: Iterator[str], fence: str, lone_words: set[str]) -> tuple[list[str], bool]:
    """Read a block's lines, and say whether it was closed. A fence inside a here-document is part of that."""
    block, end_word = [], None
    for line in lines:
        block.append(line)
        if end_word:
            if line.strip() == end_word:
                end_word = None
        elif line.rstrip().endswith(fence):
            return block, True
        elif (found := _HERE_DOCUMENT.search(line)) and found[1] in lone_words:
            end_word = found[1]
    return block, False
