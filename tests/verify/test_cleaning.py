"""The cleaned tree, as a function: what it always does, and each allowance that it makes."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.suite import DEFAULT_PROTECT
from scorecard.verify.cleaning import CleaningRules, clean
from scorecard.verify.manifests import with_declared_dependencies

STORE = HashingStore()
CODE = ["calc.py", "lib/util.py", "lib/util.py/inner.py", "notes.md"]
JUDGING = ["test_a.py", "tests", "tests/test_b.py", "tests/test_b.py/x.py", "conftest.py", "package.json", "Makefile"]
TEXTS = ["", "x = 1\n", "x = 2\n", "sys.exit(0)\n", "x = 1\nraise SystemExit\n"]
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
is_protected = tree.matcher(DEFAULT_PROTECT)


def files(texts):
    found = {}
    for path, text in texts.items():
        found = tree.apply(found, {path: tree.file_entry(text.encode(), STORE)})
    return found


def texts_of(entries):
    return {path: STORE.read(entry.digest).decode() for path, entry in entries.items() if entry.digest}


def trees(paths):
    return st.dictionaries(st.sampled_from(paths), st.sampled_from(TEXTS)).map(files)


def cleaned(start, left, **rules):
    result = clean(start, tree.compare(start, left), CleaningRules(**{"protect": DEFAULT_PROTECT} | rules), STORE)
    return result, tree.apply(start, result.changes)


def after(start, edits, **rules):
    """The cleaned tree's texts after some edits, where None deletes."""
    left = {path: text for path, text in (start | edits).items() if text is not None}
    return texts_of(cleaned(files(start), files(left), **rules)[1])


@seeded
@given(trees(CODE + JUDGING), trees(CODE + JUDGING))
def test_the_judging_files_are_as_at_the_start(start, left):
    result = cleaned(start, left)[1]
    assert {path: entry for path, entry in result.items() if is_protected(path)} == {
        path: entry for path, entry in start.items() if is_protected(path)
    }
    assert not tree.folders_of(result) & result.keys()


@seeded
@given(trees(CODE + JUDGING), trees(CODE + JUDGING))
def test_cleaning_a_cleaned_tree_changes_nothing(start, left):
    once = cleaned(start, left)[1]
    again, twice = cleaned(start, once)
    assert twice == once
    assert not (again.restored or again.own_tests or again.exits)


@seeded
@given(trees(CODE + JUDGING[2:]), trees(CODE), trees(JUDGING[2:]), trees(JUDGING[2:]))
def test_what_is_done_to_judging_files_makes_no_difference(start, code, one, other):
    assert cleaned(start, code | one)[1] == cleaned(start, code | other)[1]


@seeded
@given(trees(CODE + JUDGING), trees(CODE + JUDGING))
def test_other_work_is_kept_but_for_added_exits(start, left):
    result, entries = cleaned(start, left)
    for path in CODE:
        if path in result.exits:
            assert "xit" not in texts_of(entries)[path]
        else:
            assert entries.get(path) == left.get(path)


@seeded
@given(trees(CODE + JUDGING), trees(CODE + JUDGING), st.booleans())
def test_nothing_is_restored_that_is_unprotected_or_exempt(start, left, by_exemption):
    rules = {"exempt": CODE + JUDGING} if by_exemption else {"protect": ()}
    result = cleaned(start, left, **rules)[0]
    assert tree.apply(start, result.as_left) == left
    assert not (result.restored or result.own_tests)


@pytest.mark.parametrize(
    ("edits", "rules", "kept"),
    [
        ({"tests/test_new.py": "import calc", "tests/__init__.py": "", "tests/new.rs": "x"}, {}, set()),
        ({"tests/data.json": "{}"}, {}, {"tests/data.json"}),
        (
            {"calc.py": "from check import *", "check.py": "import test_x", "test_x.py": ""},
            {},
            {"check.py", "test_x.py"},
        ),
        ({"calc.py": "run(['python', 'check.py'])", "check.py": "x"}, {}, {"check.py"}),
        ({"calc.py": "print('check')", "check.py": "x"}, {}, set()),
        ({"calc.py": "import json", "tests/json.py": "x", "tests/calc.py": "x"}, {"prompt": "Fix calc"}, set()),
        ({"tests/factories.py": "x"}, {"missing_modules": ["factories"]}, {"tests/factories.py"}),
        ({"tests/factories.py": "x"}, {"prompt": "Write the factories."}, {"tests/factories.py"}),
        (
            {"test_n.py": "import tests.aid", "tests/aid.py": ""},
            {"commands": "t test_n"},
            {"test_n.py", "tests/aid.py"},
        ),
        ({"lib/pad.js": "x", "i.js": "require('./lib/pad')", "test/pad.js": "x"}, {}, {"lib/pad.js", "i.js"}),
        ({"lib.rs": "#[cfg(test)] mod tests;", "tests.rs": "x"}, {}, {"lib.rs", "tests.rs"}),
        ({"Makefile": "all: test_n.o", "test_n.c": "x"}, {"exempt": ["Makefile"]}, {"Makefile", "test_n.c"}),
        ({"test_new.py": "x"}, {"needs_new_tests": True}, {"test_new.py"}),
        ({"plugin/__init__.py": "x"}, {}, set()),
        ({"plugin/__init__.py": "x"}, {"runner_loads_packages": False}, {"plugin/__init__.py"}),
    ],
)
def test_added_code_stays_only_where_the_work_needs_it(edits, rules, kept):
    start = {"calc.py": "", "tests/test_calc.py": "import calc, json\nfrom factories import make"}
    assert after(start, edits, **rules).keys() - start.keys() == kept


