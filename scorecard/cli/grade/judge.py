"""`grade --judge`."""

from __future__ import annotations

from typing import Any

import click

from scorecard.archive import Archive
from scorecard.cli import common
from scorecard.cli.judging import ask_judge, judging_json, spend_line
from scorecard.errors import EXIT_INCOMPLETE
from scorecard.grading import agreement
from scorecard.grading.by_rubric import Grading
from scorecard.records import Attempt, Spend
from scorecard.util.text import count


def judge_all(archive: Archive, queue: list[Attempt], *, as_json: bool, **judging: Any) -> int:
    """Have a judge grade the queue, print what came of it, and return the exit status."""
    done = ask_judge(archive, queue, Grading, "graded", **judging)
    graded = [judgement.attempt for judgement in done if not judgement.problem]
    if as_json:
        common.print_json(judging_json(graded, done))
    elif queue:
        click.echo(_summary(graded, len(queue), sum((judgement.spend for judgement in done), Spend())))
    return 0 if len(graded) == len(queue) else EXIT_INCOMPLETE


def _summary(graded: list[Attempt], queued: int, spend: Spend) -> str:
    passed = sum(1 for attempt in graded if attempt.grades[-1].outcome == "pass")
    lines = [
        f"The judge graded {len(graded)} of {count(queued, 'answer')} (model-labelled): "
        f"{passed} pass, {len(graded) - passed} fail.",
        spend_line(spend),
    ]
    if sentence := agreement(graded).sentence():
        lines.append(sentence)
    if len(graded) < queued:
        lines.append("The same command tries the rest again.")
    if graded:
        lines.append("`scorecard grade --review` lets you check its grades, blind.")
    return "\n".join(lines)
