"""The one table of toolchains: each one's image, how a task is known to need it, and the module that knows it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from scorecard.records import Tree
from scorecard.suite.toolchain import go, java, node, node_tests, php, python, ruby, rust
from scorecard.suite.toolchain.project import Dependency, Project, Recipe, TestCommands


class Installer(Protocol):
    """A module that can tell which dependencies some work adds, and install them."""

    def declared(self, project: Project) -> set[Dependency]: ...

    def add(self, before: Project, after: Project, new: Sequence[Dependency], *, trusted: bool) -> Recipe: ...


@dataclass(frozen=True, kw_only=True)
class Language:
    image: str
    programs: str  # a pattern for those that a check may start with
    endings: tuple[str, ...]  # of its test files
    locks: tuple[str, ...]
    markers: tuple[str, ...]
    recipe: Callable[[Project], Recipe]
    commands: Callable[[Project, Sequence[str]], TestCommands | None]
    groundwork: Callable[[Project], Recipe] | None = None  # what runs before a task's own `setup`
    installer: Installer | None = None
    # It gives way to the others where the files point to both, and its set-up may fail where the user chose the tools.
    gives_way: bool = False


LANGUAGES = {
    "python": Language(
        image="python:3.12-bookworm",
        programs=r"python[\d.]*|py\.?test|pip3?|uv|tox|nox|poetry|mypy|ruff",
        endings=(".py",),
        locks=("uv.lock", "poetry.lock", "Pipfile.lock"),
        markers=("pyproject.toml", "requirements.txt", "setup.py"),
        recipe=python.recipe,
        commands=python.commands,
        installer=python,
    ),
    "node": Language(
        image="node:22-bookworm",
        programs=r"node|npm|npx|yarn|pnpm|jest|vitest|mocha|tsc",
        endings=(".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts", ".snap", ".snapshot"),
        locks=("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
        markers=("package.json",),
        recipe=node.recipe,
        commands=node_tests.commands,
        installer=node,
    ),
    "rust": Language(
        image="rust:1-bookworm",
        programs=r"cargo|rustc",
        endings=(".rs",),
        locks=("Cargo.lock",),
        markers=("Cargo.toml",),
        recipe=rust.recipe,
        commands=rust.commands,
        groundwork=rust.groundwork,
        installer=rust,
    ),
    "go": Language(
        image="golang:1-bookworm",
        programs=r"go|gofmt",
        endings=(".go",),
        locks=("go.sum",),
        markers=("go.mod",),
        recipe=go.recipe,
        commands=go.commands,
        groundwork=go.groundwork,
        installer=go,
    ),
    "maven": Language(
        image="maven:3-eclipse-temurin-21",
        programs=r"mvnw?|javac?",
        endings=(".java", ".kt", ".scala"),
        locks=(),
        markers=("pom.xml",),
        recipe=java.maven_recipe,
        commands=java.maven_commands,
        gives_way=True,
    ),
    "gradle": Language(
        image="gradle:8-jdk21",
        programs=r"gradlew?",
        endings=(".java", ".kt", ".groovy", ".scala"),
        locks=(),
        markers=java.GRADLE_FILES,
        recipe=java.gradle_recipe,
        commands=java.gradle_commands,
        gives_way=True,
    ),
    "ruby": Language(
        image="ruby:3-bookworm",
        programs=r"ruby|bundle|rake|rspec|rails",
        endings=(".rb",),
        locks=("Gemfile.lock",),
        markers=("Gemfile",),
        recipe=ruby.recipe,
        commands=ruby.commands,
        gives_way=True,
    ),
    "php": Language(
        image="composer:2",
        programs=r"php|composer|phpunit|pest",
        endings=(".php",),
        locks=("composer.lock",),
        markers=("composer.json",),
        recipe=php.recipe,
        commands=php.commands,
        gives_way=True,
    ),
}
_BEFORE_THE_PROGRAM = re.compile(
    r"(\s*(\(|cd \S+\s*(&&|;|\n)|env\s|exec\s|sh (?=\./)|\w+=\S*\s|timeout \d\S*\s|#.*\n))*"
)


def named_by(command: str) -> list[str]:
    """Find the toolchain of the program that a command starts with."""
    words = _BEFORE_THE_PROGRAM.sub("", command, count=1).split(maxsplit=1)
    if not words:
        return []
    program = words[0].rpartition("/")[2]
    return [name for name, language in LANGUAGES.items() if re.fullmatch(language.programs, program)]


def marked_in(source: Tree, *, giving_way: bool) -> list[str]:
    """Find the toolchains that have a lock file at the top of a source, or else those that have a marker file."""
    languages = {name: each for name, each in LANGUAGES.items() if each.gives_way == giving_way}
    locked = [name for name, language in languages.items() if any(path in source for path in language.locks)]
    return locked or [name for name, language in languages.items() if any(path in source for path in language.markers)]
