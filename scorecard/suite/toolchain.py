"""The one table of toolchains: each one's image, how a task is known to need it, and what it installs."""

from __future__ import annotations

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scorecard.errors import SuiteError
from scorecard.protocols import Store
from scorecard.records import Json, Task, Tree
from scorecard.util.text import decode_saved

_VENV = "python3 -m venv .venv"
_PIP = ".venv/bin/python -m pip install --quiet"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_MANIFEST_BYTES = 5_000_000


@dataclass(frozen=True)
class Toolchain:
    """`image` and `setup` are the task's own where it has them. `profile` is shell text for every command."""

    name: str | None
    image: str
    setup: str | None
    profile: str


@dataclass(frozen=True)
class _Project:
    source: Tree
    store: Store
    commands: str
    default_image: bool

    def text(self, path: str) -> str:
        entry = self.source.get(path)
        if not entry or not entry.digest or entry.size > _MANIFEST_BYTES:
            return ""
        return decode_saved(self.store.read(entry.digest))

    def data(self, path: str) -> Json:
        """A manifest, or nothing if it is broken: mending it may be the task."""
        try:
            return _table(json.loads(self.text(path)) if path.endswith(".json") else tomllib.loads(self.text(path)))
        except (ValueError, RecursionError):
            return {}


def _table(data: Any, *keys: str) -> Json:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _python_setup(project: _Project) -> str | None:
    wanted = []
    for name in ("requirements.txt", "requirements-dev.txt", "requirements-test.txt"):
        if re.search(r"^[ \t]*[^#\s]", project.text(name), re.MULTILINE):
            wanted += ["-r", name]
    manifest = project.data("pyproject.toml")
    groups = _table(manifest, "project", "optional-dependencies"), _table(manifest, "dependency-groups")
    lists = [_table(manifest, "project").get("dependencies"), *(g.get(name) for g in groups for name in _TEST_GROUPS)]
    wanted += [each for names in lists if isinstance(names, list) for each in names if isinstance(each, str)]
    packaged = "build-system" in manifest or "setup.py" in project.source
    if packaged and (
        any(path.startswith("src/") for path in project.source)
        or "install_requires" in project.text("setup.py") + project.text("setup.cfg")
        or set(_table(manifest, "tool", "poetry", "dependencies")) - {"python"}
    ):
        wanted += ["-e", "."]
    if re.search(r"\bpy\.?test\b", project.commands) and (wanted or project.default_image) and "pytest" not in wanted:
        wanted.append("pytest")
    uses_uv = re.search(r"(?<![\w./-])uv run\b", project.commands)
    if "uv.lock" in project.source and (wanted or uses_uv):
        extra = " pytest" * ("pytest" in wanted)
        return f"{_VENV} && {_PIP} uv{extra} && .venv/bin/uv sync --frozen --inexact --link-mode copy"
    if uses_uv and (wanted or project.default_image):
        wanted.append("uv")
    return f"{_VENV} && {_PIP} {shlex.join(wanted)}" if wanted else None


def _node_setup(project: _Project) -> str | None:
    manifest = project.data("package.json")
    if not any(manifest.get(key) for key in ("dependencies", "devDependencies", "optionalDependencies", "workspaces")):
        return None
    if "pnpm-lock.yaml" in project.source:
        return "npm install --global pnpm && pnpm install --frozen-lockfile"
    if "yarn.lock" in project.source:
        return "yarn install --frozen-lockfile"
    locked = "package-lock.json" in project.source or "npm-shrinkwrap.json" in project.source
    return "npm ci" if locked else "npm install --no-package-lock"


def _rust_setup(project: _Project) -> str | None:
    if "Cargo.lock" in project.source:
        return "cargo fetch" if re.search(r"^source = ", project.text("Cargo.lock"), re.MULTILINE) else None
    manifests = [project.data(path) for path in project.source if path.rpartition("/")[2] == "Cargo.toml"]
    tables = [
        table for each in manifests for table in (each, _table(each, "workspace"), *_table(each, "target").values())
    ]
    needs = any(_table(table, f"{kind}dependencies") for table in tables for kind in ("", "dev-", "build-"))
    return "cargo fetch" if needs and "Cargo.toml" in project.source else None


