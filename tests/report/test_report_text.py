import os
import shlex
import subprocess
import sys

import click
import pytest
from rich.cells import cell_len
from support.archives import HOSTILE, add_attempt, add_grade, add_run, add_verification, conversation

from scorecard.records import Environment, Tokens
from scorecard.report import FORMATS, render
from scorecard.report.figures import compact, percent
from scorecard.report.listing import describe_archive
from scorecard.report.plain_text import TextLayout

GRID = {"fix-01": "PPPP", "fix-02": "PFRP", "feature-03": "PPE.", "explain-04": "????"}


def said(space, *words, status=0):
    """The output with its wrapping and padding undone."""
    return " ".join(space(*words, status=status).stdout.split())


def test_the_grid_comes_first_then_areas_then_totals(space, archive):
    add_run(archive, GRID)
    text = said(space, "report")
    parts = [
        "fix-02 bugfix ✓ ✗ ▼ ✓ 2/4 wrong_fix, broke_other",
        "feature-03 feature ✓ ✓ ! · 2/2 provider",
        "75% 6 of 8 2 tasks",
        "Fix rate 83%: 8 of 10 decided, 16 planned",
        "a mean over tasks",
        "the other 6 could move it over 50–88%",
        "False-fix rate 8%: 1 of 10 broke a guard",
        "Not fixed 1: wrong_fix Errors 1, left out of the rates Pending 4",
        "Tasks solved 3 of 3 at least once, 2 every time",
        "Cost $0.450: $0.090 to $0.120 a task $0.038 per solved task",
        "wrong_fix: 1 attempt gave a fix or an answer that is wrong, such as",
        "fix-01 40s 2.85k $0.030 3 bash 2",
        "fix-01 +1 -1 in 1 file",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Unfinished, with 1 of 16 attempts still to run." in text


def test_one_pass_and_seven_errors_is_not_a_perfect_score(space, archive):
    add_run(archive, {"a": "PEEE", "b": "EEEE"})
    text = said(space, "report")
    assert "1 of 1 decided, 8 planned" in text
    assert "the other 7 could move it over 12–100%" in text
    assert "7 errors, such as" in text
    assert "The provider answered 500 five times." in text


@pytest.mark.parametrize("letters", ["EEEE", "????", "...."])
def test_nothing_decided_gives_no_rate_in_any_format(space, archive, letters):
    result = add_run(archive, {"fix-01": letters})
    text = said(space, "report")
    assert "Fix rate unknown, as nothing is decided: 0 of 0 decided, 4 planned" in text
    assert "%" not in text
    for format in FORMATS:
        assert "None" not in render(archive, [result], format)


@pytest.mark.parametrize(
    ("talk", "attempt", "shown"),
    [
        ({"cost": None}, {}, "Cost unknown, as the model has no price"),
        ({"cost": 0}, {}, "Cost $0.00 (free)"),
        ({"cost": None, "tokens": Tokens()}, {}, "Tokens unknown Cost unknown"),
        ({}, {"partial": True}, "Cost at least $0.060"),
        ({}, {"partial": True}, "Tokens at least 5.7k"),
    ],
)
def test_unknown_free_and_partial_costs_differ(space, archive, talk, attempt, shown):
    add_run(archive, {"fix-01": "PF"}, talk=talk, attempt=attempt)
    assert shown in said(space, "report")


def test_a_superseded_try_is_in_the_cost(space, archive):
    run = add_run(archive, {"fix-01": "E"}).run
    add_attempt(archive, run, run.tasks[0], 1, "P", events=conversation(cost=0.1))
    assert "Cost $0.330 $0.300 per solved task $0.030 of the cost went on tries" in said(space, "report")


def test_grades_overrules_and_reverifications_are_visible(space, archive):
    run = add_run(archive, {"explain-01": "???", "fix-02": "FF"}).id
    add_grade(archive, f"{run}/explain-01/rep1", "fail", grader="judge", cost_usd=0.25)
    add_grade(archive, f"{run}/explain-01/rep1", "pass")
    add_grade(archive, f"{run}/explain-01/rep2", "pass", grader="judge", cost_usd=0.25)
    add_grade(archive, f"{run}/fix-02/rep1", "pass", overrule=True, note="Too strict.")
    add_verification(archive, f"{run}/fix-02/rep2", "pass")
    text = said(space, "report")
    assert "✓ ✓ ? 2/2 judge-graded" in text
    assert "✓ ✓ · 2/2 overruled, reverified" in text
    assert "1 attempt graded by a person." in text
    assert "1 attempt graded by the judge openai/scripted-judge alone (model-labelled)." in text
    assert "agree on 0 of 1 outcome" in text
    assert "apart from the run's: $0.500" in text
    assert "Overruled from fail by tester: Too strict." in text
    assert f"Reverified from fail to pass: {run}/fix-02/rep2" in text


def test_marks_warnings_patterns_and_notes_are_shown(space, archive):
    environments = {"a": Environment(backend="local", warnings=("Memory is not limited.",))}
    fields = {"marks": {"a": ("unproven",), "b": ("self-graded",)}, "environments": environments}
    run = add_run(archive, {"a": "PF", "b": "FP"}, attempt={"warnings": ("The prompt was clipped.",)}, **fields)
    (archive.folder / run.id / "notes.md").write_bytes("Café on Sunday.\r\n".encode("utf-16"))
    for format in ("text", "markdown", "html"):
        text = said(space, "report", "--format", format)
        for part in ("Marked unproven: a", "Marked self-graded: b", "Memory is not limited.", "Café on Sunday."):
            assert part in text
        assert "The prompt was clipped. (4 attempts)" in text
        assert "Trust no single demo" in text


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_baselines_and_imported_rows_are_labelled(space, archive, format):
    add_run(archive, {"a": "PP"}, model="baseline/reference", agent="reference", baseline=True)
    assert "says nothing of any model" in said(space, "report", "--format", format)
    add_run(archive, {"a": "PF"}, imported=True, planned_attempts=2)
    assert "Imported rows" in said(space, "report", "--format", format)
    assert "reference (baseline)" in said(space, "compare", "--format", format)


def test_an_outcome_from_a_later_release_is_left_out_and_named(space, archive):
    add_run(archive, {"a": "PP"}, attempt={"outcome": "novel"})
    for format in ("text", "markdown", "html"):
        assert "does not know the outcome: novel ×2" in said(space, "report", "--format", format)


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize("runs", [1, 2, 7])
def test_text_fits_the_width(archive, width, runs):
    grid = {"a-rather-long-task-name": "PFRE?" * 4, "b": "P" * 20}
    tasks = {"b": {"area": "日本語の分野" * 4}}
    results = [add_run(archive, grid, model=f"openai/model-{n}", tasks=tasks, talk={"steps": 0}) for n in range(runs)]
    lines = render(archive, results, "text", width=width, encoding="utf-8").splitlines()
    whole = ("  scorecard ", "  2026")  # commands and attempts' names are never cut
    assert [line for line in lines if cell_len(line) > width and not line.startswith(whole)] == []
    assert "".join(lines).count("✓") == 24 * runs + 1


def test_colour_is_only_paint_and_a_models_escapes_are_spelt_out(archive):
    result = add_run(
        archive, {"a": "PE"}, attempt={"explanation": HOSTILE, "tool_calls": {"\x1b[2J": 1}}, label=HOSTILE
    )
    plain, painted = (render(archive, [result], "text", colour=on, width=200, encoding="utf-8") for on in (False, True))
    assert "\x1b" not in plain
    assert r"\x1b[2J" in plain
    assert "[/x] <img" in plain
    assert "\x1b[32m✓" in painted
    assert click.unstyle(painted) == plain


def test_the_next_commands_work_from_where_the_report_was_asked_for(space, archive):
    add_run(archive, {"a": "PF"})
    archive.folder.rename("my results")
    lines = space("report", "--results", "my results").stdout.splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("  scorecard ")]
    assert [words[0] for words in commands] == ["show", "report"]
    for words in commands:
        space(*words, status=0)


