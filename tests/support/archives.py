"""Builds archives for tests through the real writer. Every transcript here is made up.

archive = Archive(tmp_path / "results")
result = add_run(archive, {"fix-01": "PPFR", "explain-02": "??E."}, model="openai/scripted-a")

A letter is an attempt: P pass, F fail, R regressed, E error, ? pending, . not run.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from scorecard.analysis.run_result import RunResult
from scorecard.archive import AttemptWriter, Work, add_verdict, create_run
from scorecard.files import tree
from scorecard.meter import Totals
from scorecard.records import Attempt, Environment, Grade, ModelSettings, Run, Task, Tokens, Verification
from scorecard.util import codec

HOSTILE = "=1+1 [/x] <img src=x onerror=alert(1)></script> `tick` **b** | \x1b[31m \x00 \ud800 é"
VERDICTS = {
    "P": ("pass", None, "verify and guard passed."),
    "F": ("fail", "verify", "verify exited 1."),
    "R": ("regressed", "guard", "verify passed and guard exited 1."),
    "E": ("error", "provider", "The provider answered 500 five times."),
    "?": ("pending", None, "It waits for a grade."),
}
AREAS = {"fix": "bugfix", "feature": "feature", "explain": "analysis"}
BEFORE = b"def add(a, b):\n    return a - b\n"
AFTER = b"def add(a, b):\n    return a + b\n"
PATCH = b"diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n"
PATCH += b"-    return a - b\n+    return a + b\n"
CALL_TOKENS = Tokens(input=100, cached=800, output=50, total=950)


def make_task(archive, task_id, **fields):
    """Its area comes from its id, and `explain-*` is graded by rubric."""
    kind = task_id.split("-")[0]
    usual = {
        "area": AREAS.get(kind, "general"),
        "prompt": f"Do {task_id}.",
        "source": tree.save({"calc.py": tree.file_entry(BEFORE, archive.store)}, archive.store),
        "verify": "manual" if kind == "explain" else "pytest",
        "guard": None if kind == "explain" else "pytest old",
        "stimulus": f"v1:sha256:stimulus-{task_id}",
        "grading": f"v1:sha256:grading-{task_id}",
    }
    return Task(id=task_id, **usual | fields)


def conversation(prompt="Do it.", *, steps=2, answer="Fixed.", output="1 passed", cost=0.01, tokens=CALL_TOKENS):
    """The events of `steps` bash calls and an answer. Each of the steps + 1 replies has `tokens` and `cost`."""
    spend = {"tokens": codec.plain(tokens), "cost_usd": cost, "seconds": 0.5, "finish": "stop"}
    events = [
        {"type": "config", "tools": [{"type": "function", "function": {"name": "bash"}}], "params": {}},
        {"type": "message", "role": "system", "text": "You are a careful programmer."},
        {"type": "message", "role": "user", "text": prompt},
    ]
    for step in range(steps):
        call = {"id": f"call-{step}", "name": "bash", "arguments": json.dumps({"command": f"pytest -k step{step}"})}
        events += [
            {"type": "request"},
            {"type": "reply", "text": "", "calls": [call], **spend},
            {"type": "result", "id": call["id"], "name": "bash", "text": output, "exit_code": 0, "seconds": 0.1},
        ]
    events += [{"type": "request"}, {"type": "reply", "text": answer, "calls": [], **spend}]
    return [*events, {"type": "end", "stop": "done"}]


def add_run(archive, grid, *, model="openai/scripted", agent="full", tasks=None, attempt=None, talk=None, **fields):
    """`tasks`: Task fields by id. `attempt`: Attempt fields. `talk`: for `conversation`. The rest are Run's."""
    created = datetime(2026, 12, 1, 6, tzinfo=UTC) + timedelta(days=len(archive.run_ids()))
    usual = {
        "id": model.split("/")[-1],
        "created": created.isoformat(),
        "repeat": max(map(len, grid.values()), default=1),
        "model_settings": ModelSettings(name=model),
        "tasks": tuple(make_task(archive, name, **(tasks or {}).get(name, {})) for name in grid),
        "environments": dict.fromkeys(grid, Environment(backend="docker", image="python:3.12-bookworm")),
    }
    run = create_run(archive, Run(model=model, agent=agent, **usual | fields))
    for task in run.tasks:
        for rep, letter in enumerate(grid[task.id], 1):
            if letter != ".":
                events = conversation(task.prompt, **talk or {})
                add_attempt(archive, run, task, rep, letter, events=events, **attempt or {})
    return RunResult.read(archive, run)


def add_attempt(archive, run, task, rep, letter, *, events=None, patch=PATCH, log="$ pytest\n1 passed\n", **fields):
    events = conversation(task.prompt) if events is None else events
    writer = AttemptWriter(archive, f"{run.id}/{task.id}/rep{rep}")
    start = {"type": "start", "at": run.created, "attempt": writer.id, "model": run.model, "agent": run.agent}
    for number, event in enumerate([start, *events]):
        writer.event({"schema": 1, "t": number / 2, **event})
    outcome, reason, explanation = VERDICTS[letter]
    if outcome != "error":
        answer = next((event["text"] for event in reversed(events) if event["type"] == "reply"), "")
        changes = {} if task.manual else {"calc.py": tree.file_entry(AFTER, archive.store)}
        writer.save_work(Work(changes, answer, "done", 40.0, run.created), patch if changes else b"")
        writer.save_log("" if task.manual else log)
    totals = Totals(events)
    attempt = Attempt(
        id=writer.id,
        run=run.id,
        task=task.id,
        area=task.area,
        rep=rep,
        model=run.model,
        agent=run.agent,
        outcome=outcome,
        reason=reason,
        explanation=explanation,
        stop=None if outcome == "error" else "done",
        started=run.created,
        elapsed_s=40.0,
        turns=totals.turns,
        model_calls=totals.replies,
        tool_calls=dict(totals.tool_calls),
        tokens=totals.spend.tokens,
        context_tokens=totals.spend.tokens.context,
        cost_usd=totals.spend.cost_usd,
        partial=totals.spend.partial,
        stimulus=task.stimulus,
        grading=task.grading,
        imported=run.imported,
    )
    writer.finish(replace(attempt, **fields))
    return archive.attempt(run, task.id, rep)


def add_grade(archive, attempt_id, outcome="pass", *, grader="person", **fields):
    attempt = archive.find_attempt(attempt_id)
    out_of = {"mechanism": 2, "mitigation": 2, "grounded": 2}
    usual = {
        "at": "2026-12-20T10:00:00+00:00",
        "by": "tester" if grader == "person" else "openai/scripted-judge",
        "grading": attempt.grading,
        "scores": out_of if outcome == "pass" else dict.fromkeys(out_of, 1),
        "out_of": out_of,
    }
    return add_verdict(archive, attempt, Grade(grader=grader, outcome=outcome, **usual | fields))


def add_verification(archive, attempt_id, outcome="pass", **fields):
    attempt = archive.find_attempt(attempt_id)
    usual = {"at": "2026-12-21T10:00:00+00:00", "by": "tester", "grading": attempt.grading}
    return add_verdict(archive, attempt, Verification(outcome=outcome, **usual | fields))


def reread(archive, result):
    return RunResult.read(archive, result.run)
