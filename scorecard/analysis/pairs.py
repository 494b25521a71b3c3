"""Each pair of runs, measured: the gap in fixes with its test and interval, and the ratios of cost and time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from scorecard.analysis import stats
from scorecard.analysis.pairing import LeftOut, Side, Version, pair_tasks
from scorecard.analysis.stats.sequential import PlannedLook
from scorecard.records import Attempt

Interval = tuple[float, float]


@dataclass(frozen=True)
class Pair:
    """Two runs on the `tasks` that they share.

    `diff` is a's pass rate minus b's, and the ratios are a's over b's. `p_value` allows for the other pairs and for the
    looks of `--until-decided`. `verdict` is `a`, `b` or `cant_tell`. `rates`, `costs` and `times` have a's figure and
    then b's; the last two are for the mean attempt.
    """

    a: str
    b: str
    tasks: int
    diff: float | None
    p_value: float | None
    verdict: str
    carried_by: str | None = None  # the task without which there would be no verdict
    needed: stats.Needed | None = None
    by_id: bool = False  # imported rows have no digests
    left_out: tuple[LeftOut, ...] = ()
    sentence: str = ""
    interval: Interval | None = None
    rates: tuple[float, float] | None = None
    costs: tuple[float | None, float | None] = (None, None)
    cost_ratio: float | None = None
    cost_interval: Interval | None = None
    times: tuple[float | None, float | None] = (None, None)
    time_ratio: float | None = None
    time_interval: Interval | None = None
    until_decided: bool = False

    def turned(self) -> Pair:
        """The same pair with a and b exchanged."""
        cost_ratio, cost_interval = _turned_ratio(self.costs, self.cost_interval)
        time_ratio, time_interval = _turned_ratio(self.times, self.time_interval)
        return replace(
            self,
            a=self.b,
            b=self.a,
            diff=self.diff and -self.diff,
            verdict={"a": "b", "b": "a"}.get(self.verdict, self.verdict),
            interval=self.interval and (-self.interval[1], -self.interval[0]),
            rates=self.rates and (self.rates[1], self.rates[0]),
            costs=(self.costs[1], self.costs[0]),
            cost_ratio=cost_ratio,
            cost_interval=cost_interval,
            times=(self.times[1], self.times[0]),
            time_ratio=time_ratio,
            time_interval=time_interval,
        )


@dataclass(frozen=True)
class _Measured:
    """A pair before the other pairs are allowed for."""

    pair: Pair
    grids: tuple[stats.Grid, stats.Grid]
    stage: PlannedLook | None


def measure_pairs(sides: Sequence[Side]) -> list[Pair]:
    """Measure every pair of runs, and give each its verdict by Holm's rule."""
    measured = [_measure(a, b) for a, b in combinations(sides, 2)]
    adjusted = iter(stats.holm([each.pair.p_value for each in measured if each.pair.p_value is not None]))
    pairs = []
    for each in measured:
        if each.pair.p_value is None:
            pairs.append(each.pair)
        else:
            pairs.append(_with_verdict(each, next(adjusted), len(measured)))
    return pairs


def _measure(a: Side, b: Side) -> _Measured:
    paired, left_out = pair_tasks([a, b])
    grids = a.grid(paired), b.grid(paired)
    test, stage = stats.paired_test(*grids), _stage(a, b)
    pair = Pair(a.result.id, b.result.id, test.tasks, test.diff, test.p_value, "cant_tell", left_out=tuple(left_out))
    rate_a, rate_b = map(stats.pass_rate, grids)
    if test.p_value is None or rate_a is None or rate_b is None:
        return _Measured(pair, grids, stage)
    costs, cost_ratio, cost_interval = _amounts(a, b, paired, _whole_cost)
    times, time_ratio, time_interval = _amounts(a, b, paired, lambda attempt: attempt.elapsed_s)
    pair = replace(
        pair,
        p_value=stage.adjusted(test.p_value) if stage else test.p_value,
        by_id=a.result.run.imported or b.result.run.imported,
        interval=stats.gap_interval(*grids, _level(stats.ALPHA, stage)),
        rates=(rate_a, rate_b),
        costs=costs,
        cost_ratio=cost_ratio,
        cost_interval=cost_interval,
        times=times,
        time_ratio=time_ratio,
        time_interval=time_interval,
        until_decided=stage is not None,
    )
    return _Measured(pair, grids, stage)


def _with_verdict(measured: _Measured, p_value: float, pairs: int) -> Pair:
    pair, grids = measured.pair, measured.grids
    assert pair.p_value is not None and pair.diff is not None
    if p_value > stats.ALPHA:
        # With more data this pair's p-value must clear Holm's strictest step.
        return replace(pair, p_value=p_value, needed=stats.what_would_tell(*grids, stats.ALPHA / pairs))
    alpha = stats.ALPHA * pair.p_value / p_value if p_value else stats.ALPHA
    carried_by = stats.carrying_task(*grids, _level(alpha, measured.stage))
    return replace(pair, p_value=p_value, verdict="a" if pair.diff > 0 else "b", carried_by=carried_by)


def _stage(*sides: Side) -> PlannedLook | None:
    """How far the runs got in a plan of `--until-decided`. Where they stopped hung on their results."""
    stages = [
        PlannedLook(len(side.result.attempts) / len(side.result.run.tasks), plan.most)
        for side in sides
        if (plan := side.result.run.stopping) and side.result.attempts
    ]
    return min(stages, key=lambda stage: stage.share, default=None)


def _level(alpha: float, stage: PlannedLook | None) -> float:
    return stage.nominal(alpha) if stage else alpha


def _whole_cost(attempt: Attempt) -> float | None:
    return None if attempt.partial else attempt.cost_usd


def _amounts(
    a: Side, b: Side, paired: Mapping[str, Version], amount_of: Callable[[Attempt], float | None]
) -> tuple[tuple[float | None, float | None], float | None, Interval | None]:
    """Each run's mean amount, their ratio and its interval. One unknown amount makes a run's mean unknown."""
    first, second = (_known_amounts(side, paired, amount_of) for side in (a, b))
    means = _mean(first), _mean(second)
    if first and second and (ratio := stats.paired_ratio(first, second)):
        return means, ratio.value, ratio.interval
    return means, None, None


def _known_amounts(
    side: Side, paired: Mapping[str, Version], amount_of: Callable[[Attempt], float | None]
) -> dict[str, list[float]] | None:
    amounts: dict[str, list[float]] = {}
    for task, version in paired.items():
        for attempt in side.attempts(task, version):
            amount = amount_of(attempt)
            if amount is None or not 0 <= amount < float("inf"):
                return None
            amounts.setdefault(task, []).append(amount)
    return amounts


def _mean(amounts: Mapping[str, list[float]] | None) -> float | None:
    return None if amounts is None else fmean(map(fmean, amounts.values()))


def _turned_ratio(
    means: tuple[float | None, float | None], interval: Interval | None
) -> tuple[float | None, Interval | None]:
    first, second = means
    if not first or second is None:
        return None, None
    if not second:
        return 0.0, (0.0, 0.0)
    return second / first, interval and (1 / interval[1], 1 / interval[0])
