"""A run's totals, always derived from its attempts."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from scorecard.analysis import stats
from scorecard.analysis.asking import Asking, asking_of
from scorecard.analysis.misses import always_missed, count_causes
from scorecard.analysis.patterns import Cell, Pattern, find_patterns
from scorecard.archive import Archive
from scorecard.errors import EXIT_FOUND, EXIT_INCOMPLETE
from scorecard.records import DECIDED, OUTCOMES, SCHEMA, Attempt, Json, Run, Spend
from scorecard.util import codec


@dataclass(frozen=True)
class RunResult:
    """A run with its finished attempts. `unscored` is what superseded tries and unfinished attempts spent."""

    run: Run
    attempts: tuple[Attempt, ...]
    unscored: Spend
    guarded: frozenset[str]  # the tasks that have a `guard`, as last verified

    @classmethod
    def read(cls, archive: Archive, run: Run) -> RunResult:
        attempts = tuple(archive.attempts(run))
        reverified = {attempt.task: attempt for attempt in attempts if attempt.verifications}
        tasks = [archive.task_of(reverified[task.id]) if task.id in reverified else task for task in run.tasks]
        return cls(run, attempts, archive.unscored_spend(run), frozenset(task.id for task in tasks if task.guard))

    @property
    def id(self) -> str:
        return self.run.id

    @cached_property
    def by_task(self) -> dict[str, list[Attempt]]:
        grouped: dict[str, list[Attempt]] = {task.id: [] for task in self.run.tasks}
        for attempt in self.attempts:
            grouped[attempt.task].append(attempt)
        return grouped

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict.fromkeys(OUTCOMES, 0) | Counter(attempt.outcome for attempt in self.attempts)

    @property
    def decided(self) -> int:
        return sum(self.counts[outcome] for outcome in DECIDED)

    @property
    def complete(self) -> bool:
        return len(self.attempts) >= self.run.planned

    def grid(self, outcome: str = "pass") -> dict[str, stats.Tally]:
        """How often each task had this outcome, of its decided attempts."""
        ragged = self.run.planned_attempts is not None
        return {
            task: stats.Tally(
                sum(attempt.outcome == outcome for attempt in attempts),
                sum(attempt.outcome in DECIDED for attempt in attempts),
                len(attempts) if ragged else max(self.run.repeat, len(attempts)),
            )
            for task, attempts in self.by_task.items()
        }

    @property
    def pass_rate(self) -> float | None:
        return stats.pass_rate(self.grid())

    @property
    def interval(self) -> tuple[float, float] | None:
        return stats.interval(self.grid())

    @property
    def false_fix_rate(self) -> float | None:
        return stats.pass_rate({task: tally for task, tally in self.grid("regressed").items() if task in self.guarded})

    @cached_property
    def spend(self) -> Spend:
        """All that the run paid for, scored or not."""
        total = sum((attempt.spend for attempt in self.attempts), self.unscored)
        called = [attempt for attempt in self.attempts if attempt.imported or attempt.tokens.total is not None]
        gaps = total.cost_usd is not None and any(attempt.cost_usd is None for attempt in called)
        return total + Spend(partial=gaps)

    @cached_property
    def asking(self) -> Asking | None:
        """The effort and output limit that its model had, and who served it."""
        return asking_of(self.attempts)

    @cached_property
    def cells(self) -> list[Cell]:
        """The attempts, as the search for patterns takes them."""
        tasks = {task.id: task for task in self.run.tasks}
        return [
            Cell(
                each.id,
                each.task,
                each.area,
                tasks[each.task].visibility,
                each.outcome,
                each.elapsed_s,
                each.own_check_passed and each.reason in ("verify", "no_tests", "verify_timeout"),
                tasks[each.task].hidden is not None,
            )
            for each in self.attempts
        ]

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The patterns are advice about a model, which a baseline is not."""
        return [] if self.run.baseline else find_patterns(self.cells)

    @property
    def exit_status(self) -> int:
        if self.counts["error"] or not self.complete:
            return EXIT_INCOMPLETE
        return EXIT_FOUND if self.counts["regressed"] else 0

    def to_json(self, patterns: list[Pattern] | None = None) -> Json:
        """Describe the run as `report --json` does."""
        run, spend = self.run, self.spend
        asking = self.asking or Asking(None, None, ())
        row = {
            "schema": SCHEMA,
            "id": run.id,
            "model": run.model,
            "agent": run.agent,
            "label": run.label,
            "created": run.created,
            "baseline": run.baseline,
            "imported": run.imported,
            "complete": self.complete,
            "planned": run.planned,
            "decided": self.decided,
            "counts": self.counts,
            "pass_rate": self.pass_rate,
            "false_fix_rate": self.false_fix_rate,
            "interval": self.interval,
            "possible_range": stats.possible_range(self.grid()),
            "tokens": spend.tokens,
            "cost_usd": spend.cost_usd,
            "partial": spend.partial,
            "unscored_cost_usd": self.unscored.cost_usd,
            "effort": asking.effort,
            "output_limit": asking.output_limit,
            "served_by": asking.served_by or None,
            "marks": run.marks,
            "causes": count_causes(self.attempts),
            "always_missed": always_missed(self.attempts),
            "solution_sizes": run.solution_sizes,
            "stopping": run.stopping,
            "extended_from": run.extended_from,
            "patterns": self.patterns if patterns is None else patterns,
        }
        result: Json = codec.plain(row)
        return result


def results_json(results: list[RunResult]) -> Json:
    """What `run --json` and `report --json` print. Pass it to `codec.dumps`."""
    return {
        "schema": SCHEMA,
        "runs": [result.to_json() for result in results],
        "attempts": [attempt for result in results for attempt in result.attempts],
    }
