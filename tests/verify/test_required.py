"""Which ids a right answer must reproduce, in the forms that runners give them."""

from types import SimpleNamespace

import pytest

from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.records import Task
from scorecard.suite import DEFAULT_PROTECT
from scorecard.verify.required import Origins
from scorecard.verify.results import NamedResult

STORE = HashingStore()
RUST = "pub fn parse() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {}\n"
GO = 'func TestSum(t *testing.T) { t.Run("two and two") }\n'
SOURCE = {
    "src/lib.rs": RUST,
    "sum_test.go": GO,
    "units.py": "UNITS = ['metre']",
    "tests/test_units.py": "def test_each(unit): ...\ndef test_table(): [1, 'one']",
    "a.test.js": "test('adds numbers'); for (const name in lib) test(`exports ${name}`)",
    "src/test/java/SumTest.java": "class SumTest { void adds() {} }",
}
HIDDEN = {"tests/hidden.rs": "#[test]\nfn refuses() { parse() }"}
SOLUTION = {
    "src/lib.rs": f"{RUST}#[test]\nfn parse() {{}}",
    "sum_test.go": f"{GO}func TestMore(t *testing.T) {{}}",
    "units.py": "UNITS = ['metre', 'furlong']",
    "lib.js": "exports.helper = 1",
    "src/test/java/OwnTest.java": "class OwnTest { void rounds() {} }",
}


def entries(files):
    return {path: tree.file_entry(text.encode(), STORE) for path, text in files.items()}


@pytest.fixture(scope="module")
def origins():
    task = Task(id="a", verify="make test", protect=DEFAULT_PROTECT, hidden=tree.save(entries(HIDDEN), STORE))
    return Origins(SimpleNamespace(task=task, store=STORE, source=entries(SOURCE)), entries(SOLUTION))


@pytest.mark.parametrize(
    ("name", "file", "required"),
    [
        ("src/lib.rs::tests::adds", "src/lib.rs", True),
        ("src/lib.rs::tests::parse", "src/lib.rs", False),
        ("tests/hidden.rs::refuses", "tests/hidden.rs", True),
        ("crate::hidden refuses", None, True),
        ("m.TestSum", "sum_test.go", True),
        ("m.TestMore", "sum_test.go", False),
        ("tests/test_units.py::test_table[1-one]", "tests/test_units.py", True),
        ("tests/test_units.py::test_each[furlong]", "tests/test_units.py", False),
        ("a.test.js > adds numbers", "a.test.js", True),
        ("a.test.js > exports helper", "a.test.js", False),
        ("a.test.js > exports 1798214400", "a.test.js", False),
        ("SumTest.adds", None, True),
        ("OwnTest.rounds", None, False),
    ],
)
def test_an_id_that_only_the_solved_task_showed(origins, name, file, required):
    assert origins.is_required(NamedResult(name, "passed", file=file), seen_untouched=False) == required


def test_an_id_from_the_source_is_not_required_though_it_was_there_untouched(origins):
    result = NamedResult("tests/test_units.py::test_each[metre]", "passed", file="tests/test_units.py")
    assert not origins.is_required(result, seen_untouched=True)


def test_a_test_inside_the_source_may_be_renamed_and_a_hidden_one_may_not(origins):
    assert origins.is_editable(NamedResult("src/lib.rs::tests::adds", "passed", file="src/lib.rs"))
    assert not origins.is_editable(NamedResult("tests/hidden.rs::adds", "passed", file="tests/hidden.rs"))