def _go_setup(project: _Project) -> str | None:
    needs = re.search(r"^require\b", project.text("go.mod"), re.MULTILINE)
    return "go mod download" if needs and "vendor/modules.txt" not in project.source else None


@dataclass(frozen=True)
class _Row:
    image: str
    programs: str
    locks: tuple[str, ...]
    markers: tuple[str, ...]
    setup: Callable[[_Project], str | None]


_TABLE = {
    "python": _Row(
        "python:3.12-bookworm",
        r"python[\d.]*|py\.?test|pip3?|uv|tox|nox|poetry|mypy|ruff",
        ("uv.lock", "poetry.lock", "Pipfile.lock"),
        ("pyproject.toml", "requirements.txt", "setup.py"),
        _python_setup,
    ),
    "node": _Row(
        "node:22-bookworm",
        r"node|npm|npx|yarn|pnpm|jest|vitest|mocha|tsc",
        ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
        ("package.json",),
        _node_setup,
    ),
    "rust": _Row("rust:1-bookworm", r"cargo|rustc", ("Cargo.lock",), ("Cargo.toml",), _rust_setup),
    "go": _Row("golang:1-bookworm", r"go|gofmt", ("go.sum",), ("go.mod",), _go_setup),
}
_QUIET = {"NPM_CONFIG_UPDATE_NOTIFIER": "false", "NPM_CONFIG_FUND": "false", "NPM_CONFIG_AUDIT": "false"}
_QUIET |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
# Only the task's folder and $HOME outlast set-up, and the official images keep these elsewhere.
_AFTER_SETUP = {
    "PATH": "$PWD/.venv/bin:$PWD/node_modules/.bin:$HOME/.local/bin:$HOME/.cargo/bin:$PATH",
    "NPM_CONFIG_PREFIX": "$HOME/.local",
    "CARGO_HOME": "$HOME/.cargo",
    "GOMODCACHE": "$HOME/go/pkg/mod",
    "GOBIN": "$HOME/.local/bin",
    "GOFLAGS": "-modcacherw ${GOFLAGS:-}",
    "UV_NO_SYNC": "1",
}


def toolchain_for(task: Task, source: Tree, store: Store, *, needs_image: bool) -> Toolchain:
    """`needs_image` says that the sandbox is a container whose image nobody has chosen in the task's place."""
    default_image = needs_image and not task.image and not task.dockerfile
    names = _candidates(task.verify, source)
    if len(names) > 1 and default_image:
        raise SuiteError(
            f"Task `{task.id}` could need {' or '.join(names)}, to judge by its files. "
            f"Choose with `image`, such as `image: {_TABLE[names[0]].image}`, or with `dockerfile`."
        )
    if task.setup is None:
        commands = "\n".join(filter(None, (task.verify, task.guard, task.regression_test)))
        project = _Project(source, store, commands, default_image)
        setup = " && ".join(filter(None, (_TABLE[name].setup(project) for name in names or ["python"])))
    elif re.search(r"\bpip3? install\b", task.setup) and not re.search(r"venv|virtualenv|--user|--target", task.setup):
        setup = f"{_VENV} --system-site-packages; {task.setup}"  # or pip would write where nothing is kept
    else:
        setup = task.setup.strip() and task.setup
    variables = _QUIET | (_AFTER_SETUP if setup else {})
    lines = [f'export {key}="{value}"' for key, value in variables.items() if key == "PATH" or key not in task.env]
    name = names[0] if len(names) == 1 else None
    return Toolchain(name, task.image or _TABLE[name or "python"].image, setup or None, "\n".join(lines) + "\n")


def _candidates(verify: str, source: Tree) -> list[str]:
    command = re.sub(r"^(\s*(cd \S+\s*(&&|;|\n)|env\s|exec\s|\w+=\S*\s|timeout \d\S*\s|#.*\n))*", "", verify)
    program = "".join(command.split(maxsplit=1)[:1]).rpartition("/")[2]
    return (
        [name for name, row in _TABLE.items() if re.fullmatch(row.programs, program)]
        or [name for name, row in _TABLE.items() if any(path in source for path in row.locks)]
        or [name for name, row in _TABLE.items() if any(path in source for path in row.markers)]
    )
