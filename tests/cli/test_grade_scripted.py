import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from support.archives import add_grade, add_run, add_verification
from support.terminal import invoke, invoke_json

from scorecard import grading
from scorecard.archive import Archive

FULL = ("--score", "mechanism=2", "--score", "mitigation=2", "--score", "grounded=2")
OWN_RUBRIC = "---\ndimensions: {cause: 10, clear words: 1}\npass: 7\n---\nFind the cause."


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = Archive(tmp_path / "results")
    grid = {"explain-02": "??", "explain-03": "?.", "fix-01": "PF"}
    add_run(archive, grid, tasks={"explain-03": {"rubric": OWN_RUBRIC}})
    return archive


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ("mechanism=2,mitigation=2,grounded=1", "pass"),
        ("mechanism=2,mitigation=1,grounded=1", "fail"),
        (" Grounded = 2, MECHANISM=2 ,mitigation=2", "pass"),
    ],
)
def test_the_pass_mark_is_five_of_six(archive, scores, outcome):
    row = invoke_json("grade", "explain-02/rep1", "--score", scores, "--by", "tester")
    assert (row["outcome"], row["reason"]) == (outcome, None if outcome == "pass" else "rubric")
    (grade,) = archive.find_attempt("explain-02/rep1").grades
    assert (grade.by, grade.grader, grade.grading) == ("tester", "person", "v1:sha256:grading-explain-02")


def test_a_rubric_has_its_own_scale(archive):
    assert invoke_json("grade", "explain-03/1", "--score", "cause=6", "--score", "clear words=1")["outcome"] == "pass"
    assert invoke_json("grade", "explain-03/1", "--score", "cause=6", "--score", "clear words=0")["outcome"] == "fail"


@pytest.mark.parametrize("scores", [FULL, FULL[:4]])
def test_invented_evidence_sets_grounded_to_nothing(archive, scores):
    row = invoke_json("grade", "explain-02/rep1", *scores, "--fabricated")
    assert (row["outcome"], row["grades"][0]["scores"]["grounded"]) == ("fail", 0)


def test_invented_evidence_fails_where_the_rubric_has_no_grounded(archive):
    assert (
        invoke_json("grade", "explain-03/1", "--score", "cause=10,clear words=1", "--fabricated")["outcome"] == "fail"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("explain-02/1", "--score", "mechanism=3", *FULL[2:]), "mechanism=3 is out of range"),
        (("explain-02/1", "--score", "mechanism=-1", *FULL[2:]), "out of range"),
        (("explain-02/1", "--score", "mechanism=1.5", *FULL[2:]), "whole points"),
        (("explain-02/1", "--score", "mechansim=2", *FULL[2:]), "Did you mean `mechanism`"),
        (("explain-02/1", *FULL[:4]), "no score for grounded"),
        (("explain-02/1", *FULL, "--score", "grounded=0"), "twice"),
        (("explain-02/1", "--note", "only a note"), "no score for mechanism"),
        (("explain-02/1", "--outcome", "pass"), "needs a --note"),
        (("explain-02/1", "--outcome", "pass", "--note", " "), "needs a --note"),
        (("explain-02/1", "--outcome", "pass", "--note", "why", "--score", "style=1"), "not a dimension"),
        (("explain-02/9", *FULL), "no finished rep9"),
        (("fix-01/2", *FULL), "verified as `fail`"),
        (("fix-01/2",), "No rubric decides"),
        (FULL, "Name the attempt"),
        (("explain-02/1", *FULL, "--judge", "openai/x"), "--judge grades by itself"),
        (("--api-base", "http://127.0.0.1:1"), "Add --judge"),
        (("--task", "explian-02"), "Did you mean `explain-02`"),
    ],
)
def test_a_bad_grade_is_refused_and_changes_nothing(archive, arguments, message):
    assert message in invoke("grade", *arguments, status=2).stderr
    assert not list(archive.folder.rglob("verdicts.jsonl"))


def test_regrading_keeps_both_grades_and_totals_follow_the_newest(archive):
    result = next(archive.folder.glob("*/explain-02/rep1/result.json"))
    before = result.read_bytes()
    invoke("grade", "explain-02/rep1", *FULL)
    invoke("grade", "explain-02/rep1", "--score", "mechanism=0", *FULL[2:], "--note", "misread it")
    assert [grade.outcome for grade in archive.find_attempt("explain-02/rep1").grades] == ["pass", "fail"]
    assert invoke_json("report")["runs"][0]["counts"] == {
        "pass": 1,
        "fail": 2,
        "regressed": 0,
        "error": 0,
        "pending": 2,
    }
    assert result.read_bytes() == before


