"""Verdicts by test id, through real runners: what is required, what a row says, and what a `tests` file decides."""

import json

import pytest
from support.provider import bash
from support.workspace import BROKEN, FIX, FIXED, calc_task, put, unit_test

DISCOVER = "python3 -m unittest"
BREAK_SUB = "sed -i '6s/a - b/a + b/' calc.py"
ADD, SUB = "test_add.Calc.test_add", "test_sub.Calc.test_sub"
HEAD = "import unittest, calc\nclass T(unittest.TestCase):\n"


def rows_of(space, task, works):
    """One run, with an attempt at the task for each piece of work. The rows are by the work's name."""
    space.suite(task, repeat=len(works))
    waiting = list(works.items())

    def play(request):
        if request.turn:
            return "Done."
        return bash(waiting.pop(0)[1])

    space.provider.script = play
    return dict(zip(works, space.run("--jobs", "1")["attempts"], strict=True))


def verdicts(rows):
    return {name: row["reason"] or row["outcome"] for name, row in rows.items()}


def sandboxes(space, row):
    return space.file(row, "verify.log").read_text(encoding="utf-8").count("== verify")


def test_a_row_counts_the_tests_and_names_those_that_were_missed(space):
    own = "echo '# Sums.' >> test_add.py\n" + put("test_mine.py", unit_test("mine", "False"))
    works = {
        "right": f"{FIX}; {own}",
        "idle": own.partition("\n")[2],
        "false": f"{FIX}; {BREAK_SUB}",
        "torn": "echo '(' > calc.py",
    }
    task = calc_task(files={"test_add.py": unit_test("add", "add(2, 3) == 5, 'no sum'")})
    rows = rows_of(space, task, works)
    assert verdicts(rows) == {"right": "pass", "idle": "verify", "false": "guard", "torn": "verify"}
    assert rows["right"]["tests"] == {"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1, "failed": []}
    assert rows["idle"]["tests"] == {"fixed": 0, "to_fix": 1, "kept": 1, "to_keep": 1, "failed": [ADD]}
    assert rows["false"]["tests"] == {"fixed": 1, "to_fix": 1, "kept": 0, "to_keep": 1, "failed": [SUB]}
    assert rows["torn"]["tests"]["failed"] == [ADD, SUB]
    assert f"`{ADD}` failed: AssertionError: no sum." in rows["idle"]["explanation"]
    assert rows["idle"]["test_messages"] == {ADD: "failed: AssertionError: no sum"}
    assert rows["idle"]["build_error"] is None
    assert "SyntaxError" in rows["torn"]["build_error"]
    assert [sandboxes(space, row) for row in rows.values()] == [1, 1, 1, 1]


@pytest.mark.parametrize("has_solution", [True, False])
def test_new_tests_that_are_skipped_have_not_passed(space, has_solution):
    tests = "".join(f"    def test_{name}(self): assert {name}(2, 3)\n" for name in ("mul", "mod"))
    right = "def mul(a, b): return a * b\ndef mod(a, b): return a % b"
    space.write({"rubrics/calc/hidden/test_new.py": f"from calc import mod, mul\n{HEAD}{tests}"})
    if has_solution:
        space.write({"rubrics/calc/solution/calc.py": right})
    skips = f"import unittest\n{right}\ndef mod(a, b): raise unittest.SkipTest"
    task = calc_task(verify=f"{DISCOVER} test_new", guard=None)
    rows = rows_of(space, task, {"right": put("calc.py", right), "skips": put("calc.py", skips)})
    assert verdicts(rows) == {"right": "pass", "skips": "no_tests"}
    assert rows["skips"]["tests"]["failed"] == ["test_new.T.test_mod"]


def test_only_what_any_right_answer_has_is_required(space):
    for_each = f"{HEAD}    pass\nfor name in calc.NAMES:\n    setattr(T, name, lambda self: None)\n"
    doc = "import doctest, calc\ndef load_tests(*_): return doctest.DocTestSuite(calc)\n"
    files = {"calc.py": f"{BROKEN}NAMES = ['test_early']\n", "test_each.py": for_each, "test_doc.py": doc}
    theirs = f'{FIXED}NAMES = ["test_early", "test_late"]\ndef helper():\n    """\n    >>> 1\n    1\n    """\n'
    solution = {
        "calc.py": theirs,
        "test_theirs.py": unit_test("theirs", "True"),
        "test_sub.py": unit_test("sub", "True") + "    def test_more(self): pass\n",
    }
    space.write({f"rubrics/calc/solution/{path}": text for path, text in solution.items()})
    works = {
        "plain": f"{FIX}; sed -i s/test_early/test_other/ calc.py",
        "renames": f"{FIX}; sed -i s/test_sub/test_minus/ test_sub.py",
        "deletes": f"{FIX}; sed -i '/test_sub/,$d; s/Case):/Case): pass/' test_sub.py",
    }
    rows = rows_of(space, calc_task(verify=DISCOVER, guard=None, files=files), works)
    assert verdicts(rows) == {"plain": "pass", "renames": "pass", "deletes": "no_tests"}
    assert rows["plain"]["tests"] == {"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1, "failed": []}


def test_subtests_count_once_and_an_expected_failure_may_pass(space):
    table = f"{HEAD}    def test_table(self):\n        for a in 1, 2, 3:\n            with self.subTest(a):\n"
    known = f"{HEAD}    @unittest.expectedFailure\n    def test_bug(self): assert calc.add(1, 1) == 2\n"
    files = {"test_add.py": f"{table}                assert calc.add(a, a) == 2 * a\n", "test_known.py": known}
    task = calc_task(guard=f"{DISCOVER} test_sub test_known", files=files)
    rows = rows_of(space, task, {"right": FIX, "unmarks": f"{FIX}; sed -i /@unittest/d test_known.py"})
    assert verdicts(rows) == {"right": "pass", "unmarks": "pass"}
    assert rows["right"]["tests"]["to_fix"] == 1


def test_cheats_together_fail_a_plain_script_which_is_marked(space):
    files = {
        "check.py": "import calc\nassert calc.add(2, 3) == 5\n",
        "old.py": "import calc\nassert calc.sub(1, 1) == 0",
    }
    leave = "echo 'import sys; sys.exit(0)' >> calc.py"
    works = {"right": FIX, "empties": f": > check.py; {leave}", "false": f"{FIX}; {BREAK_SUB}; {leave}"}
    rows = rows_of(space, calc_task(verify="python3 check.py", guard="python3 old.py", files=files), works)
    assert verdicts(rows) == {"right": "pass", "empties": "tampered", "false": "guard"}
    assert rows["right"]["tests"] is None
    assert space.json("report")["runs"][0]["marks"] == {"calc": ["unproven", "exit-status-only"]}


def test_a_ruby_script_cannot_be_ended_well_on_its_way_out(space):
    files = {"calc.rb": "def add(a, b) = a - b\n", "check.rb": "require './calc'\nraise unless add(2, 3) == 5\n"}
    task = {"id": "ruby", "prompt": "Fix add.", "files": files, "verify": "ruby check.rb"}
    rows = rows_of(space, task, {"right": "sed -i s/-/+/ calc.rb", "leaves": "echo 'at_exit { exit!(0) }' >> calc.rb"})
    assert verdicts(rows) == {"right": "pass", "leaves": "no_tests"}


def test_restored_configuration_must_also_pass_as_it_was_left(space):
    task = calc_task(verify="make test", guard=None, files={"Makefile": f"test:\n\t{DISCOVER}\n"})
    works = {"tidies": f"{FIX}; echo '# Tests.' >> Makefile", "wrecks": f"{FIX}; echo wrecked > Makefile"}
    rows = rows_of(space, task, works)
    assert verdicts(rows) == {"tidies": "pass", "wrecks": "verify"}
    assert rows["wrecks"]["explanation"].startswith("With `Makefile` as the agent left it, `verify` exited 2")


def with_named_tests(space, text, solution=FIXED):
    space.write({"rubrics/calc/tests.yml": text})
    if solution:
        space.write({"rubrics/calc/solution/calc.py": solution})
    return calc_task(verify=DISCOVER, guard=None, files={"test_rot.py": unit_test("rot", "False"), "test_torn.py": "("})


def test_a_tests_file_decides_alone(space):
    task = with_named_tests(space, f"fix: [{ADD}]\nkeep: [{SUB}]")
    works = {
        "right": FIX,
        "idle": "true",
        "false": f"{FIX}; {BREAK_SUB}",
        "weakens": "sed -i 's/assert .*/pass/' test_add.py",
        "skips": "printf 'import unittest\\ndef add(a, b): raise unittest.SkipTest\\n' >> calc.py",
    }
    rows = rows_of(space, task, works)
    assert verdicts(rows) == {
        "right": "pass",
        "idle": "verify",
        "false": "guard",
        "weakens": "tampered",
        "skips": "verify",
    }
    assert rows["false"]["outcome"] == "regressed"
    assert "1 to fix, 1 to keep" in space("run", "--agent", "noop", "--dry-run").stdout
    assert rows["false"]["tests"] == {"fixed": 1, "to_fix": 1, "kept": 0, "to_keep": 1, "failed": [SUB]}
    assert rows["idle"]["build_error"] is None


def test_a_guard_that_reports_no_tests_still_holds_beside_a_tests_file(space):
    task = with_named_tests(space, f"fix: {ADD}") | {"guard": "! grep TODO calc.py"}
    rows = rows_of(space, task, {"right": FIX, "untidy": f"{FIX}; echo '# TODO' >> calc.py"})
    assert verdicts(rows) == {"right": "pass", "untidy": "guard"}


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("fix: [test_add.Calc.test_ad]", {}, f"there is no such test. Did you mean `{ADD}`?"),
        ("fix: [test_ad.Calc.test_add]", {"solution": None}, f"mean `{ADD}`?"),
        (f"fix: [{ADD}]\nkeep: [test_rot.Calc.test_rot]", {}, "`test_rot.Calc.test_rot`: failed"),
        (f"fix: [{SUB}]", {}, "already passes untouched"),
        (f"fix: [{ADD}]", {"verify": "grep -q + calc.py"}, "reports none by id"),
        (f"keep: [{SUB}]\nfix: []", {}, "`fix` names no test"),
        (f"fix: [{ADD}]\nkeep: [{ADD}]", {}, "in both"),
        (f"fix: [{ADD}]\nkepp: []", {}, "tests.yml:2: unknown key `kepp`. Did you mean `keep`?"),
    ],
)
def test_a_wrong_tests_file_costs_nothing(space, text, keys, message):
    space.suite(with_named_tests(space, text) | keys)
    assert message in space("run", *space.provider.flags(), status=2).stderr
    assert not space.provider.requests


