"""`scorecard try`: do a task yourself."""

from __future__ import annotations

from typing import Any

import click

from scorecard.cli import common
from scorecard.errors import EXIT_FOUND, UsageError


@common.command("try")
@click.argument("task")
@click.option("--save", metavar="KIND/NAME", help="Keep your work as an answer: right/NAME or wrong/NAME.")
@common.suite_option
@common.sandbox_options
def try_command(task: str, save: str | None, suite: str | None, **sandbox: Any) -> int:
    """Do a task yourself, in a shell, and get an agent's verdict.

    The shell is in the task's start, without the hidden files. If standard input is not a terminal, the shell reads
    its commands from there. The exit status is 0 for a pass, and 1 for any other verdict.
    """
    from scorecard.authoring.trying import answer_place, find_task, play, proven_task
    from scorecard.prepare import SandboxChoice
    from scorecard.suite import load_suite
    from scorecard.util.text import last_lines, printable

    loaded = load_suite(suite)
    spec = find_task(loaded, task)
    if spec.settings["verify"] == "manual":
        raise UsageError(f"`{spec.id}` is graded on a written answer, so work in a shell cannot pass it.")
    save_as = None
    if save is not None:
        save_as = answer_place(loaded, spec, save)
    with proven_task(loaded, spec, SandboxChoice(**sandbox), common.say) as proven:
        click.echo(printable(f"\n{proven.start.task.prompt.rstrip()}\n"))
        played = play(proven, save_as, common.say)
    verdict = played.verdict
    if verdict.outcome not in ("pass", "pending") and played.log:
        common.say(last_lines(played.log, 30))
    click.echo(printable(f"{verdict.outcome}: {verdict.explanation}"))
    if verdict.outcome == "pass":
        return 0
    return EXIT_FOUND
