"""Where commands run. Every backend drives one control shell per sandbox."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from scorecard.errors import UsageError
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.registry import BACKENDS, BackendKind

if TYPE_CHECKING:
    from scorecard.sandbox.backend import BaseBackend

__all__ = ["BackendOptions", "kind_of", "open_backend"]


def kind_of(name: str) -> BackendKind:
    """The registry's entry for a backend, or a UsageError that lists the choices."""
    if name not in BACKENDS:
        from scorecard.util.text import nearest

        choices = ", ".join(BACKENDS)
        raise UsageError(f"There is no backend `{name}`.{nearest(name, BACKENDS)} Choose from {choices}.")
    return BACKENDS[name]


def open_backend(name: str, options: BackendOptions) -> BaseBackend:
    """A backend that works on this machine, or a UsageError that says how to make it work."""
    kind = kind_of(name)
    backend_class = getattr(importlib.import_module(kind.module), kind.class_name)
    backend: BaseBackend = backend_class(options)
    return backend
