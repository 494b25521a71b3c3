"""Removes what runs leave behind: the sandboxes of dead runs, and caches."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.errors import ScorecardError, UsageError
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.sandbox.owner import owned_folders, remove_folder, remove_orphaned_folders
from scorecard.util.caches import FOLDERS, cache_folder, cache_size, our_paths


@dataclass
class Cleaned:
    """What `clean` removed, and what it had to leave."""

    sandboxes: int = 0
    images_and_volumes: int = 0
    cache_bytes: int = 0
    live_runs: list[int] = field(default_factory=list)  # their process ids; the caches were left for them
    unreachable: dict[str, str] = field(default_factory=dict)


def clean(backends: Sequence[str], *, must_reach: bool) -> Cleaned:
    """Remove the sandboxes of dead runs and, unless a run is live, all that scorecard cached."""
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
    if not done.live_runs:
        before = cache_size()
        _empty_cache()
        done.cache_bytes = before - cache_size()
    return done


def _empty_cache() -> None:
    """Remove what bears our names, and then the folders that are left empty."""
    for name in FOLDERS:
        for path in our_paths(name):
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
            elif name == "unpacked":
                remove_folder(path)
    for name in (*FOLDERS, ""):
        with suppress(OSError):
            cache_folder(name).rmdir()
