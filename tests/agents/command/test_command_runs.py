"""Command agents from the command line."""

import re
from pathlib import Path

import pytest
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE, use_cluster, use_engine
from support.provider import steps
from support.streaming import KEY
from support.streaming_rig import curl
from support.workspace import TOUCH

PAGE = Path(__file__).parents[3] / "docs" / "vendor-agents.md"


def run(space, agent, *flags, task=TOUCH, status=0):
    space.suite(task)
    space.write({"mine.yml": agent})
    (row,) = space.run("--agent", "mine.yml", *flags, status=status)["attempts"]
    return row


def test_the_example_in_the_manual(space):
    examples = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    space.write(examples)
    space.provider.script = steps("touch done; echo Made it.")
    row = run(space, examples["one-shot.yml"])
    assert (row["outcome"], row["turns"], row["tokens"]["total"]) == ("pass", 1, space.provider.tally["total"])
    assert space.file(row, "answer.md").read_text(encoding="utf-8").strip() == "Made it."
    assert [request.key for request in space.provider.requests] == [KEY]


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("command: touch done\ninstall: echo no such package; false", "no such package"),
        ("command: touch done; sh main.sh\nfiles: {main.sh: 'true'}", "are in $SCORECARD_TOOLS"),
    ],
)
def test_a_broken_program_is_an_error_whatever_it_left(space, agent, words):
    row = run(space, agent, status=3)
    assert row["outcome"] == "error" and words in row["explanation"]


def test_what_a_program_left_is_graded_when_it_fails_after_a_call(space):
    space.provider.script = steps("Hello")
    row = run(space, f"command: |\n  {curl(model='scripted')}; touch done; exit 1")
    assert (row["outcome"], row["stop"]) == ("pass", "exit")


def test_one_key_is_enough_for_a_plain_user_in_bare_busybox(space):
    use_engine()
    space.write({"Dockerfile": f"FROM {BUSYBOX_IMAGE}\nUSER 1234\n"})
    space.provider.script = steps("Hello")
    body = """'{"model": "scripted", "messages": [{"role": "user", "content": "Hi"}]}'"""
    call = f'wget -qO done --header "x-api-key: $SCORECARD_API_KEY" --post-data {body}'
    agent = f'command: |\n  {call} "$SCORECARD_API_BASE/chat/completions"'
    task = TOUCH | {"dockerfile": "Dockerfile", "verify": "grep Hello done"}
    assert run(space, agent, "--backend", "docker", task=task)["outcome"] == "pass"


def test_choosing_antigravity_shows_its_notice(space):
    space.suite(TOUCH)
    result = space("run", *space.provider.flags(route="gemini"), "--agent", "antigravity", "--dry-run", status=0)
    assert "not been run for real" in " ".join(result.output.split())


@pytest.mark.slow
def test_the_gateway_serves_a_pod_that_never_has_the_key(space):
    use_cluster()
    space.provider.script = steps("Hello")
    agent = f"command: |\n  {curl(model='scripted')} > done; env; cat /proc/1/environ"
    flags = ("--backend", "kubernetes", "--allow-network", "--image", PYTHON_IMAGE)
    row = run(space, agent, *flags, task=TOUCH | {"verify": "grep Hello done"})
    assert (row["outcome"], row["tokens"]["total"]) == ("pass", space.provider.tally["total"])
    assert [request.key for request in space.provider.requests] == [KEY]
    answer = space.file(row, "answer.md").read_text(encoding="utf-8")
    assert "SCORECARD_API_KEY=" in answer and KEY not in answer
