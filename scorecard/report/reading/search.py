"""Searches transcripts. Most hold no match, and are passed over on their bytes alone, unparsed."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.text import Text

from scorecard.archive import Archive, files
from scorecard.errors import UsageError
from scorecard.records import Attempt, Json, Run
from scorecard.report.blocks import COLOURS
from scorecard.report.reading.conversation import parsed_arguments
from scorecard.report.reading.lines import Line, safe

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
    steps: Counter[str | None] = Counter()
    for line in transcript.split(b"\n"):
        wanted = query.may_match(line.lower())
        if not wanted and b'"reply"' not in line:
            continue
        try:
            event = json.loads(line)
            thread = None if event.get("thread") is None else str(event["thread"])
        except (ValueError, RecursionError, AttributeError):
            continue
        steps[thread] += event.get("type") == "reply"
        for where, text in _texts(event) if wanted else ():
            line_end = -1
            for found in query.pattern.finditer(text):
                if found.start() > line_end and found[0]:  # one match a line
                    line_end = end if (end := text.find("\n", found.end())) >= 0 else len(text)
                    begin = max(text.rfind("\n", 0, found.start()) + 1, found.start() - _CONTEXT)
                    part = text[begin : min(line_end, found.end() + _CONTEXT)]
                    yield Match(steps[thread], thread, where, part, found.start() - begin, found.end() - begin)


def _texts(event: Json) -> Iterator[tuple[str, str]]:
    kind = str(event.get("type"))
    if event.get("reasoning"):
        yield "thinking", str(event["reasoning"])
    if text := event.get("output") or event.get("text") or (kind == "failure" and event.get("error")):
        yield str(event.get("role") or kind), str(text)
    for call in event.get("calls") or ():
        arguments = parsed_arguments(call.get("arguments"))
        values = [call.get("arguments") or ""] if arguments is None else arguments.values()
        yield "call", f"{call.get('name')} " + "\n".join(_strings(list(values)))


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, (dict, list)):
            pending += reversed(list(each.values()) if isinstance(each, dict) else each)
        else:
            yield each if isinstance(each, str) else json.dumps(each)


def hit_lines(hit: Hit, *, full: bool, width: int | None) -> Iterator[Line]:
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
