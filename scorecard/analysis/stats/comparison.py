"""What two runs' grids show about each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, mean

from scorecard.analysis.stats.permutation import TaskCounts, p_value
from scorecard.analysis.stats.rates import ALPHA, Grid

_POWER = 0.8
_MOST_TASKS_TO_TRY_ALL = 30


@dataclass(frozen=True)
class PairedTest:
    """The result of testing two grids against each other.

    `diff` is a minus b, over the `tasks` decided in both. With no such task there are no figures.
    """

    tasks: int
    diff: float | None
    p_value: float | None


@dataclass(frozen=True)
class Needed:
    """Two ways to tell, as totals: the same tasks at `repetitions` each, or `tasks` like them, repeated as now."""

    repetitions: int
    tasks: int


def paired_test(a: Grid, b: Grid) -> PairedTest:
    """Run the exact two-sided test that permutes attempts within tasks, on the mean difference of task rates."""
    tables = paired_counts(a, b).values()
    if not tables:
        return PairedTest(0, None, None)
    return PairedTest(len(tables), float(mean(table.gap for table in tables)), p_value(tables))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's rule for testing several pairs at once. They keep their order."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def carrying_task(a: Grid, b: Grid, alpha: float = ALPHA) -> str | None:
    """Name the task without which the verdict goes, if there is one. Of several, it is the one that matters most."""
    tables = paired_counts(a, b)
    if p_value(tables.values()) > alpha:
        return None
    gap = sum(table.gap for table in tables.values())
    candidates = {tables[task]: task for task in sorted(tables, reverse=True) if tables[task].gap * gap > 0}
    if len(tables) > _MOST_TASKS_TO_TRY_ALL:
        variance = math.fsum(table.variance for table in tables.values())
        # The normal approximation only picks the task to try; the exact test decides.
        likeliest = min(candidates, key=lambda t: (gap - t.gap) / gap / math.sqrt(max(variance - t.variance, 1e-12)))
        candidates = {likeliest: candidates[likeliest]}

    def p_without(task: str) -> float:
        if (gap - tables[task].gap) * gap <= 0:
            return 1.0
        return p_value(table for other, table in tables.items() if other != task)

    weakest = max(sorted(candidates.values()), key=p_without, default=None)
    return weakest if weakest is not None and p_without(weakest) > alpha else None


def what_would_tell(a: Grid, b: Grid, alpha: float = ALPHA) -> Needed | None:
    """Estimate the size that finds the observed gap 4 times in 5, if it is real. None with no gap, or a verdict."""
    tables = list(paired_counts(a, b).values())
    gap = sum(table.gap for table in tables)
    if not gap or p_value(tables) <= alpha:
        return None
    repetitions_now = fmean((table.decided_a + table.decided_b) / 2 for table in tables)
    rates = [(table.passed_a / table.decided_a, table.passed_b / table.decided_b) for table in tables]
    repetitions = _multiple_needed(
        gap=float(abs(gap)),
        null_variance=sum((p + q) * (1 - (p + q) / 2) for p, q in rates),
        variance=sum(p * (1 - p) + q * (1 - q) for p, q in rates),
        half_step=1,
        alpha=alpha,
    )
    # Gaps that happen to be alike would be no steadier in new tasks than the chance in their attempts allows.
    chance = sum(p * (1 - p) / t.decided_a + q * (1 - q) / t.decided_b for (p, q), t in zip(rates, tables, strict=True))
    suites = _multiple_needed(
        gap=float(abs(gap)),
        null_variance=sum(table.variance for table in tables),
        variance=max(chance, sum((p - q - float(gap) / len(tables)) ** 2 for p, q in rates)),
        half_step=1 / repetitions_now,
        alpha=alpha,
    )
    return Needed(
        repetitions=max(math.ceil(repetitions), math.floor(repetitions_now) + 1),
        tasks=max(math.ceil(suites * len(tables)), len(tables) + 1),
    )


def _multiple_needed(*, gap: float, null_variance: float, variance: float, half_step: float, alpha: float) -> float:
    """Solve m * gap = sqrt(m) * noise + half_step: the normal sample size, corrected for continuity."""
    quantile = NormalDist().inv_cdf
    noise = -quantile(alpha / 2) * math.sqrt(null_variance) + quantile(_POWER) * math.sqrt(variance)
    return ((noise + math.sqrt(noise**2 + 4 * gap * half_step)) / (2 * gap)) ** 2


def paired_counts(a: Grid, b: Grid) -> dict[str, TaskCounts]:
    """Give both runs' counts for each task that is decided in both."""
    return {
        task: TaskCounts(a[task].passed, a[task].decided, b[task].passed, b[task].decided)
        for task in a
        if task in b and a[task].decided and b[task].decided
    }
