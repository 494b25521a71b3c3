"""No fault of the engine, the disk, the clock or the cores is scored against the model, and none excuses a miss."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing

import pytest
from support.engine import BUSYBOX_IMAGE, use_engine
from support.faults import EngineRelay, SmallDisk
from support.provider import bash, steps
from support.workspace import TOUCH, until

from scorecard.sandbox import cores, machine
from scorecard.sandbox.control import shell

WRITE = TOUCH | {"verify": "grep -q fixed notes.txt"}
MEND = "echo fixed >new && mv new notes.txt"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}


def outcomes(result):
    return [row["outcome"] for row in result["attempts"]]


def meanwhile(script, actions):
    """A script that first does what `actions` has for the request's number."""

    def play(request):
        actions.get(request.number, lambda: None)()
        return script

    return play


def later(seconds, action):
    threading.Timer(seconds, action).start()


@pytest.fixture
def relay(space, monkeypatch):
    use_engine()
    monkeypatch.setattr(machine, "ENGINE_PATIENCE", 1.0)
    monkeypatch.setattr(machine, "_ENGINE_INTERVAL", 0.2)
    with closing(EngineRelay()) as started:
        monkeypatch.setenv("DOCKER_HOST", started.address)
        monkeypatch.setenv("SCORECARD_BACKEND", "docker")
        monkeypatch.setenv("SCORECARD_IMAGE", BUSYBOX_IMAGE)
        yield started


def test_a_silent_engine_is_waited_for(space, relay, monkeypatch):
    def freeze_soon():
        later(0.5, relay.freeze)
        later(9, relay.thaw)

    monkeypatch.setattr(shell, "KILL_PATIENCE", 3.0)
    space.suite(WRITE | {"command_timeout": 4})
    space.provider.script = meanwhile(steps(bash(f"sleep 1; {MEND}"), "Done."), {0: freeze_soon})
    assert outcomes(space.run(status=0)) == ["pass"]


def test_an_engine_that_restarts_costs_only_the_attempt_under_way(space, relay):
    def restart():
        relay.stop()
        later(3, relay.start)

    space.suite(WRITE)
    space.provider.script = meanwhile(steps(bash(MEND), "Done."), {0: restart})
    done = space("run", *space.provider.flags(), "--repeat", 3, "--jobs", 1, "--json", status=3)
    assert outcomes(json.loads(done.stdout)) == ["error", "pass", "pass"]
    assert "for the Docker engine" in done.stderr


def test_an_engine_that_stays_away_leaves_the_queue_for_a_resume(space, relay, monkeypatch):
    monkeypatch.setenv("SCORECARD_WAIT", "1")
    space.suite(WRITE)
    space.provider.script = meanwhile(steps(bash(MEND), "Done."), {0: relay.stop})
    done = space("run", *space.provider.flags(), "--repeat", 3, "--jobs", 1, "--json", status=3)
    assert outcomes(json.loads(done.stdout)) == ["error"]
    assert "No more attempts are started" in done.stderr


def test_a_full_disk_is_an_error_that_a_resume_makes_again(space):
    disk = SmallDisk(space.folder / "small", 20)
    space.suite(WRITE)
    space.provider.script = meanwhile(steps(bash(MEND), "Done."), {0: disk.fill, 1: disk.free})
    runner = disk.spawn("run", *space.provider.flags(), "--repeat", 2, "--jobs", 1, "--json", **PIPES)
    result = json.loads(runner.communicate()[0])
    assert outcomes(result) == ["error", "pass"]
    assert "no space left" in result["attempts"][0]["explanation"]
    assert "machine's doing" in space("reverify", "latest").output
    assert outcomes(space.json("run", "--resume", "latest", status=0)) == ["pass", "pass"]


