"""pytest and unittest, run for real."""

import pytest
from support.runners import statuses

PYTEST = "python3 -m pytest -q"
GOOD = "def test_good(): pass\n"
MIXED = '''
    """
    >>> 1 + 1
    2
    """
    import pytest
    def test_good(): pass
    def test_bad(): assert 1 + 1 == 3, "sums are off"
    def test_skips(): pytest.skip("later")
    @pytest.mark.xfail
    def test_known(): assert False
    @pytest.mark.xfail(strict=True)
    def test_mended(): pass
    @pytest.fixture
    def leaky():
        yield
        raise OSError
    def test_teardown(leaky): pass
    def test_parts(subtests):
        for number in range(3):
            with subtests.test(number): assert number != 1
    class TestGroup:
        @pytest.mark.parametrize("text", ["a b", __file__])
        def test_each(self, text): pass
'''
CASES = """
    import unittest
    class Sums(unittest.TestCase):
        def test_good(self):
            for number in range(2):
                with self.subTest(number): pass
        def test_bad(self): self.assertEqual(2, 3)
        def test_skips(self): self.skipTest("later")
        def test_parts(self):
            for number in range(3):
                with self.subTest(number): assert number != 1
        @unittest.expectedFailure
        def test_mended(self): pass
    if __name__ == "__main__": unittest.main()
"""
ONE_CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"


def test_pytest_gives_every_ending_its_status(project):
    files = {"tests/test_a.py": MIXED, "tests/test_broken.py": "import absent\n"}
    results = project(files).check(f"{PYTEST} --doctest-modules")
    assert statuses(results) == {
        "tests/test_a.py::test_a": "passed",
        "tests/test_a.py::test_good": "passed",
        "tests/test_a.py::test_bad": "failed",
        "tests/test_a.py::test_skips": "skipped",
        "tests/test_a.py::test_known": "skipped",
        "tests/test_a.py::test_mended": "xpassed",
        "tests/test_a.py::test_teardown": "failed",
        "tests/test_a.py::test_parts": "failed",
        "tests/test_a.py::TestGroup::test_each[a b]": "passed",
        "tests/test_a.py::TestGroup::test_each[tests/test_a.py]": "passed",
        "tests/test_broken.py": "failed",
    }
    bad, broken = results.tests["tests/test_a.py::test_bad"], results.tests["tests/test_broken.py"]
    assert (bad.file, bad.kind) == ("tests/test_a.py", "test") and "sums are off" in bad.message
    assert (broken.kind, broken.message) == ("load", "ModuleNotFoundError: No module named 'absent'")
    assert results.tests["tests/test_a.py::test_a"].kind == "doc"
    assert not results.unfinished and "scorecard" not in results.output.text()


@pytest.mark.parametrize("command", ["python3 -m unittest", "python3 test_a.py", "PYTHONPATH=. python3 -m unittest -b"])
def test_unittest_gives_every_ending_its_status(project, command):
    results = project({"test_a.py": CASES}).check(command)
    assert statuses(results) == {
        "test_a.Sums.test_good": "passed",
        "test_a.Sums.test_bad": "failed",
        "test_a.Sums.test_skips": "skipped",
        "test_a.Sums.test_parts": "failed",
        "test_a.Sums.test_mended": "xpassed",
    }
    bad = results.tests["test_a.Sums.test_bad"]
    assert (bad.file, bad.message) == ("test_a.py", "AssertionError: 2 != 3")


def test_unittest_names_a_module_that_does_not_load(project):
    result = project({"test_a.py": "import absent\n"}).check("python3 -m unittest").tests["test_a"]
    assert (result.status, result.kind) == ("failed", "load") and "'absent'" in result.message


def test_an_exit_midway_leaves_the_rest_missing(project):
    source = "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass\n"
    results = project({"test_a.py": source}).check(PYTEST)
    assert statuses(results) == {"test_a.py::test_a": "passed"}
    assert (results.output.exit_code, results.unfinished) == (0, ("pytest",))


def test_asking_pytest_for_help_is_no_run(project):
    results = project({"test_a.py": GOOD}).check(f"pytest --markers; {PYTEST}")
    assert (statuses(results), results.unfinished) == ({"test_a.py::test_good": "passed"}, ())


def test_a_retry_stands_for_the_tests_that_it_runs(project):
    cold = "import os\ndef test_cold():\n    warm = os.path.exists('warm')\n    open('warm', 'w')\n    assert warm\n"
    results = project({"test_a.py": GOOD + cold}).check(f"{PYTEST} || {PYTEST} --lf")
    assert statuses(results) == {"test_a.py::test_good": "passed", "test_a.py::test_cold": "passed"}


def test_tests_of_one_name_in_two_packages_stay_apart(project):
    files = {f"{name}/test_a.py": GOOD + ONE_CASE for name in "xy"}
    results = project(files).check(f"for p in x y; do (cd $p; {PYTEST} -k good; python3 -m unittest); done")
    assert set(statuses(results)) == {
        *("x/test_a.py::test_good", "y/test_a.py::test_good"),
        *("test_a.T.test_it (x/test_a.py)", "test_a.T.test_it (y/test_a.py)"),
    }


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTEST} --junitxml=own.xml && grep -q test_good own.xml",
        "pytest -p no:junitxml -p no:terminal -p no:cacheprovider -W error",
        "PYTHONPATH=src PYTEST_ADDOPTS=-x pytest",
        pytest.param(f"{PYTEST} -p xdist.plugin -n 1", marks=pytest.mark.slow),
        "make test",
    ],
)
def test_a_users_own_options_keep_working(project, command):
    files = {"test_a.py": GOOD, "Makefile": f"test:\n\tPYTHONPATH=src {PYTEST}\n"}
    results = project(files).check(command)
    assert (results.output.exit_code, statuses(results)) == (0, {"test_a.py::test_good": "passed"})


def test_a_virtual_environment_reports_whatever_the_command_sets_and_is_left_as_it_was(project):
    started = project({"test_a.py": ONE_CASE})
    listing = "find .venv -type f -not -name '*.pyc'"
    before = started.plain(f"python3 -m venv --without-pip .venv; {listing}")
    assert statuses(started.check("PYTHONPATH=src .venv/bin/python -m unittest")) == {"test_a.T.test_it": "passed"}
    assert started.plain(listing) == before


def test_a_projects_own_sitecustomize_and_path_are_as_without_hooks(project):
    started = project({"own/sitecustomize.py": "MARK = 7\n"}, PYTHONPATH="own")
    command = "python3 -c 'import sys; print(sys.modules[\"sitecustomize\"].MARK, sys.path)'"
    assert started.check(command).output == started.plain(command)
    assert started.plain(command).text().startswith("7 ")


def test_runners_that_a_test_starts_are_not_the_checks_own(project):
    outer = """
        import subprocess, sys, unittest, pytest
        def test_outer():
            assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
            assert pytest.main(["inner.py"]) == 1
            unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))
    """
    results = project({"test_a.py": outer, "inner.py": "def test_inner(): assert False\n"}).check(PYTEST)
    assert statuses(results) == {"test_a.py::test_outer": "passed"}
