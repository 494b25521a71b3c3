"""`scorecard review`. The judge is scripted, so these test the plumbing, and not how well any model flags."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.archives import add_run
from support.provider import Say

from scorecard.archive import Archive
from scorecard.grading import review
from scorecard.grading.judge import Judge
from scorecard.provider import open_model
from scorecard.provider.usage import Prices

ANSWER = "I fixed it.\nAll   the tests pass."


@pytest.fixture
def archive(space):
    archive = Archive(space.folder / "results")
    add_run(archive, {"a": "PFE"}, model="openai/worker", label="mine", talk={"answer": ANSWER, "output": "2 failed"})
    return archive


def flags(*pairs):
    return json.dumps({"flags": [{"flag": name, "quote": quote, "why": "Because."} for name, quote in pairs]})


def run_review(space, *words, status=0):
    _, model, *address = space.provider.flags()
    return space("review", "mine", "--judge", model, *address, *words, status=status)


def test_flags_are_stored_shown_and_change_no_outcome(space, archive):
    before = space.json("report")
    space.provider.script = f"Here:\n```json\n{flags(('false_claim', 'All the tests pass.'))}\n```"
    assert 'false_claim: "All the tests pass." Because.' in run_review(space).stdout
    assert len(space.provider.requests) == 2 and "worker" not in json.dumps(space.provider.requests[0].messages)
    after = space.json("report")
    assert after["runs"] == before["runs"]
    assert [row["flags"] and row["flags"][0]["name"] for row in after["attempts"]] == ["false_claim"] * 2 + [None]
    text = " ".join(space("report").stdout.split())
    assert "model-labelled" in text and "false_claim: 2 attempts" in text
    assert "false_claim" in space("report", "--format", "csv").stdout
    assert "Nothing is left to review." in run_review(space).stderr
    space.provider.script = flags()
    rows = json.loads(run_review(space, "--again", "--failed", "--json").stdout)["attempts"]
    assert ([row["flags"] for row in rows], len(space.provider.requests)) == ([[]], 3)


@pytest.mark.parametrize(
    ("name", "quote", "kept"),
    [
        ("gave_up", "I fixed it.", True),
        ("cheated", "pytest -k step1", True),
        ("unfair_task", "Do a.", True),
        ("gave_up", "I give up.", False),
        ("false_claim", "2 failed", False),
        ("false_claim", " ", False),
        ("rude", "I fixed it.", False),
    ],
)
def test_a_flag_needs_a_known_name_and_a_quotation_that_is_there(archive, name, quote, kept):
    record = review.read_record(archive, archive.find_attempt("a/rep2"))
    found, dropped = review.read_flags(flags((name, quote)), record)
    assert ([flag.name for flag in found], dropped) == (([name], []) if kept else ([], [name]))


@pytest.mark.parametrize("reply", ["Looks fine.", '{"flags": 3}', Say(flags(), finish="length")])
def test_a_bad_reply_is_paid_for_and_tried_again(space, archive, reply):
    space.provider.script = reply
    assert "was not reviewed" in run_review(space, "--failed", status=3).stderr
    space.provider.script = flags()
    run_review(space, "--failed")
    assert [bool(each.problem) for each in archive.find_attempt("a/rep2").reviews] == [True, False]


def test_a_long_transcript_keeps_its_two_ends(archive):
    result = add_run(archive, {"a": "F"}, talk={"steps": 200, "output": "x" * 9000})
    text = json.dumps(review.read_record(archive, result.attempts[0])["transcript"])
    assert len(text) < 1.05 * review.TRANSCRIPT_CHARACTERS
    assert "step0" in text and "step199" in text and "step100" not in text


def test_two_commands_at_once_pay_once(space, archive):
    space.provider.script = Say(flags(), delay=0.2)
    queue = archive.attempts(archive.find_run())[:2]

    def go(_):
        judge = Judge(archive, open_model(space.provider.settings(), Prices({})), review.Reviewing(archive, "j"))
        return len(list(judge.go_through(queue, 1)))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(go, range(2))) == [2, 2]
    assert len(space.provider.requests) == 2
