"""`grade --judge`: opens the model, and reports each of its grades as it comes."""

from __future__ import annotations

from pathlib import Path

import click

from scorecard.archive import Archive
from scorecard.cli import common
from scorecard.errors import EXIT_INCOMPLETE, UsageError
from scorecard.grading import agreement
from scorecard.grading.judge import Judge, Judgement
from scorecard.provider import check_model, full_name, is_local, open_model
from scorecard.provider.usage import Prices, prices_block
from scorecard.records import SCHEMA, Attempt, Json, ModelSettings, Spend
from scorecard.suite import load_suite
from scorecard.util.text import count, money


def judge_all(
    archive: Archive,
    queue: list[Attempt],
    *,
    judge: str,
    provider: str | None,
    api_base: str | None,
    params: Json,
    jobs: int | None,
    total_budget: float | None,
    suite: str | None,
    as_json: bool,
) -> int:
    settings = ModelSettings(name=judge, provider=provider, api_base=api_base, params=params)
    done: list[Judgement] = []
    if queue:
        check_model(settings)
        name, prices = full_name(settings), Prices(_given_prices(archive, queue, suite))
        if total_budget and prices.lookup(name) is None:
            raise UsageError(f"{name} has no price, so no budget can hold. Add to the suite:\n{prices_block(name)}")
        if own := sum(attempt.model.rpartition("/")[2] == name.rpartition("/")[2] for attempt in queue):
            common.say(f"Warning: the judge wrote {own} of these answers itself, and may favour them.")
        grader = Judge(archive, open_model(settings, prices), name, total_budget)
        for judgement in grader.grade_all(queue, jobs or (1 if is_local(settings) else 4)):
            done.append(judgement)
            # Neither the attempt nor its grade is named, since a person may yet review them blind.
            state = f"{judgement.attempt.id} was not graded: {judgement.problem}" if judgement.problem else "graded"
            common.say(f"{len(done)} of {len(queue)}: {state}")
        if grader.stopped and not done:
            raise UsageError(grader.stopped)
        if grader.stopped:
            common.say(f"Stopped: {grader.stopped}")
    graded = [judgement.attempt for judgement in done if not judgement.problem]
    spend = sum((judgement.spend for judgement in done), Spend())
    if as_json:
        problems = {judgement.attempt.id: judgement.problem for judgement in done if judgement.problem}
        totals = {"tokens": spend.tokens, "cost_usd": spend.cost_usd, "partial": spend.partial}
        common.print_json({"schema": SCHEMA, "attempts": graded, "problems": problems, **totals})
    elif queue:
        click.echo(_summary(graded, len(queue), spend))
    return 0 if len(graded) == len(queue) else EXIT_INCOMPLETE


def _given_prices(archive: Archive, queue: list[Attempt], suite: str | None) -> dict[str, Json]:
    """Those that the runs stored, and over them the suite's, if it is still there."""
    runs = [archive.run(run_id) for run_id in sorted({attempt.run for attempt in queue})]
    stored = {name: price for run in runs for name, price in run.prices.items()}
    return stored | (load_suite(suite).prices if Path(suite or "tasks.yml").exists() else {})


def _summary(graded: list[Attempt], queued: int, spend: Spend) -> str:
    passed = sum(attempt.grades[-1].outcome == "pass" for attempt in graded)
    tokens = "unknown" if spend.tokens.total is None else f"{spend.tokens.total:,}"
    lines = [
        f"The judge graded {len(graded)} of {count(queued, 'answer')} (model-labelled): "
        f"{passed} pass, {len(graded) - passed} fail.",
        f"Tokens: {tokens}. Cost: {money(spend.cost_usd)}{' (partial)' if spend.partial else ''}.",
        agreement(graded).sentence(),
        "The same command tries the rest again." if len(graded) < queued else "",
        "`scorecard grade --review` lets you check its grades, blind." if graded else "",
    ]
    return "\n".join(filter(None, lines))
