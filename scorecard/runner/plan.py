"""Turns a request into runs, before any sandbox starts or any token is bought."""

from __future__ import annotations

import platform
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from importlib import metadata
from pathlib import Path

from scorecard.agents import load_definition
from scorecard.archive import Archive
from scorecard.errors import ScorecardError, UsageError
from scorecard.files.store import sha256
from scorecard.protocols import Progress, Store
from scorecard.provider import check_model, full_name, is_local, retirement_warning
from scorecard.provider.usage import Prices, prices_block
from scorecard.records import BASELINES, Json, ModelSettings, Run, RunSettings, Task, now
from scorecard.runner.lineup import read_lineup
from scorecard.runner.overlays import check_overlay, store_overlay
from scorecard.runner.request import RunRequest
from scorecard.runner.stopping import require_two_runs
from scorecard.suite import Suite, check_lock, load_suite, locate_suite, seal, select
from scorecard.suite.live_keys import refuse_keys_in_run
from scorecard.version import __version__

DEFAULT_JOBS = 4


@dataclass(frozen=True)
class _Tasks:
    """What all the runs of one command share. `like` is the run that the tasks were taken from."""

    tasks: tuple[Task, ...]
    suite: str | None
    repeat: int
    prices: dict[str, Json]
    like: Run | None = None


@dataclass(frozen=True)
class _SetUp:
    """What one run is to be. A baseline has no `model`."""

    request: RunRequest
    model: ModelSettings | None
    agent: Json


def plan_runs(
    request: RunRequest, archive: Archive, store: Store, progress: Progress, *, check_keys: bool = True
) -> list[Run]:
    """Plan a run for each entry of a line-up, or else for each model and agent.

    They are not stored yet, so each `id` is only a name.
    """
    if request.lineup is None:
        set_ups = _set_ups(request)
    else:
        set_ups = [set_up for entry in read_lineup(request) for set_up in _set_ups(entry)]
    if request.models and not any(set_up.model for set_up in set_ups):
        progress("A baseline calls no model, so --model is not used.")
    found = _like(request, archive, progress) if request.like else _from_suite(request, store)
    runs = []
    for set_up in set_ups:
        run = _run(set_up, found, progress)
        if request.lineup is not None:
            run = _as_entry(run, set_up.request, store, private_paths(request.suite, archive))
        elif found.like and (found.like.overlay or found.like.omit):
            run = replace(run, overlay=found.like.overlay, omit=found.like.omit)
        runs.append(run)
    if request.until_decided:
        require_two_runs(runs)
    for run in runs:
        refuse_keys_in_run(run)
        check_overlay(run, store, progress)
        if check_keys and run.model_settings:
            check_model(run.model_settings)
        require_price(run, request.total_budget)
    for model in dict.fromkeys(run.model for run in runs if not run.baseline):
        if warning := retirement_warning(model):
            progress(f"Warning: {warning}")
    return _in_order(runs)


def _set_ups(request: RunRequest) -> list[_SetUp]:
    agents = list(dict.fromkeys(request.agents)) or ["full"]
    definitions = [load_definition(name) for name in agents if name not in BASELINES]
    if definitions and not request.models:
        raise UsageError(
            "Name a model with --model, such as --model anthropic/claude-sonnet-5-5. "
            "To try the suite with no model and no key, use --agent reference."
        )
    set_ups = []
    for name in dict.fromkeys(request.models):
        model = ModelSettings(
            name=name,
            provider=request.provider,
            api_base=request.api_base,
            params=request.params,
            cache=not request.no_cache,
        )
        set_ups += [_SetUp(request, model, definition) for definition in definitions]
    return set_ups + [_SetUp(request, None, {"name": name}) for name in agents if name in BASELINES]


def _as_entry(run: Run, entry: RunRequest, store: Store, private: Sequence[Path]) -> Run:
    """Give a run what only an entry of a line-up has: an overlay, files to omit, and its label for a name."""
    if entry.overlay:
        run = replace(run, overlay=store_overlay(entry.overlay, store, private))
    if entry.label and re.search("[A-Za-z0-9]", entry.label):
        run = replace(run, id=entry.label)
    return replace(run, omit=tuple(entry.omit))


def _in_order(runs: Sequence[Run]) -> list[Run]:
    """Date the runs a millisecond apart, so that `list` and `compare` keep the order in which they were asked for."""
    first = datetime.fromisoformat(now())
    times = (first + timedelta(milliseconds=place) for place in range(len(runs)))
    return [
        replace(run, created=time.isoformat(timespec="milliseconds")) for run, time in zip(runs, times, strict=True)
    ]


def _suite(request: RunRequest) -> Suite:
    return request.suite if isinstance(request.suite, Suite) else load_suite(request.suite)


