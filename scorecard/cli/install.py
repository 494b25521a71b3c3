"""`scorecard install ci`."""

from __future__ import annotations

import json
import os
import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorecard.cli import common
from scorecard.errors import UsageError

if TYPE_CHECKING:
    from scorecard.records import Run
    from scorecard.report.nightly import Nightly, NightlyEntry
    from scorecard.suite import Suite

_AGENT_FILES = (".yml", ".yaml")


@common.command("install")
@click.argument("what", type=click.Choice(["ci"]), metavar="ci")
@click.option("--model", metavar="NAME", help="The model to run.  [default: the last one run, with its settings]")
@click.option("--agent", metavar="NAME", help="The agent to run it in.")
@click.option("--lineup", metavar="FILE", help="Run every entry of this line-up. Each needs a label.")
@click.option("--api-base", metavar="URL", help="The model's address, if it is not its provider's.")
@click.option("--repeat", type=click.IntRange(1), metavar="N", help="Attempts at each task.  [default: the suite's]")
@click.option("--budget", type=common.DOLLARS, default=0.5, help="The most that an attempt may cost.  [default: 0.50]")
@click.option("--baseline", metavar="DIR", help="A bundle to compare with.  [default: .github/scorecard-baseline]")
@click.option("--source", metavar="URL", help="Where pip gets scorecard.  [default: where this one came from]")
@click.option("--output", metavar="FILE", help="The file to write.  [default: .github/workflows/scorecard.yml]")
@common.archive_options
def install_command(
    what: str,
    model: str | None,
    agent: str | None,
    lineup: str | None,
    api_base: str | None,
    repeat: int | None,
    budget: float,
    baseline: str | None,
    source: str | None,
    output: str | None,
    suite: str | None,
    results: str | None,
) -> None:
    """Write a GitHub workflow that runs the suite every night."""
    from scorecard.report.nightly import BASELINE, WORKFLOW, Nightly
    from scorecard.report.nightly.source import installed_from, repository_root, source_for_pip
    from scorecard.suite import load_suite, locate_suite
    from scorecard.util.text import printable

    root = repository_root(Path.cwd())
    if suite is None and not locate_suite(must_exist=False).exists():
        common.say("There is no tasks.yml here, so the workflow runs builtin:quick. --suite names another.")
        suite = "builtin:quick"
    loaded = load_suite(suite)
    runs = [] if model or lineup else common.open_archive(suite, results).runs()
    # A bundle's run may be a stranger's, whose server must not be sent this user's key.
    last = next((run for run in reversed(runs) if run.model_settings and not run.settings.get("bundled")), None)
    flags = dict(_flags_of(last, agent)) if last else {}
    if agent:
        flags["--agent"] = _within(root, Path(agent), "agent") if agent.endswith(_AGENT_FILES) else agent
    if api_base:
        flags["--api-base"] = api_base
    if lineup and model:
        flags["--model"] = model
    night = Nightly(
        suite=suite if suite and suite.startswith("builtin:") else _within(root, loaded.path, "suite"),
        tasks=len(loaded.tasks),
        repeat=repeat or loaded.repeat,
        budget=budget,
        model=model or (last.model if last else None),
        source=source or source_for_pip(installed_from(), root),
        flags=(*(word for flag in flags.items() for word in flag), *_model_flags(last)),
        baseline=_within(root, Path(baseline), "baseline") if baseline else BASELINE,
        lineup=_within(root, Path(lineup), "line-up") if lineup else None,
        entries=tuple(_entries(lineup, model, agent, budget, root)) if lineup else (),
    )
    path = Path(output).expanduser() if output else Path(os.path.relpath(root / WORKFLOW))
    _create(path, night.workflow())
    click.echo(printable("\n".join(_explain(night, path, root, loaded, last))))


