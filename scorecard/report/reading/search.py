"""Searches transcripts. Most hold no match, and are passed over on their bytes alone, unparsed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.text import Text

from scorecard.archive import Archive, files
from scorecard.errors import UsageError
from scorecard.records import Attempt, Run
from scorecard.report.blocks import COLOURS
from scorecard.report.reading.lines import Line, safe
from scorecard.transcript.events import (
    Event,
    FailureEvent,
    MessageEvent,
    NoteEvent,
    ReplyEvent,
    ResultEvent,
    UnknownEvent,
    WarningEvent,
    read_event,
)
from scorecard.transcript.steps import Step, pair_calls

SHOWN_MATCHES = 3
_CONTEXT = 120
# No JSON writer escapes these. Quotes, slashes and the signs that matter to HTML are escaped by some.
_VERBATIM = re.compile(r"[A-Za-z0-9 _.,:;!?@#$%^*()\[\]{}|~-]+")


@dataclass(frozen=True)
class Match:
    """Part of a line, which matches from `start` to `end`. `where` is a role, `reply`, `call`, `result` or the like."""

    step: int
    thread: str | None
    where: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Hit:
    attempt: Attempt
    matches: list[Match]


class Query:
    def __init__(self, text: str, *, regex: bool = False, match_case: bool = False) -> None:
        if not text:
            raise UsageError("There is nothing to search for. Give some text.")
        try:
            flags = re.MULTILINE | (0 if match_case else re.IGNORECASE)
            self.pattern = re.compile(text if regex else re.escape(text), flags)
        except re.error as error:
            raise UsageError(f"`{text}` is not a regular expression: {error}. Drop --regex to find it as is.") from None
        choices = _literals(text) if regex else [[text]]
        self._choices = [[forms for part in parts for forms in _traces(part)] for parts in choices]

    def may_match(self, lowered: bytes) -> bool:
        return any(all(any(form in lowered for form in forms) for forms in traces) for traces in self._choices)


def _literals(pattern: str) -> list[list[str]]:
    """For each of a pattern's top-level choices, the texts that any match of it holds."""
    if not (parser := getattr(re, "_parser", None)):  # it is private; without it, a search is only slower
        return [[]]
    items = parser.parse(pattern)
    choices = items[0][1][1] if len(items) == 1 and items[0][0] is parser.BRANCH else [items]
    runs = (groupby(choice, lambda item: item[0] is parser.LITERAL) for choice in choices)
    return [["".join(chr(code) for _, code in run) for is_literal, run in each if is_literal] for each in runs]


def _traces(text: str) -> list[set[bytes]]:
    """What JSON that holds the text must contain, once in lower case: one form from each set.

    A call's arguments are JSON inside JSON, escaped as the model chose, so any other character has several forms.
    """
    words = " ".join(_VERBATIM.findall(text)).split()  # a call's name and arguments are shown with a space between
    traces = [{word.lower().encode()} for word in sorted(words, key=len, reverse=True)[:4]]
    for character in list(dict.fromkeys(_VERBATIM.sub("", text)))[:4]:
        cases = {character, character.lower(), character.upper(), character.title()}
        forms = {form for case in cases for form in (case, json.dumps(case)[1:-1][:6], f"\\u{ord(case[0]):04x}")}
        traces.append({form.encode("utf-8", "backslashreplace").lower() for form in forms})
    return traces


def search(
    archive: Archive, query: Query, places: Iterable[tuple[Run, str, int]], outcomes: Sequence[str] = ()
) -> Iterator[Hit]:
    """The finished attempts, of those at `places` (run, task and repetition), whose transcripts match."""
    for run, task, rep in places:
        data = files.read(archive.transcript_path(f"{run.id}/{task}/rep{rep}")) or b""
        if not query.may_match(data.lower()):
            continue
        attempt = archive.attempt(run, task, rep)
        if attempt and (not outcomes or attempt.outcome in outcomes) and (matches := list(_matches(data, query))):
            yield Hit(attempt, matches)


def _matches(transcript: bytes, query: Query) -> Iterator[Match]:
    steps: dict[str | None, int] = {}  # the newest in each thread
    for moment in pair_calls(_likely_events(transcript, query)):
        thread = moment.event.thread
        if isinstance(moment, Step):
            steps[thread] = moment.number
        for where, text in _texts(moment.event):
            for part, start, end in _matching_lines(text, query):
                yield Match(steps.get(thread, 0), thread, where, part, start, end)


def _likely_events(transcript: bytes, query: Query) -> Iterator[Event]:
    """Parse the lines that may match, and the replies, which number the steps."""
    for line in transcript.split(b"\n"):
        if b'"reply"' not in line and not query.may_match(line.lower()):
            continue
        try:
            stored = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(stored, dict):
            yield read_event(stored)


def _matching_lines(text: str, query: Query) -> Iterator[tuple[str, int, int]]:
    """Find each line's first match, and give the text around it with the match's place there."""
    line_end = -1
    for found in query.pattern.finditer(text):
        if found.start() <= line_end or not found[0]:
            continue
        line_end = text.find("\n", found.end())
        if line_end < 0:
            line_end = len(text)
        begin = max(text.rfind("\n", 0, found.start()) + 1, found.start() - _CONTEXT)
        yield text[begin : min(line_end, found.end() + _CONTEXT)], found.start() - begin, found.end() - begin


def _texts(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case MessageEvent():
            yield event.role, event.text
        case ReplyEvent():
            yield "thinking", event.reasoning
            yield "reply", event.text
            for call in event.calls:
                arguments = call.parsed_arguments()
                yield "call", f"{call.name} " + "\n".join(_strings(call.arguments if arguments is None else arguments))
        case ResultEvent():
            yield "result", event.output or event.text
        case NoteEvent():
            yield "note", event.output or event.text
        case FailureEvent():
            yield "failure", event.error
        case WarningEvent():
            yield "warning", event.text
        case UnknownEvent():
            yield event.type, event.text


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, (dict, list)):
            pending += reversed(list(each.values()) if isinstance(each, dict) else each)
        else:
            yield each if isinstance(each, str) else json.dumps(each)


def hit_lines(hit: Hit, *, full: bool, width: int | None) -> Iterator[Line]:
    """Lay out an attempt's matches, each cut to `width` around what was found."""
    attempt = hit.attempt
    verdict = attempt.outcome + (f" ({attempt.reason})" if attempt.reason else "")
    yield Line(Text.assemble(safe(attempt.id, "bold"), "  ", safe(verdict, COLOURS.get(attempt.outcome, ""))))
    for match in hit.matches if full else hit.matches[:SHOWN_MATCHES]:
        step = f"{'sub-agent ' if match.thread else ''}step {match.step} " if match.step else ""
        label = safe(f"  {step + match.where:16} ", "dim")
        before, found = safe(match.text[: match.start].lstrip()), safe(match.text[match.start : match.end], "bold red")
        if width and len(before) > (room := max((width - len(label) - len(found)) // 2, 10)):
            before = Text("…") + before[-room:]
        row = Text.assemble(label, before, found, safe(match.text[match.end :].rstrip()))
        if width:
            row.truncate(width, overflow="ellipsis")
        yield Line(row)
    if not full and len(hit.matches) > SHOWN_MATCHES:
        yield Line(Text(f"  and {len(hit.matches) - SHOWN_MATCHES:,} more", "dim"))
