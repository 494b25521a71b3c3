import json
import os
import subprocess
import sys

import pytest
from support.archives import AFTER, HOSTILE, add_attempt, add_grade, add_run, add_verification, conversation
from support.terminal import Screen, invoke, invoke_json

from scorecard.archive import Archive

LONG = "\n".join(f"output line {n}" for n in range(100))


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Archive(tmp_path / "results")


def with_events(archive, events):
    run = add_run(archive, {"fix-01": "."}).run
    return add_attempt(archive, run, run.tasks[0], 1, "F", events=events)


def test_the_verdict_comes_first_then_the_conversation_the_patch_and_the_log(archive):
    run = add_run(archive, {"fix-01": "PR"})
    shown = invoke("show", "latest/fix-01/rep2").stdout
    assert shown.splitlines()[:2] == [f"▼ regressed (guard)  {run.id}/fix-01/rep2", "verify passed and guard exited 1."]
    parts = ("2,850 total", "$0.030", "Do fix-01.", "$ pytest -k step1", "Fixed.", "+    return a + b", "Verify log")
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)


def test_long_outputs_fold_unless_asked_for_in_full(archive):
    events = conversation(steps=1, output=LONG + "\n" + "x" * 5000)
    events[5]["output"] = LONG + "\nonly in the archive"
    with_events(archive, events)
    folded, full = invoke("show", "fix-01/1").stdout, invoke("show", "fix-01/1", "--full").stdout
    assert "89 lines folded" in folded and "4,600 characters folded" in folded and "line 50" not in folded
    assert "line 50" in full and "only in the archive" in full and '"name": "bash"' in full


def test_a_sub_agent_and_broken_arguments_are_shown(archive):
    calls = [
        {"id": "a", "name": "delegate", "arguments": '{"task": "Look."}'},
        {"id": "b", "name": "edit", "arguments": "{no"},
    ]
    events = [
        {"type": "reply", "text": "", "calls": calls},
        {"type": "reply", "text": "It is in calc.py.", "thread": "1"},
        {"type": "result", "id": "a", "text": "In calc.py."},
        {"type": "result", "id": "b", "text": "That is not JSON.", "error": True},
        {"type": "failure", "error": "overloaded"},
        {"type": "from-a-later-release"},
    ]
    with_events(archive, events)
    shown = invoke("show", "fix-01/1").stdout
    for part in (
        "┃ sub-agent 1",
        "┃   It is in calc.py.",
        "{no",
        "┌ edit\n  │ That is not JSON.",
        "failed: overloaded",
    ):
        assert part in shown


def test_it_says_who_graded_or_reverified_and_when(archive):
    add_run(archive, {"explain-02": "?"})
    add_grade(archive, "explain-02/1", "fail", note="No cause.")
    add_grade(archive, "explain-02/1", grader="judge", at="2026-12-22T10:00:00+00:00", cost_usd=0.02)
    add_verification(archive, "explain-02/1", "pending", log=archive.store.put(b"the newer log"))
    shown = invoke("show", "explain-02/1").stdout
    rows = [row for row in shown.splitlines() if row[2:9] == "2026-12"]
    assert [row[0] for row in rows] == [" ", "*", " ", " "]
    assert "graded by tester · mechanism 1/2" in rows[1] and "reverified by tester" in rows[2]
    assert "(model-labelled)" in rows[3] and "$0.020" in rows[3]
    assert "No cause." in shown and "the newer log" in shown


def test_hostile_text_is_literal_in_any_locale(archive):
    add_run(archive, {"fix-01": "F"}, talk={"answer": HOSTILE, "output": HOSTILE}, attempt={"explanation": HOSTILE})
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([sys.executable, "-m", "scorecard", "show", "fix-01/1"], env=environment)
    assert shown.count(rb"[/x] <img src=x onerror=alert(1)></script> `tick` **b** | \x1b[31m \x00 \ud800 \xe9") == 2
    assert shown.count(rb"**b** |  \x00 \ud800 \xe9") == 2  # a tool's output loses its colour codes
    assert b"\x1b" not in shown and b"-- Conversation --" in shown


def test_json_has_the_row_and_all_that_was_stored(archive):
    add_run(archive, {"fix-01": "PE"})
    row = invoke_json("show", "fix-01/1")
    assert (row["outcome"], row["answer"], list(row["changes"])) == ("pass", "Fixed.", ["calc.py"])
    lines = archive.transcript_path(row["id"]).read_text(encoding="utf-8").splitlines()
    assert row["transcript"] == [json.loads(line) for line in lines]
    assert invoke_json("show", "fix-01/2")["changes"] is None


def test_a_terminal_gets_a_pager_with_colour(archive):
    add_run(archive, {"fix-01": "F"}, talk={"steps": 20, "answer": "\x1b]0;title\x07"})
    with Screen("show", "fix-01/1", env={"PAGER": "sed s/^/paged:/"}) as screen:
        assert screen.finish() == 0
    assert screen.raw.startswith(b"paged:") and b"paged:Step 21" in screen.raw and b"\x1b]0;" not in screen.raw
    with Screen("show", "fix-01/1", "--no-pager", env={"PAGER": "false"}) as screen:
        assert screen.finish() == 0
    assert screen.raw.startswith("\x1b[1;31m✗ fail (verify)".encode())


def test_open_writes_the_final_tree_but_never_over_anything(archive, tmp_path):
    add_run(archive, {"fix-01": "PE"})
    invoke("open", "fix-01/1", "--to", "out/tree")
    assert (tmp_path / "out/tree/calc.py").read_bytes() == AFTER
    (tmp_path / "out/tree/calc.py").write_bytes(b"mine")
    assert "is not empty" in invoke("open", "fix-01/1", "--to", "out/tree", status=2).stderr
    assert "is not a folder" in invoke("open", "fix-01/1", "--to", "out/tree/calc.py", status=2).stderr
    assert (tmp_path / "out/tree/calc.py").read_bytes() == b"mine"
    assert "no stored changes" in invoke("open", "fix-01/2", "--to", "other", status=2).stderr


def test_open_leaves_no_half_tree(archive, tmp_path):
    add_run(archive, {"fix-01": "P"})
    os.remove(archive.store.path(archive.store.put(AFTER)))
    assert "Cannot read the object" in invoke("open", "fix-01/1", "--to", "out", status=3).stderr
    assert not (tmp_path / "out").exists()


def test_open_gives_a_shell_in_the_final_tree(archive, tmp_path):
    add_run(archive, {"fix-01": "P"}, tasks={"fix-01": {"verify": "sh check.sh", "guard": None}})
    with Screen("open", "fix-01/1", "--backend", "bubblewrap", env={"SCORECARD_CACHE": str(tmp_path / "c")}) as screen:
        screen.wait_for("as the agent left it")
        screen.press("cat calc.py\r", "return a + b")
        assert screen.finish("exit\r") == 0
