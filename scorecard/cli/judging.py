"""What `grade --judge` and `review` share: opening the model, and reporting each of its answers as it comes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from scorecard.archive import Archive
from scorecard.cli import common
from scorecard.errors import UsageError
from scorecard.grading.judge import Judge, JudgeAnswer, Question
from scorecard.protocols import Model
from scorecard.provider import check_model, full_name, is_local, open_model
from scorecard.provider.usage import Prices, prices_block
from scorecard.records import SCHEMA, Attempt, Json, ModelSettings, Spend
from scorecard.suite import load_suite
from scorecard.util.text import money


def ask_judge(
    archive: Archive,
    queue: Sequence[Attempt],
    question: Callable[[Archive, str], Question],
    verb: str,
    *,
    judge: str,
    provider: str | None,
    api_base: str | None,
    params: Json,
    jobs: int | None,
    total_budget: float | None,
    suite: str | None,
) -> list[JudgeAnswer]:
    """Put a question to the judge about each attempt. `verb` says what that does to one, such as "graded"."""
    if not queue:
        return []
    settings = ModelSettings(name=judge, provider=provider, api_base=api_base, params=params)
    model, name = open_priced_model(settings, _given_prices(archive, queue, suite), total_budget)
    if own := [attempt for attempt in queue if attempt.model.rpartition("/")[2] == name.rpartition("/")[2]]:
        common.say(f"Warning: the judge wrote {len(own)} of these answers itself, and may favour them.")
    asker = Judge(archive, model, question(archive, name), total_budget)
    done: list[JudgeAnswer] = []
    for judgement in asker.go_through(queue, jobs or (1 if is_local(settings) else 4)):
        done.append(judgement)
        state = verb  # neither the attempt nor its grade is named, since a person may yet grade it blind
        if judgement.problem:
            state = f"{judgement.attempt.id} was not {verb}: {judgement.problem}"
        elif judgement.remark:
            state = f"{verb}; {judgement.remark}"
        common.say(f"{len(done)} of {len(queue)}: {state}")
    if asker.stopped and not done:
        raise UsageError(asker.stopped)
    if asker.stopped:
        common.say(f"Stopped: {asker.stopped}")
    return done


def open_priced_model(settings: ModelSettings, given: dict[str, Json], budget: float | None) -> tuple[Model, str]:
    """Open a model that is not under test, and return it with its full name. A budget needs it to have a price."""
    check_model(settings)
    name, prices = full_name(settings), Prices(given)
    if budget and not prices.can_price(name):
        raise UsageError(f"{name} has no price, so no budget can hold. Add to the suite:\n{prices_block(name)}")
    return open_model(settings, prices), name


def judging_json(attempts: Sequence[Attempt], done: Sequence[JudgeAnswer]) -> Json:
    """Give what `--json` prints: the attempts, what went wrong, and what this command spent."""
    spend = sum((judgement.spend for judgement in done), Spend())
    return {
        "schema": SCHEMA,
        "attempts": attempts,
        "problems": {judgement.attempt.id: judgement.problem for judgement in done if judgement.problem},
        "tokens": spend.tokens,
        "cost_usd": spend.cost_usd,
        "partial": spend.partial,
    }


def spend_line(spend: Spend) -> str:
    """Say what the judge used."""
    tokens = "unknown" if spend.tokens.total is None else f"{spend.tokens.total:,}"
    return f"Tokens: {tokens}. Cost: {money(spend.cost_usd)}{' (partial)' if spend.partial else ''}."


def _given_prices(archive: Archive, queue: Sequence[Attempt], suite: str | None) -> dict[str, Json]:
    """Those that the runs stored, and over them the suite's, if it is still there."""
    runs = [archive.run(run_id) for run_id in sorted({attempt.run for attempt in queue})]
    prices = {name: price for run in runs for name, price in run.prices.items()}
    if Path(suite or "tasks.yml").exists():
        prices |= load_suite(suite).prices
    return prices
