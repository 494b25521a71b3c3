"""Looking at a comparison after each repetition, without raising the share of false winners.

Each look is another chance for noise to pass for a gap. So the looks share one allowance, spread as O'Brien and Fleming
spread it: early looks need overwhelming evidence, and the last needs little more than a single test would. The summed
gap moves like a random walk with a step for each repetition, and their boundary is a fixed distance from its start.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from operator import mul
from statistics import NormalDist

from scorecard.analysis.stats.rates import ALPHA

LEAST_CHANCE_TO_TELL = 0.05
_STEP = 0.25  # of the grid on which the walk is followed, in standard deviations of one repetition
_FAR = 6  # past this many standard deviations, a simple bound on the chance of crossing is close enough


@dataclass(frozen=True)
class PlannedLook:
    """A comparison that is `done` repetitions into a plan of at most `most`, with a look after each."""

    done: float
    most: int

    @property
    def share(self) -> float:
        return min(1.0, self.done / self.most)

    def adjusted(self, p_value: float) -> float:
        """Turn this look's own p-value into one that allows for all the planned looks."""
        return max(p_value, _chance_to_cross(z_of(p_value) * math.sqrt(self.share), self.most))

    def nominal(self, alpha: float = ALPHA) -> float:
        """The level that this look's own p-value must reach, for `alpha` to hold over all the looks."""
        return _two_tails(_boundary(alpha, self.most) / math.sqrt(self.share))

    def chance_to_tell(self, p_value: float) -> float:
        """The chance that the last look finds a winner, given what is known of the gap so far."""
        if self.share == 1:
            return 0.0
        z, needed = z_of(p_value), _boundary(ALPHA, self.most) * math.sqrt(self.share)
        rest = NormalDist(sigma=math.sqrt(1 - self.share))
        return rest.cdf(z - needed) + rest.cdf(-z - needed)

    def decision(self, p_value: float) -> str:
        """Say what to do after this look: `ahead`, `unlikely` and `end` stop the runs, and `go_on` does not."""
        if self.adjusted(p_value) <= ALPHA:
            return "ahead"
        if self.share == 1:
            return "end"
        return "unlikely" if self.chance_to_tell(p_value) < LEAST_CHANCE_TO_TELL else "go_on"


def z_of(p_value: float) -> float:
    """How many standard deviations from the centre a two-sided p-value lies."""
    return -NormalDist().inv_cdf(max(p_value, 1e-300) / 2)


def _two_tails(z: float) -> float:
    return math.erfc(z / math.sqrt(2))


@lru_cache(maxsize=64)
def _boundary(alpha: float, looks: int) -> float:
    """The distance, in standard deviations of the whole walk, that it crosses at some look with the chance `alpha`."""
    low, high = z_of(alpha), z_of(alpha / 2)  # those of one look, and of a walk that is watched all the way
    while high - low > 1e-5:
        middle = (low + high) / 2
        if _chance_to_cross(middle, looks) > alpha:
            low = middle
        else:
            high = middle
    return high


@lru_cache(maxsize=4096)
def _chance_to_cross(distance: float, looks: int) -> float:
    """The chance that a normal walk is beyond `distance` at one of its looks. Simpson's rule follows its density."""
    if distance <= 0:
        return 1.0
    if distance > _FAR or looks > 100:
        return min(1.0, 2 * _two_tails(distance))  # the reflection principle's bound
    edge = distance * math.sqrt(looks)
    intervals = 2 * math.ceil(edge / _STEP)
    step = 2 * edge / intervals
    points = [index * step - edge for index in range(intervals + 1)]
    weights = [step / 3 * weight for weight in (1, *([4, 2] * (intervals // 2))[:-1], 1)]
    one_step = NormalDist().pdf
    moves = [one_step(offset * step) for offset in range(-intervals, intervals + 1)]
    leaving = [(_two_tails(edge - point) + _two_tails(edge + point)) / 2 for point in points]
    density = [one_step(point) for point in points]
    crossed = _two_tails(edge)
    for _ in range(looks - 1):
        masses = list(map(mul, density, weights))
        crossed += sum(map(mul, masses, leaving))
        density = [sum(map(mul, masses, moves[intervals - index :])) for index in range(intervals + 1)]
    return min(1.0, crossed)
