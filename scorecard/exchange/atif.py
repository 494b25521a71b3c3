"""Attempts as trajectories in the Agent Trajectory Interchange Format, which Harbor and its viewers read."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

from scorecard.archive import Archive
from scorecard.archive.copying import filling
from scorecard.exchange.warnings import warnings_for
from scorecard.meter import Totals
from scorecard.records import Attempt, Json, Run, Spend, add_known
from scorecard.util import codec

VERSION = "ATIF-v1.8"
_DELEGATING = ("delegate", "task", "agent", "spawn_agent")


def export_atif(archive: Archive, run: Run, folder: Path) -> tuple[int, list[str]]:
    """Write TASK/repN/trajectory.json for each finished attempt. Returns how many, and warnings for the sender."""
    attempts = archive.attempts(run)
    with filling(folder):
        return len(attempts), warnings_for(run, (_write(archive, attempt, folder) for attempt in attempts))


def _write(archive: Archive, attempt: Attempt, folder: Path) -> tuple[str, bytes]:
    name = f"{attempt.task}/rep{attempt.rep}/trajectory.json"
    text = json.dumps(trajectory(archive, attempt), ensure_ascii=False, indent=2) + "\n"
    # Strict readers refuse a lone surrogate even as an escape, so each is spelt out.
    data = re.sub("[\ud800-\udfff]", lambda lone: rf"\\u{ord(lone[0]):04x}", text).encode()
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_bytes(data)
    return name, data


def trajectory(archive: Archive, attempt: Attempt) -> Json:
    run = archive.run(attempt.run)
    threads: dict[str | None, list[Json]] = defaultdict(list)
    for event in archive.events(attempt.id):
        thread = None if event.get("thread") is None else str(event["thread"])
        if thread is not None and thread not in threads:
            threads[None].append({"type": "branch", "trajectory_id": f"{attempt.id}#{thread}"})
        threads[thread].append(event)
    events = threads.pop(None, [])
    if not any(event.get("type") == "message" for event in events):  # a baseline, or an imported row
        events.insert(0, {"type": "message", "role": "user", "text": archive.task_of(attempt).prompt})
    if not any(event.get("type") == "reply" for event in events) and (answer := archive.answer(attempt.id)):
        events.append({"type": "reply", "text": answer})
    root = _thread(attempt.id, events, attempt.spend, attempt, run)
    facts = ("task", "area", "rep", "outcome", "reason", "explanation", "stop", "elapsed_s", "graded_by", "imported")
    root["extra"] = {name: getattr(attempt, name) for name in facts}
    if threads:
        root["notes"] = "final_metrics includes what the embedded sub-agents spent."
        root["subagent_trajectories"] = [
            _thread(f"{attempt.id}#{name}", each, Totals(each).spend, attempt, run) for name, each in threads.items()
        ]
    return root


def _thread(name: str, events: list[Json], spend: Spend, attempt: Attempt, run: Run) -> Json:
    steps = _steps(events, attempt.started) or [{"source": "system", "message": ""}]  # the format needs one
    agent = {
        "name": attempt.agent,
        "version": run.versions.get(attempt.agent) or run.versions.get("scorecard") or "unknown",
        "model_name": None if run.baseline else attempt.model,
        "tool_definitions": next((e["tools"] for e in events if e.get("type") == "config" and e.get("tools")), None),
    }
    return {
        "schema_version": VERSION,
        "session_id": attempt.id,
        "trajectory_id": name,
        "agent": _known(agent),
        "steps": [_known({"step_id": number, **step}) for number, step in enumerate(steps, 1)],
        "final_metrics": {**_metrics(spend, "total_"), "total_steps": len(steps)},
    }


def _steps(events: list[Json], started: str | None) -> list[Json]:
    steps: list[Json] = []
    for event in events:
        kind, text = event.get("type"), str(event.get("text") or "")
        step: Json = {"timestamp": _timestamp(started, event.get("t")), "source": "system", "message": text}
        if kind == "message":
            steps.append(step | {"source": "user" if event.get("role") == "user" else "system"})
        elif kind == "reply":
            calls = [_call(call, f"call-{len(steps) + 1}-{n}") for n, call in enumerate(event.get("calls") or (), 1)]
            step |= {"source": "agent", "model_name": event.get("model"), "tool_calls": calls or None}
            step |= {"reasoning_content": event.get("reasoning") or None}
            steps.append(step | {"metrics": _metrics(Totals([event]).spend) or None})
        elif kind in ("result", "branch"):
            if not steps:
                steps.append(step | {"message": ""})
            _observe(steps, event)
    return steps


def _call(call: Json, spare_id: str) -> Json:
    written = call.get("arguments") or "{}"
    try:
        arguments = json.loads(written, parse_constant=str) if isinstance(written, str) else written
    except (ValueError, RecursionError):
        arguments = None
    return {
        "tool_call_id": str(call.get("id") or spare_id),
        "function_name": str(call.get("name")),
        "arguments": arguments if isinstance(arguments, dict) else {"unparsed": written},
    }


def _observe(steps: list[Json], event: Json) -> None:
    """Put a result with the step that made its call. A sub-agent goes with the call that is waiting for it."""
    if event["type"] == "branch":
        step = next((step for step in reversed(steps) if step["source"] == "agent"), steps[-1])
        answered = {result.get("source_call_id") for result in step.get("observation", {}).get("results", ())}
        calls = [call for call in step.get("tool_calls") or () if call["function_name"].lower() in _DELEGATING]
        call_id = next((call["tool_call_id"] for call in calls if call["tool_call_id"] not in answered), None)
        fields: Json = {"subagent_trajectory_ref": [{"trajectory_id": event["trajectory_id"]}]}
    else:
        call_id = str(event.get("id"))
        callers = (s for s in reversed(steps) if any(c["tool_call_id"] == call_id for c in s.get("tool_calls") or ()))
        if (caller := next(callers, None)) is None:
            call_id = None
        step = caller or steps[-1]
        extra = _known({"exit_code": event.get("exit_code"), "error": event.get("error") or None})
        fields = {"content": str(event.get("text") or ""), "extra": extra or None}
    results = step.setdefault("observation", {"results": []})["results"]
    begun = [each for each in results if call_id and each.get("source_call_id") == call_id and "content" not in each]
    if begun:
        begun[0] |= _known(fields)
    else:
        results.append(_known({"source_call_id": call_id, **fields}))


def _metrics(spend: Spend, prefix: str = "") -> Json:
    """The format's prompt holds the cached tokens, and its completion the reasoning. Our own split goes in `extra`."""
    tokens = spend.tokens
    counts = {
        "prompt_tokens": tokens.context,
        "cached_tokens": tokens.cached,
        "completion_tokens": add_known(tokens.output, tokens.reasoning),
        "cost_usd": spend.cost_usd,
    }
    known = {prefix + name: value for name, value in _known(counts).items()}
    extra = {"tokens": codec.plain(tokens), **({"partial": True} if prefix and spend.partial else {})}
    return known | {"extra": extra} if known or tokens.total is not None else {}


def _timestamp(started: str | None, seconds: float | None) -> str | None:
    if started is None or seconds is None:
        return None
    return (datetime.fromisoformat(started) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def _known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
