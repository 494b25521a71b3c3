import json
import subprocess

import pytest
from support.archives import HOSTILE, add_attempt, add_run, conversation
from support.harbor import harbor_bin
from support.terminal import invoke

from scorecard.archive import Archive
from scorecard.exchange.atif import trajectory
from scorecard.records import Tokens

TANGLED = [
    {"type": "result", "id": "before-any-call", "text": "stray"},
    {"type": "message", "role": "user", "text": HOSTILE + "\udc80"},
    {
        "type": "reply",
        "text": "",
        "reasoning": "Hm.",
        "calls": [{"id": "a", "name": "delegate", "arguments": "{}"}, {"id": "b", "name": "bash", "arguments": "[1"}],
    },
    {"type": "reply", "text": "Found it.", "thread": "1", "tokens": {"input": 5, "total": 5}},
    {"type": "result", "id": "a", "text": "Found it."},
    {"type": "message", "role": "user", "text": "A reminder."},
    {"type": "result", "id": "b", "text": "That is not JSON.", "error": True},
    {"type": "failure", "error": "500", "thread": "2"},
]


@pytest.fixture
def exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = Archive(tmp_path / "results")
    run = add_run(archive, {"fix-01": "..."}).run
    talk = conversation(steps=1, tokens=Tokens(100, 800, 40, 7, 50, 997))
    for rep, (letter, events) in enumerate([("P", talk), ("F", TANGLED), ("E", [])], 1):
        add_attempt(archive, run, run.tasks[0], rep, letter, events=events)
    invoke("export", "--format", "atif", "--output", "out")
    return sorted(tmp_path.glob("out/fix-01/rep*/trajectory.json"))


def test_steps_calls_results_and_tokens(exported):
    plain = json.loads(exported[0].read_bytes())
    assert [(step["step_id"], step["source"]) for step in plain["steps"]] == list(
        enumerate(["system", "user", "agent", "agent"], 1)
    )
    step = plain["steps"][2]
    assert step["tool_calls"] == [
        {"tool_call_id": "call-0", "function_name": "bash", "arguments": {"command": "pytest -k step0"}}
    ]
    assert step["observation"]["results"] == [
        {"source_call_id": "call-0", "content": "1 passed", "extra": {"exit_code": 0}}
    ]
    assert [step["metrics"][name] for name in ("prompt_tokens", "cached_tokens", "completion_tokens")] == [940, 800, 57]
    assert (plain["final_metrics"]["total_prompt_tokens"], plain["final_metrics"]["total_cost_usd"]) == (1880, 0.02)
    assert plain["extra"]["outcome"] == "pass"


def test_a_sub_agent_hangs_from_its_call_and_unknown_is_left_out(exported):
    tangled, empty = (json.loads(path.read_bytes()) for path in exported[1:])
    step = next(step for step in tangled["steps"] if step["source"] == "agent")
    delegated, broken = step["observation"]["results"][:2]
    assert delegated["subagent_trajectory_ref"] == [
        {"trajectory_id": tangled["subagent_trajectories"][0]["trajectory_id"]}
    ]
    assert (delegated["source_call_id"], delegated["content"], broken["source_call_id"]) == ("a", "Found it.", "b")
    assert step["tool_calls"][1]["arguments"] == {"unparsed": "[1"}
    assert "metrics" not in step and empty["final_metrics"] == {"total_steps": 1}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_harbors_own_validator_accepts_them_and_can_refuse(exported):
    def validate(path):
        command = [harbor_bin() / "python", "-m", "harbor.utils.trajectory_validator", path]
        return subprocess.run(command, capture_output=True, text=True, encoding="utf-8")

    assert len(exported) == 3
    for path in exported:
        assert (result := validate(path)).returncode == 0, result.stdout + result.stderr
    exported[0].write_bytes(exported[0].read_bytes().replace(b'"step_id": 2', b'"step_id": 9'))
    assert validate(exported[0]).returncode == 1


@pytest.mark.parametrize(
    ("definition", "versions", "shown"),
    [({}, {}, "0.1.0"), ({"command": "x"}, {"agent": "2.1.3"}, "2.1.3"), ({"class": "mine:Agent"}, {}, "unknown")],
)
def test_the_version_is_the_agents_own(tmp_path, definition, versions, shown):
    archive = Archive(tmp_path)
    run = add_run(archive, {"a": "P"}, agent_definition=definition, versions={"scorecard": "0.1.0", **versions}).run
    assert trajectory(archive, archive.attempts(run)[0])["agent"]["version"] == shown
