"""Intervals for how two runs differ: in their pass rates, and in what they cost or how long they take."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from scorecard.analysis.stats.comparison import paired_counts, paired_test
from scorecard.analysis.stats.rates import ALPHA, Grid
from scorecard.analysis.stats.sequential import z_of

Amounts = Mapping[str, Sequence[float]]  # by task, what each attempt cost or took
_STUDENT_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}  # the 97.5% points, where the series below is not close enough
_WIDEST = 20.0  # the largest margin, as a logarithm, so that an interval stays a finite number


@dataclass(frozen=True)
class Ratio:
    """The first run's mean amount over the second's, with a 95% interval. One attempt each gives no interval."""

    value: float
    interval: tuple[float, float] | None


def gap_interval(a: Grid, b: Grid, alpha: float = ALPHA) -> tuple[float, float] | None:
    """Give the interval for a's pass rate minus b's, on the tasks decided in both. None with no such task.

    It leaves out 0 just when the paired test has a p-value under `alpha`.
    """
    test = paired_test(a, b)
    if test.diff is None or test.p_value is None:
        return None
    tables = paired_counts(a, b).values()
    z = z_of(alpha)
    gap_variance = math.fsum(table.variance for table in tables) / test.tasks**2
    # Attempts that all agree show no variance, yet a few more could have gone the other way. So the margin takes in
    # Wilson's for a rate of 0, which is z squared over the attempts of the run that has fewer.
    one_attempt = math.fsum(1 / min(table.decided_a, table.decided_b) for table in tables) / test.tasks**2
    margin = max(math.hypot(z * math.sqrt(gap_variance), z_of(ALPHA) ** 2 * one_attempt), z**2 * one_attempt)
    size = abs(test.diff)
    near, far = size - margin, min(size + margin, 1.0)
    if (near > 0) != (test.p_value < alpha):
        # At the threshold the approximation and the exact test can disagree, and then the test sets the near end.
        near = size * (1 - z / max(z_of(test.p_value), z / 2))
    near = max(near, -1.0)
    return (near, far) if test.diff >= 0 else (-far, -near)


def paired_ratio(a: Amounts, b: Amounts) -> Ratio | None:
    """Divide a's mean amount by b's, with each task that both have weighing as one attempt. None if b's is 0."""
    rows = [(a[task], b[task]) for task in a if a[task] and b.get(task)]
    total_a, total_b = (math.fsum(fmean(row[side]) for row in rows) for side in (0, 1))
    if not total_b:
        return None
    ratio = total_a / total_b
    if not ratio:
        return Ratio(0.0, (0.0, 0.0))
    if all(len(amounts) > 1 for row in rows for amounts in row):
        margin = _margin_within_tasks(rows, total_a, total_b)
        if len(rows) > 2:
            margin = max(margin, _student_t(len(rows) - 1) * _error_between_tasks(rows, total_a, total_b))
    elif len(rows) > 1:
        # The tasks are then the only guide, and a few dear ones can carry a sum, so they count as fewer than they are.
        shares = [(fmean(own_a) / total_a + fmean(own_b) / total_b) / 2 for own_a, own_b in rows]
        tasks_in_effect = 1 / math.fsum(share**2 for share in shares)
        margin = _student_t(tasks_in_effect - 1) * _error_between_tasks(rows, total_a, total_b)
    else:
        return Ratio(ratio, None)
    factor = math.exp(min(margin, _WIDEST))
    return Ratio(ratio, (ratio / factor, ratio * factor))


def _margin_within_tasks(rows: list[tuple[Sequence[float], Sequence[float]]], total_a: float, total_b: float) -> float:
    """The margin of the ratio's logarithm from how attempts at one task differ, with Welch's degrees of freedom."""
    parts = [
        (_variance([amount / total for amount in amounts]) / len(amounts), len(amounts) - 1)
        for row in rows
        for amounts, total in zip(row, (total_a, total_b), strict=True)
    ]
    whole = math.fsum(part for part, _ in parts)
    if not whole:
        return 0.0
    freedom = 1 / math.fsum((part / whole) ** 2 / own for part, own in parts)
    return _student_t(freedom) * math.sqrt(whole)


def _error_between_tasks(rows: list[tuple[Sequence[float], Sequence[float]]], total_a: float, total_b: float) -> float:
    """The standard error of the ratio's logarithm, by the jackknife, which leaves out each task in turn."""
    logs = []
    for own_a, own_b in rows:
        rest_a, rest_b = total_a - fmean(own_a), total_b - fmean(own_b)
        if rest_a <= 0 or rest_b <= 0:
            return _WIDEST
        logs.append(math.log(rest_a / rest_b))
    tasks = len(rows)
    return math.sqrt(_variance(logs) * (tasks - 1) ** 2 / tasks)


def _variance(values: Sequence[float]) -> float:
    centre = fmean(values)  # statistics.variance works in fractions, which is slow for a large suite
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def _student_t(freedom: float) -> float:
    """The 97.5% point of Student's t, by Fisher's series."""
    whole = max(1, math.floor(freedom + 1e-9))
    if whole in _STUDENT_T:
        return _STUDENT_T[whole]
    return 1.959964 + 2.372272 / whole + 2.822499 / whole**2 + 2.555850 / whole**3
