"""The loop of the built-in agents: ask the model, run its calls, and go on until it answers."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from dataclasses import asdict

from scorecard.agents.calls import BadCall, FencedCalls, NativeCalls, read_arguments
from scorecard.agents.instructions import system_prompt
from scorecard.agents.limits import with_limits
from scorecard.agents.tools import Result, Toolbox
from scorecard.errors import LimitReached
from scorecard.protocols import Finish, Job, ToolCall
from scorecard.records import Json

MOST_CUT_OFFS = 4  # in a row


class LoopAgent:
    def __init__(self, definition: Json, params: Json) -> None:
        self._definition = definition
        self._params = params

    def work(self, job: Job) -> Finish:
        limited = self._definition | {"system": with_limits(self._definition["system"], job)}
        definition = limited | {"system": system_prompt(limited, job.sandbox)}
        return _Conversation(definition, self._params, job).run(job.prompt)


class _Conversation:
    def __init__(self, definition: Json, params: Json, job: Job, thread: str | None = None) -> None:
        self.definition = definition
        self.params = params
        self.job = job
        self.thread = thread
        self.tools: list[Json] = definition["tool_definitions"]
        self.feedback: dict[str, str] = definition["feedback"]
        self.style = (
            FencedCalls(job, thread) if definition.get("calls") == "fenced" else NativeCalls(job, thread, self.tools)
        )
        self.messages: list[Json] = []
        self.sub_agents: Iterator[int] = itertools.count(1)

    def run(self, prompt: str) -> Finish:
        self.job.meter.record("config", tools=self.style.tools, params=self.params, thread=self.thread)
        if self.definition["system"]:
            self.say("system", self.definition["system"])
        self.say("user", prompt)
        cut_offs = 0
        while True:
            reply = self.style.ask(self.messages)
            self.messages.append(reply.message)
            cut_offs = cut_offs + 1 if reply.finish == "length" else 0
            if reply.finish == "refusal":
                return Finish(reply.text, "refusal")
            if cut_offs == MOST_CUT_OFFS:
                return Finish(reply.text, "length")
            if reply.calls:
                results = [self.answer(call, cut_off=cut_offs > 0) for call in reply.calls]
                self.messages += self.style.result_messages(reply.calls, results)
            elif fault := "cut_off" if cut_offs else self.style.fault_in(reply):
                self.say("user", self.feedback[fault])
            else:
                return Finish(reply.text)

    def say(self, role: str, text: str) -> None:
        self.messages.append({"role": role, "content": text})
        self.job.meter.record("message", role=role, text=text, thread=self.thread)

    def answer(self, call: ToolCall, *, cut_off: bool) -> str:
        began = time.monotonic()
        try:
            if cut_off:
                raise BadCall(self.feedback["cut_off"])
            arguments = read_arguments(call, self.tools)
            result = (
                self.delegate(**arguments) if call.name == "delegate" else Toolbox(self.job).use(call.name, arguments)
            )
        except BadCall as error:
            result = Result(f"Error: {error}", error=True)
        fields = {key: value for key, value in asdict(result).items() if value is not None}
        seconds = round(time.monotonic() - began, 3)
        self.job.meter.record("result", id=call.id, name=call.name, **fields, seconds=seconds, thread=self.thread)
        return result.text

    def delegate(self, task: str) -> Result:
        if not task.strip():
            raise BadCall("`task` is empty.")
        definition = self.definition | {
            "system": f"{self.definition['system']}\n{self.feedback['sub_agent']}".lstrip(),
            "tool_definitions": [tool for tool in self.tools if tool["function"]["name"] != "delegate"],
        }
        try:
            finish = _Conversation(definition, self.params, self.job, f"delegate-{next(self.sub_agents)}").run(task)
        except LimitReached as limit:  # our other calls still run, and a limit that we share stops us at the next reply
            finish = Finish(stop=limit.stop)
        if finish.stop != "done":
            raise BadCall(f"the sub-agent stopped before it had finished ({finish.stop}).")
        return Result.of(finish.answer or "(no report)")
