"""A suite and its tasks as loaded: checked, with their folders found but not yet read."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from scorecard.records import Json, NamedTests


@dataclass(frozen=True)
class AnswerSpec:
    """An answer's file or folder, or its text where the suite holds that itself."""

    name: str
    kind: str
    content: Path | str


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    id: str
    area: str = "general"
    origin: str  # file and line
    settings: Json  # the fields of Task that the user wrote, with times in seconds and memory in bytes
    sandbox: Path | None = None
    repo: Path | None = None
    commit: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    hidden: Path | None = None
    dockerfile: Path | None = None
    rubric: str | None = None
    solution: AnswerSpec | None = None
    tests: NamedTests | None = None
    right: tuple[AnswerSpec, ...] = ()
    wrong: tuple[AnswerSpec, ...] = ()
    private: frozenset[Path] = frozenset()  # the suite's own files and folders, which no source may hold


@dataclass(frozen=True)
class Suite:
    name: str
    path: Path
    tasks: tuple[TaskSpec, ...]
    repeat: int
    prices: dict[str, Json]
    lock_path: Path
