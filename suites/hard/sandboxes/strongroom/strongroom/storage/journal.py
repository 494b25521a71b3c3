"""The journal: one line for each transaction, in files that are named after their first."""

from dataclasses import dataclass

from strongroom.storage import framing, legacy

FOLDER = "journal"


@dataclass(frozen=True)
class Position:
    """How far a process has read."""

    segment: int = 0
    offset: int = 0


def segment_path(first):
    return f"{FOLDER}/{first:012d}.log"


class Journal:
    """Reads and writes the journal's files. The caller holds the lock."""

    def __init__(self, disk, segment_records):
        self.disk = disk
        self.segment_records = segment_records

    def segments(self):
        """Return the number of each file's first record, in order."""
        return [int(name.removesuffix(".log")) for name in self.disk.list(FOLDER)]

    def reaches(self, seq):
        """Say whether the records that follow `seq` are still kept."""
        segments = self.segments()
        return not segments or segments[0] <= seq + 1

    def _scan(self, first, offset):
        path = segment_path(first)
        lines = self.disk.read(path, offset).split(b"\n")
        for line in lines[:-1]:
            record = legacy.upgrade(framing.decode(line, f"{path} at byte {offset}"))
            offset += len(line) + 1
            yield record, Position(first, offset)

    def follow(self, seq, position):
        """Yield each record after `seq`, with the position behind it. `position` saves reading a file again."""
        segments = self.segments()
        for index, first in enumerate(segments):
            if index + 1 < len(segments) and segments[index + 1] <= seq + 1:
                continue
            offset = 0
            if first == position.segment:
                offset = position.offset
            for record, behind in self._scan(first, offset):
                if record["seq"] > seq:
                    yield record, behind

    def records(self, after):
        """Yield the kept records that follow `after`."""
        for record, _ in self.follow(after, Position()):
            yield record

    def append(self, record):
        """Write a record, and return the position behind it."""
        segments = self.segments()
        first = record["seq"]
        if segments and record["seq"] - segments[-1] < self.segment_records:
            first = segments[-1]
        path = segment_path(first)
        self.disk.append(path, framing.encode(record))
        return Position(first, self.disk.size(path))

    def drop_through(self, seq):
        """Remove the files that hold nothing later than `seq`, except the last. Return how many."""
        segments = self.segments()
        dropped = 0
        following = segments.pop() if segments else None
        while segments:
            first = segments.pop()
            if following <= seq + 1:
                self.disk.remove(segment_path(first))
                dropped += 1
            following = first
        return dropped
