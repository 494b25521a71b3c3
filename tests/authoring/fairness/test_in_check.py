from support.workspace import BROKEN, FIXED, calc_task, unit_test

PADDING = "\n" * 8


def test_findings_are_warnings_until_strict_and_deep_finds_the_hunk_that_no_test_needs(space):
    source = f"# Sums.\n{PADDING}{BROKEN}{PADDING}LIMIT = 1\n"
    solved = f"# Sums, mended.\n{PADDING}plus = sum\n{FIXED}{PADDING}LIMIT = 2\n"
    space.suite(calc_task(guard=None, files={"calc.py": source}))
    hidden = unit_test("add", "add(2, 3) == plus([2, 3])")
    space.write({"rubrics/calc/solution/calc.py": solved, "rubrics/calc/hidden/test_add.py": hidden})
    (row,) = space.json("check", "--repeat", "1", status=0)["tasks"]
    assert any("test_add.py:7: unstated: the test needs the name `plus`" in each for each in row["warnings"])
    (row,) = space.json("check", "--repeat", "1", "--strict", "--deep", status=1)["tasks"]
    untested = [each.split(": ")[0] for each in row["problems"] if ": untested: " in each]
    assert untested == [f"calc.py:{solved.count(chr(10))}"]
    assert any(": unstated: " in each for each in row["problems"])
