"""Carries the dependencies that an agent declared into a manifest that is otherwise as at the start."""

from __future__ import annotations

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from pathlib import PurePosixPath
from typing import Any

Keys = tuple[str, ...]

_NODE = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_CARGO = ("dependencies", "dev-dependencies", "build-dependencies")
# Where each structured manifest declares dependencies. `*` is any key.
_TABLES: dict[str, tuple[Keys, ...]] = {
    "package.json": tuple((name,) for name in _NODE),
    "composer.json": (("require",), ("require-dev",)),
    "Cargo.toml": (
        *((name,) for name in _CARGO),
        *(("target", "*", name) for name in _CARGO),
        ("workspace", "dependencies"),
    ),
    "pyproject.toml": (
        *(("project", "dependencies"), ("project", "optional-dependencies"), ("dependency-groups",)),
        *(("tool", "poetry", "dependencies"), ("tool", "poetry", "group", "*", "dependencies")),
        *(("tool", "uv", "dev-dependencies"), ("tool", "uv", "sources")),
    ),
}
_GRADLE = r"(?m)^[ \t]*(?:\w*[iI]mplementation|api|\w*Only)\b.*$|^[ \t]*dependencies *\{|^[ \t]*\}"
# What a declaration looks like in each manifest that is read as text.
_DECLARATIONS = {
    "go.mod": r"(?m)^require \([^()]*\)|^require .*$",
    "Gemfile": r"(?m)^[ \t]*gem [^;\n]*$",
    "pom.xml": r"<dependency>(?:[^<]|<(?!/?dependency>))*</dependency>|</?dependencies>",
    "setup.cfg": r"(?m)^(?:install_requires|tests_require)\b.*(?:\n[ \t]+\S.*)*|^\[options\]",
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
}
_LOCAL = re.compile(r"^(file:|link:|\.{0,2}/)")


def with_declared_dependencies(path: str, old: str, new: str) -> str:
    """Return `old` with the dependencies of `new`. That is `new` itself when nothing else in it differs.

    A file that is no manifest, or that cannot be read as one, stays as it was.
    """
    name = PurePosixPath(path).name
    if name in _DECLARATIONS:
        return _merge_text(old, new, re.compile(_DECLARATIONS[name]))
    if name not in _TABLES:
        return old
    import tomlkit  # few attempts need it, and every run would wait for its import

    try:
        if name.endswith(".json"):
            return _merge_tables(old or "{}", new, _TABLES[name], json.loads, json.loads, _as_json) or old
        return _merge_tables(old, new, _TABLES[name], tomllib.loads, tomlkit.parse, tomlkit.dumps) or old
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return old


def _merge_tables(
    old: str,
    new: str,
    places: tuple[Keys, ...],
    read: Callable[[str], Any],
    open_for_edit: Callable[[str], Any],
    write: Callable[[Any], str],
) -> str | None:
    """Copy the tables of dependencies from one document to another. None when that would change nothing."""
    before, after, merged = read(old), read(new), open_for_edit(old)
    if not isinstance(after, Mapping):
        return None
    for place in places:
        for keys in {*_found(before, place), *_found(after, place)}:
            was, now = _at(before, keys), _at(after, keys)
            if was != now and not _redirects(was, now):
                _put(merged, keys, now)
    text = write(merged)
    if read(text) == after:
        return new
    if read(text) == before:
        return None
    return text


def _found(data: Any, place: Keys) -> Iterator[Keys]:
    """The key paths in a document that match a place."""
    if not place:
        yield ()
    elif isinstance(data, Mapping):
        for key in data:
            if place[0] in ("*", key):
                yield from ((key, *rest) for rest in _found(data[key], place[1:]))


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        if data is None:
            return None
        data = data.get(key)
    return data


def _put(document: MutableMapping[str, Any], keys: Keys, value: Any) -> None:
    for key in keys[:-1]:
        if key not in document:
            document[key] = {}
        document = document[key]
    if value is None:
        del document[keys[-1]]
    else:
        document[keys[-1]] = value


def _redirects(was: Any, now: Any) -> bool:
    """Whether a dependency that the project had now comes from a folder, where the agent could have forged it."""
    if not (isinstance(was, Mapping) and isinstance(now, Mapping)):
        return False
    return any(_is_local(now.get(name)) and not _is_local(source) for name, source in was.items())


def _is_local(source: Any) -> bool:
    if isinstance(source, Mapping):
        return "path" in source
    return bool(_LOCAL.match(str(source)))


def _as_json(data: Any) -> str:
    return json.dumps(data, indent=2) + "\n"


def _merge_text(old: str, new: str, declaration: re.Pattern[str]) -> str:
    """Keep each edit that leaves all but the declarations as they were."""

    def rest(text: str) -> list[str]:
        return declaration.sub("", text).split()

    if rest(old) == rest(new):
        return new
    merged, added = old.splitlines(keepends=True), new.splitlines(keepends=True)
    edits = difflib.SequenceMatcher(None, merged, added).get_opcodes()
    for kind, old_from, old_to, new_from, new_to in reversed(edits):
        edited = [*merged[:old_from], *added[new_from:new_to], *merged[old_to:]]
        if kind != "equal" and rest("".join(edited)) == rest(old):
            merged = edited
    return "".join(merged)
