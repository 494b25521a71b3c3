"""Finds the runs to go on with, and refuses any flag that would make their attempts unlike each other."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from scorecard.agents import load_definition
from scorecard.archive import Archive
from scorecard.errors import UsageError
from scorecard.files.store import HashingStore
from scorecard.prepare import SandboxChoice
from scorecard.prepare.choice import backend_of
from scorecard.provider import check_model
from scorecard.records import BASELINES, Json, Run
from scorecard.runner.lineup import read_lineup
from scorecard.runner.overlays import store_overlay
from scorecard.runner.plan import origin, require_price
from scorecard.runner.request import RunRequest
from scorecard.sandbox.registry import needs_consent
from scorecard.suite import select


def find_runs(request: RunRequest, archive: Archive) -> list[str]:
    """Give the ids of the runs to resume. Two runs of `--until-decided` go on together, and with no others."""
    runs = [archive.find_run(name) for name in request.resume]
    ids = list(dict.fromkeys(run.id for run in runs))
    for run in runs:
        if run.stopping is None:
            continue
        if run.stopping.rival not in archive.run_ids() or not archive.run(run.stopping.rival).stopping:
            raise UsageError(f"{run.id} goes on only beside {run.stopping.rival}, which {archive.folder} lacks.")
        if not {run.id, run.stopping.rival}.issuperset(ids):
            raise UsageError(f"{run.id} began with --until-decided, so it goes on beside {run.stopping.rival} alone.")
        return sorted([run.id, run.stopping.rival], key=lambda run_id: archive.run(run_id).created)
    return ids


def resumed(request: RunRequest, runs: Sequence[Run]) -> list[Run]:
    """Give the runs with what a resume may change: repetitions, jobs, the total budget, the label and the address."""
    if request.lineup is None:
        return [_resumed(request, run) for run in runs]
    entries = read_lineup(request)
    return [_resumed(_entry_for(run, entries), run) for run in runs]


def _entry_for(run: Run, entries: Sequence[RunRequest]) -> RunRequest:
    """The entry that started a run. It must still describe the run, down to the overlay's files."""
    candidates = [entry for entry in entries if entry.label == run.label]
    if not candidates:
        raise UsageError(f"The line-up has no entry for {run.id}. Leave --lineup out: a run has its own settings.")
    changes = [(_changes(entry, run) + _changes_to_start(entry, run), entry) for entry in candidates]
    changed, entry = min(changes, key=lambda each: len(each[0]))
    _refuse_changes(run, changed)
    return entry


def _changes_to_start(entry: RunRequest, run: Run) -> list[str]:
    changed = []
    if (entry.overlay and store_overlay(entry.overlay, HashingStore())) != run.overlay:
        changed.append("`overlay` has changed")
    if tuple(entry.omit) != run.omit:
        changed.append("`omit` has changed")
    return changed


def _refuse_changes(run: Run, changed: Sequence[str]) -> None:
    if changed:
        raise UsageError(
            f"{run.id} goes on with its own settings, and these differ:\n  " + "\n  ".join(changed) + "\n"
            f"Leave them out, or start a new run on the same tasks with --like {run.id}."
        )


def _resumed(request: RunRequest, run: Run) -> Run:
    if run.imported or run.settings.get("bundled"):
        other_way = "" if run.imported else " `run --like` runs its tasks afresh."
        raise UsageError(f"{run.id} was imported, so it cannot be resumed.{other_way}")
    if run.stopping and request.repeat and request.repeat > run.repeat:
        raise UsageError(
            f"{run.id} began with --until-decided, so its --repeat cannot be raised: its looks were planned for "
            f"{run.stopping.most}, and more would raise false winners. Start afresh with a larger --repeat."
        )
    _refuse_changes(run, _changes(request, run))
    if run.settings.get("origin") != origin():
        _require_consent(request, run)
    model = run.model_settings and replace(run.model_settings, api_base=request.api_base or run.model_settings.api_base)
    if model:
        check_model(model)
    settings = run.settings.copy()
    if request.jobs:
        settings["jobs"] = request.jobs
    if request.total_budget:
        settings["total_budget"] = request.total_budget
    if request.keep:
        settings["keep"] = True
    require_price(run, settings.get("total_budget"))
    repeat, label = request.repeat or run.repeat, request.label or run.label
    if repeat > run.repeat:
        run = replace(run, extended_from=run.extended_from or run.repeat)
    return replace(run, model_settings=model, settings=settings, repeat=repeat, label=label)


