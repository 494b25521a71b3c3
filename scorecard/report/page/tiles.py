"""The figures that open a comparison of two runs: the gap, the cost and the time, each with its interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

from scorecard.analysis.comparison import Comparison
from scorecard.analysis.pairs import Pair
from scorecard.analysis.sentences import facing
from scorecard.report import figures
from scorecard.util.text import count


@dataclass(frozen=True)
class Tile:
    """One figure with its interval.

    `places` has the interval's low end, the estimate and the high end, as percentages. No difference is at 50.
    """

    title: str
    figure: str
    detail: str
    places: tuple[float, ...] | None = None
    ends: tuple[str, str] = ("", "")


def answer_tiles(comparison: Comparison) -> list[Tile]:
    """Describe the run that the closing sentence speaks of. More runs than two have a table of pairs instead."""
    if len(comparison.pairs) != 1:
        return []
    pair = facing(comparison.pairs[0])
    if pair.diff is None:
        return []
    return [
        _gap(f"Fix rate, {comparison.name(pair.a)} against {comparison.name(pair.b)}", pair, pair.diff),
        _ratio("Cost", pair.cost_ratio, pair.cost_interval, ("cheaper", "dearer")),
        _ratio("Time", pair.time_ratio, pair.time_interval, ("quicker", "slower")),
    ]


def _gap(title: str, pair: Pair, diff: float) -> Tile:
    figure = f"{_points(diff)} points"
    detail = f"on {count(pair.tasks, 'paired task')}"
    if pair.rates:
        detail = f"{figures.percent(pair.rates[0])} against {figures.percent(pair.rates[1])} {detail}"
    if pair.interval is None:
        return Tile(title, figure, detail)
    low, high = pair.interval
    detail = f"95% interval {_points(low)} to {_points(high)}; {detail}"
    return Tile(title, figure, detail, _places((low, diff, high), least_reach=0.1), ("worse", "better"))


def _ratio(title: str, ratio: float | None, interval: tuple[float, float] | None, ends: tuple[str, str]) -> Tile:
    if not ratio:
        return Tile(title, "no ratio", f"A run's {title.lower()} is unknown or zero.")
    figure = f"{_times(ratio)} times"
    if interval is None or not interval[0]:
        return Tile(title, figure, "Too few tasks for an interval.")
    low, high = interval
    places = _places((math.log(low), math.log(ratio), math.log(high)), least_reach=math.log(1.5))
    return Tile(title, figure, f"95% interval {_times(low)} to {_times(high)}", places, ends)


def _points(gap: float) -> str:
    points = round(gap * 100)
    return f"{points:+}".replace("-", "−") if points else "0"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:#.2g}".rstrip(".")


def _places(values: tuple[float, ...], least_reach: float) -> tuple[float, ...]:
    reach = max(least_reach, *map(abs, values)) * 1.1
    return tuple(round(50 + 50 * value / reach, 1) for value in values)
