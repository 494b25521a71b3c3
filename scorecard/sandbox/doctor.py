"""Finds out which backends, programs and keys work on this machine."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from scorecard.errors import SandboxError, ScorecardError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.sandbox.backend import BaseBackend
from scorecard.util.text import count

_TOOLCHAINS = {
    "python3": ("--version", "https://www.python.org/downloads/"),
    "node": ("--version", "https://nodejs.org/"),
    "npm": ("--version", "https://nodejs.org/"),
    "cargo": ("--version", "https://rustup.rs/"),
    "go": ("version", "https://go.dev/dl/"),
}
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")


@dataclass(frozen=True)
class Observation:
    """One thing that `doctor` looked at.

    `ok` is None for what was not tried. `detail` is what is there, or what is wrong and the remedy.
    """

    name: str
    ok: bool | None
    detail: str = ""
    warnings: Sequence[str] = ()


def examine_backend(name: str, setup_network: str | None, jobs: int) -> Observation:
    """Start a sandbox on a backend, run a command in it, and gather what it cannot do."""
    try:
        with closing(open_backend(name, BackendOptions(setup_network, allow_network=True))) as backend:
            warnings = [*backend.warnings(SandboxSpec()), *backend.warnings(SandboxSpec(for_setup=True))]
            _try_a_sandbox(backend)
            warnings += _memory_warnings(backend, jobs)
            return Observation(name, True, str(backend), tuple(dict.fromkeys(warnings)))
    except ScorecardError as error:
        return Observation(name, False, str(error))


def _try_a_sandbox(backend: BaseBackend) -> None:
    # With less than one CPU, so that an engine which cannot set that limit says so here.
    spec = SandboxSpec(image=backend.trial_image(), memory=256 << 20, cpus=0.5, lifetime=600)
    with closing(backend.start(spec)) as sandbox:
        output = sandbox.exec("echo works >file && cat file", timeout=60)
    if output.exit_code or "works" not in output.text():
        raise SandboxError(f"A trial command exited {output.exit_code}: {output.text(1000)}")


def _memory_warnings(backend: BaseBackend, jobs: int) -> list[str]:
    total, each = backend.total_memory(), SandboxSpec().memory
    if total is None or jobs * each <= total:
        return []
    remedy = f"pass --jobs {max(1, total // each)} to `run`, or lower the tasks' `memory`"
    if sys.platform == "darwin" and backend.uses_images:
        remedy += ", or give the engine's virtual machine more (in Docker Desktop, under Settings and Resources)"
    return [
        f"It has {total / 2**30:.1f} GiB of memory, and {count(jobs, 'job')} of the default {each >> 30} GiB can use "
        f"{jobs * each >> 30} GiB. If your tasks need that much, {remedy}."
    ]


def examine_programs() -> list[Observation]:
    """Look for git, and for the toolchains that tasks use where there is no image."""
    get_git = "Run `xcode-select --install`." if sys.platform == "darwin" else "Get it from https://git-scm.com/"
    found = [_examine_program("git", "--version", f"`mine` and `new --from-commit` need it. {get_git}")]
    for name, (flag, address) in _TOOLCHAINS.items():
        found.append(
            _examine_program(name, flag, f"Tasks need it only on a backend with no images. Get it from {address}")
        )
    return found


def examine_keys() -> list[Observation]:
    """Say which providers' keys are set, by name only."""
    names = dict.fromkeys([*_USUAL_KEYS, *sorted(name for name in os.environ if name.endswith("_API_KEY"))])
    is_set = {name: bool(os.environ.get(name, "").strip()) for name in names}
    return [Observation(name, ok, "" if ok else "Export it to use this provider.") for name, ok in is_set.items()]


def _examine_program(name: str, flag: str, remedy: str) -> Observation:
    if not (path := shutil.which(name)):
        return Observation(name, False, remedy)
    try:
        answer = subprocess.run([path, flag], stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return Observation(name, False, f"{path} does not run. {remedy}")
    version = re.search(rb"\d+(\.\d+)+", answer.stdout)
    return Observation(name, True, f"{version[0].decode()} at {path}" if version else path)
