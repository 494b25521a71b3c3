"""Where commands run. A file per backend; all of them drive one control shell per sandbox."""

from __future__ import annotations

import importlib

from scorecard.errors import UsageError
from scorecard.protocols import Backend
from scorecard.sandbox.backend import BackendOptions
from scorecard.text import nearest

__all__ = ["BackendOptions", "open_backend"]

_NAMES = ("docker", "bubblewrap", "kubernetes", "local")


def open_backend(name: str, options: BackendOptions) -> Backend:
    """A backend that works on this machine, or a UsageError that says how to make it work."""
    if name not in _NAMES:
        raise UsageError(f"There is no backend `{name}`.{nearest(name, _NAMES)} Choose from {', '.join(_NAMES)}.")
    module = importlib.import_module(f"scorecard.sandbox.{name}")
    backend: Backend = getattr(module, f"{name.title()}Backend")(options)
    return backend
