"""Where commands run. Every backend drives one control shell per sandbox."""

from __future__ import annotations

import importlib

from scorecard.errors import UsageError
from scorecard.protocols import Backend
from scorecard.sandbox.options import BackendOptions
from scorecard.util.text import nearest

__all__ = ["BackendOptions", "open_backend"]

_NAMES = {
    "docker": "docker.backend",
    "bubblewrap": "host.bubblewrap",
    "kubernetes": "kubernetes.backend",
    "local": "host.local",
}


def open_backend(name: str, options: BackendOptions) -> Backend:
    """A backend that works on this machine, or a UsageError that says how to make it work."""
    if name not in _NAMES:
        raise UsageError(f"There is no backend `{name}`.{nearest(name, _NAMES)} Choose from {', '.join(_NAMES)}.")
    module = importlib.import_module(f"scorecard.sandbox.{_NAMES[name]}")
    backend: Backend = getattr(module, f"{name.title()}Backend")(options)
    return backend
