"""Line-ups: a list of set-ups, each of which becomes the request for one run."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path

import yaml

from scorecard.agents import load_definition
from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.records import BASELINES, Json
from scorecard.runner.request import RunRequest
from scorecard.suite.document import Document, read_text, shown

_SCHEMA = Path(__file__).with_name("lineup.schema.json")


def read_lineup(request: RunRequest) -> list[RunRequest]:
    """Give one request for each entry of `request.lineup`, with the flags as its defaults.

    A SuiteError lists every problem with its line.
    """
    for flag, given in (("--model", request.models), ("--agent", request.agents)):
        if len(set(given)) > 1:
            raise UsageError(f"With --lineup, {flag} is the default for its entries. Give it once, or add an entry.")
    document, folder = _open(request)
    document.validate()
    entries: dict[int, RunRequest] = {}
    if isinstance(document.data, list):
        for index, entry in enumerate(document.data):
            if document.sound((index,)):
                entries[index] = _with_defaults(entry, request, folder)
    _check_labels(document, entries)
    for index, entry in entries.items():
        _check_entry(document, index, entry, resuming=bool(request.resume))
    if document.problems:
        raise SuiteError(*document.problems)
    return list(entries.values())


def _open(request: RunRequest) -> tuple[Document, Path]:
    """The line-up, and the folder from which its paths are found."""
    schema = json.loads(_SCHEMA.read_bytes())
    if isinstance(request.lineup, str | Path):
        path = Path(request.lineup).expanduser()
        return Document(read_text(path), shown(path), schema, item="entry"), path.parent
    plain = json.loads(json.dumps([dict(entry) for entry in request.lineup or ()], default=os.fspath))
    return Document(yaml.safe_dump(plain, sort_keys=False), "lineup", schema, item="entry"), Path()


def _with_defaults(entry: Json, flags: RunRequest, folder: Path) -> RunRequest:
    request = replace(flags, lineup=None)
    keys = ("label", "provider", "api_base", "no_cache", "budget")
    request = replace(request, **{key: entry[key] for key in keys if key in entry})
    if "model" in entry:
        request = replace(request, models=[entry["model"].strip()])
    if "agent" in entry:
        agent = entry["agent"].strip()
        if agent.lower().endswith((".yml", ".yaml")):
            agent = str(folder / os.path.expanduser(agent))
        request = replace(request, agents=[agent])
    if "overlay" in entry:
        request = replace(request, overlay=folder / os.path.expanduser(entry["overlay"].replace("\\", "/")))
    omit = entry.get("omit", [])
    if isinstance(omit, str):
        omit = [omit]
    params = flags.params | entry.get("params", {})
    return replace(
        request,
        label=request.label and request.label.strip(),
        omit=tuple(glob.strip().removeprefix("./") for glob in omit),
        params={name: value for name, value in params.items() if value is not None},
    )


def _check_labels(document: Document, entries: dict[int, RunRequest]) -> None:
    first_lines: dict[str, int] = {}
    for index, entry in entries.items():
        if not entry.label:
            continue
        place = (index, "label")
        if entry.label == "latest":
            document.complain(place, "`latest` always names the newest run. Choose another label.")
        elif line := first_lines.get(entry.label.casefold()):
            document.complain(place, f"the label `{entry.label}` is also on line {line}. Give each run its own.")
        else:
            first_lines[entry.label.casefold()] = document.line(place)


def _check_entry(document: Document, index: int, entry: RunRequest, *, resuming: bool) -> None:
    agent = entry.agents[0] if entry.agents else "full"
    if agent not in BASELINES:
        if not entry.models and not resuming:
            document.complain((index,), "it has no `model`. Add one, or give all entries a default with --model.")
        try:
            load_definition(agent)
        except (SuiteError, UsageError) as error:
            document.complain((index, "agent"), str(error))
    if entry.overlay and not os.path.isdir(entry.overlay):
        advice = "Name a folder whose files are to be laid over each task's start."
        document.complain((index, "overlay"), f"`overlay`: {shown(entry.overlay)} is not a folder. {advice}")
    try:
        tree.matcher(tuple(entry.omit))
    except ValueError:
        document.complain((index, "omit"), "`omit` must hold globs as in .gitignore, such as AGENTS.md or docs/*.md.")
