"""One task's keys turned into a TaskSpec: units read, paths checked, and grading material found."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.records import Json, NamedTests
from scorecard.suite.document import Document, Place, read_text, shown
from scorecard.suite.named_tests import read_named_tests
from scorecard.suite.rubric import read_rubric
from scorecard.suite.services import service_problems
from scorecard.suite.spec import AnswerSpec, TaskSpec
from scorecard.util.text import nearest

RESERVED_IDS = ("run.json", "notes.md")  # a task's folder stands beside these in a run's
_SOURCES = ("sandbox", "files", "commit")
_RIVALS = (_SOURCES, ("image", "dockerfile"))  # a task has one key of each at most
_MATERIAL = (*_SOURCES, "repo", "hidden", "dockerfile", "rubric", "tests", "solution", "right", "wrong")
_ANSWER_KINDS = {".patch": "patch", ".diff": "patch", ".sh": "script"}
_NOT_AN_ANSWER = re.compile(r"^\.|^readme|^thumbs\.db$|^__pycache__$|(~|\.orig|\.rej|\.bak)$", re.IGNORECASE)


@dataclass(frozen=True)
class Written:
    """A key's value and where it stands. Its paths are relative to `folder`."""

    value: Any
    document: Document
    place: Place
    folder: Path

    def complain(self, message: str) -> None:
        self.document.complain(self.place, message)

    # A default is one value for thousands of tasks, so the long ones are read once.
    @cached_property
    def globs(self) -> tuple[str, ...]:
        return _globs(self)

    @cached_property
    def files(self) -> dict[str, str]:
        return _files(self)


def merge(defaults: dict[str, Written], own: dict[str, Written]) -> dict[str, Written]:
    """Give a task's own keys and those of the defaults that they do not replace."""
    replaced = {key for rivals in _RIVALS if not own.keys().isdisjoint(rivals) for key in rivals}
    return {key: each for key, each in defaults.items() if key not in replaced} | own


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def path_from(folder: Path, written: str) -> Path:
    name = written.strip().replace("\\", "/").replace("\0", "\\0")
    return Path(os.path.normpath(folder / os.path.expanduser(name)))


def build_task(keys: dict[str, Written], document: Document, place: Place, homes: Sequence[Path]) -> TaskSpec | None:
    """Complains of whatever is wrong. `homes` are the folders that may hold `rubrics/`, nearest first."""
    source: tuple[str, ...] = ("sandbox", "files")
    if "commit" in keys:
        source = ("repo",)
    elif "repo" in keys and keys.keys().isdisjoint(source):
        source = ("commit",)
    for required in (("prompt",), ("verify",), source):
        faulty = (key for key, each in keys.items() if not each.document.sound(each.place))
        if keys.keys().isdisjoint(required) and not any(nearest(key[:80], required) for key in faulty):
            document.complain((*place, required[0]), " or ".join(f"`{key}`" for key in required) + " is missing.")
    keys = {key: each for key, each in keys.items() if each.document.sound(each.place)}
    for rivals in _RIVALS:
        given = [key for key in rivals if key in keys and keys[key].value is not None]
        if len(given) > 1:
            keys[given[1]].complain(f"give `{given[0]}` or `{given[1]}`, not both.")
    settings = read_settings(keys)
    name = settings.get("id")
    if name and name.lower() in RESERVED_IDS:
        keys["id"].complain(f"the id `{name}` is the name of a file in every run's folder. Choose another.")
    folders = [home / "rubrics" / name for home in homes] if name else []
    material = _Material(keys, next((each for each in folders if os.path.isdir(each)), None), settings, homes)
    try:
        rubric = material.rubric()
        solution, right, wrong = material.answers(written_answers=material.manual or rubric is not None)
        tests = material.tests()
    except SuiteError as error:
        rubric, tests, solution, right, wrong = None, None, None, (), ()
        for problem in error.problems:
            document.complain(place, problem)
    spec = TaskSpec(
        id=name or "",
        area=settings.get("area", "general"),
        origin=f"{document.name}:{document.line(place)}",
        settings=settings,
        sandbox=material.path("sandbox", "folder"),
        repo=material.path("repo", "folder") if "commit" in keys else None,
        commit=keys["commit"].value.strip() if "commit" in keys else None,
        files=keys["files"].files if "files" in keys else {},
        hidden=material.path("hidden", "folder") if "hidden" in keys else material.found("hidden"),
        dockerfile=material.dockerfile(),
        rubric=rubric,
        solution=solution,
        tests=tests,
        right=right,
        wrong=wrong,
    )
    return spec if name else None