def test_list_has_a_line_for_each_run(space, archive):
    assert "There are no runs in results." in said(space, "list")
    first = add_run(archive, GRID, label="Friday")
    second = add_run(archive, {"a": "F"}, model="baseline/noop", agent="noop", baseline=True)
    rows = [" ".join(line.split()) for line in space("list", status=0).stdout.splitlines()]
    assert rows[1].startswith(f"{first.id} 83% 8/10 $0.450 openai/scripted (full), Friday, 1 not run, 1 error")
    assert rows[2] == f"{second.id} 0% 0/1 – noop (baseline)"
    assert [row["id"] for row in space.json("list")["runs"]] == [first.id, second.id]
    narrow = TextLayout(width=80, encoding="utf-8").show(describe_archive(archive, [second, first])).splitlines()
    assert narrow[2] == "  noop (baseline)"


ISOLATED = """
import socket, sys
from scorecard.cli import main
del socket.socket
for words in (["list"], ["report"], ["compare"], ["compare", "--format", "markdown"], ["report", "-o", "page.html"]):
    sys.argv[1:] = words
    try:
        main()
    except SystemExit as stop:
        assert stop.code == 0
assert not {"litellm", "docker", "kubernetes"} & set(sys.modules)
"""


def test_reading_needs_no_socket_no_heavy_import_and_no_unicode_terminal(space, archive):
    for _ in range(2):
        add_run(archive, GRID, label="café")
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C"}
    done = subprocess.run([sys.executable, "-c", ISOLATED], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    text, markdown = done.stdout.split(b"## ", 1)
    assert text.isascii()
    assert b"+ x R +" in text
    assert text.count(b"\\") == text.count(rb"caf\xe9") > 0
    assert "café" in markdown.decode()
    assert "café" in (space.folder / "page.html").read_text(encoding="utf-8")


def test_rounding_never_makes_all_or_none():
    assert [percent(rate) for rate in (0, 0.004, 0.5, 0.996, 1, None)] == ["0%", "<1%", "50%", ">99%", "100%", "–"]
    assert [compact(n) for n in (0, 999, 1000, 26_400, 999_600, None)] == ["0", "999", "1k", "26.4k", "1M", "unknown"]
