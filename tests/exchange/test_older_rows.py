import json
import os

import pytest
from support.archives import add_run
from support.terminal import invoke, invoke_json

from scorecard.archive import Archive

MESSAGES = [
    {"role": "user", "content": "Fix it."},
    {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}]},
    {"role": "tool", "tool_call_id": "a", "content": "calc.py"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "b", "name": "read", "input": {"path": "calc.py"}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "b", "content": "a - b"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "It subtracts."}]},
]


def row(**fields):
    return {"task": "fix-01", "rep": 1, "model": "old-é", "outcome": True, "elapsed_s": 4.5} | fields


ROWS = [row(), row(rep=2, outcome=False), row(task="explain-02", outcome=None)]


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").mkdir()
    return Archive(tmp_path / "results")


def bring(rows, status=0):
    with open("old/rows.json", "wb") as file:
        file.write(rows if isinstance(rows, bytes) else json.dumps(rows).encode())
    return invoke("import", "old/rows.json", status=status)


def attempts():
    return invoke_json("report")["attempts"]


LINES = "\n".join(json.dumps(each, ensure_ascii=False) for each in ROWS)


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(ROWS, indent=2).encode(),
        LINES.encode(),
        f"\n{LINES}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        json.dumps({"results": ROWS}).encode(),
        json.dumps([row(rep="1", outcome="PASS", elapsed_s="4.5"), row(rep=2.0, outcome="false"), ROWS[2]]).encode(),
        json.dumps([each | {"rep": each["rep"] - 1} for each in ROWS]).encode(),
    ],
)
def test_rows_as_people_save_them(data):
    bring(data)
    got = [(a["task"], a["rep"], a["model"], a["outcome"], a["elapsed_s"], a["imported"]) for a in attempts()]
    expected = [("fix-01", 1, "pass"), ("fix-01", 2, "fail"), ("explain-02", 1, "pending")]
    assert got == [(task, rep, "old-é", outcome, 4.5, True) for task, rep, outcome in expected]


def test_what_a_row_does_not_say_is_null():
    bring([row(cost_usd=float("nan")), *ROWS[1:]])
    report = invoke_json("report")
    first = report["attempts"][0]
    assert (first["turns"], first["cost_usd"], first["stimulus"], set(first["tokens"].values())) == (None,) * 3 + (
        {None},
    )
    assert (report["runs"][0]["complete"], report["runs"][0]["pass_rate"]) == (True, 0.5)


@pytest.mark.parametrize(
    ("fields", "buckets"),
    [
        ({"tokens": {"prompt_tokens": 70, "completion_tokens": 5}}, (70, None, None, None, 5, 75)),
        (
            {"tokens": {"input": 7, "prompt_tokens": 70, "candidates_tokens": 5, "total_tokens": 99}},
            (7, None, None, None, 5, 99),
        ),
        ({"tokens": {"prompt_token_count": 70, "cached_content_token_count": 30}}, (40, 30, None, None, None, 70)),
        (
            {"tokens": {"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 4}},
            (1, 2, 4, None, None, 7),
        ),
        (
            {"inputTokens": 1, "cachedTokens": 0, "cacheWriteTokens": 3, "reasoningTokens": 4, "outputTokens": 5},
            (1, 0, 3, 4, 5, 13),
        ),
        (
            {"inputTokens": 9, "totalTokens": None, "tokens": {"input": 1, "tier": "flex"}},
            (1, None, None, None, None, 1),
        ),
        ({"tokens": 1200}, (None, None, None, None, None, 1200)),
    ],
)
def test_older_token_names(fields, buckets):
    bring([row(**fields)])
    assert tuple(attempts()[0]["tokens"].values()) == buckets


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (row(task="../x"), "`task` is"),
        (row(task="run.json"), "`task` is"),
        (row(task="FIX-01", rep=3), "the task `FIX-01` differs from `fix-01` only in case"),
        (row(), "row 1 already has rep 1"),
        (row(rep=1.5), "`rep` is 1.5"),
        (row(rep=True), "`rep` is true"),
        (row(rep=10**400), "`rep` is 1000"),
        (row(rep=3, outcome="maybe"), '`outcome` is "maybe"'),
        (row(rep=3, elapsed_s=float("inf")), "`elapsed_s` is Infinity"),
        (row(rep=3, model=None), "`model` is null"),
        (row(rep=3, tokens={"input": -1}), "`tokens` is"),
        (row(rep=3, outputTokens="many"), "`outputTokens` is"),
        ({"task": "a", "rep": 1, "model": "m", "outcom": True}, "`outcome` is missing. Did you mean `outcom`?"),
        (7, "7 is not an object"),
    ],
)
def test_a_bad_row_is_refused_by_number_and_nothing_is_imported(archive, bad, message):
    assert f"row 4: {message}" in bring([*ROWS, bad], status=2).stderr
    assert not archive.folder.exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "no rows"), (b"task,rep\n", "not JSON"), (b"[" * 100_000, "nested"), (LINES[:-5].encode(), "row 3 is not")],
    ids=["empty", "csv", "deep", "torn"],
)
def test_a_file_that_is_not_rows(data, message):
    assert message in bring(data, status=2).stderr


