"""Write new suites and tasks. Nothing that is already there is overwritten."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from scorecard.errors import SuiteError, UsageError
from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.protocols import Store
from scorecard.records import Entry, Json, Tree
from scorecard.suite import defaults
from scorecard.suite.document import Document, read_text, shown
from scorecard.suite.load import builtin_path, load_suite, schema
from scorecard.suite.task_keys import RESERVED_IDS, Written, as_list, read_settings

_INCLUDE = "include:\n  - tasks/*.yml  # `scorecard new NAME` writes its tasks here\n"
_GIT_RULES = {
    ".gitignore": "/results/\n",
    ".gitattributes": "# Git must keep these line ends, or a clone would drift from the lock.\n"
    "/sandboxes/** -text\n/rubrics/** -text\n",
}


@dataclass(frozen=True)
class NewTask:
    """`keys` and `files` have paths from the suite's folder. `comments` stand above the keys that they name."""

    id: str
    keys: Json
    files: Tree
    comments: dict[str, str] = field(default_factory=dict)


def under(folder: str, files: Tree) -> dict[str, Entry]:
    return {f"{folder}/{path}": entry for path, entry in files.items()}


def init_suite(path: Path) -> None:
    """Copy the shipped suite to `path` and its folder."""
    starter, store = builtin_path("starter"), HashingStore()
    # A default would also reach the user's own tasks, whose code may be private.
    text = read_text(starter).replace("defaults:\n  visibility: public\n", _INCLUDE)
    text = re.sub(r"^    area: .*\n", r"\g<0>    visibility: public\n", text, flags=re.MULTILINE)
    files = {path.name: tree.file_entry(text.encode(), store), "tasks/.gitkeep": tree.file_entry(b"", store)}
    for name in ("sandboxes", "rubrics"):
        files |= under(name, tree.scan(starter.with_name(name), store, defaults.IGNORE))
    if os.path.lexists(path.parent / "tasks/.gitkeep"):
        del files["tasks/.gitkeep"]
    with _writing(path.parent, _with_git_rules(path.parent, files, store), store):
        load_suite(path)


def ids_in(path: Path) -> set[str]:
    """The ids that a suite has taken, in lower case. It may be empty or absent."""
    exists = path.exists() and not _is_blank(read_text(path))
    return {task.id.lower() for task in load_suite(path, allow_empty=True).tasks} if exists else set()


def check_new_id(name: str, path: Path) -> None:
    rules = schema()["$defs"]["keys"]["properties"]["id"]
    if not re.search(rules["pattern"], name):
        raise UsageError(f"A task's name {rules['errorMessage']}, not `{name[:200]}`.")
    if name.lower() in RESERVED_IDS:
        raise UsageError(f"`{name}` is the name of a file in every run's folder. Choose another.")
    if name.lower() in ids_in(path):
        raise UsageError(f"{shown(path)} already has a task `{name}`. Choose another name.")


def problems_of(task: NewTask) -> list[str]:
    """What is wrong with the values of a task's keys, without file and line."""
    document = Document(_entry(task, "./"), "", schema())
    document.validate()
    if not document.problems:
        read_settings({key: Written(value, document, (0, key), Path()) for key, value in document.data[0].items()})
    return [problem.split(": ", 2)[-1] for problem in document.problems]


def add_tasks(path: Path, tasks: Sequence[NewTask], store: Store) -> list[Path]:
    """Add all these tasks to a suite, which is made if need be, or none. Returns the file that defines each."""
    folder = path.parent
    text = read_text(path) if path.exists() else ""
    blank = _is_blank(text)
    data = {} if blank else Document(text, shown(path), schema()).data
    files = {name: entry for task in tasks for name, entry in task.files.items()}
    if isinstance(data, list):  # the short form has no `include`, so it takes the tasks itself
        indent = "".join(re.findall(r"^( *)-(?:\s|$)", text, re.MULTILINE)[:1])
        addition = "".join("\n" + re.sub(r"(?m)^(?=.)", indent, _entry(task, "./")) for task in tasks)
        homes = [path] * len(tasks)
    else:
        addition = "" if "include" in data else "\n" * (not blank) + _INCLUDE
        place = _task_folder(as_list(data.get("include", "tasks/*.yml")), path)
        up = Path(os.path.relpath(".", place.parent)).as_posix() + "/"
        names = [place.with_name(task.id + place.suffix).as_posix() for task in tasks]
        files |= {
            name: tree.file_entry(_entry(task, up).encode(), store) for name, task in zip(names, tasks, strict=True)
        }
        homes = [folder / name for name in names]
    if not path.exists():
        files = _with_git_rules(folder, files | {path.name: tree.file_entry(b"", store)}, store)
    with _writing(folder, files, store):
        before = path.read_bytes()
        try:
            _append(path, before, text, addition)
            load_suite(path)
        except BaseException:
            if path.read_bytes() != before:
                path.write_bytes(before)
            raise
    return homes


def _is_blank(text: str) -> bool:
    return not re.search(r"^[ \t]*[^#\s]", text, re.MULTILINE)


def _append(path: Path, before: bytes, text: str, addition: str) -> None:
    if not addition:
        return
    addition = "\n" * (text[-1:] not in ("", "\n")) + addition
    if b"\0" in before or before.decode("utf-8", "ignore").encode() != before:
        path.write_bytes((text + addition).encode())  # it was in another encoding, which cannot be mixed with UTF-8
        return
    with open(path, "a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(addition)


def _task_folder(includes: list[str], path: Path) -> Path:
    """The first glob like `tasks/*.yml` among those that the suite includes."""
    for each in includes:
        found = re.fullmatch(r"(?:\./)?(?:(.+?)/)??(?:\*\*/)?\*\.(ya?ml|y\*ml)", each.replace("\\", "/"))
        if found and not glob.has_magic(found[1] or "") and tree.is_safe(found[1] or "x"):
            return Path(found[1] or ".") / f"*.{found[2].replace('*', '')}"
    raise SuiteError(f"{shown(path)} would not pick up a new task's file. Add `tasks/*.yml` to its `include`.")


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        odd_breaks = re.search("[\x85\u2028\u2029]", value)
        return super().represent_scalar(tag, value, '"' if odd_breaks else "|" if "\n" in value else style)


def _entry(task: NewTask, up: str) -> str:
    lines = []
    for key, value in {"id": task.id, **task.keys}.items():
        lines += [f"# {line}" for line in task.comments.get(key, "").splitlines()]
        if value is not None:
            data = {key: up + value if key in ("sandbox", "dockerfile") else value}
            text = yaml.dump(data, Dumper=_Dumper, allow_unicode=True, width=10**6, sort_keys=False)
            lines += text.removesuffix("\n...\n").split("\n")[: None if text.endswith("\n...\n") else -1]
    return "- " + "".join(f"  {line}\n" if line else "\n" for line in lines)[2:]


def _with_git_rules(folder: Path, files: Tree, store: Store) -> dict[str, Entry]:
    missing = {name: text for name, text in _GIT_RULES.items() if not os.path.lexists(folder / name)}
    return {**files, **{name: tree.file_entry(text.encode(), store) for name, text in missing.items()}}


@contextmanager
def _writing(folder: Path, files: Tree, store: Store) -> Iterator[None]:
    """Write files, and take them away again if anything fails. Each task's folder must be new."""
    groups: dict[str, dict[str, Entry]] = {}
    for name, entry in files.items():
        parts = name.split("/", 2) if name.startswith(("sandboxes/", "rubrics/")) else [name]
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
