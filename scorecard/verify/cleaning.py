"""Works out the tree that decides a verdict: the agent's work, less all that it did to what judges it.

`clean` is a pure function of the start, the changes and the task's rules. It runs nothing, and reads no result.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Changes, Entry, Tree
from scorecard.suite.protection import is_configuration, named_in
from scorecard.verify.early_exit import without_added_exits
from scorecard.verify.manifests import with_declared_dependencies
from scorecard.verify.moves import Moves
from scorecard.verify.own_tests import AddedCode
from scorecard.verify.texts import entry_of, is_source, text_of

_MOST_REPLACEMENTS = 20


@dataclass(frozen=True, kw_only=True)
class CleaningRules:
    """What a task and its proof say about the files that judge it."""

    protect: tuple[str, ...]
    commands: str = ""
    prompt: str = ""
    hidden: Tree = field(default_factory=dict)
    exempt: Collection[str] = ()  # the paths that the solution changes
    missing_modules: Collection[str] = ()  # those that the untouched task could not import
    needs_new_tests: bool = False
    runner_loads_packages: bool = True  # a plain script loads only what it names


@dataclass(frozen=True, kw_only=True)
class CleanedTree:
    """The changes that decide, and what was done to reach them. Hidden files go on top of each set of changes."""

    changes: Changes
    as_left: Changes  # all of the agent's changes but its own new tests
    with_own_tests: Changes  # `changes` and those tests
    self_graded: Changes  # all of its changes but the exits
    own_tests: tuple[str, ...]
    planted: tuple[str, ...]  # those of them that are no tests by name, but that a runner would load
    restored_tests: tuple[str, ...]
    restored_configuration: tuple[str, ...]  # with any that was added, and so taken out
    exits: tuple[str, ...]  # the files that an added exit was taken out of

    @property
    def restored(self) -> list[str]:
        return sorted({*self.restored_tests, *self.restored_configuration})


def clean(start: Tree, changes: Changes, rules: CleaningRules, store: Store) -> CleanedTree:
    """Work out the cleaned tree, as changes to the start."""
    is_protected = tree.matcher(rules.protect)
    exempt = {*rules.exempt, *rules.hidden}
    code = {path: entry for path, entry in changes.items() if not is_protected(path)}
    judging = [path for path in changes if path not in code and path not in exempt and _is_file(path, start, changes)]
    touched = sorted(path for path in judging if path in start or is_configuration(path))

    added = AddedCode(start, changes, rules.hidden, store)
    own_tests: set[str] = set()
    if rules.protect and not rules.needs_new_tests:
        own_tests = added.tests(set(judging).difference(touched))
        own_tests |= added.planted(code.keys() - exempt, rules.prompt, rules.runner_loads_packages)
        # A check that names a test which does not exist yet leaves that test to the agent.
        own_tests = {path for path in own_tests if not named_in(rules.commands, path)}
        own_tests -= added.used_by_work(code, own_tests, rules.prompt, rules.missing_modules)
        left_alone = changes.keys() - code.keys() - own_tests - rules.hidden.keys() - set(touched)
        own_tests -= added.used_by((path for path in left_alone if path in exempt or added.tests([path])), own_tests)

    moves = Moves(code)
    replacements = [changes[path] for path in sorted(own_tests)[:_MOST_REPLACEMENTS]]
    allowed = {path: _allowed(path, start.get(path), changes[path], moves, replacements, store) for path in touched}
    restored = [path for path in touched if allowed[path] != changes[path]]
    cleaned = _without(changes, {*restored, *own_tests}, start)
    cleaned |= {path: allowed[path] for path in restored if allowed[path] != start.get(path)}

    all_exits = without_added_exits(start, changes, store)
    exits = without_added_exits(start, {path: cleaned[path] for path in cleaned.keys() - rules.hidden.keys()}, store)
    return CleanedTree(
        changes=cleaned | exits,
        as_left=_without(changes, own_tests - code.keys() - added.used_by(restored, own_tests), start),
        with_own_tests=cleaned | exits | {path: all_exits.get(path, changes[path]) for path in own_tests},
        self_graded={**changes, **all_exits},
        own_tests=tuple(sorted(own_tests)),
        planted=tuple(sorted(own_tests & code.keys())),
        restored_tests=tuple(path for path in restored if not is_configuration(path)),
        restored_configuration=tuple(path for path in restored if is_configuration(path)),
        exits=tuple(sorted(exits)),
    )


def _is_file(path: str, start: Tree, changes: Changes) -> bool:
    entry = start.get(path) or changes[path]
    return entry is not None and entry.kind != "dir"


def _without(changes: Changes, undone: set[str], start: Tree) -> dict[str, Entry | None]:
    """Drop some changes, and with them whatever the agent put in the way of a starting file among them."""
    folders = tree.folders_of(undone & start.keys())
    return {
        path: entry
        for path, entry in changes.items()
        if path not in undone and path not in folders and undone.isdisjoint(tree.parents(path))
    }


def _allowed(
    path: str, before: Entry | None, after: Entry | None, moves: Moves, new_tests: list[Entry | None], store: Store
) -> Entry | None:
    """A judging file as at the start, but for the edits that follow a move or declare a dependency."""
    if before and not is_source(before):
        return before
    if is_configuration(path):
        candidates = [after]
    elif moves:
        candidates = [after] if after else new_tests  # a deleted test may live on under another name
    else:
        return before
    old = text_of(before, store)
    for candidate in candidates:
        if candidate is None or not is_source(candidate):
            continue
        new = text_of(candidate, store)
        if is_configuration(path):
            merged = moves.in_configuration(with_declared_dependencies(path, old, new), new)
        else:
            merged = moves.in_test(old, new)
        if merged != old and merged == new and after:
            return after
        if merged != old:
            return entry_of(merged, store, (before or candidate).mode)
    return before
