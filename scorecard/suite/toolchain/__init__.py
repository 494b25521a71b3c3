"""Works out from a project's files which image it needs, how to set it up and how to run its tests.

Nothing is run here. A recipe's steps are shell text, and may call the functions in the `.sh` files of this folder.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from scorecard.errors import SuiteError
from scorecard.protocols import Store
from scorecard.records import Task, Tree
from scorecard.suite.toolchain import python
from scorecard.suite.toolchain.project import Dependency, Project, Recipe, TestCommands
from scorecard.suite.toolchain.table import LANGUAGES, marked_in, named_by

__all__ = [
    "Additions",
    "Dependency",
    "Recipe",
    "TestCommands",
    "Toolchain",
    "additions",
    "commands_for",
    "script",
    "toolchain_for",
]

_QUIET = {
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "NPM_CONFIG_FUND": "false",
    "NPM_CONFIG_AUDIT": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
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
_OFFLINE = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "file://$GOMODCACHE/cache/download", "GOSUMDB": "off"}
_KEPT_VARIABLES = '[ ! -f "$HOME/.scorecard-variables" ] || . "$HOME/.scorecard-variables"'


@dataclass(frozen=True)
class Toolchain:
    """What a task needs. `image` and the recipe's `build` are the task's own where it has an `image` or a `setup`."""

    names: tuple[str, ...]
    image: str
    recipe: Recipe
    task_variables: frozenset[str]
    project: Project

    @property
    def name(self) -> str | None:
        """The toolchain's name, unless the files point to none or to several."""
        if len(self.names) != 1:
            return None
        return self.names[0]

    @property
    def setup(self) -> str | None:
        """The steps that must succeed, on one line, to show to the user."""
        return " && ".join(dict.fromkeys(self.recipe.install + self.recipe.build)) or None

    @property
    def profile(self) -> str:
        """Shell text that exports the variables for every command."""
        if self.setup or self.recipe.warm:
            return self.profile_after_setup
        return self._exports({**_QUIET, **self.recipe.variables})

    @property
    def profile_after_setup(self) -> str:
        """The profile of a sandbox in which something was installed."""
        return self._exports({**_QUIET, **_AFTER_SETUP, **self.recipe.variables}) + _KEPT_VARIABLES + "\n"

    @property
    def offline_profile(self) -> str:
        """What lets an agent with no network declare a dependency that was downloaded for it."""
        return self._exports(_OFFLINE)

    def _exports(self, variables: dict[str, str]) -> str:
        names = [name for name in variables if name == "PATH" or name not in self.task_variables]
        return "".join(f'export {name}="{variables[name]}"\n' for name in names)


@dataclass(frozen=True)
class Additions:
    """The dependencies that some work declares and its start does not, and how to install them."""

    new: frozenset[Dependency]
    refused: frozenset[Dependency]
    recipes: tuple[Recipe, ...]


def toolchain_for(task: Task, source: Tree, store: Store, *, needs_image: bool) -> Toolchain:
    """Work out what a task needs. `needs_image` says that it runs in a container and that no flag names the image."""
    has_own_image = bool(task.image or task.dockerfile)
    default_image = needs_image and not has_own_image
    names = _candidates(task, source, default_image=default_image)
    if len(names) > 1 and default_image:
        raise SuiteError(
            f"Task `{task.id}` could need {' or '.join(names)}, to judge by its files. "
            f"Choose with `image`, such as `image: {LANGUAGES[names[0]].image}`, or with `dockerfile`."
        )
    commands = "\n".join(filter(None, (task.verify, task.guard, task.regression_test)))
    project = Project(source, store, commands, default_image, task.commit)
    languages = [LANGUAGES[name] for name in names or ["python"]]
    recipe = Recipe()
    if task.setup is None:
        for language in languages:
            if not language.gives_way or default_image or task.commit:
                recipe += language.recipe(project)
            elif not has_own_image:
                recipe += _if_possible(language.recipe(project))
    elif task.setup.strip():
        for language in languages:
            if language.groundwork:
                recipe += language.groundwork(project)
        recipe += python.around_setup(project, task.setup)
    image = task.image or languages[0].image
    return Toolchain(tuple(names), image, recipe, frozenset(task.env), project)


def _if_possible(recipe: Recipe) -> Recipe:
    """A recipe that may fail, for a sandbox whose tools the user chose, and that may have all it needs already."""
    install = tuple(f"{step} || true" for step in recipe.install)
    return replace(recipe, install=install, build=tuple(f"{step} || true" for step in recipe.build))


def _candidates(task: Task, source: Tree, *, default_image: bool) -> list[str]:
    by_program = named_by(task.verify)
    by_files = marked_in(source, giving_way=False)
    if by_program and LANGUAGES[by_program[0]].gives_way and not default_image and not task.commit:
        return by_program + by_files
    return by_program or by_files or marked_in(source, giving_way=True)


def commands_for(source: Tree, store: Store, test_files: Sequence[str] = ()) -> TestCommands | None:
    """Work out the commands that run a project's tests as it does: all of them, and those near `test_files`.

    The files may include snapshots and fixtures. Where none leads to a test, both commands run everything.
    """
    project = Project(source, store)
    marked = marked_in(source, giving_way=False) + marked_in(source, giving_way=True)
    by_files = [name for name, each in LANGUAGES.items() if any(path.endswith(each.endings) for path in test_files)]
    by_files.sort(key=lambda name: name not in marked)
    for name in by_files + marked or ["python"]:
        if found := LANGUAGES[name].commands(project, test_files):
            return found
    return None


def additions(
    toolchain: Toolchain, before: Tree, after: Tree, store: Store, *, trusted: bool, held: Set[Dependency] = frozenset()
) -> Additions:
    """Find the dependencies that `after` adds, and how to install those that are not `held` already.

    Unless the work is `trusted`, only plain ones from the index are taken.
    """
    old, changed = (
        replace(toolchain.project, source=before, store=store),
        replace(toolchain.project, source=after, store=store),
    )
    new: set[Dependency] = set()
    refused: set[Dependency] = set()
    recipes = []
    for name in toolchain.names or ("python",):
        if not (installer := LANGUAGES[name].installer):
            continue
        added = installer.declared(changed) - installer.declared(old)
        taken = sorted(each for each in added - held if trusted or each.is_plain)
        new |= added
        refused |= added.difference(taken, held)
        if taken:
            recipes.append(replace(installer.add(old, changed, taken, trusted=trusted), stands_aside=True))
    return Additions(frozenset(new), frozenset(refused), tuple(each for each in recipes if each.install))


def script(task: Task, steps: Sequence[str]) -> str:
    """Write a script that runs some of a recipe's steps, with the functions that they may call."""
    if task.setup and any(step.endswith(task.setup) for step in steps):
        return "\n".join(steps)  # a task's own `setup` runs as it was written
    if task.commit:
        # The checks of a task that someone put together may install again, offline, from a manager's downloads.
        steps = ["forget_downloads", *steps]
    return "\n".join([_functions(), *steps])


@cache
def _functions() -> str:
    names = ("common", "python", "node", "go", "rust")
    return "\n".join(Path(__file__).with_name(f"{name}.sh").read_text(encoding="utf-8") for name in names)
