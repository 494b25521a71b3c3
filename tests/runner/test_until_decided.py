"""`run --until-decided`."""

import pytest
from support.provider import Say, bash, steps
from support.workspace import DOLLAR_A_TOKEN, TOUCH

TASKS = [TOUCH | {"id": f"t{number}", "solution": "answer"} for number in range(6)]
BASELINES = ("run", "--agent", "reference", "--agent", "noop", "--until-decided")


def test_a_clear_gap_stops_both_runs_complete_and_they_cannot_be_extended(space):
    space.write({"answer/done": ""})
    space.suite(*TASKS)
    result = space.json(*BASELINES, "--repeat", "6", status=0)
    assert [(run["complete"], run["planned"]) for run in result["runs"]] == [(True, 12)] * 2
    (pair,) = space.json("compare")["pairs"]
    assert pair["verdict"] == "a"
    assert "cannot be raised" in space("run", "--resume", "latest", "--repeat", "6", status=2).stderr
    assert "Nothing is left to do" in space("run", "--resume", "latest", status=0).stderr


@pytest.mark.slow
def test_level_runs_stop_early_and_one_name_resumes_both(space):
    space.provider.script = steps(Say("", [bash("touch done")], {"output": 1}), Say("Done.", usage={"output": 0}))
    flags = ("--model", "other/scripted", "--provider", "openai", "--until-decided", "--repeat", "8", "-j", "1")
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN | {"openai/other/scripted": DOLLAR_A_TOKEN["scripted"]})
    first = space.run(*flags, "--total-budget", "2.5", status=3)
    assert not any(run["complete"] for run in first["runs"])
    result = space.json("run", "--resume", "latest", "--total-budget", "100", status=0)
    assert [(run["complete"], run["planned"]) for run in result["runs"]] == [(True, 4)] * 2
    assert space.json("compare")["pairs"][0]["verdict"] == "cant_tell"


@pytest.mark.parametrize("more", [(), ("--agent", "full", "--agent", "lean", "--agent", "text")])
def test_it_needs_exactly_two_runs(space, more):
    space.suite(TOUCH)
    assert "exactly two runs" in space("run", *space.provider.flags(), *more, "--until-decided", status=2).stderr
    assert not space.provider.requests