def _entries(lineup: str, model: str | None, agent: str | None, budget: float, root: Path) -> Iterator[NightlyEntry]:
    from scorecard.records import BASELINES
    from scorecard.report.nightly import NightlyEntry
    from scorecard.runner.lineup import read_lineup
    from scorecard.runner.request import RunRequest

    flags = RunRequest(lineup=lineup, models=[model] if model else [], agents=[agent] if agent else [])
    for entry in read_lineup(flags):
        if not entry.label:
            raise UsageError(f"A workflow tells runs apart by their labels. Give each entry of {lineup} a `label`.")
        if entry.overlay:
            _within(root, entry.overlay, "overlay")
        if entry.agents and entry.agents[0].endswith(_AGENT_FILES):
            _within(root, Path(entry.agents[0]), "agent")
        name = None
        if not entry.agents or entry.agents[0] not in BASELINES:
            name = f"{entry.provider}/{entry.models[0]}" if entry.provider else entry.models[0]
        yield NightlyEntry(entry.label, name, entry.budget or budget)


def _flags_of(run: Run, agent: str | None) -> Iterator[tuple[str, str]]:
    from scorecard.agents import preset_names

    if run.overlay or run.omit:
        raise UsageError("The last run had an `overlay` or `omit`. Name its line-up with --lineup, or give --model.")
    if run.agent not in preset_names() and not agent:
        raise UsageError(f"The last run used your own agent, {run.agent}. Name its file with --agent, or give --model.")
    if run.agent != "full":
        yield "--agent", run.agent
    if run.model_settings and run.model_settings.api_base:
        yield "--api-base", run.model_settings.api_base


def _model_flags(run: Run | None) -> Iterator[str]:
    if run and run.model_settings:
        for name, value in run.model_settings.params.items():
            yield from ("--param", f"{name}={json.dumps(value)}")
        if not run.model_settings.cache:
            yield "--no-cache"


def _within(root: Path, path: Path, what: str) -> str:
    full = path.expanduser().resolve()
    if not full.is_relative_to(root):
        raise UsageError(f"The {what} {path} is outside the repository {root}, so CI would not have it. Move it in.")
    return full.relative_to(root).as_posix()


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} exists, and is left as it is. Remove it, or name another with --output.") from None


def _explain(night: Nightly, path: Path, root: Path, suite: Suite, last: Run | None) -> Iterator[str]:
    from scorecard.provider.credentials import OPTIONAL_VARIABLES
    from scorecard.provider.usage import Prices, prices_block
    from scorecard.util.text import listed
    from scorecard.version import __version__

    on = f" on {listed(night.labels or night.models)}" if night.labels or night.models else ""
    yield f"Wrote {path}. It runs {night.suite}{on} nightly and on demand."
    yield night.most_cost
    yield "\nCommit it, then:"
    for model in night.models:
        if not Prices(suite.prices).can_price(model):
            yield "  Give the model a price, or every night is refused for want of one. In the suite, beside `tasks:`"
            yield textwrap.indent(prices_block(model).rstrip(), "    ")
    if night.model or night.lineup:
        for secret in night.secrets:
            if secret not in OPTIONAL_VARIABLES:
                yield f"  Add the secret {secret}:\n    gh secret set {secret}"
        if optional := [secret for secret in night.secrets if secret in OPTIONAL_VARIABLES]:
            yield f"  These secrets are passed on too, if you add them: {', '.join(optional)}."
    else:
        yield "  Name the model, such as openai/NAME (or write the workflow again with --model):"
        yield "    gh variable set SCORECARD_MODEL"
        yield f"  Add its provider's secret, one of {', '.join(night.secrets)}:\n    gh secret set {night.secrets[0]}"
    if night.source is None:
        yield f"  This scorecard came from a place that CI cannot reach. Give pip an address of release {__version__},"
        yield "  as git+https or a wheel (or write the workflow again with --source):"
        yield "    gh variable set SCORECARD_SOURCE"
    if any("://localhost" in flag or "://127." in flag for flag in night.flags) or "ollama" in str(night.models):
        yield "  The model is served on this machine: point `runs-on` at a runner that can reach it."
    if not (root / night.baseline).is_dir():
        stored = night.labels[0] if night.labels else "latest"
        export = ["scorecard", "export", last.id if last else stored, "--format", "bundle", "--output"]
        yield "  To fail a night that is worse than a run of today's, store and commit that run:"
        yield f"    {shlex.join([*export, os.path.relpath(root / night.baseline)])}"