def test_a_container_is_asked_about_its_own_disk(space, relay):
    task = TOUCH | {"workdir": "/dev/shm/task"}  # a small tmpfs that is the container's own
    assert space.attempt(task, "true")["outcome"] == "fail"
    row = space.attempt(task, "cat /dev/zero >../large")
    assert row["outcome"] == "error" and "no space left" in row["explanation"]


def test_work_that_fails_without_its_service_is_an_error(space, relay):
    task = TOUCH | {"services": {"once": {"image": BUSYBOX_IMAGE, "command": "nc -l -p 7000"}}}
    row = space.attempt(task, "until echo | nc 127.0.0.1 7000; do sleep 0.1; done; sleep 3")
    assert row["outcome"] == "error" and "The service `once`" in row["explanation"]


def test_a_program_that_the_engine_held_up_is_not_blamed_for_its_time(space, relay):
    def freeze():
        relay.freeze()
        later(9, relay.thaw)

    ask = 'wget -qO- --header "Authorization: Bearer $SCORECARD_API_KEY" --post-data "$BODY"'
    body = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": "Hello."}]})
    command = f"{ask} $SCORECARD_API_BASE/v1/chat/completions && sleep 5 && touch done"
    space.write({"mine.yml": json.dumps({"command": command, "env": {"BODY": body}})})
    space.suite(TOUCH | {"timeout": 8})
    space.provider.script = meanwhile("Done.", {0: freeze})
    (row,) = space.run("--agent", "mine.yml", status=3)["attempts"]
    assert (row["outcome"], row["stop"]) == ("error", "timeout") and "did not answer" in row["explanation"]


def test_one_resume_redoes_doubted_work_that_a_kill_left_without_a_verdict(space):
    space.write({"rubrics/touch/solution.sh": "touch done\n"})
    space.suite(TOUCH)
    (row,) = space.json("run", "--agent", "reference")["attempts"]
    space.file(row, "result.json").unlink()
    changes = space.file(row, "changes.json")
    changes.write_text(json.dumps(json.loads(changes.read_text()) | {"files": {}, "doubt": "The disk was full."}))
    assert outcomes(space.json("run", "--resume", "latest", status=0)) == ["pass"]
    assert "The disk was full" in space.file(row, "tries/2/result.json").read_text()


def test_to_say_that_the_disk_is_full_excuses_nothing(space):
    row = space.attempt(TOUCH | {"verify": "echo x >/dev/full"}, "echo x >/dev/full")
    assert row["outcome"] == "fail"


@pytest.fixture
def temporary(space, monkeypatch):
    (space.folder / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(space.folder / "temporary"))
    return space.folder / "temporary"


def test_a_sandbox_whose_folder_was_removed_is_an_error(space, temporary):
    def tidy_up():
        for folder in temporary.glob("scorecard-*"):
            shutil.rmtree(folder, ignore_errors=True)

    space.suite(WRITE)
    space.provider.script = meanwhile(steps(bash(MEND), "Done."), {1: tidy_up})
    result = space.run("--repeat", "2", "--jobs", "1", status=3)
    assert outcomes(result) == ["error", "pass"]
    assert "removed the sandbox's folder" in result["attempts"][0]["explanation"]


def test_a_check_that_the_machine_spoilt_is_run_again_in_a_new_sandbox(space, temporary):
    def remove_once_it_waits():
        until(lambda: list(temporary.glob("*/*/work/waiting")))
        shutil.rmtree(next(temporary.glob("*/*/work/waiting")).parents[1], ignore_errors=True)

    verify = "test -e done && touch waiting && sleep 2 && test -e done"
    space.suite(TOUCH | {"verify": verify})
    space.provider.script = meanwhile(steps(bash("touch done"), "Done."), {0: lambda: later(0, remove_once_it_waits)})
    (row,) = space.run(status=0)["attempts"]
    assert row["outcome"] == "pass"
    assert "run again" in space.file(row, "verify.log").read_text()


