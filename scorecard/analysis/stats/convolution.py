"""The tail of a sum of many independent counts, to about nine digits however small it is, without NumPy.

A distribution is one long integer with a fixed-point probability in each slot, so a multiplication, a shift and an
addition each handle all of it at C speed. Fixed point alone would lose a far tail, so the terms are first tilted
exponentially until the threshold is their mean, and the tilt is undone at the end.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_FRACTION_BITS = 59
_SLOT_BYTES = 15  # holds the product of two probabilities
_SLOT_BITS = 8 * _SLOT_BYTES
_ONE = 1 << _FRACTION_BITS
_SLOT_MASK = (2 * _ONE - 1).to_bytes(_SLOT_BYTES, "little")


class Term(NamedTuple):
    """`weight` times a count that is k with a chance proportional to `ways[k]`."""

    weight: int
    ways: list[int]

    @property
    def largest(self) -> int:
        return self.weight * (len(self.ways) - 1)


class _Distribution(NamedTuple):
    """The value `first + stride * i` has the chance `masses[i] / _ONE`."""

    first: int
    stride: int
    masses: list[int]


def upper_tail(terms: Sequence[Term], threshold: int) -> float:
    """The chance that the sum reaches `threshold`, which is at or above its mean."""
    largest = sum(term.largest for term in terms)
    if threshold > largest:
        return 0.0
    logs = [(term.weight, _log_chances(term.ways)) for term in terms]
    tilt = _tilt_to(logs, min(threshold, largest - 0.5))
    log_scale = -tilt * threshold
    by_weight: defaultdict[int, list[_Distribution]] = defaultdict(list)
    for weight, log_chances in logs:
        chances, log_total = _tilted(log_chances, tilt * weight)
        log_scale += log_total
        by_weight[weight].append(_Distribution(0, 1, [round(chance * _ONE) for chance in chances]))
    # Counts of one weight are added first, on their own short lattice; then the narrowest groups.
    groups = []
    for weight, members in by_weight.items():
        group = _add(members)
        groups.append(_Distribution(group.first * weight, weight, group.masses))
    whole = _add(sorted(groups, key=lambda group: group.stride * len(group.masses)))
    tail = math.fsum(
        mass / _ONE * math.exp(tilt * (threshold - value))
        for value, mass in enumerate(whole.masses, whole.first)
        if value >= threshold
    )
    return tail * math.exp(log_scale)


def _log_chances(ways: list[int]) -> list[float]:
    log_total = math.log(sum(ways))
    return [math.log(way) - log_total for way in ways]


def _tilted(log_chances: list[float], tilt: float) -> tuple[list[float], float]:
    """The chances, each times exp(tilt * count) and rescaled, with the logarithm of what they were divided by."""
    logs = [log_chance + tilt * count for count, log_chance in enumerate(log_chances)]
    peak = max(logs)
    masses = [math.exp(log - peak) for log in logs]
    total = math.fsum(masses)
    return [mass / total for mass in masses], peak + math.log(total)


def _tilt_to(logs: list[tuple[int, list[float]]], target: float) -> float:
    """A tilt that brings the sum's mean within a standard deviation of `target`. Any tilt gives the same tail."""
    tilt, low, high = 0.0, 0.0, math.inf
    while True:
        mean = variance = 0.0
        for weight, log_chances in logs:
            chances, _ = _tilted(log_chances, tilt * weight)
            centre = sum(count * chance for count, chance in enumerate(chances))
            mean += weight * centre
            variance += weight**2 * sum((count - centre) ** 2 * chance for count, chance in enumerate(chances))
        if (target - mean) ** 2 <= variance or (tilt == 0 and mean > target):
            return tilt
        low, high = (tilt, high) if mean < target else (low, tilt)
        tilt = tilt + (target - mean) / variance if high == math.inf else (low + high) / 2


def _add(distributions: Iterable[_Distribution]) -> _Distribution:
    first, packed = 0, _ONE
    for addend in distributions:
        product = 0
        for index, mass in enumerate(addend.masses):
            if mass:
                product += (packed * mass) << (index * addend.stride * _SLOT_BITS)
        mask = int.from_bytes(_SLOT_MASK * (product.bit_length() // _SLOT_BITS + 1), "little")
        packed = (product >> _FRACTION_BITS) & mask
        empty_slots = ((packed & -packed).bit_length() - 1) // _SLOT_BITS
        packed >>= empty_slots * _SLOT_BITS
        first += addend.first + empty_slots
    data = packed.to_bytes(packed.bit_length() // 8 + 1, "little")
    masses = [int.from_bytes(data[at : at + _SLOT_BYTES], "little") for at in range(0, len(data), _SLOT_BYTES)]
    return _Distribution(first, 1, masses)
