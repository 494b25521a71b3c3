"""What `doctor` finds and what `clean` removes."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.caches import cache_folder
from scorecard.errors import SandboxError, ScorecardError, UsageError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.sandbox.owner import owned_folders, remove_folder, remove_orphaned_folders

_TOOLCHAINS = {
    "python3": ("--version", "https://www.python.org/downloads/"),
    "node": ("--version", "https://nodejs.org/"),
    "npm": ("--version", "https://nodejs.org/"),
    "cargo": ("--version", "https://rustup.rs/"),
    "go": ("version", "https://go.dev/dl/"),
}
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")


@dataclass(frozen=True)
class Finding:
    """`ok` is None for what was not tried. `detail` is what is there, or what is wrong and the remedy."""

    name: str
    ok: bool | None
    detail: str = ""
    warnings: Sequence[str] = ()


@dataclass
class Cleaned:
    sandboxes: int = 0
    images_and_volumes: int = 0
    cache_bytes: int = 0
    live_runs: list[int] = field(default_factory=list)  # their process ids; the caches were left for them
    unreachable: dict[str, str] = field(default_factory=dict)


def examine_backend(name: str, setup_network: str | None) -> Finding:
    """Those that need no image are proved by running a command."""
    try:
        with closing(open_backend(name, BackendOptions(setup_network, allow_network=True))) as backend:
            warnings = [*backend.warnings(SandboxSpec()), *backend.warnings(SandboxSpec(for_setup=True))]
            if not backend.uses_images and (output := backend.start(SandboxSpec()).exec(":", timeout=60)).exit_code:
                raise SandboxError(f"A trial command failed: {output.text()}")
            return Finding(name, True, str(backend), tuple(dict.fromkeys(warnings)))
    except ScorecardError as error:
        return Finding(name, False, str(error))


def examine_programs() -> list[Finding]:
    without_image = "Tasks need it only on bubblewrap and local. Get it from {}"
    found = [_examine_program("git", "--version", "`new --from-commit` needs it. Get it from https://git-scm.com/")]
    return found + [
        _examine_program(name, flag, without_image.format(url)) for name, (flag, url) in _TOOLCHAINS.items()
    ]


def examine_keys() -> list[Finding]:
    """By name only."""
    names = dict.fromkeys([*_USUAL_KEYS, *sorted(name for name in os.environ if name.endswith("_API_KEY"))])
    is_set = {name: bool(os.environ.get(name, "").strip()) for name in names}
    return [Finding(name, ok, "" if ok else "Export it to use this provider.") for name, ok in is_set.items()]


def _examine_program(name: str, flag: str, remedy: str) -> Finding:
    if not (path := shutil.which(name)):
        return Finding(name, False, remedy)
    try:
        answer = subprocess.run([path, flag], stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return Finding(name, False, f"{path} does not run. {remedy}")
    version = re.search(rb"\d+(\.\d+)+", answer.stdout)
    return Finding(name, True, f"{version[0].decode()} at {path}" if version else path)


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
