"""Rust: the toolchain that the project names, fetched crates, and a `target` that holds only their builds."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from scorecard.files import tree
from scorecard.records import Json
from scorecard.suite.toolchain.project import (
    Dependency,
    Project,
    Recipe,
    TestCommands,
    one_after_another,
    step,
    table,
    tables,
)

_TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")
_SETTINGS = ("Cargo.lock", ".cargo/config.toml", ".cargo/config", *_TOOLCHAIN_FILES)
_TARGET_KINDS = {"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}
_EMPTY_PROGRAM = "fn main() {}\n"


def recipe(project: Project) -> Recipe:
    """Work out how to set a Rust project up."""
    if "Cargo.lock" in project.source:
        has_dependencies = bool(re.search(r"^source = ", project.text("Cargo.lock"), re.MULTILINE))
    else:
        has_dependencies = "Cargo.toml" in project.source and bool(declared(project))
    found = groundwork(project)
    if project.tests_only:
        # Each check compiles the project anew, and debug information is much of that time and most of the size.
        found += Recipe(variables={"CARGO_PROFILE_DEV_DEBUG": "0"})
    if not has_dependencies:
        return found
    own = [str(table(project.data(path), "package").get("name", "")) for path in project.named("Cargo.toml")]
    # Cargo may have to bring the lock file up to date, which it cannot do once the network is off.
    steps = Recipe(install=("cargo fetch",), warm=(step("warm_rust", *filter(None, own)),), build=("cargo fetch",))
    return found + steps + _skeleton(project)


def groundwork(project: Project) -> Recipe:
    """Work out how to get the toolchain that the project names, which rustup cannot do once the network is off."""
    for path in _TOOLCHAIN_FILES:
        if path in project.source:
            channel = table(project.data(path), "toolchain").get("channel", project.text(path).strip())
            if not re.fullmatch(r"\w[\w.-]*", str(channel)):
                channel = "stable"
            return Recipe(install=(step("choose_rust", str(channel)),), manifests=project.entries([path]))
    return Recipe()


def _skeleton(project: Project) -> Recipe:
    """The manifests, with an empty program wherever Cargo would look for the project's code."""
    manifests = project.named("Cargo.toml")
    stand_ins: dict[str, str] = {}
    for manifest in manifests:
        folder, data = posixpath.dirname(manifest), project.data(manifest)
        usual = [posixpath.join(folder, name) for name in ("src/lib.rs", "src/main.rs", "build.rs")]
        named = [table(data, "lib").get("path"), table(data, "package").get("build")]
        for kind, home in _TARGET_KINDS.items():
            named += [each.get("path", f"{home}/{each.get('name')}.rs") for each in tables(data.get(kind))]
        paths = [path for path in usual if path in project.source]
        paths += [posixpath.normpath(posixpath.join(folder, name)) for name in named if isinstance(name, str)]
        if "package" in data and not paths:
            paths = usual[:1]
        stand_ins |= {path: _EMPTY_PROGRAM for path in paths if tree.is_safe(path)}
    return Recipe(manifests=project.entries([*manifests, *_SETTINGS]), stand_ins=stand_ins)


def declared(project: Project) -> set[Dependency]:
    """List the crates that the manifests ask for, but for the project's own."""
    found = set()
    for path in project.named("Cargo.toml"):
        data = project.data(path)
        holders: list[Json] = [data, table(data, "workspace"), *table(data, "target").values()]
        for holder in holders:
            for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
                for name, written in table(holder, kind).items():
                    if table(written).keys().isdisjoint(("path", "workspace")):
                        found.add(Dependency(name, f"{name} {written}", is_plain="git" not in table(written)))
    return found


def add(before: Project, after: Project, new: Sequence[Dependency], *, trusted: bool) -> Recipe:
    """Work out how to fetch more crates. Cargo runs none of their code to do so."""
    return Recipe(install=("cargo fetch",)) + _skeleton(after)


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those in some files."""
    if "Cargo.toml" not in project.source:
        return None
    command = "cargo test --no-fail-fast"
    whole = command
    if "workspace" in project.data("Cargo.toml"):
        whole += " --workspace"
    by_crate: dict[str, list[str]] = {}
    for path in files:
        crate = project.nearest("Cargo.toml", path)
        inside = posixpath.relpath(path, crate or ".")
        target = re.match(r"tests/([^/]+?)(\.rs$|/)", inside)
        is_target = target and (target[2] == ".rs" or posixpath.join(crate, target[0], "main.rs") in project.source)
        finds_targets = table(project.data(posixpath.join(crate, "Cargo.toml")), "package").get("autotests", True)
        option = "--tests"
        if target and is_target and finds_targets:
            option = step("--test", target[1])
        by_crate.setdefault(crate, []).append(option)
    near = []
    for crate, options in sorted(by_crate.items()):
        words = [command, *dict.fromkeys(options)]
        if crate:
            words.append(step("--manifest-path", f"{crate}/Cargo.toml"))
        near.append(" ".join(words))
    return TestCommands(whole, one_after_another(near or [whole]))
