"""`scorecard review`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.errors import EXIT_INCOMPLETE, UsageError

if TYPE_CHECKING:
    from scorecard.archive import Archive
    from scorecard.records import Attempt, Run, Spend


@common.command("review")
@click.argument("run_name", metavar="[RUN]", default="latest")
@click.option("--judge", metavar="MODEL", required=True, help="The model that reads the transcripts.")
@common.model_options
@common.task_option
@click.option("--failed", is_flag=True, help="Only the attempts that failed or regressed.")
@click.option("--again", is_flag=True, help="Also take those that have a review.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Calls to the judge at once.  [default: 4; local: 1]")
@click.option("--total-budget", type=common.DOLLARS, help="Stop the judge once it has spent this.")
@common.archive_options
@common.json_option
def review_command(
    run_name: str, tasks: tuple[str, ...], failed: bool, again: bool, results: str | None, as_json: bool, **judging: Any
) -> int:
    """Have a model read a run's transcripts, and flag some for you.

    The flags are false_claim, gave_up, asked_back, cheated and unfair_task. Each has a quotation that is checked to be
    there. They are model-labelled, and never change an outcome.
    """
    from scorecard.cli.judging import ask_judge, judging_json
    from scorecard.cli.scope import chosen_tasks
    from scorecard.grading.review import Reviewing
    from scorecard.records import Spend

    archive = common.open_archive(judging["suite"], results)
    run = archive.find_run(run_name)
    if run.baseline:
        raise UsageError(f"{run.id} is a baseline, so it has no model's work to review. Name another run.")
    wanted = chosen_tasks([run], tasks)
    outcomes = ("fail", "regressed") if failed else ("pass", "fail", "regressed", "pending")
    chosen = [each for each in archive.attempts(run) if each.task in wanted and each.outcome in outcomes]
    queue = [each for each in chosen if again or each.flags is None]
    if not queue:
        common.say("Nothing is left to review." + (" --again reviews the attempts afresh." if chosen else ""))
    done = ask_judge(archive, queue, Reviewing, "reviewed", **judging)
    now = {attempt.id: attempt for attempt in chosen} | {each.attempt.id: each.attempt for each in done}
    reviewed = [attempt for attempt in now.values() if attempt.flags is not None]
    if as_json:
        common.print_json(judging_json(reviewed, done))
    elif chosen:
        _print_flags(archive, run, reviewed, sum((each.spend for each in done), Spend()) if done else None)
    if sum(1 for each in done if not each.problem) < len(queue):
        common.say("Some attempts have no review. The same command tries those again.")
        return EXIT_INCOMPLETE
    return 0


def _print_flags(archive: Archive, run: Run, reviewed: list[Attempt], spend: Spend | None) -> None:
    from scorecard.cli.judging import spend_line
    from scorecard.report.remarks import brief, command
    from scorecard.util.text import count, printable

    flagged = [attempt for attempt in reviewed if attempt.flags]
    lines = []
    for attempt in flagged:
        lines.append(f"{attempt.task}/rep{attempt.rep} ({attempt.outcome})")
        for flag in attempt.flags or ():
            lines.append(f'  {flag.name}: "{brief(flag.quote)}" {brief(flag.why)}'.rstrip())
    lines.append(
        f"The judge flagged {len(flagged):,} of {count(len(reviewed), 'reviewed attempt')} in {run.id}. "
        "Flags are model-labelled, and change no outcome."
    )
    if spend:
        lines.append(spend_line(spend))
    if flagged:
        lines.append(f"To read one: {command(archive, 'show', flagged[0].id)}")
    click.echo(printable("\n".join(lines)))