def test_an_overrule_is_visible(archive):
    said = invoke("grade", "fix-01/rep1", "--outcome", "fail", "--note", "It hard-codes the date.", "--by", "tester")
    assert "fail. Overruled from pass by tester: It hard-codes the date." in said.stdout


def test_graders_at_once_lose_no_grade(archive):
    def grade(number):
        own = Archive(archive.folder)
        scores = {"mechanism": 2, "mitigation": 2, "grounded": 2}
        grading.record_grade(own, own.find_attempt("explain-02/1"), scores=scores, note="x" * 20_000, by=f"g{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(grade, range(24)))
    assert {grade.by for grade in archive.find_attempt("explain-02/1").grades} == {f"g{n}" for n in range(24)}


def test_with_no_terminal_it_lists_what_waits_with_a_command_that_works(archive):
    listing = invoke("grade").stdout
    assert "3 answers to grade" in listing
    assert "--score cause=0..10 --score 'clear words'=0..1" in listing
    example = next(line for line in listing.splitlines() if line.startswith("  scorecard grade"))
    invoke(*example.split()[1:])
    waiting = invoke_json("grade")["attempts"]
    assert [row["id"].split("/", 1)[1] for row in waiting] == ["explain-02/rep2", "explain-03/rep1"]
    assert (waiting[1]["dimensions"], waiting[1]["answer"]) == ({"cause": 10, "clear words": 1}, "Fixed.")


def test_review_and_regrade_choose_by_who_graded(archive):
    add_grade(archive, "explain-02/1", grader="judge")
    add_grade(archive, "explain-02/2")

    def queued(*flags):
        return [row["id"].split("/", 1)[1] for row in invoke_json("grade", *flags)["attempts"]]

    assert queued() == ["explain-03/rep1"]
    assert queued("--review") == ["explain-02/rep1"]
    assert queued("latest", "--regrade", "--task", "*02") == ["explain-02/rep1", "explain-02/rep2"]


def test_a_reverified_rubric_sets_the_scale(archive):
    task = json.loads((archive.folder / archive.find_run().id / "run.json").read_text(encoding="utf-8"))["tasks"][0]
    ref = archive.store.put(json.dumps(task | {"rubric": OWN_RUBRIC}).encode())
    add_verification(archive, "explain-02/1", "pending", task=ref, grading="v1:sha256:new")
    invoke("grade", "explain-02/1", *FULL, status=2)
    assert invoke_json("grade", "explain-02/1", "--score", "cause=9,clear words=0")["grades"][0]["grading"].endswith(
        "new"
    )


def test_agreement_counts_only_grades_by_the_same_rubric(archive):
    add_grade(archive, "explain-02/1", "pass", grader="judge")
    add_grade(archive, "explain-02/2", "pass", grader="judge", grading="v1:sha256:older")
    both = [
        add_grade(archive, "explain-02/1", scores={"mechanism": 2, "grounded": 1}),
        add_grade(archive, "explain-02/2"),
    ]
    assert grading.agreement(both) == grading.Agreement(both=1, same_outcome=1, dimensions=2, same_score=1)


def test_the_order_says_nothing_of_the_run(archive):
    add_run(archive, {"explain-02": "??", "explain-03": "?"}, model="openai/other")
    waiting = grading.select(attempt for run in archive.runs() for attempt in archive.attempts(run))
    orders = [grading.shuffled(waiting, random.Random(seed)) for seed in range(200)]
    for place in range(6):
        assert 70 < sum(order[place].model == "openai/other" for order in orders) < 130
    assert all(sum(a.task != b.task for a, b in pairwise(order)) == 1 for order in orders)


def test_a_models_scores_are_model_labelled_and_never_beat_a_persons(space, archive):
    row = space.json("grade", "explain-02/rep1", *FULL, "--by-model", "some-model")
    assert (row["outcome"], row["graded_by"], row["grades"][0]["by"]) == ("pass", "judge", "some-model")
    assert "model-labelled" in space("report").stdout
    space("grade", "explain-02/rep2", "--score", "mechanism=0,mitigation=0,grounded=0", status=0)
    assert space.json("grade", "explain-02/rep2", *FULL, "--by-model", "some-model")["outcome"] == "fail"
    space("grade", "fix-01/rep2", "--outcome", "pass", "--note", "Fine.", "--by-model", "some-model", status=2)
    space("grade", "--by-model", "some-model", status=2)
