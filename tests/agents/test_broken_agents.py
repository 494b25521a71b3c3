"""A user's own agent that misbehaves is never scored as a weak model, and leaks no key."""

import json
import sys

import pytest
from support.provider import Http, bash
from support.workspace import TOUCH

KEY = "sk-made-up-for-this-test"
ASK = 'job.model.complete([{"role": "user", "content": job.prompt}], [], job.meter)'
CATCH_ALL = f"try:\n    while True:\n        {ASK}\nexcept Exception:\n    return 'I gave up.'"


@pytest.fixture
def run_agent(space, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def run(body, **keys):
        code = "".join(f"        {line}\n" for line in body.splitlines())
        space.write({"own_agent.py": f"import os, sys\nclass Agent:\n    def work(self, job):\n{code}"})
        space.suite(TOUCH | keys)
        return space("run", *space.provider.flags(), "--agent", "own_agent:Agent", "--json")

    yield run
    sys.modules.pop("own_agent", None)


def row_of(result):
    return json.loads(result.stdout)["attempts"][0]


def test_a_dead_key_is_an_error_though_the_agent_catches_it(space, run_agent):
    space.provider.script = Http(401)
    result = run_agent(CATCH_ALL)
    assert (result.exit_code, row_of(result)["outcome"], row_of(result)["reason"]) == (3, "error", "provider")


def test_a_limit_is_the_stop_though_the_agent_catches_it(space, run_agent):
    space.provider.script = bash("true")
    assert row_of(run_agent(CATCH_ALL, max_steps=2))["stop"] == "max_steps"


@pytest.mark.parametrize("body", ["sys.exit(0)", "raise RuntimeError(os.environ['OPENAI_API_KEY'])"])
def test_an_exit_or_a_crash_is_one_attempts_error(run_agent, body):
    result = run_agent(f"print('chatter')\n{body}")
    assert (result.exit_code, row_of(result)["outcome"]) == (3, "error")
    assert "chatter" in result.stderr and KEY not in result.output


def test_an_agent_file_that_holds_a_key_is_refused(space, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    space.suite(TOUCH)
    space.write({"mine.yml": f"command: touch done\nenv: {{MINE: {KEY}}}"})
    errors = space("run", *space.provider.flags(), "--agent", "mine.yml", status=2).stderr
    assert "OPENAI_API_KEY" in errors and KEY not in errors


def test_a_resume_names_an_agent_file_that_has_changed(space):
    space.suite(TOUCH)
    space.write({"mine.yml": "command: exit 1"})
    space.run("--agent", "mine.yml", status=3)
    space("run", "--resume", "latest", "--agent", "mine.yml", status=3)
    space.write({"mine.yml": "command: touch done"})
    assert "mine.yml has changed" in space("run", "--resume", "latest", "--agent", "mine.yml", status=2).stderr


def test_a_program_that_hides_its_failure_has_its_complaint_shown(space):
    space.suite(TOUCH)
    space.write({"mine.yml": "command: no-such-program; true"})
    (row,) = space.run("--agent", "mine.yml")["attempts"]
    assert "never called the model" in row["warnings"][0] and "no-such-program" in row["warnings"][0]
