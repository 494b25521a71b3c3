"""Shares a backend's cores between checks and agents, so that a check's time limit means what it meant in the proof.

Agents mostly wait for their models, so any number may work at once. Checks compute, so they take turns. Most use one
core whatever their `cpus`, and on a first try a check reserves only half of those. One that then times out in a crowd
gets a second try with all of them to itself.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scorecard.errors import SandboxError

_SPARE_CORES = 0.5  # with this many idle on average, nobody was short of one


@dataclass(eq=False)
class CoreTurn:
    """One run of a check. Once it is over, `was_crowded` says whether other jobs may have slowed it."""

    needs: float
    reserves: float
    is_alone: bool
    was_crowded: bool = False


class Cores:
    """A number of cores. `are_local` says that they are those on which this process runs."""

    def __init__(self, count: float, *, are_local: bool = False) -> None:
        self.count = count
        self._are_local = are_local
        self._changed = threading.Condition()
        self._agents = 0
        self._waiting: deque[CoreTurn] = deque()
        self._running: list[CoreTurn] = []
        self._closed = False

    @staticmethod
    def of_this_machine() -> Cores:
        """Count the cores that this process may use, within any quota of its container."""
        count = len(_allowed_cores())
        with suppress(OSError, ValueError):
            quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text(encoding="utf-8").split())
            if quota / period < count:
                return Cores(max(quota / period, 1))
        return Cores(count, are_local=True)

    @staticmethod
    def unlimited() -> Cores:
        """Stand for a cluster, whose own scheduler gives each sandbox its share."""
        return Cores(math.inf)

    @contextmanager
    def for_agent(self) -> Iterator[None]:
        """Count an agent as at work. It waits only for a check that needs the cores to itself."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._has_room_for_agent())
            self._check_open()
            self._agents += 1
            self._note_crowding()
        try:
            yield
        finally:
            with self._changed:
                self._agents -= 1
                self._changed.notify_all()

    @contextmanager
    def for_check(self, cpus: float, *, alone: bool = False) -> Iterator[CoreTurn]:
        """Wait for a check's turn. With `alone`, not even an agent shares its cores."""
        needs = min(cpus, self.count)
        reserves = needs if alone else min(max(cpus / 2, 1), needs)
        turn = CoreTurn(needs, reserves, alone)
        with self._changed:
            self._waiting.append(turn)
            try:
                self._changed.wait_for(lambda: self._closed or self._has_room_for(turn))
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            self._check_open()
            self._running.append(turn)
            self._note_crowding()
        began, idle_before = time.monotonic(), self._idle_seconds()
        try:
            yield turn
        finally:
            with self._changed:
                self._running.remove(turn)
                self._changed.notify_all()
            if turn.was_crowded and self._idle_seconds() - idle_before > _SPARE_CORES * (time.monotonic() - began):
                turn.was_crowded = False

    def close(self) -> None:
        """Make all that wait give up."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def _reserved(self) -> float:
        return sum(turn.reserves for turn in self._running)

    def _has_room_for_agent(self) -> bool:
        if any(turn.is_alone for turn in self._waiting):
            return False
        return not any(turn.is_alone for turn in self._running) or self._reserved + self._agents + 1 <= self.count

    def _has_room_for(self, turn: CoreTurn) -> bool:
        taken = self._reserved
        if any(each.is_alone for each in (turn, *self._running)):
            taken += self._agents
        return self._waiting[0] is turn and taken + turn.reserves <= self.count

    def _note_crowding(self) -> None:
        for turn in self._running:
            others = self._agents + sum(each.reserves for each in self._running if each is not turn)
            if not turn.is_alone and others + turn.needs > self.count:
                turn.was_crowded = True

    def _check_open(self) -> None:
        if self._closed:
            raise SandboxError("The run is stopping.")

    def _idle_seconds(self) -> float:
        """The time for which the cores have been idle, or always 0 where that cannot be read."""
        if not self._are_local:
            return 0.0
        names = {f"cpu{number}" for number in _allowed_cores()}
        try:
            rows = [line.split() for line in Path("/proc/stat").read_text(encoding="utf-8").splitlines()]
        except OSError:
            return 0.0
        return sum(int(row[4]) for row in rows if row and row[0] in names) / os.sysconf("SC_CLK_TCK")


def _allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))
