"""What one run's grid shows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist, mean

ALPHA = 0.05


@dataclass(frozen=True)
class Tally:
    """One task's attempts. Errors, pending grades and attempts not yet made are planned but not decided."""

    passed: int
    decided: int
    planned: int

    def __post_init__(self) -> None:
        if not 0 <= self.passed <= self.decided <= self.planned:
            raise ValueError(f"{self} needs 0 <= passed <= decided <= planned")


Grid = Mapping[str, Tally]


def pass_rate(grid: Grid) -> float | None:
    """The mean of the tasks' rates over their decided attempts. None when nothing is decided."""
    # Fractions, so that a rate of exactly 0.8 is not a hair under a threshold of 0.8.
    rates = [Fraction(tally.passed, tally.decided) for tally in grid.values() if tally.decided]
    return float(mean(rates)) if rates else None


def interval(grid: Grid) -> tuple[float, float] | None:
    """Wilson's 95% interval for the pass rate on these tasks."""
    rate = pass_rate(grid)
    if rate is None:
        return None
    sizes = [tally.decided for tally in grid.values() if tally.decided]
    n = len(sizes) ** 2 / math.fsum(1 / size for size in sizes)
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = (n * rate + z * z / 2) / (n + z * z)
    margin = z * math.sqrt(n * rate * (1 - rate) + z * z / 4) / (n + z * z)
    low = 0.0 if rate == 0 else centre - margin  # rounding would leave these a hair off
    high = 1.0 if rate == 1 else centre + margin
    return low, high


def possible_range(grid: Grid) -> tuple[float, float] | None:
    """The pass rate if every undecided attempt failed, and if every one passed. None when nothing is planned."""
    tallies = [tally for tally in grid.values() if tally.planned]
    if not tallies:
        return None
    lowest = mean(Fraction(tally.passed, tally.planned) for tally in tallies)
    undecided = mean(1 - Fraction(tally.decided, tally.planned) for tally in tallies)
    return float(lowest), float(lowest + undecided)