@pytest.mark.parametrize("lost", ["starts", "unpacked/*/node_modules"])
def test_a_cache_that_is_lost_in_the_middle_of_a_run_is_made_again(space, monkeypatch, lost):
    def remove():
        for folder in list((space.folder / "cache").glob(lost)):
            shutil.rmtree(folder)

    monkeypatch.setenv("SCORECARD_CACHE", str(space.folder / "cache"))
    setup = "mkdir node_modules; head -c 5000000 /dev/zero >node_modules/large"
    space.suite(TOUCH | {"setup": setup, "verify": "test -e done -a -e node_modules/large"})
    space.provider.script = meanwhile(steps(bash("touch done"), "Done."), {1: remove})
    assert outcomes(space.run("--repeat", "2", "--jobs", "1", status=0)) == ["pass", "pass"]
    assert len(space.provider.requests) == 4


def test_a_suspended_runner_uses_up_no_limit(space):
    def suspend():
        runner.send_signal(signal.SIGSTOP)
        later(11, lambda: runner.send_signal(signal.SIGCONT))

    # So much output fills the pipes, which holds the command up for as long as the runner reads none.
    loud = f"sleep 1; head -c 5000000 /dev/zero; {MEND}"
    space.suite(WRITE | {"timeout": 10, "command_timeout": 9})
    space.provider.script = meanwhile(steps(bash(loud), "Done."), {0: lambda: later(0.7, suspend)})
    runner = space.spawn("run", *space.provider.flags(), "--json")
    (row,) = json.loads(runner.communicate()[0])["attempts"]
    assert (row["outcome"], row["stop"]) == ("pass", "done")


def test_checks_take_turns_on_one_core(space, monkeypatch):
    monkeypatch.setattr(cores, "_allowed_cores", lambda: {min(os.sched_getaffinity(0))})
    monkeypatch.setenv("SCORECARD_BACKEND", "local")
    lock = space.folder / "one-at-a-time"
    space.write({"rubrics/touch/solution.sh": "touch done\n"})
    space.suite(TOUCH | {"verify": f"mkdir {lock}; sleep 0.1; rmdir {lock}; test -e done"})
    assert outcomes(space.json("run", "--agent", "reference", "--repeat", 6, "--jobs", 6)) == ["pass"] * 6


def test_a_check_that_timed_out_in_a_crowd_gets_the_cores_to_itself():
    def second_try():
        with shared.for_check(2, alone=True) as turn:
            order.append("check")
        order.append(turn.was_crowded)

    shared, order = cores.Cores(2), []
    with shared.for_check(2) as quiet:
        pass
    with shared.for_agent():
        with shared.for_check(2) as crowded:
            pass
        waiting = threading.Thread(target=second_try)
        waiting.start()
        time.sleep(0.2)
        order.append("agent")
    waiting.join()
    assert (quiet.was_crowded, crowded.was_crowded, order) == (False, True, ["agent", "check", False])


def test_work_that_hangs_its_check_still_fails_in_a_crowd(space, monkeypatch):
    monkeypatch.setattr(cores.Cores, "of_this_machine", lambda: cores.Cores(2))
    space.suite(TOUCH | {"verify": "test -e done && sleep 60", "verify_timeout": 2})
    space.provider.script = steps(bash("touch done"), "Done.")
    rows = space.run("--repeat", "2", "--jobs", "2", status=0)["attempts"]
    assert [(row["outcome"], row["reason"]) for row in rows] == [("fail", "verify_timeout")] * 2
    assert any("run again" in space.file(row, "verify.log").read_text() for row in rows)


def test_an_internal_error_leaves_its_traceback(space, monkeypatch):
    def go_wrong(*arguments):
        raise KeyError("lost")

    monkeypatch.setattr("scorecard.runner.attempt.render_patch", go_wrong)
    row = space.attempt(TOUCH, "touch done")
    assert (row["outcome"], row["reason"]) == ("error", "internal")
    assert "in go_wrong" in space.file(row, "traceback.txt").read_text()
