"""Tells the tests that an agent added from the added code that is part of its work, whatever that is called."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from scorecard.files import tree
from scorecard.protocols import Store
from scorecard.records import Changes, Tree
from scorecard.verify.moves import module_name
from scorecard.verify.texts import text_of

# A runner loads these beside the starting tests, where they can patch the code or clash with a hidden file.
_CODE = re.compile(r"(\.(py|rb|[cm]?[jt]sx?|rs|java|kt|scala|groovy|php|cs|exs|swift|c|cc|cpp|sh|bats)|_test\.go)$")
_TEST_FOLDER = re.compile(r"(^|[/_-])(hidden|tests?|specs?|__tests__)$")  # any other may be the very package to write
_MAY_NAME_A_PACKAGE = (".py", ".toml", ".cfg", ".ini", ".sh", ".json", ".yml", ".yaml")
_IMPORT = re.compile(
    r"""(?m)^[ \t]*(?:from [\w.]+ import *\([^)]{0,5000}|(?:from|import|use|source|\.) .*)|\bmod \w+;"""
    r"""|(?:\b(?:require\w*|import\w*|include\w*|from)\W{1,3}|["'])[\w./@-]{1,300}["'>]"""
)
_WORD = re.compile(r"[\w-]+")


class AddedCode:
    """The code files among an agent's changes that the start does not have."""

    def __init__(self, start: Tree, changes: Changes, hidden: Tree, store: Store) -> None:
        self._start, self._changes, self._hidden, self._store = start, changes, hidden, store

    def tests(self, paths: Iterable[str]) -> set[str]:
        """Pick the paths that are added code."""
        return {path for path in paths if path not in self._start and _CODE.search(path)}

    def planted(self, unprotected: Iterable[str], prompt: str, runner_loads_packages: bool) -> set[str]:
        """Find added code that a runner loads unasked: in a folder of hidden tests, or a package that nothing names."""
        code = self.tests(unprotected)
        if not code:
            return set()
        hidden_only = tree.folders_of(self._hidden) - tree.folders_of(self._start)
        folders = tuple(f"{folder}/" for folder in hidden_only if _TEST_FOLDER.search(folder))
        planted = {path for path in code if path.startswith(folders)}
        if runner_loads_packages:
            packages = {path for path in code if path.endswith("/__init__.py") and module_name(path) not in prompt}
            planted |= self._unnamed(packages)
        return planted

    def used_by_work(self, code: Iterable[str], tests: set[str], prompt: str, missing: Collection[str]) -> set[str]:
        """Find the supposed tests that are part of the work: the agent's code imports them, or the task's own does."""
        if not tests:
            return set()
        work = [path for path in code if path not in tests and path not in self._hidden]
        candidates = tests - self._shadowing(tests, work)
        asked_for = {path for path in candidates if _key(path) in {*_WORD.findall(prompt), *missing}}
        wanted: set[str] = set()
        if asked_for:
            files = {**self._start, **self._hidden}
            texts = (text_of(entry, self._store) for path, entry in files.items() if _CODE.search(path))
            wanted = _imported(asked_for, "\n".join(texts))
        return wanted | self._reached([*work, *wanted], candidates)

    def used_by(self, paths: Iterable[str], tests: set[str]) -> set[str]:
        """Find the tests that the agent's edits to some files name, as a script in `package.json` may."""
        if not tests:
            return set()
        text = "\n".join(self._new_lines(path) for path in paths)
        names = {part for name in re.findall(r"[\w.-]+", text) for part in (name, *name.split("."))}
        named = {path for path in tests if PurePosixPath(path).name in names or module_name(path) in names}
        return named | self._reached(named, tests)

    def _reached(self, roots: Iterable[str], candidates: set[str]) -> set[str]:
        """The candidates that the new lines of the roots import, directly or through each other."""
        reached: set[str] = set()
        while roots:
            text = "\n".join(self._new_lines(path) for path in roots if _CODE.search(path))
            roots = _imported(candidates - reached, text)
            reached.update(roots)
        return reached

    def _shadowing(self, tests: set[str], work: list[str]) -> set[str]:
        """The files in a folder of tests that an import would find in place of a module that exists."""
        existing = {_key(path) for path in (*self._start, *work) if _CODE.search(path)} | sys.stdlib_module_names
        among_tests = {path for path in tests if any(map(_TEST_FOLDER.search, tree.parents(path)))}
        # Rust finds a module only where it is declared.
        return {path for path in among_tests if _key(path) in existing and not path.endswith(".rs")}

    def _new_lines(self, path: str) -> str:
        old = set(text_of(self._start.get(path), self._store).splitlines())
        return "\n".join(line for line in text_of(self._changes[path], self._store).splitlines() if line not in old)

    def _unnamed(self, packages: set[str]) -> set[str]:
        for path, entry in {**self._start, **self._changes, **self._hidden}.items():
            if not packages:
                break
            if path.endswith(_MAY_NAME_A_PACKAGE):
                text = text_of(entry, self._store)
                packages = {each for each in packages if each == path or module_name(each) not in text}
        return packages


def _key(path: str) -> str:
    """The name by which an import finds a file, without a suffix such as `.test`."""
    return module_name(path).partition(".")[0]


def _imported(paths: set[str], code: str) -> set[str]:
    """Those of the paths whose whole module name is in one of the code's imports."""
    imports = [set(_WORD.findall(found)) for found in set(_IMPORT.findall(code)) if _is_import(found)]
    everywhere = set().union(*imports)
    names = {path: set(_WORD.findall(module_name(path))) for path in paths}
    return {path for path, name in names.items() if name <= everywhere and any(name <= each for each in imports)}


def _is_import(found: str) -> bool:
    """A string that stands alone counts only where it names a file of code."""
    return found[0] not in "\"'" or bool(_CODE.search(found[:-1]))
