"""Prints what `run --dry-run` found."""

from __future__ import annotations

import shutil
import textwrap
from typing import Any

import click

from scorecard.records import Json
from scorecard.util.text import count, duration, listed, money, printable

_KEYS = (
    *("area", "files", "image", "setup", "verify", "guard", "regression_test", "hidden", "junit", "tests"),
    *("rubric", "solution", "right"),
    *("wrong", "read_only", "verify_in", "network", "env", "memory", "cpus", "timeout", "command_timeout"),
    *("verify_timeout", "max_steps", "budget", "platform", "services", "protect", "ignore"),
)


def show_preview(preview: Json) -> None:
    """Print what all the tasks share, then the rest of each task, then each run."""
    tasks = preview["tasks"]
    shared = [key for key in _KEYS if len(tasks) > 1 and all(task[key] == tasks[0][key] for task in tasks)]
    if shared:
        _section("Every task", {key: _value(key, tasks[0][key]) for key in shared})
    for task in tasks:
        title = f"{task['id']}: {task['title']}" if task["title"] else task["id"]
        _section(title, {key: _value(key, task[key]) for key in _KEYS if key not in shared})
    for run in preview["runs"]:
        _section(_title(run), _run(run))
    if preview["until_decided"]:
        click.echo("With --until-decided, these are the most attempts: both runs may stop after any repetition.")
    backend = preview["backend"] or "none that works here"
    click.echo(printable(f"Backend: {backend}. Results go to {preview['results']}. Nothing was run."))


def _title(run: Json) -> str:
    who = run["model"] if run["baseline"] else f"{run['model']} with the agent {run['agent']}"
    return f"Run {run['label']}: {who}" if run["label"] else f"Run: {who}"


def _run(run: Json) -> dict[str, str]:
    rows = {"attempts": f"{run['attempts']}, {run['repeat']} a task, {run['jobs']} at a time"}
    for key in ("instructions", "overlay", "omit"):
        if run[key]:
            rows[key] = listed(run[key], most=10)
    if run["baseline"]:
        return rows | {"cost": "none: a baseline calls no model"}
    if run["api_base"]:
        rows["api_base"] = run["api_base"]
    rows["params"] = _value("params", run["params"])
    rows["price"] = _price(run["price"])
    rows["estimate"] = _estimate(run)
    cap = run["budget_usd"]
    return rows | {"at most": "no limit: see --budget" if cap is None else f"{money(cap)}, and the calls that cross it"}


def _price(price: Json | None) -> str:
    if price is None:
        return "unknown"
    rates = [f"{key} ${price[key]:g}" for key in ("input", "cached", "cache_write", "output") if price.get(key)]
    return f"{', '.join(rates)} per million tokens" if rates else "free"


def _estimate(run: Json) -> str:
    estimate = run["estimate"]
    if not estimate:
        return f"none: it needs {'an earlier run of these tasks' if run['price'] else 'a price'}"
    whose = "of this model" if estimate["same_model"] else "of other models or agents, at this model's price"
    return f"about {money(estimate['cost_usd'])}, from {count(estimate['attempts'], 'attempt')} {whose}"


def _value(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not value:
        return "none"
    if key == "services":
        return ", ".join(f"{each['name']} ({each['image'] or 'a command'})" for each in value)
    if key == "tests":
        return f"{value['to_fix']:,} to fix, {value['to_keep']:,} to keep"
    if key in ("right", "wrong"):
        return count(len(value), "answer")
    if isinstance(value, dict):
        return " ".join(f"{name}={each}" for name, each in value.items())
    if isinstance(value, list):
        return " ".join(value)
    if key == "memory":
        return f"{value / (1 << 30):g}g" if value >= 1 << 30 else f"{value / (1 << 20):g}m"
    if key.endswith("timeout"):
        return duration(value).removesuffix("00s")
    if key == "budget":
        return money(value)
    return count(value, "file") if key == "hidden" else str(value).strip()


def _section(title: str, rows: dict[str, str]) -> None:
    click.echo(click.style(printable(title), bold=True))
    width = max(shutil.get_terminal_size().columns - 20, 40)
    for key, value in rows.items():
        lines = [
            part
            for line in printable(value).splitlines()
            for part in textwrap.wrap(line, width, break_on_hyphens=False)
        ]
        click.echo(f"  {key:<17}" + ("\n" + " " * 19).join(lines))
    click.echo()
