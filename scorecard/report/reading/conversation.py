"""A transcript's events as lines to read."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from rich.text import Text

from scorecard.records import Json
from scorecard.report.reading.lines import BLANK, Line, folded, indented, literal, prose, safe
from scorecard.util.text import duration, money

_SUBJECTS = ("path", "file_path", "pattern")  # arguments that read well straight after a tool's name
_OUTPUT = "  │ "


def conversation(events: Iterable[Json], *, full: bool = False) -> Iterator[Line]:
    """Steps are numbered within their thread. A sub-agent's thread is set in, behind a bar."""
    steps: Counter[str | None] = Counter()
    waiting: dict[str | None, dict[str, str]] = {}  # by thread: the last reply's calls, when there were several
    shown_thread = None
    for event in events:
        thread = None if event.get("thread") is None else str(event["thread"])
        if event.get("type") == "reply":
            steps[thread] += 1
            calls = event.get("calls") or []
            waiting[thread] = {str(call.get("id")): _headline(call) for call in calls if len(calls) > 1}
            lines = _reply(event, steps[thread], full)
        elif event.get("type") == "result":
            lines = _result(event, waiting.get(thread, {}).get(str(event["id"])) if "id" in event else None, full)
        else:
            lines = _aside(event, full)
        if lines and thread != shown_thread:
            shown_thread = thread
            if thread is not None:
                yield from (BLANK, Line(safe(f"sub-agent {thread}", "bold magenta"), "  ┃ "))
            elif lines[0] is not BLANK:
                yield BLANK
        yield from lines if thread is None else indented(lines, "  ┃ ")


def _reply(event: Json, step: int, full: bool) -> list[Line]:
    total, finish = (event.get("tokens") or {}).get("total"), event.get("finish")
    facts = [
        duration(event["seconds"]) if event.get("seconds") is not None else "",
        f"{total:,} tokens" if total is not None else "",
        money(event["cost_usd"]) if event.get("cost_usd") is not None else "",
        {"length": "cut off at the output limit", "refusal": "refused"}.get(str(finish), ""),
    ]
    title = Text.assemble((f"Step {step}", "bold blue"), ("".join(f" · {fact}" for fact in facts if fact), "dim"))
    lines = [BLANK, Line(title)]
    if reasoning := str(event.get("reasoning") or "").strip():
        lines += folded(f"(thinking) {reasoning}", full, "dim italic", "  ")
    if text := str(event.get("text") or "").strip():
        lines += indented(prose(text, reflow=False), "  ")
    for call in event.get("calls") or ():
        lines += indented(_call(str(call.get("name")), call.get("arguments"), full), "  ")
    return lines


def parsed_arguments(written: object) -> Json | None:
    """None when the model wrote anything but a JSON object."""
    try:
        value = json.loads(written) if isinstance(written, str) else written
    except (ValueError, RecursionError):
        return None
    return dict(value) if isinstance(value, dict) else None


def _call(name: str, written: object, full: bool) -> list[Line]:
    if (arguments := parsed_arguments(written)) is None:
        return [Line(safe(f"> {name}", "bold")), *folded(str(written or ""), full, gutter="  ")]
    if key := next((key for key in ("command", "cmd") if isinstance(arguments.get(key), str)), None):
        first, *rest = folded(arguments.pop(key), full, "bold")
        lines = [Line(Text.assemble(("$ ", "bold green"), first.text), hang=2), *indented(rest, "  ")]
    else:
        subjects = [str(arguments.pop(key)) for key in _SUBJECTS if len(str(arguments.get(key, "\n" * 200))) < 200]
        lines = [Line(Text.assemble(("> ", "bold green"), safe(" ".join([name, *subjects]), "bold")), hang=2)]
    for key, value in arguments.items():
        style = "red" if key.startswith("old") else "green" if key.startswith("new") else ""
        body = folded(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), full, style)
        label = safe(f"{key}: ", "dim")
        if len(body) == 1:
            lines.append(Line(Text.assemble(label, body[0].text), "  "))
        else:
            lines += [Line(label, "  "), *indented(body, "    ")]
    return lines


def _headline(call: Json) -> str:
    return _call(str(call.get("name")), call.get("arguments"), False)[0].text.plain[2:72]


def _result(event: Json, which: str | None, full: bool) -> list[Line]:
    text = str((full and event.get("output")) or event.get("text") or "")
    lines = folded(text, full, gutter=_OUTPUT) if text.strip() else [Line(Text("(no output)", "dim"), _OUTPUT)]
    failed = f"exit {event['exit_code']}" if event.get("exit_code") else "failed" if event.get("error") else ""
    facts = [
        safe(failed, "red"),
        Text(duration(event["seconds"]) if (event.get("seconds") or 0) >= 5 else "", "dim"),
        Text("the model saw only the head and tail of this" if full and event.get("output") else "", "dim"),
    ]
    if ending := Text(" · ").join(fact for fact in facts if fact):
        lines.append(Line(ending, "  └ "))
    return [Line(Text(which, "dim"), "  ┌ "), *lines] if which else lines


def _aside(event: Json, full: bool) -> list[Line]:
    kind, text = event.get("type"), str(event.get("text") or "")
    if kind == "message":
        role = str(event.get("role"))
        body = folded(text, full, gutter="  ")
        if role == "system":  # it is the same in every attempt
            body = folded(text, full, "dim", "  ", head=1, tail=0)
        elif not full and len(text) < 4000:
            body = indented(prose(text), "  ")
        return [BLANK, Line(safe(role.capitalize(), "bold blue")), *body]
    if kind == "failure":
        return [BLANK, *folded(f"The provider failed: {event.get('error')}", full, "red")]
    if kind in ("warning", "note") and text:
        return [BLANK, *folded(f"{kind.capitalize()}: {text}", full, "yellow" if kind == "warning" else "dim")]
    if kind == "config" and full:
        settings = {key: event.get(key) for key in ("params", "tools")}
        body = literal(json.dumps(settings, indent=2, ensure_ascii=False), "dim", "  ")
        return [BLANK, Line(Text("Parameters and tools", "bold blue")), *body]
    return []
