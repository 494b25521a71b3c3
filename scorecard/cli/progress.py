"""A run's progress on stderr: a grid that fills in on a terminal, and a line for each attempt elsewhere."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scorecard.cli.progress_lines import Lines


@contextmanager
def progress_display() -> Iterator[Lines]:
    """Give the display that suits standard error: a live grid on a terminal, and lines elsewhere."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield Lines()
        return
    from scorecard.cli.live_grid import LiveGrid

    with LiveGrid() as grid:
        yield grid
