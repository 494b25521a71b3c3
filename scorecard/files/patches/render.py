"""Write a tree's changes as a git-style patch, in bounded time and space."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterator

from scorecard.files.patches.apply import content_of, git_mode
from scorecard.files.patches.parse import CONTEXT, split_lines
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree

MAX_FILE = 1_000_000
MAX_TOTAL = 10_000_000  # bytes of files read for one patch
_EFFORT = 3_000_000  # comparisons of lines for one patch


def render_patch(before: Tree, changes: Changes, store: Store) -> bytes:
    """Write a patch for reading. Binary files, huge files and those past the patch's own limit are only named."""
    writer = _PatchWriter(store)
    parts: list[bytes] = []
    for path in sorted(changes):
        old, new = _unless_folder(before.get(path)), _unless_folder(changes[path])
        if old and new and old.kind != new.kind:
            parts += writer.file(path, old, None)
            parts += writer.file(path, None, new)
        elif old or new:
            parts += writer.file(path, old, new)
    return b"".join(parts)


def _unless_folder(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.kind != "dir" else None


class _PatchWriter:
    """Writes one file's part at a time, within the limits of the whole patch."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._room = MAX_TOTAL
        self._matcher = _Matcher()

    def file(self, path: str, old: Entry | None, new: Entry | None) -> Iterator[bytes]:
        same_content = bool(old and new and (old.digest, old.target) == (new.digest, new.target))
        modes = _modes(old, new)
        if same_content and not modes:
            return
        a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        yield b"diff --git %s %s\n%s" % (a, b, modes)
        if not same_content:
            yield from self._content(a if old else b"/dev/null", b if new else b"/dev/null", old, new)

    def _content(self, a: bytes, b: bytes, old: Entry | None, new: Entry | None) -> Iterator[bytes]:
        sizes = [each.size if each else 0 for each in (old, new)]
        if max(sizes) > MAX_FILE or sum(sizes) > self._room:
            yield b"Files %s and %s differ (%d to %d bytes, too large to show)\n" % (a, b, sizes[0], sizes[1])
            return
        self._room -= sum(sizes)
        first, second = content_of(old, self._store), content_of(new, self._store)
        if b"\0" in first or b"\0" in second:
            yield b"Binary files %s and %s differ\n" % (a, b)
        elif first != second:
            yield b"--- %s\n+++ %s\n" % (_ended(a), _ended(b))
            yield from _hunks(split_lines(first), split_lines(second), self._matcher)


def _ended(name: bytes) -> bytes:
    """Git ends a name that has a space with a tab, so that `patch` can find its end."""
    return name + b"\t" if b" " in name else name


class _Matcher(difflib.SequenceMatcher[bytes]):
    """difflib can take cubic time. Once its effort is spent, this shows what is left as replaced whole."""

    a: list[bytes]
    b2j: dict[bytes, list[int]]
    effort = _EFFORT

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if self.effort > 0:
            self.effort -= sum(1 + len(self.b2j.get(line, ())) for line in self.a[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self.effort > 0 else difflib.Match(alo, blo, 0)


def _hunks(old: list[bytes], new: list[bytes], matcher: _Matcher) -> Iterator[bytes]:
    # The shared lines at each end are matched here: git takes a hunk without context to be at the file's edge.
    lead = _shared(old, new)
    trail = _shared(old[lead:][::-1], new[lead:][::-1])
    matcher.set_seqs(old[lead : len(old) - trail], new[lead : len(new) - trail])
    blocks = [(i + lead, j + lead, size) for i, j, size in matcher.get_matching_blocks()[:-1]]
    blocks = [(0, 0, lead), *blocks, (len(old) - trail, len(new) - trail, trail), (len(old), len(new), 0)]
    for group in _Blocks(blocks).get_grouped_opcodes(CONTEXT):
        spans = _span(group[0][1], group[-1][2]), _span(group[0][3], group[-1][4])
        yield b"@@ -%s +%s @@\n" % spans
        for tag, i, i_end, j, j_end in group:
            runs = [(b" ", old[i:i_end])] if tag == "equal" else [(b"-", old[i:i_end]), (b"+", new[j:j_end])]
            for sign, lines in runs:
                yield from (sign + line for line in lines)
                if lines and not lines[-1].endswith(b"\n"):
                    yield b"\n\\ No newline at end of file\n"


class _Blocks(difflib.SequenceMatcher[bytes]):
    """Groups matches that are already known into hunks."""

    def __init__(self, blocks: list[tuple[int, int, int]]) -> None:
        super().__init__(None, [], [])
        self.blocks = [difflib.Match(*block) for block in blocks]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self.blocks


def _shared(old: list[bytes], new: list[bytes]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))


def _span(start: int, end: int) -> bytes:
    length = end - start
    if length == 0:
        return b"%d,0" % start
    if length == 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1, length)


def _modes(old: Entry | None, new: Entry | None) -> bytes:
    if old and not new:
        return b"deleted file mode %s\n" % git_mode(old)
    if new and not old:
        return b"new file mode %s\n" % git_mode(new)
    if old and new and git_mode(old) != git_mode(new):
        return b"old mode %s\nnew mode %s\n" % (git_mode(old), git_mode(new))
    return b""


def _quoted(name: str) -> bytes:
    plain = os.fsencode(name)
    if name.isprintable() and not re.search(r'["\\]| $', name):
        return plain
    return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], plain)
