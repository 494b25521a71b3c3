"""Store a task's folders and answers, and work out its three digests."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scorecard.errors import SuiteError, TooLarge, UsageError
from scorecard.files import tree
from scorecard.files.store import FolderStore, sha256
from scorecard.protocols import Store
from scorecard.records import Answer, Build, Entry, Json, Task
from scorecard.suite import defaults
from scorecard.suite.document import read_text, shown
from scorecard.suite.history import read_commit
from scorecard.suite.live_keys import KeyGuard, guarded, refuse_keys_in
from scorecard.suite.protection import default_protect, exempted_by_solution
from scorecard.suite.services import data_files, read_services
from scorecard.suite.spec import AnswerSpec, TaskSpec

RECIPE = "v1:sha256:"
# The keys that count for each digest where the user wrote them. A change here needs a new RECIPE.
_KEYS = {
    "stimulus": (
        *("prompt", "image", "setup", "workdir", "network", "env", "services", "platform"),
        *("memory", "cpus", "timeout", "command_timeout", "max_steps", "budget"),
    ),
    "grading": ("verify", "guard", "regression_test", "protect", "read_only", "verify_in", "verify_timeout", "junit"),
}


def seal(spec: TaskSpec, store: Store) -> Task:
    """Make a task from its spec, with its defaults, its stored folders and its digests."""
    store = guarded(store)
    ignore = defaults.ignore_with(spec.settings.get("ignore", ()))
    overlay_ignore = [glob for glob in ignore if glob in defaults.IGNORE and not glob.startswith(".env")]
    services = read_services(spec.settings.get("services", {}))
    commit = None
    try:
        if spec.repo and spec.commit:
            source, commit = read_commit(spec.repo, spec.commit, ignore, spec.private, store)
        elif spec.sandbox:
            source = _scan(spec.sandbox, ignore, spec, store)
        else:
            source = {path: _inline_file(text, store) for path, text in spec.files.items()}
        hidden = tree.scan(spec.hidden, store, overlay_ignore) if spec.hidden else {}
        stored: Json = {
            "ignore": (*data_files(services), *ignore),
            "services": services,
            "source": tree.save(source, store),
            "commit": commit,
            "hidden": tree.save(hidden, store) if hidden else None,
            "dockerfile": _build(spec.dockerfile, spec, store) if spec.dockerfile else None,
            "rubric": spec.rubric,
            "solution": _answer(spec.solution, overlay_ignore, store) if spec.solution else None,
            "tests": spec.tests,
            "right": tuple(_answer(each, overlay_ignore, store) for each in spec.right),
            "wrong": tuple(_answer(each, overlay_ignore, store) for each in spec.wrong),
        }
        _refuse_keys(spec, stored, store)
    except OSError as error:
        raise SuiteError(f"{spec.origin}: task `{spec.id}`: cannot read {error.filename}: {error.strerror}.") from error
    except (TooLarge, SuiteError, UsageError) as error:
        raise SuiteError(f"{spec.origin}: task `{spec.id}`: {error}") from error
    usual: Json = {"read_only": spec.settings["verify"] == "manual"}
    if "protect" not in spec.settings:
        usual["protect"] = default_protect(spec.settings["verify"], spec.settings.get("guard"), source | hidden, store)
    task = Task(**(usual | spec.settings | stored))
    parts = parts_of(spec, task, trees_of(task, store))
    return replace(
        task,
        stimulus=RECIPE + _hash(parts["stimulus"]),
        grading=RECIPE + _hash(parts["grading"]),
        exemptions=RECIPE + _hash(exempted_by_solution(task, store)),
    )


def _refuse_keys(spec: TaskSpec, stored: Json, guard: KeyGuard) -> None:
    refuse_keys_in({f"`{key}`": value for key, value in (*spec.settings.items(), ("rubric", spec.rubric))})
    if not guard.has_withheld:
        return
    source = stored["source"]
    guard.refuse("the source", source, tree.load(source, guard), "Take the key out, or list the file in `ignore`.")
    folders = {"the hidden files": stored["hidden"], "the build": stored["dockerfile"] and stored["dockerfile"].context}
    for answer in filter(None, (stored["solution"], *stored["right"], *stored["wrong"])):
        if answer.kind == "folder":
            folders[answer.name] = answer.ref
        else:
            guard.refuse(answer.name, answer.ref, {}, "Take the key out.")
    for name, ref in folders.items():
        if ref:
            guard.refuse(name, ref, tree.load(ref, guard), "Take the key out.")


def trees_of(task: Task, store: Store) -> dict[str, dict[str, Entry]]:
    """The folders that count for a task's digests, by the name of their part."""
    refs = {"source": task.source, "hidden": task.hidden, "dockerfile": task.dockerfile and task.dockerfile.context}
    trees = {part: tree.load(ref, store) for part, ref in refs.items() if isinstance(ref, str)}
    return {part: files for part, files in trees.items() if any(each.kind != "dir" for each in files.values())}


