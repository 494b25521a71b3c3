"""Platforms, such as linux/arm64, as Docker names them."""

from __future__ import annotations

import os

_OTHER_NAMES = {"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386", "armv7l": "arm"}


def chosen_platform(written: str | None) -> str | None:
    """A task's `platform`, or else the user's default. None leaves it to the engine."""
    return written or os.environ.get("DOCKER_DEFAULT_PLATFORM", "").strip() or None


def architecture(name: str) -> str:
    """The architecture of a platform, or Docker's name for one as `uname` spells it."""
    word = name.lower().removeprefix("linux/").partition("/")[0]
    return _OTHER_NAMES.get(word, word)
