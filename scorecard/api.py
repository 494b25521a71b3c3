"""The Python API: what the commands do, with records in place of printed text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scorecard.analysis import comparison
from scorecard.analysis.comparison import Comparison
from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.suite import Suite


def run(
    suite: Suite | str | Path | None = None,
    *,
    model: str | Sequence[str] = (),
    agent: str | Sequence[str] = (),
    results: str | Path | None = None,
    provider: str | None = None,
    api_base: str | None = None,
    params: Mapping[str, Any] | None = None,
    task: str | Sequence[str] = (),
    area: str | Sequence[str] = (),
    repeat: int | None = None,
    jobs: int | None = None,
    budget: float | None = None,
    total_budget: float | None = None,
    no_cache: bool = False,
    keep: bool = False,
    label: str | None = None,
    backend: str | None = None,
    image: str | None = None,
    setup_network: str | None = None,
    allow_network: bool = False,
    resume: str | Sequence[str] = (),
    like: str | None = None,
    lineup: str | Path | Sequence[Mapping[str, Any]] | None = None,
    until_decided: bool = False,
    progress: Callable[[str], None] | None = None,
) -> list[RunResult]:
    """Do what `scorecard run` does, and return a result for each run.

    `lineup` is a file, or the list of mappings that one would hold. What the command refuses raises ScorecardError.
    """
    from scorecard.prepare import SandboxChoice
    from scorecard.runner.execute import execute
    from scorecard.runner.request import Observer, RunRequest

    request = RunRequest(
        suite=suite,
        models=_listed(model),
        agents=_listed(agent),
        provider=provider,
        api_base=api_base,
        params=dict(params or {}),
        tasks=_listed(task),
        areas=_listed(area),
        repeat=repeat,
        jobs=jobs,
        budget=budget,
        total_budget=total_budget,
        no_cache=no_cache,
        keep=keep,
        label=label,
        sandbox=SandboxChoice(backend=backend, image=image, setup_network=setup_network, allow_network=allow_network),
        resume=_listed(resume),
        like=like,
        lineup=lineup,
        until_decided=until_decided,
    )
    return execute(request, _archive(suite, results), Observer(progress))


def load_run(
    name: str = "latest", *, results: str | Path | None = None, suite: Suite | str | Path | None = None
) -> RunResult:
    """Read an archived run, by its label, its id or a unique part of that, with every attempt's current outcome."""
    archive = _archive(suite, results)
    return RunResult.read(archive, archive.find_run(name))


def compare(
    *runs: RunResult | str, results: str | Path | None = None, suite: Suite | str | Path | None = None
) -> Comparison:
    """Do what `scorecard compare` does, for results or for the names of archived runs."""
    return comparison.compare(
        [load_run(each, results=results, suite=suite) if isinstance(each, str) else each for each in runs]
    )


def _archive(suite: Suite | str | Path | None, results: str | Path | None) -> Archive:
    if isinstance(suite, Suite):
        suite = suite.name if suite.name.startswith("builtin:") else suite.path
    return Archive.locate(suite, results)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
