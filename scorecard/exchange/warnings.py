"""What to know before sending an export to anyone."""

from __future__ import annotations

from collections.abc import Iterable

from scorecard.records import Run
from scorecard.suite import secret_kinds
from scorecard.util.text import count


def warnings_for(run: Run, files: Iterable[tuple[str, bytes]]) -> list[str]:
    """Warn of a run's private tasks, and of secrets in these files, which are given by name."""
    warnings = []
    if private := [task.id for task in run.tasks if task.visibility == "private"]:
        warnings.append(f"This holds code from {count(len(private), 'private task')}: {_some(private)}.")
    found: dict[str, list[str]] = {}
    for name, data in files:
        for kind in secret_kinds(data):
            found.setdefault(kind, []).append(name)
    return warnings + [f"What looks like {kind} is in {_some(names)}." for kind, names in found.items()]


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
