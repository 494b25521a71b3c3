"""From a task's source to its start: a backend, an image and what `setup` wrote, all cached."""

from scorecard.prepare.choice import SandboxChoice, choose_backend, usable_backends
from scorecard.prepare.failures import SetupFailed
from scorecard.prepare.start import Preparer, Start

__all__ = ["Preparer", "SandboxChoice", "SetupFailed", "Start", "choose_backend", "usable_backends"]
