from support.archives import add_attempt, add_run

from scorecard.report.sections import split_log, split_patch


def test_a_plain_diff_splits_by_file_even_where_its_lines_look_like_headers():
    patch = "Subject: x\n--- a/one.sql\t2026\n+++ b/one.sql\n@@ -1,2 +1 @@\n--- a comment\n keep\n"
    patch += "--- /dev/null\n+++ b/two.md\n@@ -0,0 +1 @@\n+++ bold\n"
    files = [(file.name, file.summary, file.lines[-1]) for file in split_patch(patch)]
    assert files == [("", "+0 -0", "Subject: x"), ("one.sql", "+0 -1", " keep"), ("two.md", "+1 -0", "+++ bold")]


def test_a_file_that_is_all_crlf_has_no_marks():
    (file,) = split_patch("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\r\n+b\r\n")
    assert (file.lines[1:], file.summary) == (["-a", "+b"], "+1 -1")


def test_show_folds_each_file_and_each_check_by_itself(archive, space):
    long = "".join(f"+line {number}\n" for number in range(500))
    patch = "".join(f"diff --git a/{name} b/{name}\n@@ -0,0 +1,500 @@\n{long}" for name in ("a.py", "b.py", "c.py"))
    headings = ["verify", "regression_test, on the old code"]
    log = "".join(f"== {heading}\n$ pytest\n{long}== exit {code}\n\n" for code, heading in enumerate(headings))
    run = add_run(archive, {"fix-01": "."}).run
    add_attempt(archive, run, run.tasks[0], 1, "P", patch=patch.encode(), log=log)
    shown = space("show", "fix-01/1", status=0).stdout
    assert [shown.count(f"{name}  +500 -0") for name in ("a.py", "b.py", "c.py")] == [2, 2, 2]
    assert all(f"== {heading}\n" in shown for heading in headings)
    assert shown.count("lines folded") == 5


def test_a_log_splits_at_checks_and_services_and_not_at_a_runners_rules():
    log = "== verify\n$ pytest\n=== 1 failed ===\n== exit 1\n\n=== service db ===\nready\n"
    sections = [(section.heading, section.text, section.ending) for section in split_log(log)]
    assert sections == [("verify", "$ pytest\n=== 1 failed ===", "exit 1"), ("service db", "ready", "")]


def test_a_hunk_header_with_an_absurd_count_is_only_text():
    header = f"@@ -1,{'9' * 5000} +1 @@"
    assert split_patch(f"--- a/x\n{header}\n")[0].lines == [header]
