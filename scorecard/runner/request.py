"""What the user asked `run` for, and who hears how it goes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecard.errors import UsageError
from scorecard.meter import Purse
from scorecard.prepare import SandboxChoice
from scorecard.protocols import Progress
from scorecard.records import Attempt, Json, Run
from scorecard.suite import Suite

MAX_REPEAT = 10_000  # as in a suite


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The flags of `scorecard run`. What is None or empty was not given."""

    suite: Suite | str | Path | None = None
    models: Sequence[str] = ()
    agents: Sequence[str] = ()
    provider: str | None = None
    api_base: str | None = None
    params: Json = field(default_factory=dict)
    tasks: Sequence[str] = ()
    areas: Sequence[str] = ()
    repeat: int | None = None
    jobs: int | None = None
    budget: float | None = None
    total_budget: float | None = None
    no_cache: bool = False
    keep: bool = False
    label: str | None = None
    sandbox: SandboxChoice = field(default_factory=SandboxChoice)
    resume: Sequence[str] = ()
    like: str | None = None
    lineup: str | Path | Sequence[Mapping[str, Any]] | None = None
    until_decided: bool = False
    overlay: Path | None = None  # these two come from an entry of a line-up
    omit: Sequence[str] = ()

    def __post_init__(self) -> None:
        for flag, number in (
            ("--repeat", self.repeat),
            ("--jobs", self.jobs),
            ("--budget", self.budget),
            ("--total-budget", self.total_budget),
        ):
            if number is not None and not 0 < number < math.inf:
                raise UsageError(f"{flag} needs a number above 0, not {number}.")
        if self.repeat and self.repeat > MAX_REPEAT:
            raise UsageError(f"--repeat can be at most {MAX_REPEAT:,}, not {self.repeat:,}.")
        for flag, names in (("--lineup", [self.lineup]), ("--like", [self.like]), ("--resume", self.resume)):
            if any(isinstance(name, str) and not name.strip() for name in names):
                raise UsageError(f"{flag} is empty. Is a shell variable unset?")
        if self.resume and self.like:
            raise UsageError("--resume goes on with a run and --like starts a new one. Give one of them.")


class Observer:
    """Hears of a command's progress, from any thread. This one passes on what is said, and no more."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress

    def say(self, message: str) -> None:
        """A line of status, or a warning."""
        if self._progress:
            self._progress(message)

    def begin(self, runs: Sequence[Run], kept: Sequence[Attempt], purse: Purse) -> None:
        """The runs are stored. `kept` are the attempts that a resumed run already has."""

    def started(self, attempt_id: str) -> None:
        """An attempt has its turn."""

    def ended(self, attempt_id: str, attempt: Attempt | None) -> None:
        """Hear that an attempt is over. It is None when it was cut off, unscored."""
