"""`doctor --model`, and how a run's effort reaches the reports."""

import pytest
from support.provider import Http, Say, bash, call, steps
from support.workspace import DOLLAR_A_TOKEN, TOUCH

LOOK_UP = Say(calls=[call("look_up", name="door")], thinking="Hm.")


def states(result):
    return {check["name"]: check["ok"] for check in result["checks"]}


@pytest.mark.parametrize("route", ["openai", "anthropic", "gemini", "responses"])
def test_doctor_says_that_everything_worked(space, route):
    space.suite(TOUCH, prices={space.provider.settings(route).name: DOLLAR_A_TOKEN["scripted"]})
    space.provider.script = steps(LOOK_UP, lambda request: Say(request.last, usage={"cached": 1024}))
    result = space.json("doctor", *space.provider.flags(route), status=0)
    assert states(result) == dict.fromkeys(["key", "api", "tools", "replay", "usage", "caching", "price"], True)
    assert result["checks"][-1]["detail"] == "This check cost $40.00."
    assert len(space.provider.requests) == 2


@pytest.mark.parametrize(
    ("script", "failed", "status"),
    [
        (Http(401, "no"), ["key"], 1),
        (Http(404, "no such model"), ["api"], 1),
        (Http(400, "m does not support tools"), ["tools"], 1),
        ("I cannot.", ["tools", "price"], 1),
        (steps(LOOK_UP, Http(400, "bad signature")), ["replay", "price"], 1),
        (steps(LOOK_UP, Say("marigold", usage={"cached": 0})), ["caching", "price"], 0),
        (steps(LOOK_UP, Say("marigold", usage=None)), ["usage", "price"], 0),
    ],
)
def test_doctor_names_what_failed(space, script, failed, status):
    space.provider.script = script
    found = states(space.json("doctor", *space.provider.flags(), status=status))
    assert [name for name, ok in found.items() if ok is False] == failed


def test_doctor_names_a_missing_key(space):
    assert "Set ANTHROPIC_API_KEY" in " ".join(space("doctor", "--model", "anthropic/x", status=1).stdout.split())


def test_reports_show_effort_and_compare_warns_when_it_differs(space):
    space.suite(TOUCH)
    space.provider.script = steps(bash("touch done"), "Done.")
    flags = space.provider.flags("anthropic", "claude-opus-5-5")
    for label, params in (("usual", []), ("hard", ["--param", "reasoning_effort=high"])):
        space("run", *flags, *params, "--label", label, status=0)
    assert "128,000 tokens" in space("report", "usual").stdout
    result = space.json("compare", "usual", "hard")
    assert [(run["effort"], run["output_limit"]) for run in result["runs"]] == [("medium", 128000), ("high", 128000)]
    (warning,) = result["warnings"]
    assert warning.startswith("The effort differs (usual: medium; hard: high)")


def test_a_routers_bill_keeps_a_budget_and_its_provider_is_recorded(space):
    space.suite(TOUCH)
    choice = {"message": {"content": "Done."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25}
    space.provider.script = Http(200, {"provider": "Fastco", "choices": [choice], "usage": usage})
    flags = ["--model", "openrouter/maker/m", "--api-base", space.provider.api_base(), "--total-budget", 9]
    (run,) = space.json("run", *flags)["runs"]
    assert (run["cost_usd"], run["served_by"]) == (0.25, ["Fastco"])
