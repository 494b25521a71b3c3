"""`run --dry-run`: every setting with its default filled in, and the likely cost. Nothing is started or written."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import closing
from statistics import fmean
from typing import IO

from scorecard.agents import build_agent
from scorecard.agents.instructions import instruction_choices
from scorecard.archive import Archive
from scorecard.errors import UsageError
from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.prepare import usable_backends
from scorecard.protocols import Progress, Store
from scorecard.provider import check_model
from scorecard.provider.usage import Prices
from scorecard.records import SCHEMA, Json, Run, Task
from scorecard.runner import resume
from scorecard.runner.plan import plan_runs, private_paths
from scorecard.runner.request import RunRequest
from scorecard.suite import toolchain_for
from scorecard.util import codec


class _UnwrittenStore(HashingStore):
    """Reads what the archive has, and writes nothing to it."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self._archived = archive.store

    def open(self, digest: str) -> IO[bytes]:
        try:
            return super().open(digest)
        except KeyError:
            return self._archived.open(digest)


def preview(request: RunRequest, archive: Archive, progress: Progress) -> Json:
    """Describe the runs that a request would start, and their tasks."""
    store = _UnwrittenStore(archive)
    choice = request.sandbox
    if request.resume:
        runs = resume.resumed(request, [archive.run(run_id) for run_id in resume.find_runs(request, archive)])
        choice = resume.sandbox_choice(request, runs)
    else:
        runs = plan_runs(request, archive, store, progress, check_keys=False)
    for run in runs:
        if run.model_settings and (problem := _first_problem(run)):
            progress(f"Warning: {problem}")
    tasks = list({task.id: task for run in runs for task in run.tasks}.values())
    obstacles: list[str] = []
    baselines = all(run.baseline for run in runs) and not request.like
    backend = next(usable_backends(choice, tasks, private_paths(request.suite, archive), baselines, obstacles), None)
    for obstacle in obstacles:
        progress(f"Not using {obstacle}")
    name, uses_images = None, True
    if backend:
        with closing(backend):
            name, uses_images = backend.name, backend.uses_images
    return {
        "schema": SCHEMA,
        "dry_run": True,
        "backend": name,
        "results": str(archive.folder),
        "until_decided": request.until_decided or runs[0].stopping is not None,
        "runs": [_describe_run(run, archive, store, bool(request.resume)) for run in runs],
        "tasks": [_describe_task(task, store, choice.image, uses_images, request.budget) for task in tasks],
    }


def _first_problem(run: Run) -> str | None:
    assert run.model_settings
    try:
        check_model(run.model_settings)
        build_agent(run.agent_definition, run.model_settings, Prices(run.prices))
    except UsageError as error:
        return str(error)
    notice: str | None = run.agent_definition.get("notice")
    return notice


def _describe_run(run: Run, archive: Archive, store: Store, resuming: bool) -> Json:
    left = Counter({task.id: run.repeat for task in run.tasks})
    if resuming:
        left.subtract(attempt.task for attempt in archive.attempts(run) if attempt.outcome != "error")
    return {
        "label": run.label,
        "model": run.model,
        "agent": run.agent,
        "baseline": run.baseline,
        "repeat": run.repeat,
        "attempts": left.total(),
        "jobs": run.settings.get("jobs"),
        "api_base": run.model_settings and run.model_settings.api_base,
        "params": run.model_settings.params if run.model_settings else {},
        "instructions": [" or ".join(paths) for paths in instruction_choices(run.agent_definition)],
        "overlay": list(tree.load(run.overlay, store)),
        "omit": list(run.omit),
        "price": run.prices.get(run.model),
        "budget_usd": _most_cost(run, left),
        "estimate": None if run.baseline else _estimate(run, left, archive),
    }


def _most_cost(run: Run, left: dict[str, int]) -> float | None:
    limits = []
    budgets = {task.id: run.settings.get("budget") or task.budget or 0 for task in run.tasks}
    if all(budgets.values()):
        limits.append(sum(budget * left[task] for task, budget in budgets.items()))
    if total := run.settings.get("total_budget"):
        limits.append(total)
    return min(limits, default=None)


def _estimate(run: Run, left: dict[str, int], archive: Archive) -> Json | None:
    """Earlier attempts' tokens at today's price: this model's own if it has any, else those of other models."""
    # A tier goes by the size of one prompt, which an attempt's sums do not tell.
    prices = Prices({name: {**price, "tiers": []} for name, price in run.prices.items()})
    stimuli = {task.stimulus: task.id for task in run.tasks}
    earlier = [each for each in archive.runs() if any(task.stimulus in stimuli for task in each.tasks)]
    for own in (True, False):
        costs: defaultdict[str, list[float]] = defaultdict(list)
        for other in (each for each in earlier if ((each.model, each.agent) == (run.model, run.agent)) == own):
            for attempt in archive.attempts(other):
                same_price = own and other.prices.get(run.model) == run.prices.get(run.model)
                cost = attempt.cost_usd if same_price else prices.cost(run.model, attempt.tokens)
                if cost is not None and attempt.outcome != "error" and attempt.stimulus in stimuli:
                    costs[stimuli[attempt.stimulus]].append(cost)
        if costs:
            means = {task: fmean(each) for task, each in costs.items()}
            typical = fmean(means.values())
            return {
                "cost_usd": sum(means.get(task, typical) * number for task, number in left.items()),
                "attempts": sum(map(len, costs.values())),
                "same_model": own,
            }
    return None


def _describe_task(task: Task, store: Store, image: str | None, uses_images: bool, budget: float | None) -> Json:
    source = tree.load(task.source, store)
    toolchain = toolchain_for(task, source, store, needs_image=uses_images and not image)
    chosen = image or (task.dockerfile.dockerfile if task.dockerfile else toolchain.image)
    described: Json = codec.plain(task)
    rubric = None
    if task.needs_grade:
        rubric = "its own" if task.rubric else "built-in"
    return described | {
        "files": sum(entry.kind != "dir" for entry in source.values()),
        "hidden": len(tree.load(task.hidden, store)),
        "image": chosen if uses_images else None,
        "setup": toolchain.setup,
        "budget": budget or task.budget,
        "tests": task.tests and {"to_fix": len(task.tests.fix), "to_keep": len(task.tests.keep)},
        "rubric": rubric,
        "solution": task.solution and task.solution.name,
        # Numbered, since their names are hints to whoever plays the task.
        "right": [f"right {number}" for number in range(1, len(task.right) + 1)],
        "wrong": [f"wrong {number}" for number in range(1, len(task.wrong) + 1)],
    }
