"""`scorecard run`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.errors import EXIT_FOUND, EXIT_INCOMPLETE, UsageError

if TYPE_CHECKING:
    from scorecard.cli.progress_lines import Lines
    from scorecard.runner.request import RunRequest


@common.command("run")
@click.option("--model", "models", metavar="NAME", multiple=True, help="A litellm model name. Repeat for a run each.")
@click.option(
    "--agent",
    "agents",
    metavar="NAME",
    multiple=True,
    help="full, lean, text, claude, codex, gemini, openclaw, antigravity, FILE.yml, module:Class, "
    "or a baseline: reference, wrong, noop. Repeatable.  [default: full]",
)
@click.option("--lineup", metavar="FILE", help="A YAML list of set-ups, with a run for each. Flags give the defaults.")
@common.model_options
@common.task_option
@click.option("--area", "areas", metavar="NAME", multiple=True, help="Only these areas. Repeatable.")
@click.option("--repeat", type=int, metavar="N", help="Attempts at each task.  [default: the suite's, else 4]")
@click.option("--until-decided", is_flag=True, help="With two runs, stop once more repetitions would not help.")
@click.option("--jobs", "-j", type=int, metavar="N", help="Attempts at once.  [default: 4; 1 for a local model]")
@click.option("--budget", type=common.DOLLARS, help="Stop an attempt at this cost, and grade what it left.")
@click.option("--total-budget", type=common.DOLLARS, help="Stop all the runs at this cost. They can be resumed.")
@click.option("--no-cache", is_flag=True, help="Turn prompt caching off.")
@click.option("--keep", is_flag=True, help="Leave each final tree in its attempt's folder, as tree/.")
@click.option("--label", metavar="TEXT", help="A name for this run, which works wherever its id does.")
@click.option("--fail-under", metavar="RATE", help="Exit 1 when the pass rate is under this, such as 0.8.")
@click.option("--dry-run", is_flag=True, help="Show every setting and the likely cost, and run nothing.")
@click.option("--resume", metavar="RUN", multiple=True, help="Finish a run, retry its errors, or raise its --repeat.")
@click.option("--like", metavar="RUN", help="Use that run's archived tasks in place of the suite.")
@common.archive_options
@common.sandbox_options
@common.json_option
def run_command(dry_run: bool, fail_under: str | None, as_json: bool, **flags: Any) -> int:
    """Give the suite's tasks to a model, and verify what it did."""
    common.say(_opening(flags))
    from scorecard.analysis import gates
    from scorecard.analysis.run_result import results_json
    from scorecard.cli.progress import progress_display
    from scorecard.report import render
    from scorecard.runner.execute import execute

    request = _request(flags)
    if fail_under is not None:
        gates.read_rate(fail_under)
    archive = common.open_archive(flags["suite"], flags["results"])
    if dry_run:
        from scorecard.cli.dry_run import show_preview
        from scorecard.runner.preview import preview

        (common.print_json if as_json else show_preview)(preview(request, archive, common.say))
        return 0
    # What an agent in Python prints must not mix with the results.
    with progress_display() as display, redirect_stdout(sys.stderr):
        try:
            results = execute(request, archive, display)
        except BaseException:
            _say_how_to_resume("Stopped. Finished attempts are kept.", flags, display, [run.id for run in display.runs])
            raise
    if as_json:
        common.print_json(results_json(results))
    else:
        with common.until_closed(sys.stdout):
            click.echo("\n" + render(archive, results, "text", colour=sys.stdout.isatty()).rstrip())
    unfinished = [result.id for result in results if result.exit_status == EXIT_INCOMPLETE]
    _say_how_to_resume("Some attempts are missing or ended in an error.", flags, display, unfinished)
    tripped = [why for result in results if fail_under and (why := gates.fails_under(result, fail_under))]
    for why in tripped:
        common.say(why)
    status = max(result.exit_status for result in results)
    return max(status, EXIT_FOUND) if tripped else status


def _opening(flags: dict[str, Any]) -> str:
    if flags["resume"]:
        return f"Resuming {', '.join(flags['resume'])}."
    return f"Reading the tasks of {flags['like'] or flags['suite'] or 'tasks.yml'}."


def _request(flags: dict[str, Any]) -> RunRequest:
    from scorecard.prepare import SandboxChoice
    from scorecard.runner.request import RunRequest

    fields = {key: value for key, value in flags.items() if key != "results"}
    sandbox = SandboxChoice(**{key: fields.pop(key) for key in ("backend", "image", "setup_network", "allow_network")})
    if any(not name.strip() for name in fields["models"]):
        raise UsageError("--model is empty. Is a shell variable unset?")
    return RunRequest(**fields, sandbox=sandbox)


def _say_how_to_resume(why: str, flags: dict[str, Any], display: Lines, run_ids: list[str]) -> None:
    import shlex

    from scorecard.report.figures import budget_to_finish

    if not run_ids:
        return
    words = ["scorecard", "run", *(word for run_id in run_ids for word in ("--resume", run_id))]
    words += [word for key in ("suite", "results") if flags[key] for word in (f"--{key}", flags[key])]
    if display.purse.empty or display.purse.fell_short:
        why = "The total budget cannot pay for another attempt. It counts what is paid already, so choose a larger one."
        done = sum(state not in ("running", "error") for state in display.states.values())
        planned = sum(run.planned for run in display.runs)
        words += ["--total-budget", budget_to_finish(display.purse.spent, done, planned)]
    display.say(f"{why} To go on:\n  {shlex.join(words)}")
