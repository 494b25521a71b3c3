"""Write new suites and tasks. Nothing that is already there is overwritten."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scorecard.authoring.suite_text import INCLUDE, NewTask, entry_text, with_include, with_tasks
from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.protocols import Store
from scorecard.records import Entry, Json, Tree
from scorecard.suite import defaults
from scorecard.suite.document import Document, read_text, shown
from scorecard.suite.load import builtin_path, load_as_included, load_suite, schema
from scorecard.suite.spec import TaskSpec
from scorecard.suite.task_keys import RESERVED_IDS, Written, as_list, read_settings
from scorecard.util.atomic import replacing

_GIT_RULES = {
    ".gitignore": "/results/\n",
    ".gitattributes": "# Git must keep these line ends, or a clone would drift from the lock.\n"
    "/sandboxes/** -text\n/rubrics/** -text\n",
}


def under(folder: str, files: Tree) -> dict[str, Entry]:
    """Put a tree inside a folder."""
    return {f"{folder}/{path}": entry for path, entry in files.items()}


def init_suite(path: Path) -> None:
    """Copy the shipped suite to `path` and its folder."""
    starter, store = builtin_path("starter"), HashingStore()
    # A default would also reach the user's own tasks, whose code may be private.
    text = read_text(starter).replace("defaults:\n  visibility: public\n", INCLUDE)
    text = re.sub(r"^    area: .*\n", r"\g<0>    visibility: public\n", text, flags=re.MULTILINE)
    files = {path.name: tree.file_entry(text.encode(), store), "tasks/.gitkeep": tree.file_entry(b"", store)}
    for name in ("sandboxes", "rubrics"):
        files |= under(name, tree.scan(starter.with_name(name), store, defaults.IGNORE))
    if os.path.lexists(path.parent / "tasks/.gitkeep"):
        del files["tasks/.gitkeep"]
    with _writing(path.parent, _with_git_rules(path.parent, files, store), store):
        load_suite(path)


def tasks_in(path: Path) -> tuple[TaskSpec, ...]:
    """Return a suite's tasks. It may be empty or absent."""
    if not _data_of(path):
        return ()
    return load_suite(path, allow_empty=True).tasks


def ids_in(path: Path) -> set[str]:
    """Return the ids that a suite has taken, in lower case."""
    return {task.id.lower() for task in tasks_in(path)}


def prices_in(path: Path) -> dict[str, Json]:
    """Return a suite's prices. It may be empty or absent."""
    if not _data_of(path):
        return {}
    return load_suite(path, allow_empty=True).prices


def defaults_of(path: Path) -> Json:
    """Return a suite's `defaults`, as written. A suite that is broken, or could not take a new task, is refused."""
    tasks_in(path)
    data = _data_of(path)
    if not isinstance(data, dict):
        return {}
    _task_place(data, path)
    return data.get("defaults") or {}


def _data_of(path: Path) -> Json | list[Json]:
    if not path.exists() or not re.search(r"^[ \t]*(?!---\s*$)[^#\s]", read_text(path), re.MULTILINE):
        return {}
    data: Json | list[Json] = Document(read_text(path), shown(path), schema()).data
    return data or {}


def check_new_id(name: str, path: Path) -> None:
    """Refuse a name that a new task of this suite cannot have."""
    rules = schema()["$defs"]["keys"]["properties"]["id"]
    if not re.search(rules["pattern"], name):
        raise UsageError(f"A task's name {rules['errorMessage']}, not `{name[:200]}`.")
    if name.lower() in RESERVED_IDS:
        raise UsageError(f"`{name}` is the name of a file in every run's folder. Choose another.")
    if name.lower() in ids_in(path):
        raise UsageError(f"{shown(path)} already has a task `{name}`. Choose another name.")


def problems_of(task: NewTask) -> list[str]:
    """List what is wrong with the values of a task's keys, without file and line."""
    document = Document(entry_text(task, "./"), "", schema())
    document.validate()
    if not document.problems:
        read_settings({key: Written(value, document, (0, key), Path()) for key, value in document.data[0].items()})
    return [problem.split(": ", 2)[-1] for problem in document.problems]