def read_settings(keys: dict[str, Written]) -> Json:
    """The keys that name no file, in the units of Task."""
    settings = {key: each.value for key, each in keys.items() if key not in _MATERIAL and each.value is not None}
    for key, value in settings.items():
        if key.endswith("timeout"):
            settings[key] = _seconds(value)
        elif key == "services":
            settings[key] = {name: _service_settings(each) for name, each in value.items()}
            for problem in service_problems(value):
                keys[key].complain(problem)
        elif key in ("cpus", "budget"):
            settings[key] = float(value)
        elif key == "memory" and isinstance(value, str):
            number, unit = re.findall(r"([\d.]+) ?([kmg])", value.lower())[0]
            settings[key] = int(float(number) * 1024 ** ("kmg".index(unit) + 1))
        elif key in ("protect", "ignore"):
            settings[key] = keys[key].globs
        elif key == "verify" and value.strip().lower() == "manual":
            settings[key] = "manual"
        elif key == "workdir":
            settings[key] = value.rstrip("/")
        elif key == "junit":
            settings[key] = value.strip().replace("\\", "/").removeprefix("./")
        elif key == "area":
            settings[key] = value.strip()
    if settings.get("memory", 1 << 30) < 6 << 20:
        keys["memory"].complain("`memory` must be at least `6m`.")
    return settings


def _seconds(value: str | float) -> float:
    if not isinstance(value, str):
        return float(value)
    parts = re.findall(r"([\d.]+) ?([smh]?)", value.lower())
    return sum(float(number) * {"m": 60, "h": 3600}.get(unit, 1) for number, unit in parts)


def _service_settings(written: Json) -> Json:
    settings = {key: value for key, value in written.items() if value is not None}
    if "timeout" in settings:
        settings["timeout"] = _seconds(settings["timeout"])
    return settings


