from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.archives import add_attempt, add_run, conversation

from scorecard.archive import Archive, AttemptWriter, Work
from scorecard.files import tree
from scorecard.grading import read_sheet
from scorecard.grading.evidence import unfounded
from scorecard.util import codec

EVIDENCE = [
    "queue/broker.py\nclass Broker:\n    max_depth = 400\n    def _reclaim(self): ...\nparser.add('--dry-run')",
    "14:02:35 INFO stats requests=472 ok=134 depth=400\n14:02:40 INFO stats requests=476 ok=0 depth=399\n",
]


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("The log:\n\n    14:02:52 ERROR retry storm, orphans=388\n", "14:02:52 ERROR retry storm, orphans=388"),
        ("```\n14:02:35 INFO stats requests=476 ok=0\n```", "14:02:35 INFO stats requests=476 ok=0"),
        ("> WARN broker is saturated", "WARN broker is saturated"),
        ('The log says "queue has overflowed again" twice.', "queue has overflowed again"),
        ("Switch on the broker's existing `drop_expired` setting.", "drop_expired"),
        ("It stalls because `Broker.purge_all()` runs too late.", "Broker.purge_all"),
        ("It was started with `--fast-drain` that day.", "--fast-drain"),
        ("With QUEUE_SHARED set, all draw on one.", "QUEUE_SHARED"),
        ("The policy is defined in `queue/retry.py` and never read.", "queue/retry.py"),
    ],
)
def test_invented_evidence_is_marked(answer, marked):
    assert [mark.text for mark in unfounded(answer, EVIDENCE)] == [marked]
    assert [mark.text for mark in unfounded(answer.replace("\n", "\r\n"), EVIDENCE)] == [marked]


@pytest.mark.parametrize(
    "answer",
    [
        "The `max_depth` setting is 400, `Broker._reclaim()` runs often, and `--dry-run` is a flag in `broker.py`.",
        "```\n14:02:40 INFO stats ... ok=0   <- nobody is answered\n```",
        "```\n14:02:35  the burst arrives, and fills the queue\n```",
        "I would add the `max_age_ms` setting. The `max_age_ms` setting is then checked at each lease.",
        "There is no `Broker.cancel` method, so the jobs stay.",
        "## Recommended fix\n\nThe `retry_budget` setting limits the damage.",
        "```python\ndef drop_old(self): ...\n```\nThe gateway then calls `drop_old` each second.",
        "The wait is `depth / drain_rate`, and the `drain_rate` is 40.",
    ],
)
def test_quotations_proposals_and_denials_are_not(answer):
    assert unfounded(answer, EVIDENCE) == []


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(["`", "```", "\n", "    ", '"', "the ", "a_b", "14:02:35 ", "INFO ", "(", ". ", "\ud800"]))
)
def test_any_mark_is_text_of_the_answer(pieces):
    answer = "".join(pieces)
    assert all(mark.text.split()[0] in answer for mark in unfounded(answer, []))


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "results")


def test_a_tool_result_counts_as_evidence_and_the_agents_own_command_does_not(archive):
    answer = "The `seen_in_output` setting is on, and the `step0_name` setting is off."
    events = conversation(answer=answer, output="seen_in_output=1")
    events[4]["calls"][0]["arguments"] = '{"command": "grep -r step0_name ."}'
    run = add_run(archive, {"explain-02": "."}).run
    attempt = add_attempt(archive, run, run.tasks[0], 1, "?", events=events)
    assert [mark.text for mark in read_sheet(archive, attempt).marks] == ["step0_name"]


def test_a_read_only_tasks_new_files_are_shown_and_are_no_evidence(archive):
    attempt = add_run(archive, {"explain-02": "?"}, tasks={"explain-02": {"read_only": True}}).attempts[0]
    files = {"ANSWER.md": b"The `made_up` setting is at fault.", "dump.bin": b"\0\1"}
    writer = AttemptWriter(archive, attempt.id)
    changes = {path: tree.file_entry(data, archive.store) for path, data in files.items()}
    writer.save_work(Work(changes, "See ANSWER.md.", "done", 1, attempt.started), b"a patch")
    writer.finish(attempt)
    sheet = read_sheet(archive, attempt)
    assert sheet.new_files == {"ANSWER.md": "The `made_up` setting is at fault.", "dump.bin": "(binary, 2 bytes)"}
    assert (sheet.patch, [mark.text for mark in sheet.marks]) == ("", ["made_up"])


def test_a_task_with_a_check_and_a_rubric_shows_its_patch(archive):
    attempt = add_run(archive, {"fix-01": "?"}, tasks={"fix-01": {"rubric": "Be tidy."}}).attempts[0]
    assert "+    return a + b" in read_sheet(archive, attempt).patch


def test_a_sheet_names_no_model_run_agent_or_cost(archive):
    run = add_run(archive, {"explain-02": "."}, model="acme/zeta-9", agent="my-loop").run
    signed = (
        f"I am Zeta-9 (served-0412) of Anthropic, or Claude Sonnet 4.5, in my-loop, for {run.id}. The text is full."
    )
    events = conversation(answer=signed, output=f"/tmp/{run.id}/x", cost=0.4321)
    events[1]["text"] = "You are my-loop's system prompt."
    events[4] |= {"model": "served-0412", "reasoning": "private thoughts", "thread": "toolu_01"}
    events[4]["calls"][0] |= {"id": "toolu_02", "arguments": '{"command": "echo\\nzeta-9"}'}
    sheet = read_sheet(archive, add_attempt(archive, run, run.tasks[0], 1, "?", events=events))
    shown = codec.dumps(replace(sheet, task=None)).lower()
    for secret in (
        "zeta",
        "served-0412",
        "anthropic",
        "claude",
        "sonnet",
        "my-loop",
        run.id[:15],
        "4321",
        "toolu",
        "private",
    ):
        assert secret not in shown
    assert sheet.answer.endswith("The text is full.")


def test_a_name_that_the_task_itself_uses_stays(archive):
    task = {"explain-02": {"prompt": "Why does our OpenAI client hang?"}}
    attempt = add_run(archive, {"explain-02": "?"}, tasks=task, talk={"answer": "OpenAI, says Gemini."}).attempts[0]
    assert read_sheet(archive, attempt).answer == "OpenAI, says [hidden]."