def as_included(task: NewTask, suite: Path, scratch: Path, store: Store) -> TaskSpec:
    """Write a task in an empty folder, and read it back with a suite's defaults. The suite is not changed."""
    entry = tree.file_entry(entry_text(task, "./").encode(), store)
    tree.write_folder({**task.files, "task.yml": entry}, store, scratch)
    if not _data_of(suite):
        suite = scratch / "absent.yml"  # an empty file is no suite yet
    (spec,) = load_as_included(scratch / "task.yml", suite)
    return spec


def add_tasks(path: Path, tasks: Sequence[NewTask], store: Store, *, are_checked: bool = False) -> list[Path]:
    """Add all these tasks to a suite, which is made if need be, or none. Return the file that defines each.

    If they `are_checked`, by `as_included`, the suite's other tasks are read again only where its own file changes.
    """
    files = {name: entry for task in tasks for name, entry in task.files.items()}
    data = _data_of(path)
    text = ""
    if path.exists():
        text = read_text(path)
    else:
        files = _with_git_rules(path.parent, files | {path.name: tree.file_entry(b"", store)}, store)
    edited = text
    homes = []
    if isinstance(data, list):  # the short form has no `include`, so it takes the tasks itself
        edited = with_tasks(text, tasks)
        homes = [path] * len(tasks)
    else:
        if "include" not in data:
            edited = with_include(text)
        place = _task_place(data, path)
        up = Path(os.path.relpath(".", place.parent)).as_posix() + "/"
        for task in tasks:
            name = place.with_name(task.id + place.suffix)
            files[name.as_posix()] = tree.file_entry(entry_text(task, up).encode(), store)
            homes.append(path.parent / name)
    with _writing(path.parent, files, store):
        before = path.read_bytes()
        try:
            if edited != text:
                rewrite_file(path, edited)
            if edited != text or not are_checked:
                load_suite(path)
        except BaseException:
            if path.read_bytes() != before:
                _rewrite(path, before)
            raise
    return homes


def rewrite_file(path: Path, text: str) -> None:
    """Give a file a new text, whole or not at all, keeping its line ends and its mode."""
    if b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    _rewrite(path, text.encode())


def _rewrite(path: Path, data: bytes) -> None:
    mode = path.stat().st_mode
    with replacing(path.resolve()) as file:
        os.fchmod(file.fileno(), mode)
        file.write(data)


def _task_place(data: Json, path: Path) -> Path:
    """Return the first glob like `tasks/*.yml` among those that the suite includes."""
    includes = as_list(data.get("include", "tasks/*.yml"))
    for each in includes:
        found = re.fullmatch(r"(?:\./)?(?:(.+?)/)??(?:\*\*/)?\*\.(ya?ml|y\*ml)", each.replace("\\", "/"))
        if found and not glob.has_magic(found[1] or "") and tree.is_safe(found[1] or "x"):
            return Path(found[1] or ".") / f"*.{found[2].replace('*', '')}"
    raise SuiteError(f"{shown(path)} would not pick up a new task's file. Add `tasks/*.yml` to its `include`.")


def _with_git_rules(folder: Path, files: Tree, store: Store) -> dict[str, Entry]:
    missing = {name: text for name, text in _GIT_RULES.items() if not os.path.lexists(folder / name)}
    return {**files, **{name: tree.file_entry(text.encode(), store) for name, text in missing.items()}}


@contextmanager
def _writing(folder: Path, files: Tree, store: Store) -> Iterator[None]:
    """Write files, and take them away again if anything fails. Each task's folder must be new."""
    groups: dict[str, dict[str, Entry]] = {}
    for name, entry in files.items():
        parts = [name]
        if name.startswith(("sandboxes/", "rubrics/")):
            parts = name.split("/", 2)
        groups.setdefault("/".join(parts[:2]), {})["".join(parts[2:])] = entry
    if taken := [shown(folder / name) for name in groups if os.path.lexists(folder / name)]:
        raise UsageError(f"{taken[0]} is already there. Nothing was written: use another folder or name.")
    new_folders = {each for name in groups for each in (folder / name).parents if not each.exists()}
    try:
        for name, group in groups.items():
            if "" in group:
                tree.write_folder({Path(name).name: group[""]}, store, (folder / name).parent)
            else:
                tree.write_folder(group, store, folder / name)
        yield
    except BaseException:
        for path in (folder / name for name in groups):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif os.path.lexists(path):
                path.unlink()
        for path in sorted(new_folders, reverse=True):
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        raise