def _globs(written: Written) -> tuple[str, ...]:
    globs = []
    for typed in as_list(written.value):
        glob = re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\(?![\[\]#! ])", "/", typed.strip()))
        try:
            tree.matcher((glob,))
        except (ValueError, re.error):
            written.complain(f"`{written.place[-1]}`: `{typed[:80]}` is not a glob that .gitignore would take.")
        globs.append(glob)
    return tuple(globs)


def _files(written: Written) -> dict[str, str]:
    files: dict[str, str] = {}
    folders: set[str] = set()
    for typed, text in written.value.items():
        path, place = typed.replace("\\", "/").removeprefix("./"), (*written.place, typed)
        if len(path) > 1024 or not tree.is_safe(path):
            written.document.complain(place, f"`files`: `{typed[:80]}` must be a file inside the task's folder.")
        elif path in files or path in folders or any(parent in files for parent in tree.parents(path)):
            written.document.complain(place, f"`files`: `{typed[:80]}` clashes with another path.")
        else:
            files[path] = text or ""
            folders.update(tree.parents(path))
    return files


def _is_prose(text: str) -> bool:
    """Whether a value is the text itself, and not a path that was mistyped."""
    text = text.strip()
    return "\n" in text or (" " in text and not re.search(r"^\S*[/\\]|\.(md|txt|patch|diff|sh)$", text))


class _Material:
    """The files that a task's keys name, or else those in its folder under `rubrics/`."""

    def __init__(self, keys: dict[str, Written], folder: Path | None, settings: Json, homes: Sequence[Path]) -> None:
        self.keys, self.folder, self.homes = keys, folder, homes
        self.manual = settings.get("verify", "manual") == "manual"

    def found(self, name: str) -> Path | None:
        return self.folder / name if self.folder and os.path.isdir(self.folder / name) else None

    def path(self, key: str, kind: str, typed: str | None = None) -> Path | None:
        written = self.keys.get(key)
        if not written or written.value is None:
            return None
        path = path_from(written.folder, typed or written.value)
        if {"folder": os.path.isdir, "file": os.path.isfile}.get(kind, os.path.exists)(path):
            return path
        if os.path.exists(path):
            written.complain(f"`{key}`: {shown(path)} is not a {kind}.")
        else:
            written.complain(
                f"`{key}`: there is no {kind} {shown(path)[:300]}.{nearest(path.name[:80], _names(path.parent))}"
            )
        return None

    def dockerfile(self) -> Path | None:
        path = self.path("dockerfile", "file or folder")
        return self.path("dockerfile", "file", str(path / "Dockerfile")) if path and path.is_dir() else path

    def rubric(self) -> str | None:
        if written := self.keys.get("rubric"):
            if written.value and self._inline(written, written.value):
                read_rubric(written.value, "`rubric`")
                return str(written.value)
            path = self.path("rubric", "file")
        else:
            chain = [self.folder / "rubric.md"] if self.folder else []
            if self.manual:
                chain += [home / name for home in self.homes for name in ("rubrics/rubric.md", "rubric.md")]
            path = next((each for each in chain if os.path.isfile(each)), None)
        if not path:
            return None
        text = read_text(path)
        read_rubric(text, shown(path))
        return text

    def tests(self) -> NamedTests | None:
        """The tests that the task's `tests` file names, if it has one."""
        if "tests" in self.keys:
            path = self.path("tests", "file")
        else:
            usual = [name for name in _names(self.folder) if name in ("tests.yml", "tests.yaml")]
            path = self.folder / usual[-1] if self.folder and usual else None
        if path and self.manual:
            raise SuiteError(f"{shown(path)} names tests, but `verify` is `manual` and runs none.")
        return read_named_tests(path) if path else None

    def answers(
        self, written_answers: bool
    ) -> tuple[AnswerSpec | None, tuple[AnswerSpec, ...], tuple[AnswerSpec, ...]]:
        """The solution, the other right answers and the wrong ones."""
        if "solution" in self.keys:
            solutions = self._named("solution", written_answers)
        else:
            solutions = [each for each in _answers_in(self.folder) if each.name.lower().startswith("solution")]
            solutions = [each for each in solutions if (each.kind == "text") == self.manual] or solutions
            if len(solutions) > 1:
                names = " and ".join(each.name for each in solutions)
                raise SuiteError(f"{names} could each be the solution. Keep one, or name it with `solution`.")
        wrong = self._named("wrong", written_answers) if "wrong" in self.keys else _answers_in(self.found("wrong"))
        right = self._named("right", written_answers) if "right" in self.keys else _answers_in(self.found("right"))
        for answer in (*solutions, *right, *wrong):
            if answer.kind == "text" and not written_answers:
                raise SuiteError(
                    f"the answer {answer.name} is a text, which `verify` cannot judge. "
                    "Give a folder, a .patch, a .diff or a .sh file."
                )
        return next(iter(solutions), None), tuple(right), tuple(wrong)

    def _named(self, key: str, written_answers: bool) -> list[AnswerSpec]:
        answers = []
        for number, typed in enumerate(as_list(self.keys[key].value or []), 1):
            name = key if key == "solution" else f"{key}-{number}"
            if typed.startswith(("diff --git ", "--- ")) and "\n" in typed:
                answers.append(AnswerSpec(name, "patch", typed))
            elif written_answers and self._inline(self.keys[key], typed):
                answers.append(AnswerSpec(name, "text", typed))
            elif path := self.path(key, "file or folder", typed):
                answers.append(_answer(path))
        return answers

    def _inline(self, written: Written, typed: str) -> bool:
        return _is_prose(typed) and not os.path.exists(path_from(written.folder, typed))


def _names(folder: Path | None) -> list[str]:
    try:
        return sorted(os.listdir(folder)) if folder else []
    except OSError:
        return []


def _answers_in(folder: Path | None) -> list[AnswerSpec]:
    return [_answer(folder / name) for name in _names(folder) if folder and not _NOT_AN_ANSWER.search(name)]


def _answer(path: Path) -> AnswerSpec:
    return AnswerSpec(path.name, "folder" if path.is_dir() else _ANSWER_KINDS.get(path.suffix.lower(), "text"), path)
