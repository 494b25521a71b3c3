"""`--writer` and the flags that go with it, which `mine` and `new` share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.errors import UsageError

if TYPE_CHECKING:
    from scorecard.authoring.mining.writer import Writer


def writer_options(function: common.F) -> common.F:
    """Add `writer`, `total_budget` and the model's options, for `take_writer`."""
    writer = click.option("--writer", metavar="MODEL", help="Have this model write each prompt, and read it again.")
    budget = click.option("--total-budget", type=common.DOLLARS, help="Stop when the writer has cost this much.")
    return writer(budget(common.model_options(function)))


def take_writer(flags: dict[str, Any], suite: Path) -> Writer | None:
    """Take the writer's options out of a command's, and open its model. A mistake is refused before any work."""
    name, budget = flags.pop("writer"), flags.pop("total_budget")
    given = {key: flags.pop(key) for key in ("provider", "api_base", "params")}
    if name is None:
        if any(given.values()):
            raise UsageError("--provider, --api-base and --param go with --writer MODEL.")
        return None

    from scorecard.authoring.mining.writer import Writer
    from scorecard.authoring.scaffold import prices_in
    from scorecard.cli.judging import open_priced_model
    from scorecard.records import ModelSettings

    model, full_name = open_priced_model(ModelSettings(name=name, **given), prices_in(suite), budget)
    return Writer(model, full_name, budget)


def writer_bill(writer: Writer) -> str:
    """Say what the writer's calls used."""
    from scorecard.util.text import money

    spend = writer.spend
    tokens = "an unknown number of"
    if spend.tokens.total is not None:
        tokens = f"{spend.tokens.total:,}"
    cost = money(spend.cost_usd)
    if spend.partial:
        cost += " (partial)"
    return f"Prompts are model-written, by {writer.name}. Its calls used {tokens} tokens. Cost: {cost}."
