"""Layers that lie on one another, and which of them a backend keeps unpacked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from scorecard.protocols import Layer

LARGE_LAYER = 4 << 20  # from this size, keeping a layer unpacked is cheaper than sending it to each sandbox


def stack_of(layer: Layer | None) -> list[Layer]:
    """List a layer and those under it, from the bottom up."""
    if layer is None:
        return []
    return [*stack_of(layer.under), layer]


def stacked(layers: Sequence[Layer]) -> Layer | None:
    """Put layers on one another, from the bottom up, and on nothing else."""
    top = None
    for layer in layers:
        top = replace(layer, under=top)
    return top


def is_large(*layers: Layer | None) -> bool:
    """Whether some layers, with those under them, are together worth keeping unpacked."""
    return sum(layer.size for top in layers for layer in stack_of(top)) >= LARGE_LAYER


def up_to_last_large(layers: Sequence[Layer]) -> list[Layer]:
    """Give the layers from the bottom up to the highest one that is large. Those above it are quick to send."""
    kept = list(layers)
    while kept and kept[-1].size < LARGE_LAYER:
        kept.pop()
    return kept


def split_shared(layer: Layer | None) -> tuple[Layer | None, Layer | None]:
    """Split a stack into the layers at its bottom that tasks share, and the rest."""
    layers = stack_of(layer)
    shared = list(takewhile(lambda each: each.is_shared, layers))
    return stacked(shared), stacked(layers[len(shared) :])
