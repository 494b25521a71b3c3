"""A run's figures in words and numbers, the same in every format."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from scorecard.analysis import sentences, stats
from scorecard.analysis.names import set_up_words
from scorecard.analysis.run_result import RunResult
from scorecard.records import BUCKETS, DECIDED, Attempt, Run, Spend
from scorecard.util.text import count, duration, money

NONE = "–"


def percent(rate: float | None) -> str:
    """Write a rate, or a dash for an unknown one."""
    return NONE if rate is None else sentences.percent(rate)


def percent_range(bounds: tuple[float, float] | None) -> str:
    """Write an interval of rates, such as 51–85%."""
    return NONE if bounds is None else f"{bounds[0] * 100:.0f}–{bounds[1]:.0%}"


def compact(number: float | None) -> str:
    """Write a number in three digits and a suffix, as in 1.25M."""
    if number is None:
        return "unknown"
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}" if number < 1e12 else f"{number:,.0f}"
    return f"{number:.0f}"


def tallied(names: Iterable[str]) -> str:
    """List names by how often they occur, such as `partial ×3, limit`."""
    return ", ".join(name if times == 1 else f"{name} ×{times}" for name, times in Counter(names).most_common())


def title(run: Run) -> str:
    """Say which model and set-up a run had."""
    if run.baseline:
        return f"{run.agent} (baseline, no model)"
    if run.imported:
        return f"{run.model} (imported)"
    return ", ".join([run.model, f"agent {run.agent}", *set_up_words(run)])


def spent(attempts: Sequence[Attempt]) -> Spend:
    """Add up what some attempts used. The sum is partial if one of them has no price."""
    total = sum((attempt.spend for attempt in attempts), Spend())
    used = (attempt for attempt in attempts if attempt.imported or attempt.tokens.total is not None)
    return total + Spend(partial=total.cost_usd is not None and any(attempt.cost_usd is None for attempt in used))


def cost(spend: Spend, shares: int = 1) -> str:
    """Write a cost, divided into `shares`. A partial sum is a floor, and says so."""
    if spend.cost_usd is None:
        return "unknown"
    return ("at least " if spend.partial else "") + money(spend.cost_usd / shares)


def token_total(spend: Spend, attempts: Sequence[Attempt], shares: int = 1) -> str:
    """Write a total of tokens, divided into `shares`. A partial sum is a floor, and says so."""
    if spend.tokens.total is None:
        return "unknown"
    gaps = spend.partial or any(attempt.imported and attempt.tokens.total is None for attempt in attempts)
    return ("at least " if gaps else "") + compact(spend.tokens.total / shares)


def buckets(spend: Spend) -> dict[str, int]:
    """The buckets that were reported, without their total."""
    values = {name: getattr(spend.tokens, name) for name in BUCKETS if name != "total"}
    return {name: value for name, value in values.items() if value is not None}


def cost_per_solve(result: RunResult) -> str:
    """What the decided attempts cost, over those that passed."""
    if not result.counts["pass"]:
        return "none solved"
    return cost(spent([attempt for attempt in result.attempts if attempt.outcome in DECIDED]), result.counts["pass"])


def budget_to_finish(spent: float, done: int, planned: int) -> str:
    """Suggest a total budget with a fifth to spare, in whole cents."""
    multiple = 1.2 * max(planned / done, 1) if done else 2
    return f"{math.ceil(spent * multiple * 100) / 100:.2f}"


def typical(values: Iterable[float | None]) -> float | None:
    """Give the median of the values that are known."""
    known = [value for value in values if value is not None]
    return median(known) if known else None


def typical_time(attempts: Iterable[Attempt]) -> str:
    """Write the median attempt's time."""
    return duration(typical(attempt.elapsed_s for attempt in worked(attempts)))


