"""What the readers of all runners share. Every pattern in this package must take linear time on any text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

_COUNT = re.compile(r"(?<!\d)(\d{1,9}) ([a-z]+)")
_CUT = "bytes left out"


@dataclass(frozen=True)
class Summary:
    """Errors and runs that died count as failed, expected failures as skipped. Names are best effort.

    `empty_files` are the files that Node ran without meeting a test: helpers, or tests whose imports exited.
    """

    runners: tuple[str, ...]
    passed: int
    failed: int
    skipped: int
    failed_names: tuple[str, ...] = ()
    passed_names: tuple[str, ...] = ()
    empty_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Passage:
    """One run, from the earliest text that is surely its own to the end of its summary.

    `read` gets all the text since the run before. A `doubtful` summary lacks what the runner prints around it.
    """

    start: int
    end: int
    read: Callable[[str], Summary]
    doubtful: bool = False


Reader = Callable[[re.Match[str], str], Summary]


def span_of(match: re.Match[str], read: Reader, start: int | None = None, *, doubtful: bool = False) -> Passage:
    return Passage(match.start() if start is None else start, match.end(), partial(read, match), doubtful)


def opened_spans(text: str, opening: re.Pattern[str], summary: re.Pattern[str], read: Reader) -> Iterator[Passage]:
    """A span for each summary, reaching back to the first opening since the summary before."""
    position = 0
    for match in summary.finditer(text):
        first = opening.search(text, position, match.start())
        yield span_of(match, read, first.start() if first else None)
        position = match.end()


def unfinished_spans(text: str, runner: str, openings: Iterable[re.Match[str]]) -> Iterator[Passage]:
    """A failure for each run that began and printed no summary, unless the summary may have been cut out."""
    cut = text.rfind(_CUT)
    for opening in openings:
        if opening.start() > cut:
            yield Passage(opening.start(), opening.end(), lambda _: unfinished(runner))


def unfinished(runner: str) -> Summary:
    return Summary((runner,), 0, 1, 0, (f"({runner} exited before its tests ended)",))


def counts(line: str) -> Counter[str]:
    """The figures of a line such as "1 failed, 2 passed", by the word after each."""
    found: Counter[str] = Counter()
    for number, word in _COUNT.findall(line):
        found[word] += int(number)
    return found


def names(pattern: re.Pattern[str], section: str) -> tuple[str, ...]:
    """The last group that took part in each match."""
    return tuple(match[match.lastindex or 0] for match in pattern.finditer(section))
