"""A transcript's events as lines to read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from rich.text import Text

from scorecard.report import sentences
from scorecard.report.reading.lines import BLANK, Line, folded, indented, literal, prose, safe
from scorecard.transcript.events import (
    Call,
    ConfigEvent,
    Event,
    FailureEvent,
    MessageEvent,
    NoteEvent,
    WarningEvent,
)
from scorecard.transcript.steps import Aside, PairedResult, Step, pair_calls
from scorecard.util.text import duration, money, without_colours

_SUBJECTS = ("path", "file_path", "pattern")  # arguments that read well straight after a tool's name
_OUTPUT = "  │ "
_SUB_AGENT = "  ┃ "
_LONG_SUBJECT = 200
_SLOW_SECONDS = 5


def conversation(events: Iterable[Event], *, full: bool = False) -> Iterator[Line]:
    """Lay out a conversation in order of time. A sub-agent's thread is set in, behind a bar."""
    shown_thread = None
    for moment in pair_calls(events):
        match moment:
            case Step():
                lines = _step(moment, full)
            case PairedResult():
                lines = _result(moment, full)
            case Aside():
                lines = _aside(moment.event, full)
        thread = moment.event.thread
        if lines and thread != shown_thread:
            shown_thread = thread
            if thread is not None:
                yield from (BLANK, Line(safe(f"sub-agent {thread}", "bold magenta"), _SUB_AGENT))
            elif lines[0] is not BLANK:
                yield BLANK
        yield from lines if thread is None else indented(lines, _SUB_AGENT)


def _step(step: Step, full: bool) -> list[Line]:
    reply = step.event
    facts = []
    if reply.seconds is not None:
        facts.append(duration(reply.seconds))
    if reply.tokens.total is not None:
        facts.append(f"{reply.tokens.total:,} tokens")
    if reply.cost_usd is not None:
        facts.append(money(reply.cost_usd))
    if finish := sentences.unusual_finish(reply):
        facts.append(finish)
    title = Text.assemble((f"Step {step.number}", "bold blue"), ("".join(f" · {fact}" for fact in facts), "dim"))
    lines = [BLANK, Line(title)]
    if reasoning := reply.reasoning.strip():
        lines += folded(f"(thinking) {reasoning}", full, "dim italic", "  ")
    if text := reply.text.strip():
        lines += indented(prose(text, reflow=False), "  ")
    for call in reply.calls:
        lines += indented(_call(call, full), "  ")
    return lines


def _call(call: Call, full: bool) -> list[Line]:
    arguments = call.parsed_arguments()
    if arguments is None:
        return [Line(safe(f"> {call.name}", "bold")), *folded(call.arguments, full, gutter="  ")]
    if key := next((key for key in ("command", "cmd") if isinstance(arguments.get(key), str)), None):
        first, *rest = folded(arguments.pop(key), full, "bold")
        lines = [Line(Text.assemble(("$ ", "bold green"), first.text), hang=2), *indented(rest, "  ")]
    else:
        words = [call.name]
        for key in _SUBJECTS:
            if key in arguments and len(str(arguments[key])) < _LONG_SUBJECT:
                words.append(str(arguments.pop(key)))
        lines = [Line(Text.assemble(("> ", "bold green"), safe(" ".join(words), "bold")), hang=2)]
    for key, value in arguments.items():
        lines += _argument(key, value, full)
    return lines


def _argument(name: str, value: object, full: bool) -> list[Line]:
    style = ""
    if name.startswith("old"):
        style = "red"
    elif name.startswith("new"):
        style = "green"
    body = folded(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), full, style)
    label = safe(f"{name}: ", "dim")
    if len(body) == 1:
        return [Line(Text.assemble(label, body[0].text), "  ")]
    return [Line(label, "  "), *indented(body, "    ")]


def _result(paired: PairedResult, full: bool) -> list[Line]:
    result = paired.event
    lines = []
    if paired.step and paired.call and len(paired.step.calls) > 1:
        headline = _call(paired.call, full=False)[0].text.plain[2:72]
        lines.append(Line(Text(headline, "dim"), "  ┌ "))
    shows_more = full and bool(result.output)
    text = without_colours(result.output if shows_more else result.text)
    if text.strip():
        lines += folded(text, full, gutter=_OUTPUT)
    else:
        lines.append(Line(Text("(no output)", "dim"), _OUTPUT))
    facts = []
    if result.exit_code:
        facts.append(safe(f"exit {result.exit_code}", "red"))
    elif result.error:
        facts.append(safe("failed", "red"))
    if result.seconds is not None and result.seconds >= _SLOW_SECONDS:
        facts.append(Text(duration(result.seconds), "dim"))
    if shows_more:
        facts.append(Text("the model saw only the head and tail of this", "dim"))
    if facts:
        lines.append(Line(Text(" · ").join(facts), "  └ "))
    return lines


def _aside(event: Event, full: bool) -> list[Line]:
    match event:
        case MessageEvent():
            return [BLANK, Line(safe(event.role.capitalize(), "bold blue")), *_message(event, full)]
        case FailureEvent():
            return [BLANK, *folded(f"The provider failed: {event.error}", full, "red")]
        case WarningEvent() if event.text:
            return [BLANK, *folded(f"Warning: {event.text}", full, "yellow")]
        case NoteEvent() if event.text:
            return [BLANK, *folded(f"Note: {event.text}", full, "dim")]
        case ConfigEvent() if full:
            settings = json.dumps({"params": event.params, "tools": event.tools}, indent=2, ensure_ascii=False)
            return [BLANK, Line(Text("Parameters and tools", "bold blue")), *literal(settings, "dim", "  ")]
    return []


def _message(message: MessageEvent, full: bool) -> list[Line]:
    if message.role == "system":  # it is the same in every attempt
        return folded(message.text, full, "dim", "  ", head=1, tail=0)
    if not full and len(message.text) < 4000:
        return indented(prose(message.text), "  ")
    return folded(message.text, full, gutter="  ")