def test_twice_adds_nothing_and_a_file_that_grew_adds_to_its_run(archive):
    bring(ROWS)
    invoke("grade", "explain-02/rep1", "--score", "mechanism=2,mitigation=2,grounded=2")
    before = {path: path.read_bytes() for path in archive.folder.rglob("*") if path.is_file()}
    assert "0 rows of old-é added; 3 already there" in bring(ROWS[::-1]).stdout
    assert {path: path.read_bytes() for path in archive.folder.rglob("*") if path.is_file()} == before
    bring([*ROWS, row(task="fix-04")])
    assert (len(archive.runs()), [each["outcome"] for each in attempts()]) == (1, ["pass", "fail", "pass", "pass"])
    bring([row(outcome=False)])
    assert len(archive.runs()) == 2


def test_each_model_is_a_run_that_compare_pairs_by_id(archive):
    ours = add_run(archive, {"fix-01": "PP"})
    bring([*ROWS, row(model="a/old-é"), row(model="other")])
    runs = archive.runs()
    assert sorted(run.model for run in runs if run.imported) == ["a/old-é", "old-é", "other"]
    theirs = next(run.id for run in runs if run.model == "old-é")
    (pair,) = invoke_json("compare", ours.id, theirs)["pairs"]
    assert pair["diff"] == 0.5


@pytest.mark.parametrize(
    "written", [MESSAGES, "logs/1.json", "logs\\1.jsonl", "old/logs/1.json", "/moved/old/logs/1.json"]
)
def test_a_transcript_of_messages_is_read_and_counted(tmp_path, written):
    (tmp_path / "old/logs").mkdir()
    (tmp_path / "old/logs/1.json").write_text(json.dumps({"messages": MESSAGES}), encoding="utf-16")
    (tmp_path / "old/logs/1.jsonl").write_text("\n".join(map(json.dumps, MESSAGES)), encoding="utf-8")
    bring([row(transcript=written)])
    shown = invoke_json("show", "fix-01/1")
    assert (shown["turns"], shown["tool_calls"], shown["answer"]) == (3, {"bash": 1, "read": 1}, "It subtracts.")
    assert len(invoke_json("search", "a - b")["attempts"]) == 1


def test_a_transcript_that_is_text_can_be_graded():
    bring([row(outcome=None, transcript="The queue never drains.")])
    assert invoke_json("grade")["attempts"][0]["answer"] == "The queue never drains."
    assert attempts()[0]["turns"] is None


@pytest.mark.parametrize("written", ["../marker.txt", "{}/marker.txt", "link.txt", "up/marker.txt", ".env", "pipe.txt"])
def test_a_transcript_path_pulls_nothing_from_outside_the_rows_folder(archive, tmp_path, written):
    for path in ("marker.txt", "old/.env"):
        (tmp_path / path).write_text("MARKER", encoding="utf-8")
    (tmp_path / "old/link.txt").symlink_to("../marker.txt")
    (tmp_path / "old/up").symlink_to("..")
    os.mkfifo(tmp_path / "old/pipe.txt")
    assert "Row 1: its transcript" in bring([row(transcript=written.format(tmp_path))]).stderr
    assert not any(b"MARKER" in path.read_bytes() for path in archive.folder.rglob("*") if path.is_file())
    assert attempts()[0]["outcome"] == "pass"
