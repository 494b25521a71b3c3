"""The lock: each task's digests, with enough beside them to name what has drifted."""

from __future__ import annotations

import json
from collections.abc import Sequence

from scorecard.errors import SuiteError
from scorecard.protocols import Store
from scorecard.records import SCHEMA, Json, Task, Tree
from scorecard.suite.document import read_text, shown
from scorecard.suite.protection import exempted_by_solution
from scorecard.suite.sealing import RECIPE, parts_of, trees_of
from scorecard.suite.spec import Suite
from scorecard.util import codec
from scorecard.util.atomic import replacing
from scorecard.util.text import listed

_SIDES = ("stimulus", "grading")
_SHORT = 16  # digits of the hashes that only explain a drift; the full digests detect it
_FILES_NAMED = 5
_MAX_BYTES = 500_000_000


def write_lock(suite: Suite, tasks: Sequence[Task], store: Store) -> list[str]:
    """Freeze these tasks, which are the whole suite. Returns what differs from the lock that was there."""
    lock = _describe(suite, tasks, store)
    try:
        changes = _drift(_read(suite), lock, whole=True) if suite.lock_path.exists() else []
    except SuiteError:
        changes = ["the lock that was there could not be read"]
    with replacing(suite.lock_path) as file:
        file.write(codec.dumps(lock, indent=2).encode() + b"\n")
    return changes


def check_lock(suite: Suite, tasks: Sequence[Task], store: Store) -> None:
    """Refuse tasks that differ from the lock. A suite with no lock is not frozen, and always passes."""
    if not suite.lock_path.exists():
        return
    lock = _read(suite)
    whole = len(tasks) == len(suite.tasks)
    drifted = [task for task in tasks if not _holds(lock["tasks"].get(task.id, {}), task)]
    problems = _drift(lock, _describe(suite, drifted, store), whole=False)
    if whole:
        problems += _removed(lock, {task.id for task in tasks})
    if problems:
        raise SuiteError(
            f"The suite has drifted from {shown(suite.lock_path)}:",
            *(f"  {problem}" for problem in problems),
            "Undo the change, or accept it with `scorecard freeze`.",
        )


def _holds(frozen: Json, task: Task) -> bool:
    """Whether a task is as it was frozen. A lock that an earlier release wrote has no `exemptions`."""
    digests = (frozen.get("stimulus"), frozen.get("grading"), frozen.get("exemptions") or task.exemptions)
    return digests == (task.stimulus, task.grading, task.exemptions)


def _describe(suite: Suite, tasks: Sequence[Task], store: Store) -> Json:
    specs = {spec.id: spec for spec in suite.tasks}
    lock: Json = {"schema": SCHEMA, "tasks": {}, "folders": {}}
    for task in sorted(tasks, key=lambda task: task.id):
        trees = trees_of(task, store)
        sides = parts_of(specs[task.id], task, trees).values()
        parts = {part: digest[:_SHORT] for side in sides for part, digest in side.items()}
        lock["tasks"][task.id] = {
            "stimulus": task.stimulus,
            "grading": task.grading,
            "exemptions": task.exemptions,
            "exempt": exempted_by_solution(task, store),
            "parts": parts,
        }
        lock["folders"] |= {parts[part]: _listing(files) for part, files in trees.items()}
    return lock


def _listing(files: Tree) -> dict[str, str]:
    listing = {}
    for path, entry in files.items():
        if entry.kind == "link":
            listing[path] = f"-> {entry.target}"
        elif entry.digest and entry.mode & 0o100:
            listing[path] = f"{entry.digest[:_SHORT]} executable"
        elif entry.digest:
            listing[path] = entry.digest[:_SHORT]
    return listing


def _read(suite: Suite) -> Json:
    name, remedy = shown(suite.lock_path), "Restore it, or write it again with `scorecard freeze`."
    try:
        lock: Json = json.loads(read_text(suite.lock_path, _MAX_BYTES))
        recipes = [task[side].startswith(RECIPE) for task in lock["tasks"].values() for side in _SIDES]
        tables = [*(task["parts"] for task in lock["tasks"].values()), *lock["folders"].values()]
        tables += [dict(enumerate(task.get("exempt") or ())) for task in lock["tasks"].values()]
        if not all(isinstance(value, str) for table in tables for value in table.values()):
            raise TypeError
    except json.JSONDecodeError as error:
        raise SuiteError(f"{name}:{error.lineno}: the lock is not valid JSON. {remedy}") from error
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise SuiteError(f"{name} is not a lock that scorecard wrote. {remedy}") from error
    if not all(recipes):
        raise SuiteError(
            f"{name} has digests of a recipe other than {RECIPE[:-1]}. Upgrade scorecard, or freeze again."
        )
    return lock


def _drift(old: Json, new: Json, whole: bool) -> list[str]:
    problems = []
    for name, now in new["tasks"].items():
        then = old["tasks"].get(name)
        if then is None:
            problems.append(f"task `{name}` was added, and was not in the lock")
            continue
        if sides := [side for side in _SIDES if then[side] != now[side]]:
            changes = []
            for part in now["parts"] | then["parts"]:
                before, after = then["parts"].get(part), now["parts"].get(part)
                if before != after:
                    files = _files_changed(old["folders"].get(before, {}), new["folders"].get(after, {}))
                    changes.append(f"{part}: {files}" if files else f"`{part}` {_verb(before, after)}")
            problems.append(f"task `{name}`, {' and '.join(sides)}: {'; '.join(changes) or 'the digest differs'}")
        if then.get("exemptions") not in (None, now["exemptions"]):
            problems.append(
                f"task `{name}`, exemptions: {_exemptions_changed(then.get('exempt') or [], now['exempt'])}"
            )
    if whole:
        problems += _removed(old, set(new["tasks"]))
    return problems


def _exemptions_changed(old: list[str], new: list[str]) -> str:
    clauses = []
    if gained := sorted(set(new) - set(old)):
        clauses.append(f"the solution lets an agent change {listed(gained)}")
    if lost := sorted(set(old) - set(new)):
        clauses.append(f"the solution no longer lets an agent change {listed(lost)}")
    return "; ".join(clauses) or "the digest differs"


def _removed(lock: Json, names: set[str]) -> list[str]:
    return [f"task `{name}` is in the lock but not in the suite" for name in lock["tasks"] if name not in names]


def _files_changed(old: dict[str, str], new: dict[str, str]) -> str:
    paths = [path for path in sorted(old | new) if old.get(path) != new.get(path)]
    named = [f"{path} {_verb(old.get(path), new.get(path))}" for path in paths[:_FILES_NAMED]]
    if len(paths) > _FILES_NAMED:
        return f"{', '.join(named)} and {len(paths) - _FILES_NAMED:,} more"
    return ", ".join(named)


def _verb(before: str | None, after: str | None) -> str:
    if before is None:
        return "was added"
    if after is None:
        return "was removed"
    same_bytes = before.removesuffix(" executable") == after.removesuffix(" executable")
    return "changed its executable bit" if same_bytes else "changed"
