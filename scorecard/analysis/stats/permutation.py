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

_MOST_COUNTING_STEPS = 400_000
_MOST_STEPS_PER_DEVIATION = 1500
_PRECISION = 1e-13  # chances this far under the p-value are dropped from the ends of a distribution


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
        """The variance of the gap, over all permutations."""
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


class Term(NamedTuple):
    """One part of a sum: `weight` times a count that is k with a chance proportional to `ways[k]`."""

    weight: int
    ways: list[int]

    @property
    def variance(self) -> float:
        total = sum(self.ways)
        mean = sum(count * ways for count, ways in enumerate(self.ways)) / total
        return self.weight**2 * sum((count - mean) ** 2 * (ways / total) for count, ways in enumerate(self.ways))


class _Distribution(NamedTuple):
    """The value `first + stride * i` has the chance `chances[i]`."""

    first: int
    stride: int
    chances: list[float]


def p_value(tables: Iterable[TaskCounts]) -> float:
    """Give the share of permutations whose summed gap is at least as far from 0 as the one that was seen."""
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
    """Work in floats, dropping the chances that are too small to matter to the tails that are asked for."""
    distance = (high - low) / 2
    # A hypergeometric count is a sum of coin tosses, so Hoeffding's bound holds. It may be too small for a float.
    if not math.exp(-2 * distance**2 / sum(term.weight**2 * (len(term.ways) - 1) for term in terms)):
        return 0.0
    guess = math.erfc(distance / math.sqrt(2 * sum(term.variance for term in terms))) / 100  # by the normal limit
    while True:
        whole = _sum_of(terms, guess * _PRECISION)
        tails = math.fsum(chance for value, chance in enumerate(whole.chances, whole.first) if not low < value < high)
        if tails >= guess or not guess:
            return min(1.0, tails)
        guess = tails / 2


def _sum_of(terms: list[Term], negligible: float) -> _Distribution:
    # Counts of one weight are added first, on their own short lattice; then the narrowest groups.
    by_weight: defaultdict[int, list[_Distribution]] = defaultdict(list)
    for term in terms:
        total = sum(term.ways)
        by_weight[term.weight].append(_Distribution(0, 1, [ways / total for ways in term.ways]))
    groups = []
    for weight, members in by_weight.items():
        group = _add(members, negligible)
        groups.append(_Distribution(group.first * weight, weight, group.chances))
    return _add(sorted(groups, key=lambda group: group.stride * len(group.chances)), negligible)


def _add(addends: Iterable[_Distribution], negligible: float) -> _Distribution:
    first, chances = 0, [1.0]
    for addend in addends:
        following = [0.0] * (len(chances) + addend.stride * (len(addend.chances) - 1))
        for count, factor in enumerate(addend.chances):
            place = slice(count * addend.stride, count * addend.stride + len(chances))
            following[place] = [was + factor * chance for was, chance in zip(following[place], chances, strict=True)]
        start = next(index for index, chance in enumerate(following) if chance > negligible)
        while following[-1] <= negligible:
            following.pop()
        first, chances = first + addend.first + start, following[start:]
    return _Distribution(first, 1, chances)
