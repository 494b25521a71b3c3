"""`scorecard mine`: tries candidates, several at once, until the suite has enough tasks."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from traceback import format_exception
from typing import Protocol

from scorecard.authoring.mining.history import Candidate, History, Search, commits_held
from scorecard.authoring.mining.ledger import Tried, TriedCommits
from scorecard.authoring.mining.making import Made, TaskMaker, Workshop
from scorecard.authoring.mining.rejection import REASONS, Rejection
from scorecard.authoring.scaffold import add_tasks, tasks_in
from scorecard.errors import Cancelled, ModelUnusable, ScorecardError
from scorecard.prepare.layers import cache_key
from scorecard.util.parallel import in_parallel
from scorecard.version import __version__

SAME_FAILURES = 5  # of the first candidates, after which the cause is taken to be the project's


@dataclass(frozen=True)
class MinedTask:
    """A task that was added. The counts are None where its command names no tests."""

    id: str
    commit: str
    to_fix: int | None
    to_keep: int | None


@dataclass(frozen=True)
class RejectedCommit:
    commit: str
    reason: str
    detail: str


@dataclass
class Funnel:
    """What one call has done so far. `had` counts the tasks that the suite had from this repository before."""

    wanted: int
    had: int
    history: History
    tasks: list[MinedTask] = field(default_factory=list)
    rejected: list[RejectedCommit] = field(default_factory=list)
    not_tried: Counter[str] = field(default_factory=Counter)
    stopped: str | None = None  # why the writer could not go on

    @property
    def total(self) -> int:
        return self.had + len(self.tasks)

    @property
    def common_cause(self) -> str | None:
        """The reason for which every candidate so far has failed, if it is one that the user can mend."""
        reasons = {each.reason for each in self.rejected}
        if self.tasks or len(reasons) != 1:
            return None
        reason = reasons.pop()
        if REASONS[reason].remedy is None:
            return None
        # The project has made tasks before, so only something that has gone wrong here since could be the cause.
        if self.had and not (REASONS[reason].passing and len(self.rejected) >= SAME_FAILURES):
            return None
        return reason


class MiningDisplay(Protocol):
    """Hears how mining goes. `step` is called from several threads."""

    def step(self, candidate: Candidate, doing: str) -> None: ...

    def made(self, candidate: Candidate, task: MinedTask, notes: tuple[str, ...]) -> None: ...

    def rejected(self, candidate: Candidate, rejection: RejectedCommit) -> None: ...


class Miner:
    """Tries candidates until there are enough tasks.

    Each task is added as soon as it is proven, so an interruption loses only the candidates under way.
    """

    def __init__(self, workshop: Workshop, search: Search, wanted: int) -> None:
        self._workshop = workshop
        recipe = workshop.recipe
        existing = tasks_in(recipe.suite)
        self._ids = {task.id.lower() for task in existing}
        self._commits = {task.settings["mined"]["commit"] for task in existing if "mined" in task.settings}
        self._changes: set[str] = set()
        had = commits_held(workshop.repository, self._commits)
        self.funnel = Funnel(wanted, had, History(workshop.repository, search))
        writer = workshop.writer and workshop.writer.name
        settings = cache_key(__version__, recipe.verify, recipe.setup, recipe.sandbox, workshop.defaults, writer)
        self._ledger = TriedCommits(recipe.suite, settings[:16])
        # No more candidates are under way than tasks are lacking, so the same history always gives the same tasks.
        self._places = threading.Semaphore(max(wanted - had, 0))
        self._is_over = False

    def run(self, display: MiningDisplay, jobs: int) -> None:
        """Go on until there are enough tasks, the history ends, or nothing more can work."""
        funnel = self.funnel
        if funnel.total >= funnel.wanted:
            return
        try:
            for candidate, fate in in_parallel(partial(self._try, display), self._untried(), jobs):
                if isinstance(fate, Made):
                    self._add(candidate, fate, display)
                else:
                    self._reject(candidate, fate, display)
                if funnel.total >= funnel.wanted or (funnel.common_cause and len(funnel.rejected) >= SAME_FAILURES):
                    return
        except Cancelled:
            funnel.stopped = "The budget is spent. Raise --total-budget, or leave out --writer, to go on."
        except ModelUnusable as error:
            funnel.stopped = str(error)
        finally:
            self._is_over = True
            self._places.release()
            if self._workshop.writer:
                self._workshop.writer.purse.stopping.set()

    def _untried(self) -> Iterator[tuple[Candidate, str]]:
        with closing(self.funnel.history.candidates()) as candidates:
            for candidate in candidates:
                if why := self._why_not(candidate):
                    self.funnel.not_tried[why] += 1
                    continue
                self._places.acquire()
                if self._is_over:
                    return
                yield candidate, self._name_for(candidate)

    def _why_not(self, candidate: Candidate) -> str | None:
        is_repeat = candidate.fingerprint in self._changes
        self._changes.add(candidate.fingerprint)
        if candidate.commit.hash in self._commits:
            return "already in the suite"
        tried = self._ledger.find(candidate.commit.hash, candidate.fingerprint)
        if is_repeat or (tried and tried.commit != candidate.commit.hash):
            return "repeating another's change"
        if tried and tried.task:
            return "made before, and since deleted"
        if tried:
            return f"rejected before (see {self._ledger.path.name})"
        return None

    def _name_for(self, candidate: Candidate) -> str:
        folder = self._workshop.repository.top.name.removesuffix(".git")
        project = re.sub(r"[^A-Za-z0-9]+", "-", folder).strip("-")[:24].lower() or "task"
        commit, length = candidate.commit.hash, 7
        rubrics = self._workshop.recipe.suite.with_name("rubrics")
        name = f"{project}-{commit[:length]}"
        while length < len(commit) and (name in self._ids or (rubrics / name).exists()):
            length += 1
            name = f"{project}-{commit[:length]}"
        self._ids.add(name)
        return name

    def _try(self, display: MiningDisplay, named: tuple[Candidate, str]) -> tuple[Candidate, Made | RejectedCommit]:
        candidate, name = named
        if self._workshop.writer and self._workshop.writer.purse.empty:
            raise Cancelled
        step = partial(display.step, candidate)
        step("reading it")
        try:
            return candidate, TaskMaker(self._workshop, candidate, name, step).proven()
        except Rejection as rejection:
            return candidate, RejectedCommit(candidate.commit.hash, rejection.reason, rejection.detail)
        except (Cancelled, ScorecardError, OSError):
            raise
        except Exception as error:  # or one odd commit would bar the way to all that come after it
            return candidate, RejectedCommit(
                candidate.commit.hash, "internal", "".join(format_exception(error, limit=-2))
            )

    def _add(self, candidate: Candidate, made: Made, display: MiningDisplay) -> None:
        add_tasks(self._workshop.recipe.suite, [made.task], self._workshop.repository.store, are_checked=True)
        task = MinedTask(made.task.id, candidate.commit.hash, None, None)
        if made.tests:
            task = MinedTask(task.id, task.commit, len(made.tests.fix), len(made.tests.keep))
        self.funnel.tasks.append(task)
        self._ledger.add(Tried(commit=task.commit, change=candidate.fingerprint, task=task.id))
        display.made(candidate, task, made.notes)

    def _reject(self, candidate: Candidate, rejection: RejectedCommit, display: MiningDisplay) -> None:
        self.funnel.rejected.append(rejection)
        if not REASONS[rejection.reason].passing:
            self._ledger.add(
                Tried(
                    commit=rejection.commit,
                    change=candidate.fingerprint,
                    settings=self._ledger.settings,
                    reason=rejection.reason,
                    detail=rejection.detail,
                )
            )
        display.rejected(candidate, rejection)
        self._places.release()
