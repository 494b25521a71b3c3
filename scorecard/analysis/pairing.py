"""Which tasks two runs can be compared on, and what else differs between them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scorecard.analysis import stats
from scorecard.analysis.run_result import RunResult
from scorecard.files.store import sha256
from scorecard.records import DECIDED, Attempt, Run, Spend
from scorecard.util import codec

Version = tuple[str | None, str | None]  # stimulus and grading
_NO_DIGESTS: Version = (None, None)
_BOOKKEEPING = ("origin", "bundled", "keep")
_LIMITS = ("timeout", "command_timeout", "verify_timeout", "max_steps", "budget")
_ENVIRONMENT = ("backend", "image", "image_id", "toolchain", "setup", "memory", "cpus", "network")


@dataclass(frozen=True)
class LeftOut:
    """A task that a comparison leaves out.

    `reason` is `missing`, `stimulus`, `grading`, `undecided`, or `partly` when only some attempts are left out.
    """

    task: str
    reason: str
    runs: tuple[str, ...] = ()  # those that lack the task, or a decided attempt at it


@dataclass(frozen=True)
class Difference:
    """A setting, with its value in each run."""

    setting: str
    values: tuple[str | None, ...]


class Side:
    """A run's decided attempts, by task and by the version of the task that each was judged against."""

    def __init__(self, result: RunResult) -> None:
        self.result = result
        self.versions: dict[str, dict[Version, list[Attempt]]] = {}
        for task in result.run.tasks:
            own = self.versions[task.id] = {}
            for attempt in result.by_task[task.id]:
                if attempt.outcome in DECIDED:
                    version = (attempt.stimulus or task.stimulus, attempt.grading or task.grading)
                    own.setdefault(_NO_DIGESTS if attempt.imported else version, []).append(attempt)

    def attempts(self, task: str, version: Version) -> list[Attempt]:
        own = self.versions[task]
        return own.get(version) or own.get(_NO_DIGESTS, [])

    def grid(self, paired: Mapping[str, Version]) -> dict[str, stats.Tally]:
        rows = {task: [each.outcome for each in self.attempts(task, version)] for task, version in paired.items()}
        return {task: stats.Tally(row.count("pass"), len(row), len(row)) for task, row in rows.items()}

    def narrowed(self, paired: Mapping[str, Version]) -> RunResult:
        """The run as if it had held the paired tasks alone."""
        result = self.result
        kept = {each.id for task, version in paired.items() for each in self.attempts(task, version)}
        attempts = tuple(
            each for each in result.attempts if each.id in kept or (each.task in paired and each.outcome not in DECIDED)
        )
        run = replace(
            result.run,
            tasks=tuple(task for task in result.run.tasks if task.id in paired),
            planned_attempts=None if result.run.planned_attempts is None else len(attempts),
        )
        return RunResult(run, attempts, Spend(), result.guarded)


def pair_tasks(sides: Sequence[Side]) -> tuple[dict[str, Version], list[LeftOut]]:
    """The tasks that every side decided in one version, and the rest. Attempts without digests fit any version."""
    paired: dict[str, Version] = {}
    left_out: list[LeftOut] = []
    for task in dict.fromkeys(task for side in sides for task in side.versions):
        if lacking := tuple(side.result.id for side in sides if task not in side.versions):
            left_out.append(LeftOut(task, "missing", lacking))
            continue
        if lacking := tuple(side.result.id for side in sides if not side.versions[task]):
            left_out.append(LeftOut(task, "undecided", lacking))
            continue
        known = [side.versions[task] for side in sides if _NO_DIGESTS not in side.versions[task]]
        common = [each for each in known[0] if all(each in own for own in known)] if known else [_NO_DIGESTS]
        if not common:
            stimuli = set.intersection(*({stimulus for stimulus, _ in own} for own in known))
            left_out.append(LeftOut(task, "grading" if stimuli else "stimulus"))
            continue
        version = max(common, key=lambda each: (sum(len(own[each]) for own in known), str(each)))
        if _exemptions_differ([side.attempts(task, version) for side in sides]):
            left_out.append(LeftOut(task, "grading"))
            continue
        paired[task] = version
        if mixed := tuple(side.result.id for side in sides if len(side.versions[task]) > 1):
            left_out.append(LeftOut(task, "partly", mixed))
    return paired, left_out


def _exemptions_differ(sides: Sequence[Sequence[Attempt]]) -> bool:
    """Whether the third digest differs between the sides that have it. An older release stored none."""
    digests = [{attempt.exemptions for attempt in attempts if attempt.exemptions} for attempts in sides]
    known = [own for own in digests if own]
    return bool(known) and not set.intersection(*known)


def differences(runs: Sequence[Run], tasks: Collection[str]) -> list[Difference]:
    """The settings that differ. Those of a task's environment are looked at for these tasks only."""
    settings = [dict(_settings(run, runs, tasks)) for run in runs]
    found = []
    for name in dict.fromkeys(name for own in settings for name in own):
        values = [own.get(name) for own in settings]
        # A baseline has no model settings and an imported run has none at all, which their labels already say.
        recorded = [value for value, run in zip(values, runs, strict=True) if _records(run, name, tasks)]
        if len(set(recorded)) > 1:
            found.append(Difference(name, tuple(values)))
    return found


def _records(run: Run, setting: str, tasks: Collection[str]) -> bool:
    if setting.startswith(("tasks.", "environment.")) and not {task.id for task in run.tasks}.issuperset(tasks):
        return False
    if run.baseline:
        return setting == "repeat" or setting.startswith("environment.")
    return not run.imported


def _settings(run: Run, runs: Sequence[Run], tasks: Collection[str]) -> Iterator[tuple[str, str | None]]:
    yield from {"model": run.model, "agent": run.agent, "repeat": str(run.repeat)}.items()
    yield from _flat("", {key: value for key, value in codec.plain(run.model_settings or {}).items() if key != "name"})
    yield from _flat("", {key: value for key, value in run.settings.items() if key not in _BOOKKEEPING})
    yield "overlay", run.overlay and f"files #{run.overlay[:6]}"
    yield "omit", _shown(", ".join(run.omit) or None)
    yield from _flat("versions.", run.versions)
    if len({each.agent for each in runs}) == 1:
        yield from _flat("agent.", run.agent_definition)
    if len({each.model for each in runs}) == 1:
        yield from _flat("prices.", run.prices.get(run.model) or {})
    shared = [task for task in run.tasks if task.id in tasks]
    for name in _LIMITS:
        yield f"tasks.{name}", _per_task({task.id: getattr(task, name) for task in shared})
    environments = {task.id: run.environments[task.id] for task in shared if task.id in run.environments}
    for name in _ENVIRONMENT:
        yield f"environment.{name}", _per_task({task: getattr(each, name) for task, each in environments.items()})


def _flat(prefix: str, settings: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(f"{prefix}{key}.", value)
        else:
            yield f"{prefix}{key}", _shown(value)


def _per_task(values: Mapping[str, Any]) -> str | None:
    counts = Counter(_shown(value) for value in values.values())
    if len(counts) <= 1:
        return next(iter(counts), None)
    return _shown(", ".join(sorted(f"{value or 'none'} ({times})" for value, times in counts.items())))


def _shown(value: Any) -> str | None:
    """A long value is cut, and ends with a digest so that two that differ still look different."""
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return text if len(text) <= 60 else f"{text[:40]}... #{sha256(text.encode('utf-8', 'backslashreplace'))[:6]}"
