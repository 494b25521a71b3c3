"""The agents that need no model: they apply a task's solution, a wrong answer, or nothing."""

from __future__ import annotations

from collections.abc import Sequence

from scorecard.errors import AgentError
from scorecard.files import tree
from scorecard.files.patches import apply_patch
from scorecard.meter import Meter
from scorecard.prepare import Start
from scorecard.protocols import Finish, Job, Reply
from scorecard.records import Answer, Json, Task, Tree
from scorecard.util.text import decode_saved


def baseline_answer(name: str, task: Task) -> Answer | None:
    if name == "wrong":
        return task.wrong[0] if task.wrong else None
    return task.solution if name == "reference" else None


def answered_tree(start: Start, answer: Answer | None) -> Tree:
    """The start with a folder laid over it, or a patch applied."""
    if answer and answer.kind == "folder":
        return tree.apply(start.tree, tree.load(answer.ref, start.store))
    if answer and answer.kind == "patch":
        return apply_patch(start.tree, start.store.read(answer.ref), start.store)
    return start.tree


def answer_text(start: Start, answer: Answer | None) -> str:
    if answer is None:
        return ""
    return decode_saved(start.store.read(answer.ref)) if answer.kind == "text" else f"Applied {answer.name}."


class Baseline:
    def __init__(self, start: Start, answer: Answer | None) -> None:
        self._start, self._answer = start, answer

    def work(self, job: Job) -> Finish:
        """Apply the task's answer in the sandbox, or do nothing."""
        start, answer = self._start, self._answer
        job.meter.record("note", text=f"A baseline, with no model: it applies {answer.name if answer else 'nothing'}.")
        if answer and answer.kind == "script":
            script = start.store.read(answer.ref)
            run = 'f=$(mktemp) && cat >"$f" && chmod +x "$f" && "$f" </dev/null'
            output = job.sandbox.exec(run, timeout=start.task.timeout, stdin=script)
            job.meter.record("note", text=output.text(), exit_code=output.exit_code)
        else:
            start.upload(job.sandbox, answered_tree(start, answer))
        return Finish(answer_text(start, answer))


class NoModel:
    """Stands in a job where the agent calls no model through us: a baseline, or a program behind the gateway."""

    def complete(
        self, messages: Sequence[Json], tools: Sequence[Json], meter: Meter, thread: str | None = None
    ) -> Reply:
        raise AgentError("This agent was given no model.")