def sandbox_choice(request: RunRequest, runs: list[Run]) -> SandboxChoice:
    """Choose the sandbox that the runs began in."""
    places = {(backend_of(run), run.settings.get("image")) for run in runs}
    if len(places) > 1:
        raise UsageError("These runs used different backends or images. Resume them one at a time.")
    settings = runs[0].settings
    # Attempts of one run must be alike, so its backend is required. A stranger's run has had the user's consent.
    return replace(
        request.sandbox.as_before(runs[0]),
        backend=backend_of(runs[0]),
        setup_network=request.sandbox.setup_network or settings.get("setup_network"),
        allow_network=request.sandbox.allow_network or bool(settings.get("allow_network")),
    )


def _changes(request: RunRequest, run: Run) -> list[str]:
    model = run.model_settings
    changed = [
        f"{flag} is {given}, and was {'not given' if was is None else was}"
        for flag, given, was in (
            ("--provider", request.provider, model and model.provider),
            ("--param", _spelled(request.params), model and _spelled(model.params)),
            ("--budget", request.budget, run.settings.get("budget")),
            ("--backend", request.sandbox.backend, backend_of(run)),
            ("--image", request.sandbox.image, run.settings.get("image")),
        )
        if given and given != was
    ]
    if request.models and model and {model.name, run.model}.isdisjoint(request.models):
        changed.append(f"--model is {', '.join(request.models)}, and was {run.model}")
    definitions = [{"name": name} if name in BASELINES else load_definition(name) for name in request.agents]
    if definitions and run.agent not in [definition["name"] for definition in definitions]:
        changed.append(f"--agent is {', '.join(request.agents)}, and was {run.agent}")
    for name, definition in zip(request.agents, definitions, strict=True):
        is_file = name.lower().endswith((".yml", ".yaml"))
        if is_file and definition["name"] == run.agent and definition != run.agent_definition:
            changed.append(f"{name} has changed")
    if request.no_cache and model and model.cache:
        changed.append("--no-cache was not given")
    if request.until_decided and not run.stopping:
        changed.append("--until-decided was not given, and its looks must be planned from the start")
    if request.repeat and request.repeat < run.repeat:
        changed.append(f"--repeat is {request.repeat}, and can only rise from {run.repeat}")
    if len(select(run.tasks, request.tasks, request.areas)) < len(run.tasks):
        changed.append("--task or --area leaves out some of its tasks")
    return changed


def _spelled(params: Json) -> str | None:
    return " ".join(f"{name}={json.dumps(value, sort_keys=True)}" for name, value in sorted(params.items())) or None


def _require_consent(request: RunRequest, run: Run) -> None:
    """A run from another machine could send this user's key to its own server, or run its own code here."""
    model, choice = run.model_settings, request.sandbox
    needed = []
    if model and model.api_base and not request.api_base:
        needed.append(f"--api-base {model.api_base}")
    if model and model.params and not request.params:
        needed += [f"--param {name}={value}" for name, value in model.params.items()]
    if "class" in run.agent_definition and run.agent_definition not in map(load_definition, request.agents):
        needed.append(f"--agent {run.agent_definition['class']}")
    if needs_consent(backend_of(run)) and not choice.backend:
        needed.append(f"--backend {backend_of(run)}")
    if run.settings.get("setup_network") == "host" and not choice.setup_network:
        needed.append("--setup-network host")
    if needed:
        raise UsageError(f"{run.id} began on another machine. If you trust it, add: {' '.join(needed)}")
