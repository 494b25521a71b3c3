"""`scorecard check` and `scorecard reverify`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.errors import EXIT_FOUND, EXIT_INCOMPLETE

if TYPE_CHECKING:
    from scorecard.authoring.audit import Audit

_jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1), default=4, metavar="N", help="Sandboxes at once.  [default: 4]"
)


@common.command("check")
@common.task_option
@click.option(
    "--repeat", type=click.IntRange(1), default=5, metavar="N", help="Times that a verdict must repeat.  [default: 5]"
)
@click.option("--deep", is_flag=True, help="Also find each hunk of a solution that the checks do not miss.")
@click.option("--strict", is_flag=True, help="Make each finding about fairness a problem, not a warning.")
@_jobs_option
@common.archive_options
@common.sandbox_options
@common.json_option
def check_command(
    tasks: tuple[str, ...],
    repeat: int,
    deep: bool,
    strict: bool,
    jobs: int,
    suite: str | None,
    results: str | None,
    as_json: bool,
    **sandbox: Any,
) -> int:
    """Prove that each task tells right from wrong, with no model."""
    from scorecard.authoring.audit import audit_suite
    from scorecard.cli.check_progress import step_display
    from scorecard.prepare import SandboxChoice
    from scorecard.records import SCHEMA
    from scorecard.suite import load_suite

    loaded, choice = load_suite(suite), SandboxChoice(**sandbox)
    with step_display() as display:
        rows = audit_suite(loaded, choice, display, globs=tasks, repeat=repeat, jobs=jobs, deep=deep, strict=strict)
    sound = not any(row.problems for row in rows)
    if as_json:
        common.print_json({"schema": SCHEMA, "ok": sound, "tasks": rows})
    else:
        with common.until_closed(sys.stdout):
            _show_audit(rows)
    return 0 if sound else EXIT_FOUND


def _show_audit(rows: list[Audit]) -> None:
    from tabulate import tabulate

    from scorecard.authoring.audit import COLUMNS
    from scorecard.util.text import count, printable

    def state(row: Audit) -> str:
        if row.problems:
            return click.style("PROBLEM", fg="red", bold=True)
        if row.marks:
            return click.style(", ".join(row.marks), fg="yellow")
        return click.style("ok", fg="green")

    columns = list(COLUMNS)
    if not any("right" in row.cells for row in rows):
        columns.remove("right")
    table = [[row.task, *(row.cells.get(column, "-") for column in columns), state(row)] for row in rows]
    click.echo("\n" + tabulate(table, ["task", *columns, ""], tablefmt="plain", disable_numparse=True) + "\n")
    for row in rows:
        for warning in row.warnings:
            click.echo(printable(f"Warning: {warning}"))
        for problem in row.problems:
            click.echo(printable(f"{row.task}: {problem}"))
    if broken := [row for row in rows if row.problems]:
        click.echo(f"Problems in {len(broken)} of {count(len(rows), 'task')}.")
    else:
        click.echo(f"No problem in {count(len(rows), 'task')}.")


@common.command("reverify")
@click.argument("run", required=False)
@common.task_option
@_jobs_option
@common.archive_options
@common.sandbox_options
@common.json_option
def reverify_command(
    run: str | None,
    tasks: tuple[str, ...],
    jobs: int,
    suite: str | None,
    results: str | None,
    as_json: bool,
    **sandbox: Any,
) -> int:
    """Apply today's checks to a run's archived changes, with no model."""
    from scorecard.analysis.run_result import RunResult, results_json
    from scorecard.prepare import SandboxChoice
    from scorecard.runner.reverify import reverify, suite_for
    from scorecard.util.text import count, printable

    archive = common.open_archive(suite, results)
    found = archive.find_run(run)
    today = suite_for(found, suite, common.say)
    done = reverify(archive, found, today, SandboxChoice(**sandbox), common.say, globs=tasks, jobs=jobs)
    for name, why in done.skipped.items():
        common.say(f"Skipped {name}: {why}.")
    for name, why in done.failed.items():
        common.say(f"Could not verify {name}, which keeps its verdict: {why}")
    result = RunResult.read(archive, found)
    if as_json:
        changed = [{"id": new.id, "was": old.outcome, "outcome": new.outcome} for old, new in done.changed]
        common.print_json(results_json([result]) | {"changed": changed, "skipped": done.skipped | done.failed})
    else:
        with common.until_closed(sys.stdout):
            for old, new in done.changed:
                click.echo(printable(f"{new.task}/rep{new.rep}: {old.outcome} -> {new.outcome}. {new.explanation}"))
            click.echo(f"Verified {count(len(done.pairs), 'attempt')} again: {len(done.changed) or 'none'} changed.")
    if done.failed:
        return EXIT_INCOMPLETE
    return EXIT_FOUND if any(new.outcome == "regressed" for _, new in done.pairs) else 0
