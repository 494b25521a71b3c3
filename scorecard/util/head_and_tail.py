"""Keeps both ends of a stream of any length, in bounded memory."""

from __future__ import annotations


class HeadAndTail:
    """Up to `limit` bytes of what was written: the first half and the last."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._kept = bytearray()
        self._omitted = 0

    def write(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 3 * self._half:
            self._trim()

    def parts(self) -> tuple[bytes, bytes, int]:
        """Return the head, the tail, and the count of bytes between. With none between, all is in the head."""
        self._trim()
        split = self._half if self._omitted else len(self._kept)
        return bytes(self._kept[:split]), bytes(self._kept[split:]), self._omitted

    def text(self) -> str:
        """Return what was kept as text for a message, with no mark at the gap."""
        head, tail, _ = self.parts()
        return (head + tail).decode("utf-8", "backslashreplace").strip()

    def _trim(self) -> None:
        extra = len(self._kept) - 2 * self._half
        if extra > 0:
            del self._kept[self._half : self._half + extra]
            self._omitted += extra
