"""The summaries of `cargo test`: one for each test binary, and one for the doc tests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from scorecard.verify.results.console.spans import Passage, Summary, counts, names, span_of, unfinished_spans

_LINE = re.compile(
    r"^(?:\nrunning (?P<planned>\d{1,9}) tests?|test result: (?:ok|FAILED)\. (?P<figures>\d+ passed; \d+ failed; .*))$",
    re.MULTILINE,
)
_PASSED = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. ok$", re.MULTILINE)
_FAILED = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. FAILED$|^---- (.+) stdout ----$", re.MULTILINE)


def find_cargo(text: str) -> Iterator[Passage]:
    """Find each test program's run. A result belongs to the latest opening that announced as many tests."""
    openings: defaultdict[int, list[re.Match[str]]] = defaultdict(list)
    for line in _LINE.finditer(text):
        if line["planned"]:
            openings[int(line["planned"])].append(line)
        else:
            found = counts(line["figures"])
            waiting = openings[found.total() - found["filtered"]]
            yield span_of(line, _read, waiting.pop().start() if waiting else None)
    yield from unfinished_spans(text, "cargo", chain.from_iterable(openings.values()))


def _read(match: re.Match[str], section: str) -> Summary:
    found = counts(match["figures"])
    skipped = found["ignored"] + found["filtered"]
    return Summary(
        ("cargo",), found["passed"], found["failed"], skipped, names(_FAILED, section), names(_PASSED, section)
    )
