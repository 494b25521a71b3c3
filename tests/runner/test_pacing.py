"""Near `--total-budget`, attempts that have begun are finished before more are started."""

from support.provider import Say, bash, steps
from support.workspace import DOLLAR_A_TOKEN, TOUCH

from scorecard.meter.pacing import Claim, Pacing

A_DOLLAR = {"output": 1}
FOUR_DOLLARS = steps(*[Say("", [bash("touch done")], A_DOLLAR)] * 3, Say("Done.", usage=A_DOLLAR))


def test_no_attempt_is_paid_for_and_then_cut_off(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    space.provider.script = FOUR_DOLLARS
    done = space("run", *space.provider.flags(), "--repeat", 8, "--jobs", 8, "--total-budget", 18, status=3)
    (run,) = space.json("report")["runs"]
    assert (run["counts"]["pass"], run["cost_usd"]) == (4, 16)
    assert "--total-budget" in done.stderr
    assert "larger --total-budget" in space("run", "--resume", "latest", status=2).stderr
    (run,) = space.json("run", "--resume", "latest", "--total-budget", 32, status=0)["runs"]
    assert (run["counts"]["pass"], run["cost_usd"]) == (8, 32)


def test_a_large_budget_holds_nothing_back_once_one_call_is_priced():
    pacing = Pacing()
    pacing.open("first", Claim(run="r", task="a"))
    assert not pacing.fits(Claim(run="r", task="b"), 100)
    pacing.pay("first", 0.02)
    assert pacing.fits(Claim(run="r", task="b"), 100)


def test_when_attempts_cost_more_than_was_expected_the_oldest_goes_first():
    pacing = Pacing()
    pacing.learn("r", "cheap", 0.1)
    for name in ("old", "young"):
        pacing.open(name, Claim(run="r", task="dear"))
        pacing.pay(name, 2)
    assert [pacing.must_give_way(name, 3) for name in ("old", "young")] == [False, True]
    assert not pacing.must_give_way("young", 30)
    pacing.close("old", is_finished=True)
    assert not pacing.must_give_way("young", 3)
