"""Removes what runs leave behind: the sandboxes of dead runs, and caches."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.errors import ScorecardError, UsageError
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.sandbox.owner import owned_folders, remove_folder, remove_orphaned_folders
from scorecard.util.caches import cache_folder


@dataclass
class Cleaned:
    sandboxes: int = 0
    images_and_volumes: int = 0
    cache_bytes: int = 0
    live_runs: list[int] = field(default_factory=list)  # their process ids; the caches were left for them
    unreachable: dict[str, str] = field(default_factory=dict)


def clean(backends: Sequence[str], *, must_reach: bool) -> Cleaned:
    """Remove the sandboxes of dead runs and, unless a run is live, every cache."""
    cache = cache_folder().resolve()
    if any(place.resolve().is_relative_to(cache) for place in (Path.home(), Path.cwd())):
        raise UsageError(f"The cache, {cache}, holds your home or current folder. Give SCORECARD_CACHE one of its own.")
    done = Cleaned(sandboxes=remove_orphaned_folders())
    done.live_runs = sorted({int(owner.pid) for _, owner in owned_folders() if not owner.is_dead()})
    for name in backends:
        try:
            with closing(open_backend(name, BackendOptions())) as backend:
                done.sandboxes += backend.remove_orphans()
                if backend.uses_images and not done.live_runs:
                    done.images_and_volumes += backend.remove_caches()
        except ScorecardError as error:
            if must_reach:
                raise
            done.unreachable[name] = str(error)
    if cache.is_dir() and not done.live_runs:
        done.cache_bytes = _size(cache)
        remove_folder(cache)
        done.cache_bytes -= _size(cache)
    return done


def _size(folder: Path) -> int:
    return sum(os.lstat(os.path.join(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names)
