"""The one place that opens a sandbox for verification, and runs a check in it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from scorecard.files import tree
from scorecard.files.traces import Traces
from scorecard.prepare import Start
from scorecard.protocols import Sandbox
from scorecard.records import Changes, Task
from scorecard.verify.commands import CheckRun
from scorecard.verify.fair_tries import FairTries
from scorecard.verify.results import ResultSource, run_check
from scorecard.verify.shell_lines import with_every_line_counted

# Runs the command of one of the task's keys, and takes its results from this source, or from the first that works.
RunCheck = Callable[[str, ResultSource | None], CheckRun]


def checks_of(task: Task) -> list[str]:
    """The keys of the checks that decide a task, in the order in which they run."""
    names = []
    if not task.manual:
        names.append("verify")
    if task.guard:
        names.append("guard")
    return names


def run_checks(start: Start, changes: Changes) -> dict[str, CheckRun]:
    """Run a task's checks on some changes as they are, with the hidden files on top. The runs are by key."""
    names = checks_of(start.task)
    if not names:
        return {}
    with Stage(start, changes).holding(changes) as run:
        return {name: run(name, None) for name in names}


class Stage:
    """Where one piece of `work` is verified. `live` is the agent's own sandbox, for `verify_in: same`."""

    def __init__(self, start: Start, work: Changes, live: Sandbox | None = None, traces: Traces | None = None) -> None:
        self.log = ""
        self.hidden = tree.load(start.task.hidden, start.store)
        self._start, self._work, self._live = start, work, live
        if not live:
            self._start = start.for_work(work)
        self._traces = traces
        self._live_tree = tree.apply(start.tree, work) if live else {}

    @property
    def shortfalls(self) -> list[str]:
        """Sentences on the dependencies that the work declared, and that could not be installed."""
        return self._start.shortfalls

    @contextmanager
    def holding(self, changes: Changes, where: str = "", *, hidden: bool = True) -> Iterator[RunCheck]:
        """Give a sandbox with the start, some changes, and then the hidden files. `where` is for the log."""
        wanted = tree.apply(self._start.tree, changes)
        if hidden and self.hidden:
            wanted = tree.apply(wanted, self.hidden)
        # What the agent built is among its changes, and must look older than whatever it was not built from.
        newer = {*self.hidden, *(path for path, entry in self._work.items() if wanted.get(path) != entry)}
        run_in = partial(self._run, where)
        if live := self._live:
            differing = {path for path in (*newer, *self._work) if wanted.get(path) != self._live_tree.get(path)}
            self._start.upload(live, wanted, self._live_tree, differing)
            self._live_tree = wanted
            with FairTries(lambda: nullcontext(live), run_in) as tries:
                yield tries.run
            return
        fill = partial(self._start.upload, after=wanted, newer=newer, order=self._order())
        opener = partial(self._start.sandbox, fill=fill, log=self._add_to_log, is_work=bool(changes))
        with FairTries(opener, run_in) as tries:
            yield tries.run

    def _order(self) -> list[str]:
        """The files of the work, oldest first. Where that was not recorded, edited sources are taken for the newest."""
        written = self._traces.order if self._traces else ()
        source = self._start.source
        unknown = sorted(self._work.keys() - written, key=lambda path: (path in source, path))
        return [*unknown, *written]

    def _add_to_log(self, text: str) -> None:
        self.log += text

    def _run(self, where: str, sandbox: Sandbox, name: str, source: ResultSource | None, remark: str) -> CheckRun:
        task = self._start.task
        command = getattr(task, name)
        results = run_check(
            sandbox, with_every_line_counted(command), timeout=task.verify_timeout, junit=task.junit, source=source
        )
        # Only `verify` has to write the files that `junit` names, unless the proof saw another check write them.
        if task.junit and results.problem and name != "verify" and source is None:
            results = replace(results, source="console" if results.summary else "exit-status", problem=None)
        run = CheckRun(command, task.verify_timeout, results)
        self.log += run.log(name + where + remark)
        return run
