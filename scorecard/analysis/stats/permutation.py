"""The p-value of the within-task permutation test.

Permuting a task's attempts between two runs makes the first run's passes hypergeometric, and each pass moved to it
adds 1/n_a + 1/n_b to that task's gap. So the summed gap is a weighted sum of independent hypergeometric counts, and
its distribution is a convolution: no permutation is drawn.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from scorecard.analysis.stats.convolution import Term, upper_tail

_MOST_COUNTING_STEPS = 400_000
_MOST_STEPS_PER_DEVIATION = 1500


class TaskCounts(NamedTuple):
    """One task in two runs."""

    passed_a: int
    decided_a: int
    passed_b: int
    decided_b: int

    @property
    def gap(self) -> Fraction:
        return Fraction(self.passed_a, self.decided_a) - Fraction(self.passed_b, self.decided_b)

    @property
    def weight(self) -> Fraction:
        return Fraction(self.decided_a + self.decided_b, self.decided_a * self.decided_b)

    @property
    def variance(self) -> float:
        """Of the gap, over all permutations."""
        passed, decided = self.passed_a + self.passed_b, self.decided_a + self.decided_b
        return passed * (decided - passed) / ((decided - 1) * self.decided_a * self.decided_b)

    @property
    def fewest(self) -> int:
        """The fewest passes that a permutation can leave to the first run."""
        return max(0, self.passed_a + self.passed_b - self.decided_b)

    @property
    def ways(self) -> list[int]:
        """How many permutations leave the first run `fewest` passes, one more, and so on."""
        passed = self.passed_a + self.passed_b
        return [
            math.comb(self.decided_a, own) * math.comb(self.decided_b, passed - own)
            for own in range(self.fewest, min(self.decided_a, passed) + 1)
        ]


def p_value(tables: Iterable[TaskCounts]) -> float:
    # A task that always passes or always fails looks the same under every permutation.
    return _p_value(tuple(sorted(table for table in tables if table.variance)))


@lru_cache(maxsize=64)  # a comparison asks about the same pair several times
def _p_value(tables: tuple[TaskCounts, ...]) -> float:
    if not sum(table.gap for table in tables):
        return 1.0
    weights = [table.weight for table in tables]
    unit = Fraction(math.gcd(*(w.numerator for w in weights)), math.lcm(*(w.denominator for w in weights)))
    counted = _count(*_problem(tables, unit))
    if counted is not None:
        return counted
    # Unequal repetitions can put the sum on a lattice of billions of points. Rounding the weights to a coarser one
    # changes the statistic slightly, and the test of that statistic is as exact as before.
    deviation = math.sqrt(math.fsum(table.variance for table in tables))
    lightest = min(weights)
    unit = max(unit, lightest / math.ceil(lightest * _MOST_STEPS_PER_DEVIATION / deviation))
    return _convolve(*_problem(tables, unit))


def _problem(tables: Sequence[TaskCounts], unit: Fraction) -> tuple[list[Term], int, int]:
    """The terms in whole units, and the sums at or beyond which a permutation is as extreme as what was seen."""
    terms = [Term(round(table.weight / unit), table.ways) for table in tables]
    seen = sum(term.weight * (table.passed_a - table.fewest) for term, table in zip(terms, tables, strict=True))
    excess = sum(term.weight * table.gap / table.weight for term, table in zip(terms, tables, strict=True))
    opposite = seen - 2 * excess
    low, high = (math.floor(opposite), seen) if excess > 0 else (seen, math.ceil(opposite))
    return sorted(terms), low, high


def _count(terms: Sequence[Term], low: int, high: int) -> float | None:
    """Count the permutations in whole numbers. None when that would be slow."""
    sums = {0: 1}
    steps = 0
    for term in terms:
        steps += len(sums) * len(term.ways)
        if steps > _MOST_COUNTING_STEPS:
            return None
        following: defaultdict[int, int] = defaultdict(int)
        for count, ways in enumerate(term.ways):
            shift = count * term.weight
            for total, ways_so_far in sums.items():
                following[total + shift] += ways_so_far * ways
        sums = following
    return sum(ways for total, ways in sums.items() if not low < total < high) / sum(sums.values())


def _convolve(terms: list[Term], low: int, high: int) -> float:
    mirrored = [Term(term.weight, term.ways[::-1]) for term in terms]
    mirrored_low = sum(term.largest for term in terms) - low
    above = upper_tail(terms, high)
    below = above if (mirrored, mirrored_low) == (terms, high) else upper_tail(mirrored, mirrored_low)
    return min(1.0, above + below)