def parts_of(spec: TaskSpec, task: Task, trees: dict[str, dict[str, Entry]]) -> dict[str, dict[str, str]]:
    """Hash each part that each digest covers."""
    parts = {
        side: {key: _hash(spec.settings[key]) for key in keys if key in spec.settings} for side, keys in _KEYS.items()
    }
    for part, files in trees.items():
        parts["grading" if part == "hidden" else "stimulus"][part] = tree.digest(files)
    if task.dockerfile:
        parts["stimulus"]["dockerfile name"] = _hash(task.dockerfile.dockerfile)
    if task.rubric is not None:
        parts["grading"]["rubric"] = _hash(task.rubric)
    if task.tests:
        parts["grading"]["tests"] = _hash([task.tests.fix, task.tests.keep])
    return parts


def _hash(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def _inline_file(text: str, store: Store) -> Entry:
    return tree.file_entry(text.encode(), store, 0o755 if text.startswith("#!") else 0o644)


def _scan(folder: Path, ignore: Sequence[str], spec: TaskSpec, store: KeyGuard) -> dict[str, Entry]:
    """A folder without the suite's own files, should it hold them."""
    folder, private = folder.resolve(), set(spec.private)
    if isinstance(store.store, FolderStore):
        objects = store.store.folder.resolve()
        private |= {objects, objects.parent} if objects.name == "objects" else {objects}
    inside = [path.relative_to(folder).as_posix() for path in private if folder in path.parents]
    return tree.scan(folder, store, [*ignore, *map(tree.exact_glob, sorted(inside))])


def _build(dockerfile: Path, spec: TaskSpec, store: KeyGuard) -> Build:
    """A Dockerfile that copies nothing has no other context, so its neighbours can change without drift."""
    context: dict[str, Entry] = {}
    if re.search(r"^[ \t]*(ONBUILD\s+)?(COPY|ADD)\s|--mount", read_text(dockerfile), re.IGNORECASE | re.MULTILINE):
        listed = dockerfile.with_name(".dockerignore")
        lines = [line.strip() for line in read_text(listed).split("\n")] if listed.is_file() else []
        # Docker matches from the context's top, where git matches at any depth.
        globs = [re.sub(r"^(!?)(\.?/)?", r"\1/", line, count=1) for line in lines if line and line[0] != "#"]
        litter = defaults.IGNORE if dockerfile.parent == spec.sandbox else defaults.LITTER
        try:
            context = _scan(dockerfile.parent, [*litter, *globs], spec, store)
        except (ValueError, re.error) as error:
            raise SuiteError(f"{shown(listed)}: {error}") from error
    context[dockerfile.name] = tree.file_entry(dockerfile.read_bytes(), store)
    return Build(dockerfile.name, tree.save(context, store))


def _answer(answer: AnswerSpec, ignore: Sequence[str], store: Store) -> Answer:
    if isinstance(answer.content, str):
        ref = store.put(answer.content.encode())
    elif answer.kind == "folder":
        ref = tree.save(tree.scan(answer.content, store, ignore), store)
    elif answer.kind == "patch":
        with open(answer.content, "rb") as file:
            ref = store.put(file)
    else:
        ref = store.put(read_text(answer.content).encode())
    return Answer(answer.name, answer.kind, ref)
