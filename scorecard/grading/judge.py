"""Puts one question to a model about many attempts, within a budget, and stores each answer as it comes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from scorecard.archive import Archive, add_verdict
from scorecard.archive.holding import hold_attempt
from scorecard.errors import Cancelled, LimitReached, ModelUnusable, ScorecardError, UsageError
from scorecard.meter import Meter, Purse
from scorecard.protocols import Model
from scorecard.records import Attempt, FailedJudgement, Grade, Json, Review, Spend
from scorecard.util.parallel import in_parallel

Ask = Callable[[str, str], tuple[str, Spend]]  # from instructions and data, to a whole reply's text and its cost
_TIMEOUT = 600


class Question(Protocol):
    """What a judge is asked: to grade by a rubric, or to review a transcript."""

    def answers_so_far(self, attempt: Attempt) -> int:
        """Count the stored answers to this question, to notice when another command has just added one."""

    def answer(self, attempt: Attempt, ask: Ask) -> tuple[Grade | Review, str]:
        """Ask, and return the record to store with any remark for the user. A bad reply is a UsageError."""

    def failure(self, attempt: Attempt, problem: str, spend: Spend) -> FailedJudgement | Review:
        """Return the record of a call that was paid for and gave no answer."""


@dataclass(frozen=True)
class JudgeAnswer:
    """The attempt as it stands afterwards. With a `problem`, no answer was stored."""

    attempt: Attempt
    spend: Spend = field(default_factory=Spend)
    problem: str | None = None
    remark: str = ""


class Judge:
    """A model with a question. After `go_through`, `stopped` says why some attempts were not tried, if any were not."""

    def __init__(self, archive: Archive, model: Model, question: Question, budget: float | None = None) -> None:
        self.stopped: str | None = None
        self._archive = archive
        self._model = model
        self._question = question
        self._purse = Purse(budget)

    def go_through(self, attempts: Sequence[Attempt], jobs: int) -> Iterator[JudgeAnswer]:
        """Yield each judgement as it comes. It is stored by then, so an interruption loses none."""
        try:
            yield from filter(None, in_parallel(self._judge_once, attempts, jobs))
        finally:
            self._purse.stopping.set()

    def _judge_once(self, queued: Attempt) -> JudgeAnswer | None:
        """Two commands may have queued the same attempt, and only the first pays for it."""
        with hold_attempt(self._archive, queued.id):
            attempt = self._archive.attempt(self._archive.run(queued.run), queued.task, queued.rep) or queued
            if self._question.answers_so_far(attempt) > self._question.answers_so_far(queued):
                return JudgeAnswer(attempt, remark="another command got there first")
            return self._judge(attempt)

    def _judge(self, attempt: Attempt) -> JudgeAnswer | None:
        meter = Meter(lambda event: None, timeout=_TIMEOUT, purse=self._purse)

        def ask(instructions: str, data: str) -> tuple[str, Spend]:
            messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
            reply = self._model.complete(messages, [], meter)
            if reply.finish != "stop":
                raise UsageError("the judge refused" if reply.finish == "refusal" else "the judge's reply was cut off")
            return reply.text, meter.totals.spend

        try:
            meter.check_time()
            answer, remark = self._question.answer(attempt, ask)
            return JudgeAnswer(add_verdict(self._archive, attempt, answer), meter.totals.spend, remark=remark)
        except Cancelled:
            if self._purse.empty:
                self.stopped = "The budget is spent."
            return None
        except ModelUnusable as error:
            self.stopped = str(error)
            self._purse.stopping.set()
            return None
        except LimitReached as limit:
            return self._failed(attempt, meter.totals.spend, f"the judge met a limit ({limit.stop})")
        except ScorecardError as error:
            return self._failed(attempt, meter.totals.spend, str(error))

    def _failed(self, attempt: Attempt, spend: Spend, problem: str) -> JudgeAnswer:
        if spend.tokens.total is not None:
            attempt = add_verdict(self._archive, attempt, self._question.failure(attempt, problem, spend))
        return JudgeAnswer(attempt, spend, problem)


def objects_in(text: str, key: str) -> list[Json]:
    """Find the different JSON objects in a text that have this key, whatever prose or fences surround them."""
    found: list[Json] = []
    if f'"{key}"' not in text:
        return found
    decoder, start = json.JSONDecoder(strict=False), text.find("{")
    while start >= 0:
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value, end = {}, start + 1
        if key in value and value not in found:
            found.append(value)
        start = text.find("{", end)
    return found
