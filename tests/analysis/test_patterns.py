from dataclasses import replace

import pytest

from scorecard.analysis.patterns import Cell, find_patterns

OUTCOMES = {"P": "pass", "F": "fail", "R": "regressed", "E": "error", "?": "pending", "S": "fail", "N": "newer"}


def row(task, marks, area="general", visibility=None, seconds=10.0):
    """A mark for each repetition. S failed after the agent's own run of the check passed."""
    return [
        Cell(f"{task}/{rep}", task, area, visibility, OUTCOMES[mark], seconds, mark == "S")
        for rep, mark in enumerate(marks, 1)
    ]


def rows(prefix, marks, **keys):
    return [cell for index, one in enumerate(marks.split()) for cell in row(f"{prefix}{index}", one, **keys)]


def found(name, cells, *others):
    return [pattern for pattern in find_patterns(cells, others) if pattern.name == name]


@pytest.mark.parametrize("marks", ["", "EE EE", "?? ??", "PP PP PP", "FF FF FF", "PE P? PN"])
def test_plain_grids_have_no_pattern(marks):
    assert find_patterns(rows("t", marks)) == []


def test_weak_area():
    (pattern,) = found("weak_area", rows("a", "PF RE", area="sql") + rows("b", "PP " * 6, area="web"))
    assert pattern.evidence == "The 2 tasks in sql pass 25% of the time, against 100% for the rest."
    assert pattern.advice == "Keep sql work with a person."
    assert pattern.attempts == ("a0/2", "a1/1")


@pytest.mark.parametrize(
    ("weak", "rest", "fires"),
    [
        ("PPPFFFFFFF PPPFFFFFFF", "PPPPPPPFFF " * 6, True),
        ("PPPPFFFFFF PPPFFFFFFF", "PPPPPPPFFF " * 6, False),
        ("FF FF", "PP PP", False),
        ("FF FF", "PP PP PP", True),
        ("FF FF", "FF PP PP PP PP PP", False),
        ("FFFF", "PP PP", False),
        ("FF EE", "PP PP", False),
        ("FF FF", "EE ??", False),
    ],
)
def test_weak_area_needs_forty_points_on_two_tasks_and_more_than_chance(weak, rest, fires):
    assert bool(found("weak_area", rows("a", weak, area="sql") + rows("b", rest))) == fires


def test_each_weak_area_is_named():
    cells = rows("a", "F F", area="sql") + rows("b", "F F", area="css") + rows("c", "P " * 30)
    assert [pattern.attempts for pattern in found("weak_area", cells)] == [("a0/1", "a1/1"), ("b0/1", "b1/1")]


def test_unstable_offers_a_pass_and_a_failure_of_each_task():
    (pattern,) = found("unstable", rows("t", "FFPP PPPR PPPP"))
    assert pattern.evidence == "2 of 3 tasks both pass and fail: t0 (2 of 4), t1 (3 of 4)."
    assert pattern.attempts == ("t0/3", "t0/1", "t1/1", "t1/4")


@pytest.mark.parametrize(
    ("marks", "fires"), [("PF PF" + " PP" * 6, True), ("PF PF" + " PP" * 7, False), ("PF PP", False), ("PE P?", False)]
)
def test_unstable_needs_a_quarter_of_the_tasks_and_two(marks, fires):
    assert bool(found("unstable", rows("t", marks))) == fires


def test_long_evidence_is_cut_but_the_attempts_are_not():
    (pattern,) = found("unstable", rows("t", "PF " * 8))
    assert pattern.evidence.endswith("t4 (1 of 2) and 3 more.")
    assert len(pattern.attempts) == 16


def test_private_gap_leaves_out_unlabelled_tasks():
    cells = rows("a", "PF FF", visibility="private") + rows("b", "PP PP", visibility="public") + rows("c", "FF FF FF")
    (pattern,) = found("private_gap", cells)
    assert pattern.evidence == "The 2 private tasks pass 25% of the time, against 100% for the 2 public ones."
    assert pattern.attempts == ("a0/2", "a1/1", "a1/2")


@pytest.mark.parametrize(("private", "public"), [("F", "P P"), ("F F", "P"), ("P P", "F F"), ("PPF PPF", "P P")])
def test_private_gap_needs_forty_points_and_two_of_each(private, public):
    assert not found("private_gap", rows("a", private, visibility="private") + rows("b", public, visibility="public"))


def test_suspect_check_when_the_agent_saw_the_check_pass():
    (pattern,) = found("suspect_check", rows("t", "PP FS"))
    assert pattern.evidence == "On t1, the agent's own last run of the check passed and verification failed."
    assert pattern.attempts == ("t1/2",)


def test_suspect_check_when_every_run_fails_one_task_of_an_easy_suite():
    (pattern,) = found("suspect_check", rows("t", "FR" + " PP" * 5), rows("t", "FF PF" + " PP" * 4))
    assert pattern.evidence == "All 2 runs fail t0 every time, while the other tasks mostly pass."
    assert pattern.attempts == ("t0/1", "t0/2")


@pytest.mark.parametrize("marks", ["FF FF PP PP PP PP", "FF PF PF PF PP PP", "FF PP", "F P P P P P"])
def test_a_hard_task_among_hard_ones_or_in_few_attempts_is_not_suspect(marks):
    assert not found("suspect_check", rows("t", marks), rows("t", marks))


@pytest.mark.parametrize(("marks", "fires"), [("SSSS", True), ("SSSF", False), ("SSSP", False)])
def test_failing_hidden_tests_is_suspect_only_when_it_happens_every_time(marks, fires):
    cells = [replace(cell, hidden=True) for cell in rows("t", marks + " PPPP" * 5)]
    assert bool(found("suspect_check", cells)) == fires


def test_a_run_with_nothing_decided_is_no_second_opinion():
    assert not found("suspect_check", rows("t", "FF"), rows("t", "EE"))


def test_an_attempt_with_both_suspicions_is_listed_once():
    (pattern,) = found("suspect_check", rows("t", "FS P P P"), rows("t", "FF P P P"))
    assert pattern.attempts == ("t0/2", "t0/1")


def test_slow_lists_the_slowest_first():
    (pattern,) = found("slow", row("a", "P", seconds=310) + row("b", "P", seconds=900) + row("c", "P", seconds=20))
    assert pattern.evidence == "100% pass, at a median of 5m 10s an attempt."
    assert pattern.attempts == ("b/1", "a/1", "c/1")


@pytest.mark.parametrize(
    ("marks", "seconds", "other_seconds", "fires"),
    [
        ("PPPPF", 301, None, True),
        ("PPPF", 301, None, False),
        ("PPPP", 300, None, False),
        ("PPPP", None, 1, False),
        ("PPPP", 90, 30, True),
        ("PPPP", 90, 31, False),
        ("PPPP", 60, 1, False),
    ],
)
def test_slow_thresholds(marks, seconds, other_seconds, fires):
    assert bool(found("slow", row("a", marks, seconds=seconds), row("a", "PP", seconds=other_seconds))) == fires


def test_slow_compares_times_on_shared_tasks_only():
    own = row("a", "PP", seconds=90)
    assert not found("slow", own, row("a", "P", seconds=80) + row("b", "PPP", seconds=1))
    (pattern,) = found("slow", own, row("a", "P", seconds=80), row("a", "P", seconds=20))
    assert pattern.evidence.endswith("on the same tasks, 1m 30s against a compared run's 20s.")
