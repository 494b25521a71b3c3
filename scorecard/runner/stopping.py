"""`run --until-decided`: looks at two runs after each whole repetition, and ends both when more would not help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from scorecard.analysis import stats
from scorecard.analysis.pairing import Side, pair_tasks
from scorecard.analysis.run_result import RunResult
from scorecard.analysis.stats.sequential import PlannedLook
from scorecard.archive import Archive, save_run
from scorecard.errors import UsageError
from scorecard.protocols import Progress
from scorecard.records import Look, Run, Stopping
from scorecard.util.text import count

_WHY = {
    "ahead": "one run is ahead",
    "unlikely": "the rest are unlikely to tell the runs apart",
}


def require_two_runs(runs: Sequence[Run]) -> None:
    """Refuse runs that no look could decide between."""
    if len(runs) != 2:
        raise UsageError(
            f"--until-decided needs exactly two runs, and this would start {len(runs)}. "
            "Give --model or --agent twice, or a --lineup with two entries."
        )
    if all(task.needs_grade for task in runs[0].tasks):
        raise UsageError("--until-decided needs verdicts as it goes, and all these tasks wait for a grade.")


def as_rivals(first: Run, second: Run) -> list[Run]:
    """Give two runs, which have their full ids, the plan to stop together."""
    return [
        replace(first, stopping=Stopping(second.id, first.repeat)),
        replace(second, stopping=Stopping(first.id, second.repeat)),
    ]


class Looks:
    """Takes the looks at two rivals, and stores each in both runs."""

    def __init__(self, archive: Archive, runs: Sequence[Run], progress: Progress) -> None:
        self._archive, self._runs, self._progress = archive, list(runs), progress
        plans = [run.stopping for run in runs if run.stopping]
        self._most = plans[0].most
        # A kill between the two writes leaves one run a look behind.
        self._looks = max((plan.looks for plan in plans), key=len)
        self._save()

    def go_on_after(self, repetition: int) -> bool:
        """Look at the runs, unless this look was taken before a resume, and say whether to start another repetition."""
        if repetition > len(self._looks):
            results = [self._so_far(run, repetition) for run in self._runs]
            if any(len(result.attempts) < repetition * len(result.run.tasks) for result in results):
                return False  # something cut the repetition short, and a resume will look at it whole
            look = self._look(results, repetition)
            self._looks += (look,)
            self._save()
            if look.decision in _WHY and repetition < self._most:
                saved = count((self._most - repetition) * sum(len(run.tasks) for run in self._runs), "attempt")
                self._progress(
                    f"Stopping after {repetition} of {self._most} repetitions, since {_WHY[look.decision]}. "
                    f"That saves {saved}."
                )
        return self._looks[repetition - 1].decision == "go_on"

    def _so_far(self, run: Run, repetition: int) -> RunResult:
        result = RunResult.read(self._archive, run)
        return replace(result, attempts=tuple(each for each in result.attempts if each.rep <= repetition))

    def _look(self, results: Sequence[RunResult], repetition: int) -> Look:
        a, b = map(Side, results)
        paired, _ = pair_tasks([a, b])
        stage = PlannedLook(repetition, self._most)
        p_value = stats.paired_test(a.grid(paired), b.grid(paired)).p_value
        decision = stage.decision(p_value if p_value is not None else 1.0)
        if decision == "unlikely" and any(result.counts["error"] for result in results):
            decision = "go_on"  # the evidence that is lacking may lie in the attempts that a resume will retry
        return Look(repetition, None if p_value is None else stage.adjusted(p_value), decision)

    def _save(self) -> None:
        for index, run in enumerate(self._runs):
            assert run.stopping
            run = replace(run, stopping=replace(run.stopping, looks=self._looks))
            if self._looks and self._looks[-1].decision != "go_on":
                run = replace(run, repeat=self._looks[-1].repetitions)
            if run != self._runs[index]:
                save_run(self._archive, run)
                self._runs[index] = run
