"""Finds out which backends, programs and keys work on this machine."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from scorecard.errors import SandboxError, ScorecardError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend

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
