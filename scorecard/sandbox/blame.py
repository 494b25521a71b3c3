"""The one table that says when a bad result may be the machine's doing, and so cannot count against the model.

A fault is something that was measured while a sandbox lived. What a command prints is never enough, since an agent
could print anything. The table is the same for every backend and every kind of agent.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Symptom(Enum):
    """How a piece of work or a check went badly."""

    CRASH = auto()  # its sandbox, or the agent's program, died or stopped answering
    TIME_OUT = auto()
    FAILURE = auto()  # any other way


class Part(Enum):
    """A part of the machine that an attempt relies on."""

    ENGINE = auto()
    CLOCK = auto()
    CORES = auto()
    DISK = auto()
    FOLDER = auto()
    CACHE = auto()
    SERVICE = auto()


# What a fault of each part can explain. A suspended runner explains no time-out, since no limit counts that time.
_EXPLAINS = {
    Part.ENGINE: {Symptom.CRASH, Symptom.TIME_OUT},
    Part.CLOCK: {Symptom.CRASH},
    Part.CORES: {Symptom.TIME_OUT},
    Part.DISK: {Symptom.CRASH, Symptom.TIME_OUT, Symptom.FAILURE},
    Part.FOLDER: {Symptom.CRASH, Symptom.TIME_OUT, Symptom.FAILURE},
    Part.CACHE: {Symptom.CRASH, Symptom.TIME_OUT, Symptom.FAILURE},
    Part.SERVICE: {Symptom.TIME_OUT, Symptom.FAILURE},
}


@dataclass(frozen=True)
class Fault:
    """Something that was seen to be wrong with the machine."""

    part: Part
    sentence: str


def excuse_for(symptom: Symptom, faults: Iterable[Fault]) -> str | None:
    """Give the sentence of a fault that can explain a symptom. With none, the model is to blame."""
    for fault in faults:
        if symptom in _EXPLAINS[fault.part]:
            return fault.sentence
    return None
