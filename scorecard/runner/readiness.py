"""Gets runs ready before the first token: proves their tasks, and builds and installs their agents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from scorecard.agents import build_agent
from scorecard.agents.baselines import NoModel, answered_tree
from scorecard.archive import causes
from scorecard.errors import AgentError
from scorecard.files import tree
from scorecard.files.gitignore import without_gitignored
from scorecard.files.patches import render_patch
from scorecard.prepare import Preparer, Start
from scorecard.protocols import Agent, Finish, Job, Layer, Model, Progress
from scorecard.provider import open_model
from scorecard.provider.usage import Prices
from scorecard.records import ChangeSize, Run
from scorecard.verify.proof import Proven, prove_all


@dataclass(frozen=True)
class Worker:
    """Who does a run's tasks. A baseline has no `agent`. A program that was installed has `tools` and a `version`."""

    agent: Agent | None
    model: Model
    tools: Mapping[str, Layer | None] = field(default_factory=dict)  # by task id
    version: str | None = None


def build_worker(run: Run, progress: Progress) -> Worker:
    """Build a run's agent and model. It starts no sandbox, so a mistake in either is refused at once."""
    if run.model_settings is None:
        return Worker(None, NoModel())
    prices = Prices(run.prices)
    agent = build_agent(run.agent_definition, run.model_settings, prices)
    if notice := run.agent_definition.get("notice"):
        progress(notice.strip())
    return Worker(agent, open_model(run.model_settings, prices))


def installed(worker: Worker, run: Run, preparer: Preparer, progress: Progress) -> Worker:
    """Install the worker's program, if it is one, for the platform of each task's image."""
    if "command" not in run.agent_definition:
        return worker
    from scorecard.agents.command.agent import CommandAgent

    assert isinstance(worker.agent, CommandAgent)
    backend = preparer.backend
    platforms = {task.id: backend.platform_of(preparer.image_for(task)[1], task.platform) for task in run.tasks}
    try:
        programs = {each: worker.agent.install(backend, progress, each) for each in dict.fromkeys(platforms.values())}
    except AgentError as error:
        return replace(worker, agent=_Uninstalled(str(error)))
    tools = {task: programs[platform].tools for task, platform in platforms.items()}
    return replace(worker, tools=tools, version=next(iter(programs.values())).version)


def prove_runs(runs: Sequence[Run], preparer: Preparer, jobs: int, progress: Progress) -> list[dict[str, Proven]]:
    """Give each run's proofs by task id. A task that several runs share is proved, and warned of, once."""
    proofs: dict[tuple[object, ...], Proven] = {}
    found = []
    for run in runs:
        has_git = run.settings.get("git")
        keys = {task.id: (task.id, task.stimulus, task.grading, task.exemptions, has_git) for task in run.tasks}
        unproved = [task for task in run.tasks if keys[task.id] not in proofs]
        for task_id, proven in prove_all(preparer.for_run(run), unproved, jobs, progress).items():
            proofs[keys[task_id]] = proven
        found.append({task_id: proofs[key] for task_id, key in keys.items()})
    warnings = [text for each in proofs.values() for text in (*each.start.environment.warnings, *each.warnings)]
    for warning in dict.fromkeys(warnings):
        progress(f"Warning: {warning}")
    return found


def described(run: Run, proven: Mapping[str, Proven], worker: Worker) -> Run:
    """Add to a run what getting it ready has shown. A resumed run keeps the environments and version it began with."""
    versions = dict(run.versions)
    if worker.version:
        versions.setdefault("agent", worker.version)
    sizes = {task: size for task, each in proven.items() if (size := _solution_size(each.start))}
    return replace(
        run,
        environments=run.environments or {task: each.start.environment for task, each in proven.items()},
        marks={task: each.marks for task, each in proven.items() if each.marks},
        versions=versions,
        solution_sizes=sizes,
    )


def drift_warnings(run: Run, proven: Mapping[str, Proven], worker: Worker) -> tuple[str, ...]:
    """Say what has changed under a resumed run since it began."""
    warnings = []
    moved = [task for task, was in run.environments.items() if was.image_id != proven[task].start.environment.image_id]
    if moved:
        warnings.append(f"The image changed after the run began, for {', '.join(moved)}.")
    was = run.versions.get("agent")
    if worker.version and worker.version != was:
        warnings.append(f"The agent's version changed after the run began, from {was} to {worker.version}.")
    return tuple(warnings)


def _solution_size(start: Start) -> ChangeSize | None:
    """A solution that is a script or a text has no size that could be set beside a patch."""
    solution = start.task.solution
    if solution is None or solution.kind not in ("folder", "patch"):
        return None
    changes = tree.compare(start.tree, answered_tree(start, solution))
    shown = without_gitignored(changes, start.tree, start.store)
    return causes.size_of(render_patch(start.tree, shown, start.store))


@dataclass(frozen=True)
class _Uninstalled:
    """An agent whose program did not install: its attempts are errors, which a resume retries."""

    why: str

    def work(self, job: Job) -> Finish:
        raise AgentError(self.why)