def worked(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Leave out the errors, which say nothing of how a model works."""
    return [attempt for attempt in attempts if attempt.outcome != "error"]


def tool_shape(attempts: Sequence[Attempt]) -> str:
    """The calls to each tool in a mean attempt."""
    calls: Counter[str] = Counter()
    counted = [attempt for attempt in worked(attempts) if attempt.turns is not None or attempt.tool_calls]
    for attempt in counted:
        calls.update(attempt.tool_calls)
    means = [f"{name[:40]} {round(total / len(counted), 1) or '<0.1'}" for name, total in calls.most_common()]
    means = [mean.removesuffix(".0") for mean in means]
    if not means:
        return "none" if counted else "unknown"
    if len(means) > 8:
        means[8:] = [f"{len(means) - 8} more"]
    return ", ".join(means)


def mean_steps(attempts: Sequence[Attempt]) -> str:
    """Write how many times the mean attempt called the model."""
    steps = [attempt.model_calls for attempt in worked(attempts) if attempt.model_calls is not None]
    return f"{fmean(steps):.1f}".removesuffix(".0") if steps else "unknown"


def change_size(attempts: Sequence[Attempt]) -> str:
    """Write the size of the median change, or nothing where no attempt has a patch."""
    sized = [attempt for attempt in attempts if attempt.changed_files is not None]
    if not sized:
        return ""
    middle = sorted(sized, key=lambda each: (each.lines_added or 0) + (each.lines_removed or 0))[len(sized) // 2]
    return size_text(middle.changed_files or 0, middle.lines_added or 0, middle.lines_removed or 0)


def solution_size(run: Run, task: str) -> str:
    """Write the size of a task's solution, or nothing where it has none that is a patch or a folder."""
    size = run.solution_sizes.get(task)
    return size_text(size.files, size.lines_added, size.lines_removed) if size else ""


def size_text(files: int, added: int, removed: int) -> str:
    """Write a change's size, such as "+12 -3 in 2 files"."""
    return f"+{added:,} -{removed:,} in {count(files, 'file')}" if files else "none"


def solved(result: RunResult) -> tuple[int, int, int]:
    """The tasks solved at least once, those solved every time, and those with a decided attempt."""
    tallies = [tally for tally in result.grid().values() if tally.decided]
    return sum(each.passed > 0 for each in tallies), sum(each.passed == each.decided for each in tallies), len(tallies)


def headline(result: RunResult) -> str:
    """Say how many attempts passed, were decided and were planned."""
    planned = max(result.run.planned, len(result.attempts))
    return f"{result.counts['pass']:,} of {result.decided:,} decided, {planned:,} planned"


def rate_basis(result: RunResult) -> str:
    """Say that the fix rate is a mean over tasks, where that makes it differ from the share of attempts."""
    if not result.decided or percent(result.pass_rate) == percent(result.counts["pass"] / result.decided):
        return ""
    return "a mean over tasks, so that one with fewer decided attempts counts the same"


def could_move(result: RunResult) -> str:
    """How far the undecided attempts could move the pass rate, if there are any."""
    grid = result.grid()
    undecided = sum(tally.planned - tally.decided for tally in grid.values())
    if not undecided or not result.decided or (bounds := stats.possible_range(grid)) is None:
        return ""
    return f"the other {undecided:,} could move it over {percent_range(bounds)}"


@dataclass(frozen=True)
class Area:
    name: str
    tasks: int
    passed: int
    decided: int
    rate: float | None
    interval: tuple[float, float] | None

    @property
    def evidence(self) -> str:
        return f"{self.passed:,} of {self.decided:,}" if self.decided else "none decided"

    @property
    def size(self) -> str:
        return count(self.tasks, "task")


def areas(result: RunResult, area_of: Mapping[str, str] | None = None) -> list[Area]:
    """Add up a run's tasks by area. `area_of` gives other areas than the run's own, by task."""
    grid = result.grid()
    grids: dict[str, dict[str, stats.Tally]] = {}
    for task in result.run.tasks:
        grids.setdefault(area_of[task.id] if area_of else task.area, {})[task.id] = grid[task.id]
    return [
        Area(
            name,
            len(own),
            sum(tally.passed for tally in own.values()),
            sum(tally.decided for tally in own.values()),
            stats.pass_rate(own),
            stats.interval(own),
        )
        for name, own in grids.items()
    ]


def slots(result: RunResult, task: str) -> list[Attempt | None]:
    """A task's repetitions in order, with None for each that has not run."""
    attempts = result.by_task.get(task)
    if attempts is None or result.run.planned_attempts is not None:
        return list(attempts or ())
    by_rep = {attempt.rep: attempt for attempt in attempts}
    return [by_rep.get(rep) for rep in sorted({*by_rep, *range(1, result.run.repeat + 1)})]
