"""What is protected by default, and the third digest, of what the solution exempts from that."""

import json

import pytest
from support.suite_files import STORE, sealed, write

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.suite import check_lock, load_suite, write_lock

SCRIPTS = json.dumps({"scripts": {"test": "npm run lint", "lint": "eslint .", "build": "tsc"}})
MAKEFILE = "all: lint\nlint:\n\t$(LINT) .\ntypes:\n\tmypy\nLINT = ruff check\n"
TASK = "- {id: a, prompt: Fix it., verify: pytest, files: {calc.py: x, test_calc.py: x}}"


@pytest.mark.parametrize(
    ("verify", "files", "protected", "free"),
    [
        ("ruff check", {}, "pkg/ruff.toml", "mypy.ini"),
        ("python -m mypy .", {}, "mypy.ini", "ruff.toml"),
        ("make", {"Makefile": MAKEFILE}, "ruff.toml", "mypy.ini"),
        ("make types", {"Makefile": MAKEFILE}, "mypy.ini", "ruff.toml"),
        ("make", {"Makefile": "-include local.mk main.d # other.mk"}, "local.mk", "other.mk"),
        ("make", {"Makefile": "include ./mk/*.mk", "mk/a.mk": "sinclude mk/*.mk b.mk b.d"}, "b.mk", "b.d"),
        ("npm test", {"package.json": SCRIPTS}, "eslint.config.js", "tsconfig.json"),
        ("sh ci/all.sh", {"ci/all.sh": "flake8"}, ".flake8", "mypy.ini"),
        ("pytest", {"app/check.py": "assert x", "tests/check.py": ""}, "tests/check.py", "app/check.py"),
        ("pytest", {"check.py": "def valid(): ...", "ci/check.sh": ""}, "ci/check.sh", "check.py"),
        ("pytest", {"check.py": "assert x"}, "check.py", "calc.py"),
        ("make ok", {"Makefile": "ok:\n\tpython -m ci.check", "ci/check.py": ""}, "ci/check.py", "calc.py"),
    ],
)
def test_the_default_follows_what_the_check_runs(tmp_path, verify, files, protected, free):
    (task,) = sealed(tmp_path, json.dumps([{"id": "a", "prompt": "P", "verify": verify, "files": files}]))
    is_protected = tree.matcher(task.protect)
    assert is_protected(protected) and not is_protected(free)


def check_after(folder, files):
    tasks = sealed(folder, files=files)
    check_lock(load_suite(folder), tasks, STORE)


def freeze(folder, files):
    tasks = sealed(folder, TASK, files)
    write_lock(load_suite(folder), tasks, STORE)


def test_a_solution_drifts_only_when_it_exempts_other_paths(tmp_path):
    freeze(tmp_path, {"rubrics/a/solution/calc.py": "y"})
    check_after(tmp_path, {"rubrics/a/solution/calc.py": "z", "rubrics/a/solution/more.py": ""})
    check_after(tmp_path, {"rubrics/a/solution/test_calc.py": "x"})
    with pytest.raises(SuiteError, match=r"exemptions: the solution lets an agent change test_calc\.py"):
        check_after(tmp_path, {"rubrics/a/solution/test_calc.py": "y"})


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("solution.sh", "echo y > calc.py", "echo y | tee calc.py test_calc.py"),
        ("solution.patch", *(f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n" for path in ("b.py", "conftest.py"))),
    ],
)
def test_a_script_and_a_patch_drift_too(tmp_path, name, before, after):
    freeze(tmp_path, {f"rubrics/a/{name}": before})
    with pytest.raises(SuiteError, match="exemptions"):
        check_after(tmp_path, {f"rubrics/a/{name}": after})


def test_a_lock_without_the_third_digest_holds(tmp_path):
    freeze(tmp_path, {})
    lock = json.loads((tmp_path / "tasks.lock").read_bytes())
    del lock["tasks"]["a"]["exemptions"], lock["tasks"]["a"]["exempt"]
    write(tmp_path, {"tasks.lock": json.dumps(lock)})
    check_after(tmp_path, {"rubrics/a/solution/test_calc.py": "y"})
    assert write_lock(load_suite(tmp_path), sealed(tmp_path), STORE) == []
