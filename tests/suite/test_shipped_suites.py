"""The suites that come with scorecard."""

import re
from pathlib import Path

import pytest

from scorecard.suite import builtin_path, load_suite

HARD = builtin_path("hard").parent


def test_every_hard_task_has_two_answers_and_a_reason_for_each_hidden_test():
    tasks = load_suite("builtin:hard").tasks
    assert len(tasks) >= 8
    for task in tasks:
        assert task.solution and task.right
        folder = HARD / "rubrics" / task.id
        tests = re.findall(r"def test_(\w+)", (folder / "hidden/hidden_tests/test_verify.py").read_text("utf-8"))
        reasons = (folder / "why.md").read_text("utf-8")
        assert tests
        assert [name for name in tests if f"{name}`" not in reasons] == []


def test_the_hard_tasks_share_one_rig():
    assert len({path.read_bytes() for path in HARD.glob("rubrics/*/hidden/hidden_tests/rig.py")}) == 1


@pytest.mark.parametrize("name", ["quick", "refactor"])
def test_the_locks_that_users_made_still_hold(space, name):
    (space.folder / "tasks.yml").write_text(f"include: [builtin:{name}]\n")
    (space.folder / "tasks.lock").write_bytes((Path(__file__).parents[1] / f"data/locks/{name}.lock").read_bytes())
    space("run", "--agent", "noop", "--dry-run", status=0)


def test_a_dry_run_counts_the_answers_and_does_not_name_them(space):
    words = ("run", "--suite", "builtin:quick", "--task", "slug", "--agent", "noop", "--dry-run")
    shown = space(*words, status=0).stdout
    assert re.search(r"wrong +2 answers", shown)
    assert "accents" not in shown
    assert space.json(*words)["tasks"][0]["wrong"] == ["wrong 1", "wrong 2"]


def test_init_says_which_suite_is_for_strong_models(space):
    assert "builtin:hard" in space("init", status=0).stdout


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_hard_suite_tells_right_from_wrong(space):
    space("check", "--suite", "builtin:hard", "--strict", "--repeat", "1", status=0)
