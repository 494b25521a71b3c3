"""Turns a request into runs, before any sandbox starts or any token is bought."""

from __future__ import annotations

import platform
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from scorecard.agents import load_definition
from scorecard.archive import Archive
from scorecard.errors import ScorecardError, UsageError
from scorecard.files.store import sha256
from scorecard.protocols import Progress, Store
from scorecard.provider import check_model, full_name, is_local
from scorecard.provider.usage import Prices, prices_block
from scorecard.records import BASELINES, Json, ModelSettings, Run, Task, now
from scorecard.runner.request import RunRequest
from scorecard.suite import Suite, check_lock, load_suite, locate_suite, seal, select
from scorecard.version import __version__

DEFAULT_JOBS = 4


@dataclass(frozen=True)
class _Tasks:
    tasks: tuple[Task, ...]
    suite: str | None
    repeat: int
    prices: dict[str, Json]


def plan_runs(
    request: RunRequest, archive: Archive, store: Store, progress: Progress, *, check_keys: bool = True
) -> list[Run]:
    """One run for each model and agent, not stored yet, so that each `id` is only a name."""
    agents = list(dict.fromkeys(request.agents)) or ["full"]
    definitions = [load_definition(name) for name in agents if name not in BASELINES]
    if definitions and not request.models:
        raise UsageError(
            "Name a model with --model, such as --model anthropic/claude-sonnet-4-5. "
            "To try the suite with no model and no key, use --agent reference."
        )
    if request.models and not definitions:
        progress("A baseline calls no model, so --model is not used.")
    found = _like(request, archive, progress) if request.like else _from_suite(request, store)
    models = [
        ModelSettings(
            name=name,
            provider=request.provider,
            api_base=request.api_base,
            params=request.params,
            cache=not request.no_cache,
        )
        for name in dict.fromkeys(request.models)
        if definitions
    ]
    for model in models if check_keys else ():
        check_model(model)
    tasks_of = {name: _answerable(name, found.tasks, progress) for name in agents if name in BASELINES}
    pairs: list[tuple[ModelSettings | None, Json]] = [(model, each) for model in models for each in definitions]
    pairs += [(None, {"name": name}) for name in tasks_of]
    runs = [_run(request, found, model, agent, tasks_of.get(agent["name"], found.tasks)) for model, agent in pairs]
    for run in runs:
        require_price(run, request.total_budget)
    return runs


def _suite(request: RunRequest) -> Suite:
    return request.suite if isinstance(request.suite, Suite) else load_suite(request.suite)


def _from_suite(request: RunRequest, store: Store) -> _Tasks:
    suite = _suite(request)
    tasks = tuple(seal(spec, store) for spec in select(suite.tasks, request.tasks, request.areas))
    check_lock(suite, tasks, store)
    return _Tasks(tasks, suite.name, suite.repeat, suite.prices)


def _like(request: RunRequest, archive: Archive, progress: Progress) -> _Tasks:
    """Only tasks and limits are taken: the run may be a stranger's, whose agent, server and backend are not ours."""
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
    return _Tasks(tuple(select(tasks, request.tasks, request.areas)), run.suite, run.repeat, prices)


def _answerable(baseline: str, tasks: Sequence[Task], progress: Progress) -> tuple[Task, ...]:
    key = {"reference": "solution", "wrong": "wrong"}.get(baseline)
    lacking = [task.id for task in tasks if key and not getattr(task, key)]
    if len(lacking) == len(tasks):
        raise UsageError(f"--agent {baseline} applies each task's `{key}`, and none of these has one.")
    if lacking:
        progress(f"--agent {baseline} leaves out the tasks with no `{key}`: {', '.join(lacking)}.")
    return tuple(task for task in tasks if task.id not in lacking)


def _run(request: RunRequest, found: _Tasks, model: ModelSettings | None, agent: Json, tasks: tuple[Task, ...]) -> Run:
    name = full_name(model) if model else f"baseline/{agent['name']}"
    short = name.rpartition("/")[2]
    price = Prices(found.prices).lookup(name) if model else None
    return Run(
        id=short if model is None or agent["name"] == "full" else f"{short}-{agent['name']}",
        created=now(),
        model=name,
        agent=agent["name"],
        baseline=model is None,
        label=request.label,
        suite=found.suite,
        repeat=request.repeat or found.repeat,
        model_settings=model,
        agent_definition=agent,
        settings={
            "jobs": request.jobs or (1 if model and is_local(model) else DEFAULT_JOBS),
            "budget": request.budget,
            "total_budget": request.total_budget,
            "keep": request.keep,
            "image": request.sandbox.image,
            "setup_network": request.sandbox.setup_network,
            "allow_network": request.sandbox.allow_network,
            "origin": origin(),
        },
        versions={"scorecard": __version__, "python": platform.python_version()}
        | ({"litellm": metadata.version("litellm")} if model else {}),
        prices=found.prices | ({} if price is None else {name: price}),
        tasks=tasks,
    )


def require_price(run: Run, total_budget: float | None) -> None:
    budgets = [total_budget, run.settings.get("budget"), *(task.budget for task in run.tasks)]
    if not run.baseline and any(each is not None for each in budgets) and Prices(run.prices).lookup(run.model) is None:
        raise UsageError(
            f"A budget cannot be kept, because {run.model} has no known price. Add this to the suite, beside `tasks:`, "
            f"with the provider's prices:\n\n{prices_block(run.model)}"
        )


def origin() -> str:
    """Tells this user's own runs from those that came from elsewhere."""
    return sha256(f"{socket.gethostname()}:{Path.home()}".encode("utf-8", "replace"))[:16]


def private_paths(suite: Suite | str | Path | None, archive: Archive) -> list[Path]:
    """The folders that no sandbox may see."""
    try:
        return [archive.folder, (suite.path if isinstance(suite, Suite) else locate_suite(suite)).parent]
    except ScorecardError:
        return [archive.folder]
