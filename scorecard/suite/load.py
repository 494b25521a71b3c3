"""Find a suite's files, follow `include`, and put its tasks together."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scorecard.errors import SuiteError
from scorecard.records import Json, Run
from scorecard.suite.document import Document, Place, read_text, shown
from scorecard.suite.spec import Suite, TaskSpec
from scorecard.suite.task_keys import Written, as_list, build_task, merge, path_from
from scorecard.util.text import nearest

BUILTINS = ("hard", "quick", "refactor", "starter")
MAX_TASKS = 10_000
MAX_INCLUDE_DEPTH = 100
SCHEMA_PATH = Path(__file__).with_name("suite.schema.json")
_PACKAGE = Path(__file__).resolve().parents[1]


def builtin_path(name: str) -> Path:
    """Give the file of a built-in suite."""
    if name not in BUILTINS:
        raise SuiteError(f"There is no builtin:{name}. The built-in suites are {', '.join(BUILTINS)}.")
    in_wheel = _PACKAGE / "builtin" / name / "tasks.yml"
    if in_wheel.exists():
        return in_wheel
    checkout = _PACKAGE.parent
    if name == "starter":
        return checkout / "tasks.yml"
    return checkout / "suites" / name / "tasks.yml"


def locate_suite(name: str | Path | None = None, *, must_exist: bool = True) -> Path:
    """Find the file of a suite that is named by a file, a folder or builtin:NAME."""
    text = os.fspath(name or ".")
    if text.startswith("builtin:"):
        return builtin_path(text.removeprefix("builtin:"))
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if os.path.isdir(path) or not (must_exist or os.path.exists(path) or path.suffix.lower() in (".yml", ".yaml")):
        path = path / "tasks.yml"
        if not path.exists() and path.with_suffix(".yaml").exists():
            path = path.with_suffix(".yaml")
    if must_exist and not os.path.exists(path):
        hint = ""
        if text in BUILTINS:
            hint = f" Did you mean `builtin:{text}`?"
        elif os.path.isdir(path.parent):
            hint = nearest(path.name, [each.name for each in path.parent.glob("*.y*ml")])
        raise SuiteError(
            f"There is no suite at {shown(path)}.{hint} "
            "Name one with --suite, start one with `scorecard init`, or try --suite builtin:quick."
        )
    return path


def schema() -> Json:
    """Read the JSON Schema of a suite's file."""
    loaded: Json = json.loads(SCHEMA_PATH.read_text(encoding="utf-8"))
    return loaded


def load_suite(name: str | Path | None = None, *, allow_empty: bool = False) -> Suite:
    """Read and check a suite. A SuiteError lists all its problems."""
    path = locate_suite(name)
    loader = _Loader()
    settings, tasks = loader.read(path, {}, ())
    problems = [problem for document in loader.documents for problem in document.problems]
    if problems or loader.unreadable:
        raise SuiteError(*problems, *loader.unreadable)
    if not tasks and not allow_empty:
        raise SuiteError(f"{shown(path)}:1: the suite has no tasks. Add one with `scorecard new NAME`.")
    return Suite(
        name=str(name) if str(name).startswith("builtin:") else shown(path),
        path=path,
        tasks=_with_private(tasks, loader.files),
        repeat=settings.get("repeat", 4),
        prices=settings["prices"],
        lock_path=path.with_suffix(".lock"),
    )


def load_as_included(file: Path, suite: Path) -> tuple[TaskSpec, ...]:
    """Read the tasks of a file as they would be if a suite included it, and so with that suite's defaults."""
    loader = _Loader()
    inherited: dict[str, Written] = {}
    if suite.exists():
        document = Document(read_text(suite), shown(suite), loader.schema)
        document.validate()
        if isinstance(document.data, dict):
            for key, value in (document.data.get("defaults") or {}).items():
                inherited[key] = Written(value, document, ("defaults", key), suite.parent)
        loader.documents.append(document)
    _, tasks = loader.read(file, inherited, ())
    if problems := [problem for document in loader.documents for problem in document.problems]:
        raise SuiteError(*problems)
    return _with_private(tasks, {suite.resolve()})


def repositories_of(suite: Suite | str | Path | None, runs: Sequence[Run]) -> list[Path]:
    """List the repositories that some runs' tasks come from. Their later commits hold the fixes."""
    if not any(task.commit for run in runs for task in run.tasks):
        return []
    try:
        tasks = suite.tasks if isinstance(suite, Suite) else load_suite(suite).tasks
    except SuiteError:
        return []  # a run can be resumed without its suite
    return sorted({task.repo for task in tasks if task.repo})


def _with_private(tasks: list[TaskSpec], files: set[Path]) -> tuple[TaskSpec, ...]:
    """Tell each task whose folders or repository may hold the suite what to leave out of them."""
    beside = ("rubrics", "rubric.md", "results")
    private = frozenset(
        each for file in files for each in (file, file.with_suffix(".lock"), *map(file.with_name, beside))
    )
    around = {parent for file in files for parent in file.parents}

    def holds_suite(task: TaskSpec) -> bool:
        folders = task.sandbox, task.dockerfile and task.dockerfile.parent
        return bool(task.repo) or any(folder and folder.resolve() in around for folder in folders)

    return tuple(replace(task, private=private) if holds_suite(task) else task for task in tasks)


