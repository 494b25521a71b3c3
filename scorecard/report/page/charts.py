"""Where the marks of the page's charts go. Places are percentages, so a chart stretches and its text does not."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from scorecard.analysis.comparison import Comparison
from scorecard.analysis.names import set_up_key
from scorecard.analysis.run_result import RunResult
from scorecard.report import figures
from scorecard.util.text import listed, money

_RATE_TICKS = [(100.0 - rate, f"{rate}%") for rate in range(0, 101, 25)]
_MOST_DATES = 4
_COLOURS = 6
_NEAR_X, _NEAR_Y = 5, 8  # percent of a chart, within which two marks overlap
_MARK_WIDTH = 21


@dataclass(frozen=True)
class Slice:
    name: str
    start: float
    width: float
    value: float


@dataclass(frozen=True)
class Point:
    run: int
    x: float
    y: float
    span: tuple[float, float] | None  # the interval's ends, as places on the y axis
    about: str
    shift: float = 0  # pixels to the right, where it would hide another


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: Sequence[tuple[Point, Point]] = ()


def badge(index: int) -> tuple[str, int]:
    """Give a run its letter and colour."""
    return chr(ord("A") + index) if index < 26 else str(index + 1), index % _COLOURS


def slices(values: Mapping[str, float]) -> list[Slice]:
    """Divide a bar among some values."""
    total, start, found = sum(values.values()), 0.0, []
    for name, value in values.items():
        if value > 0:
            found.append(Slice(name, round(start, 2), round(100 * value / total, 2), value))
            start += 100 * value / total
    return found


def cost_by_bucket(result: RunResult) -> dict[str, float]:
    """Split a run's cost by bucket, or give nothing where tiers or side models would make that a guess."""
    prices = result.run.prices
    price = prices.get(result.run.model) or (next(iter(prices.values())) if len(prices) == 1 else None) or {}
    costs = {}
    for name, tokens in figures.buckets(result.spend).items():
        rate = price.get("output" if name == "reasoning" else name)
        if rate is None:
            rate = price.get("input") or 0
        costs[name] = tokens * rate / 1e6
    total = result.spend.cost_usd
    return costs if total and math.isclose(sum(costs.values()), total, rel_tol=0.005) else {}


def cost_by_task(result: RunResult, most: int = 10) -> list[tuple[str, float, str]]:
    """List the dearest tasks, each with its share of the dearest one's cost."""
    spends = [(task, figures.spent(attempts)) for task, attempts in result.by_task.items()]
    dearest = sorted(((spend.cost_usd, task, spend) for task, spend in spends if spend.cost_usd), key=lambda x: -x[0])
    return [(task, usd / dearest[0][0], figures.cost(spend)) for usd, task, spend in dearest[:most]]


def rate_against_cost(comparison: Comparison) -> Plot | None:
    """Plot each run's fix rate against its mean cost, where any run has both."""
    costs = _costs(comparison)
    shown = [index for index in costs if comparison.paired[index].decided]
    if not shown or not comparison.tasks:
        return None
    top, ticks = _money_axis(max(costs[index] for index in shown))
    points = [_rate_point(comparison, index, 100 * costs[index] / top) for index in shown]
    absent = [name for index, name in enumerate(comparison.names) if index not in shown]
    caption = "Mean cost of an attempt, with the 95% interval of the fix rate. Up and left is better."
    if absent:
        caption += f" Not shown, for want of a cost or a rate: {listed(absent)}."
    if any(comparison.paired[index].spend.partial for index in shown):
        caption += " Some costs are partial."
    points = _apart(points)
    if any(point.shift for point in points):
        caption += " Runs at nearly the same point stand side by side."
    return Plot("Fix rate against cost", caption, points, ticks, _RATE_TICKS)


def _apart(points: list[Point]) -> list[Point]:
    """Move marks that would hide each other to either side of their place."""
    groups: list[list[Point]] = []
    for point in sorted(points, key=lambda point: point.x):
        near = (group for group in groups if point.x - group[-1].x < _NEAR_X and abs(point.y - group[-1].y) < _NEAR_Y)
        if group := next(near, None):
            group.append(point)
        else:
            groups.append([point])
    return [
        replace(point, shift=(place - (len(group) - 1) / 2) * _MARK_WIDTH)
        for group in groups
        for place, point in enumerate(group)
    ]


def over_time(comparison: Comparison) -> list[Plot]:
    """Plot the fix rate and the cost of three runs or more, in the order in which they began."""
    runs = [result.run for result in comparison.results]
    if len(runs) < 3 or not comparison.tasks:
        return []
    order = sorted(range(len(runs)), key=lambda index: runs[index].created)
    place = {index: 100 * (position + 0.5) / len(order) for position, index in enumerate(order)}
    one_day = len({run.created[:10] for run in runs}) == 1
    dates = [(place[index], runs[index].created[11:16] if one_day else runs[index].created[:10]) for index in order]
    dates = dates[:: math.ceil(len(dates) / _MOST_DATES)]

    def plot(title: str, points: list[Point], ticks: list[tuple[float, str]]) -> Plot:
        series: dict[str, list[Point]] = {}
        for point in points:
            series.setdefault(set_up_key(runs[point.run]), []).append(point)
        lines = [step for own in series.values() for step in pairwise(own)]
        return Plot(title, "Runs in order (UTC). A line joins those of one set-up.", points, dates, ticks, lines)

    rates = [_rate_point(comparison, index, place[index]) for index in order if comparison.paired[index].decided]
    plots = [plot("Fix rate over time", rates, _RATE_TICKS)]
    if costs := _costs(comparison):
        top, ticks = _money_axis(max(costs.values()))
        points = [
            Point(index, place[index], 100 - 100 * costs[index] / top, None, _about(comparison, index))
            for index in order
            if index in costs
        ]
        plots.append(plot("Cost of an attempt over time", points, [(100 - at, label) for at, label in ticks]))
    return plots


def _costs(comparison: Comparison) -> dict[int, float]:
    """The mean attempt's, by the run's place in the comparison."""
    costs = {}
    for index, result in enumerate(comparison.paired):
        attempts = figures.worked(result.attempts)
        if (usd := figures.spent(attempts).cost_usd) is not None and not result.run.baseline:
            costs[index] = usd / len(attempts)
    return costs


def _rate_point(comparison: Comparison, index: int, x: float) -> Point:
    result = comparison.paired[index]
    low, high = result.interval or (0, 0)
    y = 100 - 100 * (result.pass_rate or 0)
    return Point(index, x, y, (100 - 100 * low, 100 - 100 * high), _about(comparison, index))


def _about(comparison: Comparison, index: int) -> str:
    result = comparison.paired[index]
    attempts = figures.worked(result.attempts)
    rate = f"{figures.percent(result.pass_rate)} ({figures.percent_range(result.interval)})"
    return f"{comparison.names[index]}: {rate}, {figures.cost(figures.spent(attempts), len(attempts))} an attempt"


def _money_axis(highest: float) -> tuple[float, list[tuple[float, str]]]:
    """An axis from zero in round steps, with some room above the highest value."""
    rough = max(highest, 0.0003) * 1.05 / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= rough)
    steps = max(math.ceil(highest * 1.05 / step), 1)
    return step * steps, [(100 * each / steps, money(step * each) if each else "$0") for each in range(steps + 1)]
