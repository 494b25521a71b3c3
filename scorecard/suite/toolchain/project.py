"""A task's source as a toolchain reads it, and the forms of what a toolchain works out from it."""

from __future__ import annotations

import json
import posixpath
import shlex
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scorecard.protocols import Store
from scorecard.records import Commit, Entry, Json, Tree
from scorecard.util.text import decode_saved

_MANIFEST_BYTES = 20_000_000
_PACKAGE_ARCHIVES = (".whl", ".tgz", ".tar.gz")


@dataclass(frozen=True)
class Project:
    source: Tree
    store: Store
    commands: str = ""  # the task's checks
    default_image: bool = False  # the sandbox is a container whose image scorecard chose
    commit: Commit | None = None

    @property
    def tests_only(self) -> bool:
        """Whether to install only what the tests need. A source that someone put together gets its dev tools too."""
        return self.commit is not None

    @property
    def date(self) -> str | None:
        """The time as of which dependencies that no lock file pins are chosen."""
        if self.commit is None:
            return None
        return self.commit.manifests_changed

    def text(self, path: str) -> str:
        """Read a file, or give nothing if it is missing."""
        entry = self.source.get(path)
        if not entry or not entry.digest or entry.size > _MANIFEST_BYTES:
            return ""
        return decode_saved(self.store.read(entry.digest))

    def data(self, path: str) -> Json:
        """Read a manifest in JSON or TOML. A broken one gives nothing, since mending it may be the task."""
        try:
            if path.endswith(".json"):
                return table(json.loads(self.text(path)))
            return tomllib.loads(self.text(path))
        except (ValueError, RecursionError):
            return {}

    def named(self, *names: str) -> list[str]:
        """List the files that have one of these names, in any folder."""
        return [path for path in self.source if posixpath.basename(path) in names]

    def entries(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Pick those of the files that exist."""
        return {path: self.source[path] for path in paths if path in self.source}

    def nearest(self, name: str, path: str) -> str:
        """Find the closest folder around a path that holds a file of this name. The top folder is ''."""
        folder = posixpath.dirname(path)
        while folder.strip("/") and f"{folder}/{name}" not in self.source:
            folder = posixpath.dirname(folder)
        return folder

    def archives_in(self, text: str) -> list[str]:
        """List the packages kept in the source that a manifest names, by their file or their folder."""
        archives = [path for path in self.source if path.endswith(_PACKAGE_ARCHIVES)]
        return [path for path in archives if posixpath.basename(path) in text or posixpath.dirname(path) in text]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to set a project up. Each step is shell text.

    `install` fetches other people's code. It sees only `manifests` and `stand_ins`, so what it writes can serve every
    task that has the same ones. `warm` follows it and only fills build caches, so it may fail. `build` then sees
    the whole source of one task. `base` does a part of `warm` that needs no manifest, and so is shared more widely.
    """

    base: tuple[str, ...] = ()
    install: tuple[str, ...] = ()
    manifests: Tree = field(default_factory=dict)
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    warm: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    needs_source: bool = False  # `install` cannot do without the project's own files
    stands_aside: bool = False  # it adds to a start, so its manifests must not replace the task's
    variables: Mapping[str, str] = field(default_factory=dict)  # for every command afterwards

    def __add__(self, other: Recipe) -> Recipe:
        return Recipe(
            base=self.base + other.base,
            install=self.install + other.install,
            manifests={**self.manifests, **other.manifests},
            stand_ins={**self.stand_ins, **other.stand_ins},
            warm=self.warm + other.warm,
            build=self.build + other.build,
            needs_source=self.needs_source or other.needs_source,
            variables={**self.variables, **other.variables},
        )


@dataclass(frozen=True, order=True)
class Dependency:
    """What the manifest in `folder` asks for. `wanted` is as its installer takes it, with any version."""

    name: str
    wanted: str
    folder: str = ""
    is_plain: bool = True  # it comes from the index, and is not a test runner


@dataclass(frozen=True)
class TestCommands:
    """Commands that run all of a project's tests, and only those near some files."""

    __test__ = False  # or pytest takes it for a class of tests

    whole: str
    near: str


def table(data: Any, *keys: str) -> Json:
    """Follow keys down nested mappings. Anything but a mapping at the end gives an empty one."""
    if not isinstance(data, dict):
        return {}
    if keys:
        return table(data.get(keys[0]), *keys[1:])
    return data


def tables(data: Any) -> list[Json]:
    """Pick the mappings of a list. Anything but a list gives none."""
    if not isinstance(data, list):
        return []
    return [each for each in data if isinstance(each, dict)]


def texts(data: Any) -> list[str]:
    """Pick the strings of a list. Anything but a list gives none."""
    if not isinstance(data, list):
        return []
    return [each for each in data if isinstance(each, str)]


def step(*words: str) -> str:
    """Write a command, with its words quoted for the shell."""
    return shlex.join(words)


def in_folder(folder: str, command: str) -> str:
    """Write a command that runs in one of the project's folders."""
    if folder in ("", "."):
        return command
    return f"(cd {shlex.quote(f'./{folder}')} && {command})"


def one_after_another(commands: Sequence[str]) -> str:
    """Write a command that runs all of several, and fails if any did."""
    if len(commands) == 1:
        return commands[0]
    return "; ".join(["failed=0", *(f"{command} || failed=1" for command in commands), "test $failed = 0"])
