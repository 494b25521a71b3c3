"""Dependencies that a solution or an agent adds to a task's manifests.

The solution's are installed during set-up, as a layer on top of the start. An agent's are installed in each sandbox
that verifies its work, before any other file arrives. A check sees a new dependency only if the work declares it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from scorecard.errors import SandboxError, SuiteError
from scorecard.files import tree
from scorecard.files.patches import apply_patch
from scorecard.prepare.failures import SetupFailed
from scorecard.prepare.setup import Builder
from scorecard.protocols import Sandbox, Store
from scorecard.records import Task, Tree
from scorecard.suite.toolchain import Additions, Dependency, Recipe, Toolchain, additions
from scorecard.util.text import listed

_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|requirements\S*\.txt|Pipfile|package\.json|pnpm-workspace|Cargo\.toml|go\.mod"
)
_INSTALL_TIMEOUT = 600
NOTHING_ADDED = Additions(frozenset(), frozenset(), ())


@dataclass(frozen=True)
class SolutionNeeds:
    """What the solution adds. With `for_all`, even work that does not declare it is verified with it."""

    new: frozenset[Dependency] = frozenset()
    for_all: bool = False

    def serve(self, added: Iterable[Dependency]) -> bool:
        """Whether work that adds these dependencies is verified with the solution's."""
        return self.for_all or not {each.name for each in self.new}.isdisjoint(each.name for each in added)


def touches_manifests(paths: Iterable[str]) -> bool:
    """Whether any of the files may declare a dependency."""
    return any(_MANIFEST.search(path) for path in paths)


def added_by_solution(task: Task, toolchain: Toolchain, source: Tree, store: Store) -> Additions:
    """Find the dependencies that a task's solution adds. Those of a script cannot be known before it runs."""
    solution = task.solution
    if not solution or solution.kind not in ("folder", "patch") or (task.setup is not None and not task.setup.strip()):
        return NOTHING_ADDED
    if solution.kind == "folder":
        solved = tree.apply(source, tree.load(solution.ref, store))
    else:
        patch = store.read(solution.ref)
        if not _MANIFEST.search(patch.decode(errors="replace")):
            return NOTHING_ADDED
        try:
            solved = apply_patch(source, patch, store)
        except SuiteError:
            return NOTHING_ADDED  # the proof will say what is wrong with it
    if not touches_manifests(tree.compare(source, solved)):
        return NOTHING_ADDED
    return additions(toolchain, source, solved, store, trusted=True)


def needs_of(task: Task, added: Additions, store: Store) -> SolutionNeeds:
    """Decide who gets the solution's dependencies. No agent can know what only the hidden tests need."""
    if not added.new or task.commit:
        return SolutionNeeds(added.new, for_all=True)
    hidden = [store.read(entry.digest) for entry in tree.load(task.hidden, store).values() if entry.digest]
    names = [each.name.lower().replace("-", "_").encode() for each in added.new]
    is_named = any(name in text.lower().replace(b"-", b"_") for text in hidden for name in names)
    return SolutionNeeds(added.new, for_all=is_named or not all(each.is_plain for each in added.new))


def not_installed(dependencies: Iterable[Dependency], why: str) -> str:
    """Say in a sentence that some declared dependencies are missing."""
    names = sorted({f"`{each.name}`" for each in dependencies})
    noun = "dependencies"
    if len(names) == 1:
        noun = "dependency"
    return f"The new {noun} {listed(names)} could not be installed: {why}."


def install_declared(
    builder: Builder, task: Task, recipe: Recipe, new: frozenset[Dependency], notes: list[str], sandbox: Sandbox
) -> None:
    """Install what an agent declared. If the fault is the agent's, add a sentence to `notes` and go on."""
    try:
        builder.add(sandbox, task, recipe, _INSTALL_TIMEOUT)
    except SetupFailed as failure:
        if failure.reason in ("network", "disk", "missing_tool", "timeout"):
            raise SandboxError(not_installed(new, failure.cause)) from failure
        cause = failure.cause
        if failure.reason == "dependency":
            cause = "the index has no such version that is built and fits the rest"
        if not_installed(new, cause) not in notes:
            notes.append(not_installed(new, cause))
