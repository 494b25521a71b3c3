"""Keeps what a set-up wrote in one folder of a sandbox, without the files that were there before."""

from __future__ import annotations

import io
import os
import re
import stat
from typing import IO

from scorecard.errors import SandboxError, TooLarge, UsageError
from scorecard.files import tree
from scorecard.prepare.layers import Cached
from scorecard.protocols import Sandbox

_MAX_BYTES = 4 * tree.MAX_BYTES
_MAX_LISTING = 512 << 20
_LIST = "tar cf - -T /dev/null >/dev/null && find . -print0 | xargs -0 stat -c '%f %i %s %Y %Z /%n//'"
_LISTED = re.compile(rb"(\w+) (\d+ \d+ -?\d+ \d+) /\.(.*?)//\n", re.DOTALL)
# Or macOS's tar adds files of its own, and GNU's reads a backslash in a name as an escape.
_TAR = "COPYFILE_DISABLE=1 TAR_OPTIONS=--no-unquote tar cf -"

Listing = dict[str, tuple[int, bytes]]  # each path's mode and, unless it is a folder, what changes when it is written


class Capture:
    """Made before a set-up runs. `folder` is shell text. With `whole`, all that the folder holds is kept."""

    def __init__(self, sandbox: Sandbox, folder: str, *, whole: bool = False) -> None:
        self._sandbox = sandbox
        self._folder = folder
        self._before = None if whole else self._list()

    def keep(self, entry: Cached, name: str, *, with_removals: bool = True) -> None:
        """Write the changes into a cache entry, as an archive of this name. If there are none, write nothing."""
        before = self._before
        after = None if before is None else self._list()
        if before is None or after is None or any("\n" in path for path in after):
            entry.write(name, lambda sink: self._pack(".", b"", sink), is_whole=True)
            return
        written = _outermost({path for path, mark in after.items() if before.get(path) != mark})
        removed = {path for path in before if path not in after or _kind(before, path) != _kind(after, path)}
        if not with_removals:
            removed = set()
        if not written and removed:
            entry.write(name, lambda sink: sink.write(bytes(10240)), _outermost(removed))  # an empty archive
        elif written:
            names = b"".join(b"./" + os.fsencode(path) + b"\n" for path in written)
            entry.write(name, lambda sink: self._pack("-T -", names, sink), _outermost(removed))

    def _list(self) -> Listing | None:
        """None if the sandbox's `tar` takes no list of names, as BusyBox's may not, or its `stat` is another kind."""
        sink = io.BytesIO()
        if self._sandbox.get(f"cd {self._folder} && {_LIST}", sink, limit=_MAX_LISTING):
            return None
        listing = {}
        for written_mode, mark, path in _LISTED.findall(sink.getvalue()):
            mode = int(written_mode, 16)
            if name := os.fsdecode(path.removeprefix(b"/")):
                listing[name] = (mode, b"" if stat.S_ISDIR(mode) else mark)
        return listing

    def _pack(self, what: str, names: bytes, sink: IO[bytes]) -> None:
        try:
            status = self._sandbox.get(f"cd {self._folder} && {_TAR} {what}", sink, limit=_MAX_BYTES, stdin=names)
        except TooLarge:
            raise UsageError("A set-up wrote over 8 GiB. Move that part to a `dockerfile`.") from None
        if status:
            raise SandboxError(f"Could not read what a set-up wrote: `tar` exited {status}.")


def _kind(listing: Listing, path: str) -> int:
    return stat.S_IFMT(listing[path][0])


def _outermost(paths: set[str]) -> list[str]:
    return sorted(path for path in paths if paths.isdisjoint(tree.parents(path)))
