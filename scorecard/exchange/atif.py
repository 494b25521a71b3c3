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
from scorecard.records import Attempt, Json, Run, Spend, add_known
from scorecard.transcript.events import (
    Call,
    ConfigEvent,
    Event,
    MessageEvent,
    ReplyEvent,
)
from scorecard.transcript.steps import Aside, Moment, PairedResult, Step, pair_calls
from scorecard.transcript.totals import Totals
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
    """Describe one attempt, with each sub-agent's conversation as a trajectory inside it."""
    run = archive.run(attempt.run)
    moments = pair_calls(_with_prompt_and_answer(archive, attempt))
    root = _thread(None, moments, attempt.spend, attempt, run)
    facts = ("task", "area", "rep", "outcome", "reason", "explanation", "stop", "elapsed_s", "graded_by", "imported")
    root["extra"] = {name: getattr(attempt, name) for name in facts}
    threads: dict[str, list[Moment]] = defaultdict(list)
    for moment in moments:
        if moment.event.thread is not None:
            threads[moment.event.thread].append(moment)
    if threads:
        root["notes"] = "final_metrics includes what the embedded sub-agents spent."
        root["subagent_trajectories"] = [
            _thread(name, own, Totals(each.event for each in own).spend, attempt, run) for name, own in threads.items()
        ]
    return root


def _with_prompt_and_answer(archive: Archive, attempt: Attempt) -> list[Event]:
    """Read the transcript, and add the two ends that a baseline's or an imported row's lacks."""
    events = archive.transcript(attempt.id)
    kinds = {type(event) for event in events if event.thread is None}
    if MessageEvent not in kinds:
        events.insert(0, MessageEvent(text=archive.task_of(attempt).prompt))
    if ReplyEvent not in kinds and (answer := archive.answer(attempt.id)):
        events.append(ReplyEvent(text=answer))
    return events


def _thread(thread: str | None, moments: list[Moment], spend: Spend, attempt: Attempt, run: Run) -> Json:
    writer = _StepWriter(attempt)
    tools = None
    for moment in moments:
        if moment.event.thread != thread:
            writer.note_sub_agent(moment.event)
            continue
        writer.add(moment)
        if isinstance(moment.event, ConfigEvent):
            tools = tools or moment.event.tools
    steps = writer.steps or [{"source": "system", "message": ""}]  # the format needs one
    agent = {
        "name": attempt.agent,
        "version": _agent_version(run),
        "model_name": None if run.baseline else attempt.model,
        "tool_definitions": tools or None,
    }
    return {
        "schema_version": VERSION,
        "session_id": attempt.id,
        "trajectory_id": _trajectory_id(attempt, thread),
        "agent": _known(agent),
        "steps": [_known({"step_id": number, **step}) for number, step in enumerate(steps, 1)],
        "final_metrics": {**_metrics(spend, "total_"), "total_steps": len(steps)},
    }


def _trajectory_id(attempt: Attempt, thread: str | None) -> str:
    return attempt.id if thread is None else f"{attempt.id}#{thread}"


def _agent_version(run: Run) -> str:
    """Give a program's own version. Only the built-in loop and the baselines have scorecard's."""
    if "command" in run.agent_definition or "class" in run.agent_definition:
        return run.versions.get("agent") or "unknown"
    return run.versions.get("scorecard") or "unknown"


class _StepWriter:
    """Builds one thread's steps. The format keeps a result inside the step that made its call."""

    def __init__(self, attempt: Attempt) -> None:
        self.steps: list[Json] = []
        self._attempt = attempt
        self._written: dict[Step, Json] = {}
        self._sub_agents: set[str | None] = set()

    def add(self, moment: Moment) -> None:
        match moment:
            case Aside(MessageEvent() as message):
                self._append(message, "user" if message.role == "user" else "system", message.text)
            case Step(event=reply):
                number = len(self.steps) + 1
                calls = [_call(call, f"call-{number}-{index}") for index, call in enumerate(reply.calls, 1)]
                step = self._written[moment] = self._append(reply, "agent", reply.text)
                step["model_name"] = reply.model
                step["tool_calls"] = calls or None
                step["reasoning_content"] = reply.reasoning or None
                step["metrics"] = _metrics(Totals([reply]).spend) or None
            case PairedResult(event=result):
                extra = _known({"exit_code": result.exit_code, "error": result.error or None})
                step = self._written[moment.step] if moment.step else self._newest(result)
                _observe(
                    step, moment.call.id if moment.call else None, {"content": result.text, "extra": extra or None}
                )

    def note_sub_agent(self, event: Event) -> None:
        """At a sub-agent's first event, refer to it from the call that is waiting for it."""
        if event.thread in self._sub_agents:
            return
        self._sub_agents.add(event.thread)
        step = next(reversed(self._written.values()), None) or self._newest(event)
        answered = {result.get("source_call_id") for result in step.get("observation", {}).get("results", ())}
        calls = [call for call in step.get("tool_calls") or () if call["function_name"].lower() in _DELEGATING]
        call_id = next((call["tool_call_id"] for call in calls if call["tool_call_id"] not in answered), None)
        reference = {"trajectory_id": _trajectory_id(self._attempt, event.thread)}
        _observe(step, call_id, {"subagent_trajectory_ref": [reference]})

    def _append(self, event: Event, source: str, text: str) -> Json:
        self.steps.append({"timestamp": _timestamp(self._attempt.started, event.t), "source": source, "message": text})
        return self.steps[-1]

    def _newest(self, event: Event) -> Json:
        return self.steps[-1] if self.steps else self._append(event, "system", "")


def _call(call: Call, spare_id: str) -> Json:
    arguments = call.parsed_arguments() if call.arguments else {}
    return {
        "tool_call_id": call.id or spare_id,
        "function_name": call.name,
        "arguments": {"unparsed": call.arguments} if arguments is None else arguments,
    }


def _observe(step: Json, call_id: str | None, fields: Json) -> None:
    """Add to a step's results. A call's content joins the reference to its sub-agent, which came first."""
    results = step.setdefault("observation", {"results": []})["results"]
    for result in results:
        if call_id and result.get("source_call_id") == call_id and "content" not in result:
            result.update(_known(fields))
            return
    results.append(_known({"source_call_id": call_id or None, **fields}))


def _metrics(spend: Spend, prefix: str = "") -> Json:
    """Restate usage: the format's prompt holds the cached tokens, and its completion the reasoning."""
    tokens = spend.tokens
    counts = {
        "prompt_tokens": tokens.context,
        "cached_tokens": tokens.cached,
        "completion_tokens": add_known(tokens.output, tokens.reasoning),
        "cost_usd": spend.cost_usd,
    }
    known = {prefix + name: value for name, value in _known(counts).items()}
    if not known and tokens.total is None:
        return {}
    extra = {"tokens": codec.plain(tokens)}
    if prefix and spend.partial:
        extra["partial"] = True
    return known | {"extra": extra}


def _timestamp(started: str | None, seconds: float | None) -> str | None:
    if started is None or seconds is None:
        return None
    return (datetime.fromisoformat(started) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def _known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
