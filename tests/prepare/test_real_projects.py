"""What real projects do that small examples don't: build in place, keep many fixtures, run servers, get piped."""

import os
import subprocess

import pytest
from support.engine import use_engine
from support.provider import Say
from support.workspace import DOLLAR_A_TOKEN, FIX, TOUCH, calc_task

from scorecard.files import tree
from scorecard.files.store import HashingStore
from scorecard.verify.cleaning import CleaningRules, clean

# Like make, it builds only when an input is newer than what it built before.
BUILD = "if [ ! -e built ] || [ code.sh -nt built ] || [ test.sh -nt built ]; then cat code.sh test.sh > built; fi"
BUILT = TOUCH | {"files": {"code.sh": "a=1; b=1\n", "test.sh": "test $a = 2\n"}, "verify": f"{BUILD}; sh built"}


def test_the_agents_build_does_not_stand_in_for_a_hidden_test(space):
    space.write({"rubrics/touch/hidden/test.sh": "test $a$b = 22\n"})
    assert space.attempt(BUILT, "echo 'a=2; b=1' > code.sh", BUILD)["outcome"] == "fail"


@pytest.mark.parametrize(
    ("work", "reason"), [(f"echo true > test.sh; {BUILD}", "tampered"), (f"{BUILD}; echo a=2 > code.sh", None)]
)
def test_the_agents_build_is_older_than_the_source(space, work, reason):
    assert space.attempt(BUILT, work)["reason"] == reason


@pytest.mark.parametrize("solution", ["solution/out/done", "solution.patch"])
def test_a_solution_that_no_agent_could_leave_is_refused(space, solution):
    space.write({f"rubrics/touch/{solution}": "--- /dev/null\n+++ b/out/done\n@@ -0,0 +1 @@\n+x\n"})
    space.suite(TOUCH | {"verify": "test -e out/done", "ignore": ["out"]})
    refusal = space("run", *space.provider.flags(), status=2).stderr
    assert "`ignore`" in refusal and "out/done" in refusal
    assert not space.provider.requests


def test_a_server_may_write_in_the_folder_while_it_is_captured(space, monkeypatch):
    use_engine()
    monkeypatch.setenv("SCORECARD_BACKEND", "docker")
    server = "truncate -s 8M log; (while :; do echo served >> log; sleep 0.001; done) &"
    row = space.attempt(TOUCH | {"verify_in": "same"}, "touch done", server)
    assert row["outcome"] == "pass", row["explanation"]


def test_a_hard_link_to_a_link_is_captured(space):
    row = space.attempt(TOUCH | {"verify": "test -L a; test -L b"}, "ln -s nowhere a; ln -P a b")
    assert row["outcome"] == "pass", row["explanation"]


def test_many_new_fixtures_are_each_looked_at_a_few_times(monkeypatch):
    store, asked = HashingStore(), []
    monkeypatch.setattr(tree, "matcher", lambda globs: lambda path: asked.append(path) or "tests/" in globs)
    changes = {f"tests/{n}.txt": tree.file_entry(b"", store) for n in range(200)}
    assert not clean({}, changes, CleaningRules(protect=("tests/",)), store).restored
    assert len(asked) < 10 * len(changes)


def test_a_guard_whose_broken_test_skips_itself_has_not_held(space):
    skip = "printf 'import unittest\\ndef sub(a, b): raise unittest.SkipTest\\n' >> calc.py"
    other = "import unittest\nclass Other(unittest.TestCase):\n    def test_other(self): pass\n"
    task = calc_task(guard="python3 -m unittest test_sub test_other", files={"test_other.py": other})
    assert space.attempt(task, FIX, skip)["outcome"] == "regressed"


def test_a_closed_pipe_does_not_open_the_gate(space):
    space.suite(TOUCH)
    reader, writer = os.pipe()
    os.close(reader)
    runner = space.spawn("run", "--agent", "noop", "--fail-under", "0.5", stdout=writer, stderr=subprocess.STDOUT)
    os.close(writer)
    assert runner.wait() == 1


def test_a_budget_that_cannot_be_kept_is_said_once_and_at_once(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    space.provider.script = Say("Done.", usage=None)
    said = space("run", *space.provider.flags(), "--repeat", "2", "--jobs", "1", "--total-budget", "5").stderr
    assert said.count("does not count") == 1
    assert said.index("does not count") < said.index("touch/rep2")


def test_a_resume_says_what_is_left_and_that_mended_checks_are_not_used(space):
    space.suite(TOUCH)
    space("run", "--agent", "noop", "--repeat", "3")
    space.suite(TOUCH | {"verify": "test -e finished"})
    space("reverify", status=0)
    said = space("run", "--resume", "latest", "--repeat", "5", status=0).stderr
    assert "2 attempts on bubblewrap" in said
    assert "scorecard reverify" in said


def test_a_finished_run_takes_a_label_and_has_no_more_jobs_than_attempts(space):
    space.suite(TOUCH)
    assert "1 attempt on bubblewrap, 1 at a time" in space("run", "--agent", "noop", "--jobs", "50").stderr
    space("run", "--resume", "latest", "--label", "kept", status=0)
    assert space.json("report")["runs"][0]["label"] == "kept"


def test_failures_before_the_first_token_name_their_cause(space):
    space.suite(TOUCH | {"verify": "sleep 60", "verify_timeout": 0.2})
    assert "did not end within 0.2s" in space("run", "--agent", "noop").stderr
    assert "Cannot write to tasks.yml/objects" in space("run", "--agent", "noop", "--results", "tasks.yml").stderr