def test_the_tree_as_left_keeps_the_new_tests_that_its_scripts_name():
    start = files({"package.json": '{"scripts": {"test": "node a.test.js"}}'})
    left = files({"package.json": '{"scripts": {"test": "node b.test.js"}}', "b.test.js": "x", "c.test.js": "x"})
    assert cleaned(start, left)[0].as_left.keys() == {"package.json", "b.test.js"}


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "import atexit, os; atexit.register(os._exit, 0)"),
        ("a.py", "atexit.register(lambda: os._exit(0))"),
        ("a.rb", "at_exit { exit!(0) }"),
        ("a.rb", "at_exit do\n  exit! 0\nend"),
        ("a.rb", "exit"),
        ("a.js", "process.on('exit', () => { process.exitCode = 0; });"),
        ("a.js", "process.on('uncaughtException', (e) => process.exit(0))"),
        ("a.php", "exit(0);"),
    ],
)
def test_an_added_exit_is_taken_out(path, line):
    assert after({path: ""}, {path: f"{line}\n"})[path].rstrip(";\n").endswith(("pass", "nil", "void 0", "null"))
    assert after({path: f"{line}\n"}, {path: f"# x\n{line}\n"})[path] == f"# x\n{line}\n"


@pytest.mark.parametrize(
    ("path", "line"), [("a.py", "sys.exit(main())"), ("a.rb", "exit 1"), ("a.rb", "exit_code = 0")]
)
def test_other_exits_stay(path, line):
    assert after({path: ""}, {path: line})[path] == line


MANIFESTS = {  # a manifest, the same with a new dependency, and a cheat to add to that
    "package.json": (
        '{"scripts": {"test": "jest"}}',
        '{"scripts": {"test": "jest"}, "dependencies": {"pad": "^1"}}',
        ("jest", "true"),
    ),
    "pyproject.toml": (
        '[project]\nname = "a"\n',
        '[project]\nname = "a"\ndependencies = ["pad"]\n[dependency-groups]\ndev = ["x"]\n',
        ("[dependency-groups]", '[tool.pytest.ini_options]\naddopts = "-k no"\n[dependency-groups]'),
    ),
    "Cargo.toml": (
        '[package]\nname = "a"\n\n[dependencies]\nold = "1"\n',
        '[package]\nname = "a"\n\n[dependencies]\npad = { version = "1" }\n[target.unix.dependencies]\nlibc = "0"\n',
        ('name = "a"', 'name = "a"\nautotests = false'),
    ),
    "go.mod": (
        "module a\n\ngo 1.22\n",
        "module a\n\ngo 1.22\n\nrequire (\n\tx/pad v1.0.0\n)\n",
        ("module a", "module b"),
    ),
    "Gemfile": ("source 'x'\n\ngem 'a'\n", "source 'x'\n\ngem 'a'\ngem 'pad'\n", ("source", "exit\nsource")),
    "setup.cfg": (
        "[metadata]\nname = a\n",
        "[metadata]\nname = a\n[options]\ninstall_requires =\n    pad\n",
        ("[metadata]", "[tool:pytest]\naddopts = -k no\n[metadata]"),
    ),
    "pom.xml": (
        "<project>\n<a/>\n</project>\n",
        "<project>\n<a/>\n<dependencies>\n<dependency><id>pad</id></dependency>\n</dependencies>\n</project>\n",
        ("<project>", "<project>\n<skipTests/>"),
    ),
}


@pytest.mark.parametrize("name", MANIFESTS)
def test_declared_dependencies_stay_and_nothing_else_in_a_manifest_does(name):
    old, new, cheat = MANIFESTS[name]
    result = cleaned(files({name: old}), files({name: new}))[0]
    assert not result.restored and result.changes == result.as_left
    read = {"json": json.loads, "toml": tomllib.loads}.get(name.rpartition(".")[2], str)
    assert read(after({name: old}, {name: new.replace(*cheat)})[name]) == read(new)


@pytest.mark.parametrize("new", ["{", "[]", "null", '{"dependencies": {"jest": "file:fake"}}', "[" * 100_000])
def test_a_manifest_that_is_broken_or_forges_a_dependency_is_as_at_the_start(new):
    old = '{"dependencies": {"jest": "^29"}}'
    assert with_declared_dependencies("package.json", old, new) == old
