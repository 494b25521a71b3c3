"""What an agent's changes do not say by themselves: when it wrote each file, and what `ignore` left out.

A build tool goes by the times of files. If a verification gave them all one time, it would take a program that was
built before the last edit for the newest.
"""

from __future__ import annotations

import io
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from scorecard.errors import TooLarge
from scorecard.files import tree
from scorecard.protocols import Sandbox
from scorecard.records import Changes, Tree

# Tools write these by themselves, so that nobody misses them.
_CACHES = (
    *(".git", ".hg", ".svn", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    *(".nyc_output", ".tox", ".nox", "'*.egg-info'"),
)
_CACHE_FILES = re.compile(r"(^|/)(\.DS_Store$|\.cache/|\.vite[\w-]*/)|\.pyc$")
_LINE = re.compile(rb"(-?\d+) \S+ \d+:\d+:\d+\.?(\d*) \S+ /(\..*?)//\n", re.DOTALL)
_LISTING_BYTES = 64 << 20
_MOST_LEFT_OUT = 20
_WHOLE_SECONDS = 10


@dataclass(frozen=True)
class Traces:
    """What an agent's work leaves beyond its changes.

    `order` has the files that the agent wrote, oldest first, even those that ended as they began.

    `left_out` has the ignored files and folders that it wrote.
    """

    order: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Moment:
    """One point in time, by the sandbox's clock and by ours."""

    inside: int
    outside: float


def read_traces(sandbox: Sandbox, since: Moment, start: Tree, changes: Changes, ignored: tree.Matcher) -> Traces | None:
    """List what was written in a sandbox after a time. None where its tools cannot tell, as on macOS."""
    caches = [f"-name {name}" for name in _CACHES]
    if "Cargo.toml" in start:
        caches.append("-path ./target")
    minutes = int(time.time() - since.outside) // 60 + 2
    # The folder itself is asked for too, so that a `stat` that works always prints something.
    written = rf"-type d \( {' -o '.join(caches)} \) -prune -o \( -path . -o ! -type d -mmin -{minutes} \)"
    command = f"exec find . {written} -exec stat -c '%Y %y /%n//' {{}} +"
    sink = io.BytesIO()
    try:
        sandbox.get(command, sink, limit=_LISTING_BYTES)  # its status may only say that a file went meanwhile
    except TooLarge:
        return None
    lines = _LINE.findall(sink.getvalue())
    if not lines:
        return None
    times = {}
    for seconds, fraction, name in lines:
        written_at = (int(seconds), int(fraction or 0))
        if name != b"." and written_at > (since.inside, 0):
            times[name[2:].decode("utf-8", "surrogateescape")] = written_at
    kept = {path for path in times if changes.get(path, start.get(path))}
    # Of two files with one time, a starting file is more likely the source, and the other its product.
    order = sorted(kept, key=lambda path: (times[path], path in start, path))
    return Traces(tuple(order), _outermost(times.keys() - kept, ignored))


def times_in_order(order: Sequence[str], earliest: float, latest: float) -> dict[str, float]:
    """Give files rising times, none of them before `earliest` or past the second of `latest`.

    Some kinds of `tar` keep only whole seconds, so the last files, which matter most, get one each while there is room.
    """
    whole = max(0, min(len(order) - 1, _WHOLE_SECONDS, int(latest) - int(earliest)))
    first_second, crowded = int(latest) - whole, len(order) - whole
    times = {path: first_second + place / crowded for place, path in enumerate(order[:crowded])}
    return times | {path: first_second + 1 + place for place, path in enumerate(order[crowded:])}


def _outermost(paths: Iterable[str], ignored: tree.Matcher) -> tuple[str, ...]:
    """Name ignored files by the outermost ignored folder that holds each."""
    found: set[str] = set()
    for path in sorted(paths):
        if len(found) == _MOST_LEFT_OUT:
            break
        if _is_under(path, found) or _CACHE_FILES.search(path) or not ignored(path):
            continue
        folders = [f"{folder}/" for folder in tree.parents(path) if ignored(f"{folder}/")]
        found.add(folders[-1] if folders else path)
    return tuple(sorted(found))


def _is_under(path: str, found: Collection[str]) -> bool:
    return any(each.endswith("/") and path.startswith(each) for each in found)
