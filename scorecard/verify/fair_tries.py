"""Gives each check a fair try: a turn on the cores, and another go if the machine may have spoilt the first."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Self

from scorecard.errors import SandboxError
from scorecard.protocols import Sandbox
from scorecard.sandbox.blame import Fault, Part, Symptom, excuse_for
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.verify.commands import CheckRun
from scorecard.verify.results import ResultSource

_CROWDED = Fault(Part.CORES, "Other jobs were using the cores that the check needs.")


class FairTries(ExitStack):
    """The checks of one tree, in the sandbox that `opener` gives.

    `run_in` runs one of them. Its last argument is a remark for the check's heading in the log.
    """

    def __init__(
        self,
        opener: Callable[[], AbstractContextManager[Sandbox]],
        run_in: Callable[[Sandbox, str, ResultSource | None, str], CheckRun],
    ) -> None:
        super().__init__()
        self._opener = opener
        self._run_in = run_in
        self._done: list[tuple[str, ResultSource | None]] = []

    def __enter__(self) -> Self:
        self._open()
        return self

    def run(self, name: str, source: ResultSource | None) -> CheckRun:
        """Run a check. A SandboxError says that the machine was at fault on both tries."""
        run, excuse = self._try(name, source, "")
        if excuse:
            remark = f", run again ({excuse.rstrip('.')})"
            self.close()  # a check that was cut short may have left anything behind
            self._open()
            for earlier in self._done:  # this one may rely on what they built
                self._try(*earlier, remark)
            run, excuse = self._try(name, source, remark, alone=run.output.timed_out)
        if excuse:
            raise SandboxError(f"{excuse} So the failure of `{name}` says nothing of the work.")
        self._done.append((name, source))
        return run

    def _open(self) -> None:
        sandbox = self.enter_context(self._opener())
        assert isinstance(sandbox, ShellSandbox)
        self._sandbox = sandbox

    def _try(
        self, name: str, source: ResultSource | None, remark: str, *, alone: bool = False
    ) -> tuple[CheckRun, str | None]:
        sandbox = self._sandbox
        with sandbox.cores.for_check(sandbox.spec.cpus, alone=alone) as turn:
            run = self._run_in(sandbox, name, source, remark)
        if _went_well(run):
            return run, None
        faults = sandbox.faults()
        if turn.was_crowded:
            faults.append(_CROWDED)
        return run, excuse_for(Symptom.TIME_OUT if run.output.timed_out else Symptom.FAILURE, faults)


def _went_well(run: CheckRun) -> bool:
    if run.output.exit_code or run.results.problem or (run.summary and run.summary.failed):
        return False
    return all(result.status != "failed" for result in run.tests.values())