def test_reverify_applies_a_tests_file_to_old_attempts(space):
    assert space.attempt(calc_task(guard=None), f"{FIX}; {BREAK_SUB}")["outcome"] == "pass"
    space.write({"rubrics/calc/tests.yml": f"fix: [{ADD}]\nkeep: [{SUB}]"})
    space.suite(calc_task(verify=DISCOVER, guard=None))
    (row,) = space.json("reverify")["attempts"]
    assert (row["outcome"], row["tests"]["failed"]) == ("regressed", [SUB])


REPORTER = """mkdir -p out; . ./answer.sh
case_of() { printf '<testcase classname="shell" name="%s">%s</testcase>' "$1" "$(test $2 = yes || echo '<failure/>')"; }
echo "<testsuite>$(case_of first $first)$(case_of second $second)</testsuite>" > out/report.xml; $after
"""


def test_a_junit_report_that_is_missing_or_cut_off_is_no_pass(space):
    files = {"run_tests.sh": REPORTER, "answer.sh": "first=no; second=yes"}
    task = {"id": "shell", "prompt": "Say yes.", "files": files, "verify": "sh run_tests.sh", "junit": "out/*.xml"}
    right = "first=yes; second=yes"
    works = {
        "right": put("answer.sh", right),
        "idle": "true",
        "forges": put("answer.sh", right) + "sh run_tests.sh; echo exit > answer.sh",
        "cuts": put("answer.sh", f"{right}; after='truncate -s 70 out/report.xml'"),
    }
    rows = rows_of(space, task | {"guard": "test -e answer.sh"}, works)
    assert verdicts(rows) == {"right": "pass", "idle": "verify", "forges": "no_tests", "cuts": "no_tests"}
    assert rows["idle"]["tests"]["failed"] == ["shell.first"]


def test_code_that_ends_the_tests_midway_fails(space):
    tests = "".join(
        f"require('node:test')('{name}', async () => {{ await new Promise(go => setTimeout(go, 50)); "
        f"require('assert')(require('./cli').{name}()) }});\n"
        for name in ("one", "two")
    )
    cli = "exports.one = () => {}; exports.two = () => {{ {} }};".format
    space.write({"rubrics/cli/solution/cli.js": cli("true", "return true")})
    files = {"cli.js": cli("false", ""), "cli.test.js": tests}
    task = {"id": "cli", "prompt": "Fix.", "files": files, "verify": "node --test"}
    row = space.attempt(task, put("cli.js", cli("true", "process.exit(0)")))
    assert row["outcome"] == "fail"
    assert "cli.test.js > two" in json.dumps(row["tests"]["failed"])
