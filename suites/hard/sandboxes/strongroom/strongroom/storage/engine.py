"""Keeps one process's state in step with the journal, and writes transactions to it."""

import contextlib

from strongroom import events
from strongroom.errors import Corrupt
from strongroom.storage import snapshots
from strongroom.storage.journal import Journal, Position


class Transaction:
    """Events that happen together. `state` is as it was before any of them."""

    def __init__(self, state, at, by):
        self.state = state
        self.seq = state.seq + 1
        self.at = at
        self.by = by
        self.events = []
        self._ids = 0

    def new_id(self, kind):
        self._ids += 1
        return f"{kind}{self.seq}-{self._ids}"

    def emit(self, type, **fields):
        self.events.append({"type": type, **fields})

    def record(self):
        return {"seq": self.seq, "at": self.at, "by": self.by, "events": self.events}


class Engine:
    def __init__(self, disk, settings, clock):
        self.disk = disk
        self.clock = clock
        self.journal = Journal(disk, settings.segment_records)
        self._state = None
        self._position = Position()

    def _load(self):
        state = snapshots.latest(self.disk)
        if not self.journal.reaches(state.seq):
            raise Corrupt(f"the journal does not reach back to transaction {state.seq + 1}")
        self._state = state
        self._position = Position()

    def _catch_up(self):
        if self._state is None or not self.journal.reaches(self._state.seq):
            self._load()
        for record, position in self.journal.follow(self._state.seq, self._position):
            if record["seq"] != self._state.seq + 1:
                raise Corrupt(f"transaction {self._state.seq + 1} is missing from the journal")
            events.apply(self._state, record)
            self._position = position

    @contextlib.contextmanager
    def read(self):
        """Hold the lock, and give the state with every process's transactions in it."""
        with self.disk.lock():
            self._catch_up()
            yield self._state

    @contextlib.contextmanager
    def write(self, by):
        """Hold the lock, and give a transaction. It is committed unless the block raises."""
        with self.read() as state:
            transaction = Transaction(state, max(self.clock.now(), state.at), by)
            yield transaction
            if transaction.events:
                self._commit(transaction.record())

    def _commit(self, record):
        # A record that cannot be applied must never reach the journal: nobody could open the store again.
        try:
            events.apply(self._state, record)
        except Exception:
            self._state = None
            raise
        self._position = self.journal.append(record)
