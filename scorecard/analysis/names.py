"""What to call a run, so that a reader can tell it from the others."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from scorecard.records import Run
from scorecard.util.text import listed, money

_LONGEST_VALUE = 40


def short_names(runs: Sequence[Run]) -> list[str]:
    """Name each run by its label, or else by its model and the least that tells it from runs of the same model."""
    labels = Counter(run.label for run in runs)
    names: dict[str, str] = {}
    namesakes: dict[str, list[Run]] = {}
    for run in runs:
        if run.label and labels[run.label] == 1:
            names[run.id] = run.label
        else:
            namesakes.setdefault(_model_name(run), []).append(run)
    for model, group in namesakes.items():
        for run, details in zip(group, _telling_details(group), strict=True):
            names[run.id] = f"{model} ({', '.join(details)})" if details else model
    taken = Counter(names.values())
    return [names[run.id] if taken[names[run.id]] == 1 else run.id for run in runs]


def set_up_words(run: Run) -> list[str]:
    """List what a run has beyond its model and agent: parameters, an overlay and omitted files."""
    words = [_parameter(name, value) for name, value in _params(run).items()]
    if run.overlay:
        words.append("with an overlay")
    if run.omit:
        words.append(f"without {listed(run.omit, 2)}")
    return words


def set_up_key(run: Run) -> str:
    """Give a text that two runs share when they have the same set-up, whatever their dates, labels and tasks."""
    settings = run.model_settings
    parts = [run.model, run.agent, run.imported, _params(run), run.overlay, run.omit, run.settings.get("budget")]
    return json.dumps([*parts, settings is None or settings.cache], sort_keys=True)


def _model_name(run: Run) -> str:
    if run.baseline:
        return f"{run.agent} (baseline)"
    model = run.model.rsplit("/", 1)[-1]
    return f"{model} (imported)" if run.imported else model


def _telling_details(runs: Sequence[Run]) -> list[tuple[str, ...]]:
    """Take the traits in turn, and keep each one that tells more of the runs apart."""
    details: list[tuple[str, ...]] = [()] * len(runs)
    for trait in zip(*(_traits(run, runs) for run in runs), strict=True):
        longer = [(*own, word) for own, word in zip(details, trait, strict=True)]
        if len(set(longer)) > len(set(details)):
            details = longer
    return [tuple(word for word in own if word) for own in details]


def _traits(run: Run, group: Sequence[Run]) -> list[str]:
    """The same traits for each run of a group, with those that a reader would care for most first."""
    params, settings, budget = _params(run), run.model_settings, run.settings.get("budget")
    traits = [run.agent]
    for name in dict.fromkeys(name for each in group for name in _params(each)):
        traits.append(_parameter(name, params[name]) if name in params else f"default {name}")
    traits.append("with an overlay" if run.overlay else "no overlay")
    traits.append(f"overlay {run.overlay[:6]}" if run.overlay else "")
    traits.append(f"without {listed(run.omit, 2)}" if run.omit else "nothing omitted")
    traits.append(run.model.split("/")[0])
    traits.append("no cache" if settings and not settings.cache else "cached")
    traits.append(f"budget {money(budget)}" if budget else "no budget")
    traits.append(_server(settings.api_base) if settings and settings.api_base else "usual server")
    return [*traits, run.created[:10], run.created[11:19]]


def _params(run: Run) -> dict[str, object]:
    return run.model_settings.params if run.model_settings else {}


def _parameter(name: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if len(text) > _LONGEST_VALUE:
        text = text[:_LONGEST_VALUE] + "..."
    return f"{name}={text}"


def _server(address: str) -> str:
    """An address's host and port, without any password that it holds."""
    return address.split("://")[-1].split("/")[0].rpartition("@")[2]
