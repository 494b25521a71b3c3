"""Whatever stops a run, no finished attempt is lost or bought twice."""

import json
import random
import re
import signal
import subprocess
import sys
import time

import pytest
from support.engine import containers_of, use_engine
from support.faults import with_own_mounts
from support.provider import Http, Say, bash, steps
from support.workspace import DOLLAR_A_TOKEN, TOUCH, until

from scorecard.errors import SandboxError

ONE_DOLLAR = {"output": 1}
SOLVE = steps(Say(calls=[bash("touch done")], usage=ONE_DOLLAR), Say("Done.", usage=ONE_DOLLAR))


@pytest.fixture(autouse=True)
def _priced_suite(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    space.provider.script = SOLVE


def resume(space, *flags, status=0):
    return space.json("run", "--resume", "latest", *flags, status=status)


def test_an_error_that_passes_on_resume_counts_once_and_its_spend_stays(space):
    space.provider.script = lambda request: Http(500) if request.turn else SOLVE
    space.run(status=3)
    space.provider.script = SOLVE
    result = resume(space)
    (row,) = result["attempts"]
    assert (row["outcome"], row["cost_usd"], result["runs"][0]["cost_usd"]) == ("pass", 2, 3)
    assert json.loads(space.file(row, "tries/1/result.json").read_bytes())["reason"] == "provider"
    assert space.file(row, "tries/1/transcript.jsonl").exists()


def test_a_dead_key_stops_its_model_at_once_and_no_other(space):
    space.provider.script = lambda request: Http(401, "bad key") if request.model == "scripted" else SOLVE
    flags = [*space.provider.flags(), "--model", "openai/other", "--repeat", "4", "--jobs", "1", "--json"]
    result = space("run", *flags, status=3)
    dead, other = json.loads(result.stdout)["runs"]
    assert sum(request.model == "scripted" for request in space.provider.requests) == 1
    assert result.stderr.count("bad key") == 1
    assert (dead["complete"], other["counts"]["pass"]) == (False, 4)
    space.provider.script = SOLVE
    assert space.json("run", "--resume", dead["id"], status=0)["runs"][0]["counts"]["pass"] == 4


def test_captured_work_is_verified_without_the_model(space, monkeypatch):
    space("run", "--agent", "noop")

    def lose_the_engine(*arguments):
        raise SandboxError("The engine is gone.")

    with monkeypatch.context() as patch:
        patch.setattr("scorecard.verify.verdict.Verifier.verdict", lose_the_engine)
        assert space.run(status=3)["attempts"][0]["reason"] == "sandbox"
    result = resume(space)
    assert (result["attempts"][0]["outcome"], result["runs"][0]["cost_usd"]) == ("pass", 2)
    assert len(space.provider.requests) == 2


def test_the_total_budget_starts_no_attempt_that_it_cannot_finish(space):
    (run,) = space.run("--repeat", "3", "--jobs", "1", "--total-budget", "3", status=3)["runs"]
    assert (run["counts"]["pass"], sum(run["counts"].values()), run["cost_usd"]) == (1, 1, 2)
    assert re.search(r"--resume \S+ --total-budget \d", space("report").stdout)
    assert "larger --total-budget" in space("run", "--resume", "latest", status=2).stderr
    (run,) = resume(space, "--total-budget", "20")["runs"]
    assert (run["counts"]["pass"], run["cost_usd"]) == (3, space.provider.tally["output"])


def test_a_resume_uses_the_runs_own_tasks_and_can_add_repetitions(space):
    space.run()
    assert "Nothing is left" in space("run", "--resume", "latest", status=0).stderr
    space.suite(TOUCH | {"prompt": "Changed.", "verify": "false"})
    assert resume(space, "--repeat", "3")["runs"][0]["counts"]["pass"] == 3
    assert {request.prompt for request in space.provider.requests} == {TOUCH["prompt"]}
    assert len(space.provider.requests) == 6


@pytest.mark.parametrize(
    "flags",
    [["--param", "temperature=1"], ["--budget", "5"], ["--model", "openai/other"], ["--agent", "lean"], ["--no-cache"]],
)
def test_a_resume_refuses_changed_settings(space, flags):
    space.run()
    assert flags[0] in space("run", "--resume", "latest", "--repeat", "2", *flags, status=2).stderr
    assert len(space.provider.requests) == 2


def test_a_run_from_elsewhere_is_not_given_the_key_unasked(space, monkeypatch):
    space.run()
    monkeypatch.setattr("socket.gethostname", lambda: "elsewhere")
    assert "--api-base" in space("run", "--resume", "latest", "--repeat", "2", status=2).stderr
    assert resume(space, "--repeat", "2", "--api-base", space.provider.api_base())["runs"][0]["complete"]


def test_torn_and_damaged_files_lose_only_themselves(space):
    first, second = space.run("--repeat", "2")["attempts"]
    space.file(first, "verdicts.jsonl").write_text('{"schema": 1, "type": "gra', encoding="utf-8")
    space.file(second, "result.json").write_text("", encoding="utf-8")
    space("grade", first["id"], "--outcome", "fail", "--note", "Not what I meant.", status=0)
    assert "damaged" in space("report").stderr
    assert [row["outcome"] for row in resume(space)["attempts"]] == ["fail", "pass"]
    assert len(space.provider.requests) == 4


def test_a_full_disk_stops_the_run_and_it_resumes(space):
    # A small file system of its own, in a mount namespace that ends with this script.
    script = """
        mount -t tmpfs -o size=300k tmpfs results; head -c 200k /dev/zero > results/ballast
        "$@" --repeat 12 --jobs 1; echo "status $?"
        "$1" -m scorecard report >/dev/null; echo "report $?"
        rm results/ballast; mount -o remount,size=9m results; "$1" -m scorecard run --resume latest --json
    """
    (space.folder / "results").mkdir()
    command = with_own_mounts(script, sys.executable, "-m", "scorecard", "run")
    done = subprocess.run([*command, *space.provider.flags()], capture_output=True, encoding="utf-8", check=True)
    status, report, result = done.stdout.split("\n", 2)
    assert (status, report) == ("status 3", "report 0")
    assert "No space left" in done.stderr and "Traceback" not in done.stderr
    assert json.loads(result)["runs"][0]["counts"]["pass"] == 12
    assert len(space.provider.requests) <= 24 + 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_sandbox_and_a_second_runner_is_refused(space, monkeypatch, stop):
    use_engine()
    monkeypatch.setenv("SCORECARD_BACKEND", "docker")
    space.provider.script = lambda request: SOLVE if request.number < 2 else bash("sleep 100")
    runner = space.spawn("run", *space.provider.flags(), "--repeat", "2", "--jobs", "1")
    until(lambda: len(space.provider.requests) == 3)
    assert "Another scorecard" in space("run", "--resume", "latest", status=2).stderr
    runner.send_signal(stop)
    errors = runner.communicate()[1]
    if stop != signal.SIGKILL:
        assert runner.returncode == 130
        assert "scorecard run --resume" in errors
        assert not containers_of(runner.pid)
    assert space.json("report")["runs"][0]["counts"] == {"pass": 1, "fail": 0, "regressed": 0, "error": 0, "pending": 0}
    space.provider.script = SOLVE
    assert resume(space)["runs"][0]["counts"]["pass"] == 2
    assert not containers_of(runner.pid)


@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=[pytest.mark.slow, pytest.mark.timeout(3000)])])
def test_kills_at_random_moments(space, kills):
    chance, provider, finished = random.Random(kills), space.provider, {}
    results = space.folder / "results"
    space.run()
    for _ in range(kills):
        calls, done = len(provider.requests), len(finished)
        runner = space.spawn("run", "--resume", "latest", "--repeat", str(done + 60), stderr=subprocess.DEVNULL)
        if chance.random() < 0.9:  # most kills should meet work under way, not imports
            until(lambda calls=calls: len(provider.requests) > calls)
        time.sleep(chance.uniform(0, 0.7))
        runner.kill()
        runner.communicate()
        now = {path: path.read_bytes() for path in results.glob("*/touch/rep*/result.json")}
        assert now.items() >= finished.items()
        finished = now
        space("report", status=0)
    (run,) = resume(space)["runs"]
    assert run["complete"] and run["counts"]["pass"] == run["planned"]
    assert all(path.read_bytes() == content for path, content in finished.items())
    assert not list(results.glob("*/touch/rep*/tries/*/changes.json"))
    # A reply that was on its way at the kill is billed but never seen. The archive knows of each, and says so.
    lines = [line for path in results.rglob("transcript.jsonl") for line in path.read_bytes().splitlines()]
    unanswered = sum(b'"type": "request"' in line for line in lines) - sum(b'"type": "reply"' in line for line in lines)
    unseen = provider.tally["output"] - run["cost_usd"]
    print(f"{run['planned']} attempts, {provider.tally['replies']} calls, {unanswered} unanswered, {unseen} unseen")
    assert 0 <= unseen <= unanswered
    assert run["partial"] == (unanswered > 0)