def _from_suite(request: RunRequest, store: Store) -> _Tasks:
    suite = _suite(request)
    tasks = tuple(seal(spec, store) for spec in select(suite.tasks, request.tasks, request.areas))
    check_lock(suite, tasks, store)
    return _Tasks(tasks, suite.name, suite.repeat, suite.prices)


def _like(request: RunRequest, archive: Archive, progress: Progress) -> _Tasks:
    """Take a run's tasks and limits. It may be a stranger's, whose agent, server and backend are not ours."""
    run = archive.find_run(request.like)
    if run.imported:
        raise UsageError(f"{run.id} was imported from rows, which hold no tasks to run again.")
    reverified = {attempt.task: attempt for attempt in archive.attempts(run) if attempt.verifications}
    tasks = [archive.task_of(reverified[task.id]) if task.id in reverified else task for task in run.tasks]
    prices = dict(run.prices)
    if request.suite or Path("tasks.yml").exists():
        try:
            prices |= _suite(request).prices
        except ScorecardError:
            progress("Today's suite does not load, so its `prices` are not used.")
    if run.settings.get("budget") != request.budget and request.budget is None:
        progress(f"{run.id} had --budget {run.settings['budget']}. Pass it again for the same limit.")
    if (run.overlay or run.omit) and request.lineup is None:
        progress(f"The `overlay` and `omit` of {run.id} are used again. For other ones, give a --lineup.")
    repeat = run.stopping.most if run.stopping else run.repeat
    return _Tasks(tuple(select(tasks, request.tasks, request.areas)), run.suite, repeat, prices, run)


def _answerable(baseline: str, tasks: Sequence[Task], progress: Progress) -> tuple[Task, ...]:
    key = {"reference": "solution", "wrong": "wrong"}.get(baseline)
    lacking = [task.id for task in tasks if key and not getattr(task, key)]
    if len(lacking) == len(tasks):
        raise UsageError(f"--agent {baseline} applies each task's `{key}`, and none of these has one.")
    if lacking:
        progress(f"--agent {baseline} leaves out the tasks with no `{key}`: {', '.join(lacking)}.")
    return tuple(task for task in tasks if task.id not in lacking)


def _run(set_up: _SetUp, found: _Tasks, progress: Progress) -> Run:
    request, model, agent = set_up.request, set_up.model, set_up.agent["name"]
    versions = {"scorecard": __version__, "python": platform.python_version()}
    prices = dict(found.prices)
    if model is None:
        name, short_name = f"baseline/{agent}", agent
        tasks = _answerable(agent, found.tasks, progress)
    else:
        name, tasks = full_name(model), found.tasks
        short_name = name.rpartition("/")[2]
        if agent != "full":
            short_name += f"-{agent}"
        versions["litellm"] = metadata.version("litellm")
        if (price := Prices(found.prices).lookup(name)) is not None:
            prices[name] = price
    return Run(
        id=short_name,
        created=now(),
        model=name,
        agent=agent,
        baseline=model is None,
        label=request.label,
        suite=found.suite,
        repeat=request.repeat or found.repeat,
        model_settings=model,
        agent_definition=set_up.agent,
        settings=_settings(request, model),
        versions=versions,
        prices=prices,
        tasks=tasks,
    )


def _settings(request: RunRequest, model: ModelSettings | None) -> RunSettings:
    usual_jobs = 1 if model and is_local(model) else DEFAULT_JOBS
    return RunSettings(
        jobs=request.jobs or usual_jobs,
        budget=request.budget,
        total_budget=request.total_budget,
        keep=request.keep,
        image=request.sandbox.image,
        setup_network=request.sandbox.setup_network,
        allow_network=request.sandbox.allow_network,
        git=True,
        origin=origin(),
    )


def require_price(run: Run, total_budget: float | None) -> None:
    """Refuse a budget for a model whose price is unknown."""
    budgets = [total_budget, run.settings.get("budget"), *(task.budget for task in run.tasks)]
    if not run.baseline and any(each is not None for each in budgets) and not Prices(run.prices).can_price(run.model):
        raise UsageError(
            f"A budget cannot be kept, because {run.model} has no known price. Add this to the suite, beside `tasks:`, "
            f"with the provider's prices:\n\n{prices_block(run.model)}"
        )


def origin() -> str:
    """Name this user and machine, to tell their own runs from those that came from elsewhere."""
    return sha256(f"{socket.gethostname()}:{Path.home()}".encode("utf-8", "replace"))[:16]


def private_paths(suite: Suite | str | Path | None, archive: Archive) -> list[Path]:
    """The folders that no sandbox may see."""
    try:
        return [archive.folder, (suite.path if isinstance(suite, Suite) else locate_suite(suite)).parent]
    except ScorecardError:
        return [archive.folder]