class _Loader:
    def __init__(self) -> None:
        self.schema = schema()
        self.documents: list[Document] = []
        self.unreadable: list[str] = []
        self.files: set[Path] = set()
        self.count = 0

    def read(self, path: Path, inherited: dict[str, Written], above: tuple[Path, ...]) -> tuple[Json, list[TaskSpec]]:
        """Read a file's settings and all its tasks. `above` are the files that led here, nearest first."""
        self.files |= {path.resolve(), path.parent.resolve() / path.name}
        document = Document(read_text(path), shown(path), self.schema)
        top: Json = {}
        prefix: Place = ()
        entries = document.data
        if isinstance(document.data, dict):
            top, prefix, entries = document.data, ("tasks",), document.data.get("tasks")
        if not isinstance(entries, list):
            entries = []
        self.count += len(entries)
        if self.count > MAX_TASKS:
            raise SuiteError(f"{document.name}: the suite is past the limit of {MAX_TASKS:,} tasks. Split it.")
        if "id" in top and "tasks" not in top:
            raise SuiteError(f"{document.name}:{document.line(('id',))}: a suite is a list. Put `- ` before `id`.")
        document.validate()
        self.documents.append(document)

        def keys(place: Place, mapping: Any) -> dict[str, Written]:
            if not isinstance(mapping, dict):
                return {}
            return {key: Written(value, document, (*place, key), path.parent) for key, value in mapping.items()}

        defaults = merge(inherited, keys(("defaults",), top.get("defaults")))
        if "id" in defaults:
            defaults.pop("id").complain("`id` cannot have a default: each task needs its own.")
        chain = (path, *above)
        homes = list(dict.fromkeys(file.parent for file in chain))
        own: dict[str, TaskSpec] = {}
        for index, entry in enumerate(entries):
            place = (*prefix, index)
            if isinstance(entry, dict) and (
                task := build_task(merge(defaults, keys(place, entry)), document, place, homes)
            ):
                _add(own, task, document, (*place, "id"))

        prices: Json = {}
        included: dict[str, TaskSpec] = {}
        for place, file, builtin in self.includes(document, top, chain):
            try:
                if builtin:
                    settings, tasks = self.read(file, {}, ())
                else:
                    settings, tasks = self.read(file, defaults, chain)
            except SuiteError as error:
                if self.count > MAX_TASKS:
                    raise
                self.unreadable += error.problems
                continue
            prices |= settings["prices"]
            for task in tasks:
                mine = own.get(task.id.lower())
                if mine and mine.id == task.id:
                    included[task.id.lower()] = mine
                else:
                    _add(own if mine else included, task, document, place)
        if document.sound(("prices",)):
            prices |= top.get("prices", {})
        return top | {"prices": prices}, list((included | own).values())

    def includes(self, document: Document, top: Json, chain: tuple[Path, ...]) -> list[tuple[Place, Path, bool]]:
        """List the files to read next. One that two entries name is read once."""
        found: list[tuple[Place, Path, bool]] = []
        folder, reading = chain[0].parent, {file.resolve() for file in chain}
        if not document.sound(("include",)):
            return found
        for index, name in enumerate(as_list(top.get("include", []))):
            place, builtin = ("include", index), name.startswith("builtin:")
            try:
                if builtin:
                    files = [locate_suite(name)]
                elif os.path.exists(path_from(folder, name)):
                    files = [locate_suite(path_from(folder, name))]
                    if files[0].resolve() in reading:
                        raise SuiteError(f"`{name}` leads back to a file that includes it.")
                elif any(sign in name for sign in "*?[") and "\0" not in name:
                    fixed = path_from(folder, re.sub(r"[^/\\]*[*?[].*", "", name, flags=re.DOTALL))
                    if not os.path.isdir(fixed):
                        raise SuiteError(f"there is no folder {shown(fixed)}.")
                    matches = glob.glob(name.replace("\\", "/"), root_dir=folder, recursive=True)
                    files = [path_from(folder, match) for match in sorted(matches) if (folder / match).is_file()]
                else:
                    raise SuiteError(f"there is no file {shown(path_from(folder, name))}.")
                if len(chain) > MAX_INCLUDE_DEPTH:
                    raise SuiteError(f"the files nest past the limit of {MAX_INCLUDE_DEPTH}.")
            except SuiteError as error:
                document.complain(place, f"`include`: {error}")
                continue
            for file in files:
                if file.resolve() not in self.files:
                    self.files.add(file.resolve())
                    found.append((place, file, builtin))
        return found


def _add(tasks: dict[str, TaskSpec], task: TaskSpec, document: Document, place: Place) -> None:
    first = tasks.setdefault(task.id.lower(), task)
    if first is not task:
        case = "" if first.id == task.id else ", and some disks ignore case"
        message = f"the id `{task.id}` at {task.origin} repeats `{first.id}` at {first.origin}{case}. Rename one."
        document.complain(place, message)
