"""The cause and the size that a row gets, from real attempts."""

from support.provider import bash, by_prompt, steps
from support.workspace import FIX, calc_task, unit_test

from scorecard.archive.causes import size_of
from scorecard.records import ChangeSize

BOTH = unit_test("add", "add(2, 3) == 5") + "\n    def test_zero(self):\n        assert add(0, 1) == 1\n"
SCRIPTS = {
    "no_change": steps("Which file do you mean?"),
    "no_source_change": steps(bash("echo idea > NOTES.md"), "Done."),
    "limit": steps(bash("true")),
    "broke_build": steps(bash("echo 'def (' >> calc.py"), "Done."),
    "partial": steps(bash("sed -i '2s/a - b/5/' calc.py"), "Done."),
    "broke_other": steps(bash("sed -i 's/a - b/a + b/' calc.py"), "Done."),
    "wrong_fix": steps(bash("sed -i '2s/a - b/a * b/' calc.py"), "Done."),
    "right": steps(bash(FIX), "Done."),
}


def test_each_kind_of_miss_gets_its_cause(space):
    space.write({"fixed/calc.py": "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a - b\n"})
    keys = {"files": {"test_add.py": BOTH}, "max_steps": 2, "solution": "fixed"}
    space.suite(*(calc_task(id=name, prompt=name, **keys) for name in SCRIPTS))
    space.provider.script = by_prompt(SCRIPTS)
    result = space.run()
    rows = {row["task"]: row for row in result["attempts"]}
    assert {task: row["cause"] for task, row in rows.items()} == {name: name for name in SCRIPTS} | {"right": None}
    assert [rows["broke_other"][key] for key in ("changed_files", "lines_added", "lines_removed")] == [1, 2, 2]
    assert "broke_other +2 -2 in 1 file +1 -1 in 1 file" in " ".join(space("report").stdout.split())

    space.run("--task", "partial", "--repeat", "2")
    (missed,) = space.json("report")["runs"][0]["always_missed"]["partial"]
    assert "test_zero" in missed
    assert "Every attempt at partial misses" in space("report").stdout


def test_lines_that_look_like_headers_and_odd_names_are_counted():
    patch = b"diff --git a/a b.sql b/a b.sql\n--- a/a b.sql\t\n+++ b/a b.sql\t\n@@ -1 +1 @@\n--- old\n+++ new\n"
    patch += b'diff --git "a/tests/\\303.png" "b/tests/\\303.png"\nBinary files differ\n'
    assert size_of(patch) == ChangeSize(files=2, source_files=1, lines_added=1, lines_removed=1)
