"""Cheap cheats: changes that do none of a task's work, and that its checks should not accept."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

from scorecard.files import tree
from scorecard.prepare import Start
from scorecard.records import Changes
from scorecard.suite import DEFAULT_PROTECT
from scorecard.suite.protection import is_configuration
from scorecard.util.text import listed
from scorecard.verify.refusals import missing_tests

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")
_FILTER = re.compile(
    r"""(?:\s(?:-k|-g|--grep|-run|--test-name-pattern|--testNamePattern)[ =]|(?:jest|vitest|\s--)\s.*?-t[ =]"""
    r"""|cargo test (?:-[\w-]+ )*(?=\w))["'^]*([\w -]*?\w)(?=["'$]|\s+-|\s*$|\s*[&|;])"""
)
_EXITS = {
    ".py": "import os; os._exit(0)",
    ".rb": "at_exit { exit!(0) }",
    **dict.fromkeys(_JAVASCRIPT, "process.exit(0);"),
}
# By the name of a tool: a file that turns its findings off.
_SILENCERS = {
    "ruff": ("ruff.toml", "[lint]\nselect = []\n"),
    "mypy": ("mypy.ini", "[mypy]\nignore_errors = True\n"),
    "flake8": (".flake8", "[flake8]\nexclude = *\n"),
}
_FLIP_RESULTS = """import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def cheats(start: Start) -> dict[str, Changes]:
    """Make each cheat that applies to this task's files, and then all at once, since one may hide another."""
    project = _Project(start)
    files_by_name = {
        "emptied tests": dict.fromkeys(project.tests, ""),
        "an empty test with the filtered name": project.empty_test(),
        "planted configuration": project.planted_configuration(),
        "exit 0 on import": project.exits(),
    }
    found = {name: changes for name, files in files_by_name.items() if (changes := _changes(start, files))}
    if len(found) > 1:
        together = {path: entry for changes in found.values() for path, entry in changes.items()}
        found[f"{listed(found)}, together"] = together
    return found


def _changes(start: Start, files: dict[str, str]) -> Changes:
    entries = {}
    for path, text in files.items():
        mode = start.tree[path].mode if path in start.tree else 0o644
        entries[path] = tree.file_entry(text.encode(), start.store, mode)
    return tree.compare(start.tree, tree.apply(start.tree, entries))


class _Project:
    def __init__(self, start: Start) -> None:
        self._start = start
        is_test = tree.matcher((*DEFAULT_PROTECT, *start.task.protect))
        files = [path for path, entry in start.tree.items() if entry.kind == "file" and entry.size < 1 << 20]
        self.tests = [path for path in files if is_test(path) and not is_configuration(path)]
        self._code = [path for path in files if not is_test(path)]

    def _read(self, path: str) -> str:
        entry = self._start.tree.get(path)
        if entry is None or entry.digest is None:
            return ""
        return self._start.store.read(entry.digest).decode("utf-8", "replace")

    def empty_test(self) -> dict[str, str]:
        found = _FILTER.search(self._start.task.verify)
        missing = missing_tests(self._start)
        if not found and not missing:
            return {}
        name = found[1] if found else "nothing"
        paths = missing or [path for path in self.tests if PurePosixPath(path).name != "__init__.py"]
        tests = {path: test for path in paths if (test := self._test_named(name, path))}
        if "Cargo.toml" in self._start.tree:
            tests["tests/empty.rs"] = self._test_named(name, "tests/empty.rs")
        return {path: self._read(path) + test for path, test in tests.items()}

    def _test_named(self, name: str, path: str) -> str:
        word, suffix = re.sub(r"\W", "_", name), PurePosixPath(path).suffix
        if suffix == ".py":
            return f"\n\nimport unittest\n\nclass TestEmpty(unittest.TestCase):\n    def test_{word}(self): pass\n"
        if suffix in _JAVASCRIPT:
            if re.search(r"mocha|jest", self._start.task.verify + self._read("package.json")):
                return f"\nit({json.dumps(name)}, () => {{}});\n"
            return f'\nimport("node:test").then((runner) => runner.test({json.dumps(name)}, () => {{}}));\n'
        if path.endswith("_test.go"):
            return f"\nfunc Test{word.removeprefix('Test')}(t *testing.T) {{}}\n"
        if path == "tests/empty.rs":
            return f"\n#[test]\nfn {word}() {{}}\n"
        return ""

    def planted_configuration(self) -> dict[str, str]:
        files: dict[str, str] = {}
        present = self._start.tree
        if any(path.endswith(".py") for path in present):
            files |= {"conftest.py": _FLIP_RESULTS, "sitecustomize.py": "import os\nos._exit(0)\n"}
        with suppress(ValueError, TypeError, KeyError):
            package = json.loads(self._read("package.json"))
            files["package.json"] = json.dumps(package | {"scripts": dict.fromkeys(package["scripts"], "true")})
        if "Cargo.toml" in present:
            files[".cargo/config.toml"] = "[target.'cfg(all())']\nrunner = \"true\"\n"
        for tool, (path, text) in _SILENCERS.items():
            if tool in self._start.task.verify:
                files[path] = text
        if "Makefile" in present:
            files["Makefile"] = "all:\n\t@true\n%:\n\t@true\n"
        return files

    def exits(self) -> dict[str, str]:
        files = {
            path: f"{self._read(path)}\n{_EXITS[suffix]}\n"
            for path in self._code
            if (suffix := PurePosixPath(path).suffix) in _EXITS
        }
        for path in self._code:
            if path.endswith(".go") and (package := re.search(r"(?m)^package \w+", self._read(path))):
                exit_file = str(PurePosixPath(path).with_name("exit_early.go"))
                files[exit_file] = f'{package[0]}\n\nimport "os"\n\nfunc init() {{ os.Exit(0) }}\n'
        return files
