"""Puts an attempt's limits into a system prompt."""

from __future__ import annotations

from scorecard.protocols import Job
from scorecard.util.text import count


def with_limits(system: str, job: Job) -> str:
    """Fill in `{timeout}`, `{max_steps}` and `{command_timeout}`. Any other braces stay as they are."""
    limits = {
        "{timeout}": _in_words(job.meter.timeout),
        "{max_steps}": str(job.meter.max_steps),
        "{command_timeout}": _in_words(job.command_timeout),
    }
    for placeholder, value in limits.items():
        system = system.replace(placeholder, value)
    return system


def _in_words(seconds: float) -> str:
    if seconds >= 120 and seconds % 60 == 0:
        return count(int(seconds // 60), "minute")
    return f"{seconds:g} seconds"
