"""Choose tasks by id and area."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

from scorecard.errors import UsageError
from scorecard.util.text import nearest


class _Named(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def area(self) -> str: ...


T = TypeVar("T", bound=_Named)


def select(tasks: Iterable[T], globs: Sequence[str] = (), areas: Sequence[str] = ()) -> list[T]:
    """The tasks that match any glob and any area, in their order. Each glob and area must match something."""
    chosen = list(tasks)
    problems = [
        *_unmatched("task", globs, [task.id for task in chosen]),
        *_unmatched("area", areas, list(dict.fromkeys(task.area for task in chosen))),
    ]
    if problems:
        raise UsageError("\n".join(problems))
    chosen = [task for task in chosen if _matches(task.id, globs) and _matches(task.area, areas)]
    if globs and areas and not chosen:
        raise UsageError(f"No task matches both --task {', '.join(globs)} and --area {', '.join(areas)}.")
    return chosen


def _matches(name: str, globs: Sequence[str]) -> bool:
    return not globs or any(name == glob or fnmatchcase(name.lower(), glob.lower()) for glob in globs)


def _unmatched(noun: str, globs: Sequence[str], names: Sequence[str]) -> list[str]:
    known = f" The {noun}s are {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
    return [
        f"No {noun} matches `{glob}`.{nearest(glob, names) or known}"
        for glob in globs
        if not any(_matches(name, [glob]) for name in names)
    ]
