"""`grade`: the blind queue, one grade from a script, or a judge."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.errors import UsageError

if TYPE_CHECKING:
    from scorecard.archive import Archive
    from scorecard.outcomes import Outcome
    from scorecard.records import Attempt

_NOTHING = {
    "pending": "Nothing is waiting for a grade.",
    "judged": "Nothing has been graded by a judge alone.",
    "all": "No attempt here is decided by a rubric.",
}


@common.command("grade")
@click.argument("target", metavar="[ATTEMPT | RUN]", required=False)
@click.option("--score", "scores", metavar="NAME=POINTS", multiple=True, help="Grade ATTEMPT. One for each dimension.")
@click.option("--fabricated", is_flag=True, help="It invents evidence, which sets `grounded` to 0.")
@click.option("--note", metavar="TEXT", help="Kept with the grade.")
@click.option("--outcome", type=click.Choice(["pass", "fail"], False), help="Overrule any verdict. Needs --note.")
@click.option("--by", metavar="NAME", help="Who grades.  [default: your user name]")
@click.option("--by-model", metavar="NAME", help="A model chose these scores, so store them as model-labelled.")
@click.option("--run", "runs", metavar="RUN", multiple=True, help="Only this run. Repeatable.  [default: all]")
@common.task_option
@click.option("--review", is_flag=True, help="Queue what only a judge has graded, to measure agreement.")
@click.option("--regrade", is_flag=True, help="Also take what already has a grade.")
@click.option("--output", metavar="FILE.html", help="Write the queue as a page, to be graded in a browser.")
@click.option("--judge", metavar="MODEL", help="Let this model grade. Its grades are stored as model-labelled.")
@common.model_options
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Calls to the judge at once.  [default: 4; local: 1]")
@click.option("--total-budget", type=common.DOLLARS, help="Stop the judge once it has spent this.")
@common.archive_options
@common.json_option
def grade_command(
    target: str | None,
    scores: tuple[str, ...],
    fabricated: bool,
    note: str | None,
    outcome: Outcome | None,
    by: str | None,
    by_model: str | None,
    runs: tuple[str, ...],
    tasks: tuple[str, ...],
    review: bool,
    regrade: bool,
    output: str | None,
    suite: str | None,
    results: str | None,
    as_json: bool,
    **judging: Any,
) -> int:
    """Grade written answers by their rubrics, blind.

    Alone, it goes through all that is pending, shuffled, with the model hidden. With no terminal it lists them.

    \b
    scorecard grade latest/explain-02/rep1 --score mechanism=2 --score mitigation=1 --score grounded=2
    scorecard grade latest/fix-01/rep3 --outcome fail --note "It special-cases the test's date."
    scorecard grade --output queue.html
    scorecard grade --judge anthropic/claude-sonnet-5-5
    """
    from scorecard import grading
    from scorecard.cli.scope import chosen_runs, chosen_tasks

    scripted = bool(scores or fabricated or outcome or note is not None)
    named = bool(target and re.search(r"[/\\](?:rep)?[0-9]+/?$", target, re.IGNORECASE))
    _check_flags(judging, scripted=scripted, review=review, regrade=regrade)
    if by_model is not None and not scripted:
        raise UsageError("--by-model goes with an ATTEMPT and its --score. To have a model asked, use --judge MODEL.")
    if output is not None and (scripted or judging["judge"]):
        raise UsageError("--output writes a page for a person to grade: leave out --judge and any scores.")
    if output is not None and not output.lower().endswith((".html", ".htm")):
        raise UsageError(f"--output writes a web page, so its name must end in .html, and `{output}` does not.")
    archive = common.open_archive(suite, results)
    if scripted:
        if not target:
            raise UsageError("Name the attempt to grade, as RUN/TASK/repN. `scorecard grade --json` lists them.")
        points = grading.parse_scores(scores)
        graded = grading.record_grade(
            archive,
            archive.find_attempt(target),
            scores=points,
            fabricated=fabricated,
            note=note,
            outcome=outcome,
            by=by,
            by_model=by_model,
        )
        _print_graded(graded, as_json)
        return 0

    which = "pending"
    if regrade or named:
        which = "all"
    elif review:
        which = "judged"
    if target and named:
        attempts = [archive.find_attempt(target)]
    else:
        scope = chosen_runs(archive, [target, *runs] if target else runs)
        wanted = chosen_tasks(scope, tasks)
        attempts = [attempt for run in scope for attempt in archive.attempts(run) if attempt.task in wanted]
    queue = grading.select(attempts, which)
    if judging["judge"] and which == "pending":  # its grade could not replace a person's, however outdated
        queue = [attempt for attempt in queue if attempt.graded_by != "person"]
    if named and not queue:
        raise UsageError(f"No rubric decides {attempts[0].id}. To overrule its verdict, use --outcome with a --note.")
    if not queue:
        judged = len(grading.select(attempts, "judged"))
        common.say(_NOTHING[which] + (f" --review queues the {judged} that only a judge has graded." if judged else ""))
    if judging["judge"]:
        from scorecard.cli.grade.judge import judge_all

        return judge_all(archive, queue, suite=suite, as_json=as_json, **judging)

    from scorecard.cli.grade.full_screen import is_interactive

    if output is not None:
        _write_page(archive, grading.shuffled(queue), Path(output).expanduser(), by, as_json)
    elif as_json:
        _print_queue_json(archive, queue)
    elif queue and is_interactive():
        _go_through(archive, grading.shuffled(queue), by)
    elif queue:
        _print_queue(archive, queue, suite, results)
    return 0


def _check_flags(judging: dict[str, Any], *, scripted: bool, review: bool, regrade: bool) -> None:
    if judging["judge"] and (scripted or review):
        raise UsageError("--judge grades by itself: leave out --score, --fabricated, --note, --outcome and --review.")
    if not judging["judge"] and any(judging[name] for name in ("provider", "api_base", "params", "total_budget")):
        raise UsageError("--provider, --api-base, --param and --total-budget are for a judge. Add --judge MODEL.")
    if review and regrade:
        raise UsageError("--regrade takes all that --review does, and more. Use one of them.")


def _print_graded(attempt: Attempt, as_json: bool) -> None:
    from scorecard.util.text import printable

    if as_json:
        common.print_json(attempt)
    else:
        click.echo(printable(f"{attempt.id}: {attempt.outcome}. {attempt.explanation}"))


def _write_page(archive: Archive, queue: list[Attempt], path: Path, by: str | None, as_json: bool) -> None:
    from scorecard.records import SCHEMA
    from scorecard.report.page.grading import grading_page
    from scorecard.util.atomic import replacing
    from scorecard.util.text import count, printable

    if queue:
        page = grading_page(archive, queue, by)
        try:
            with replacing(path) as file:
                file.write(page.encode())
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}. Name another place with --output.") from error
    if as_json:
        common.print_json({"schema": SCHEMA, "output": str(path) if queue else None, "answers": len(queue)})
    elif queue:
        click.echo(printable(f"Wrote {count(len(queue), 'answer')} to {path}. It opens in any browser, offline."))
        click.echo("The grader saves a small file from it, and `scorecard import FILE` takes those grades in.")


def _print_queue_json(archive: Archive, queue: list[Attempt]) -> None:
    from scorecard.grading import read_sheet
    from scorecard.records import SCHEMA

    rows = []
    for attempt in queue:
        sheet = read_sheet(archive, attempt)
        rows.append(
            {
                "id": attempt.id,
                "task": attempt.task,
                "outcome": attempt.outcome,
                "dimensions": sheet.rubric.dimensions,
                "pass": sheet.rubric.pass_mark,
                "prompt": sheet.task.prompt,
                "rubric": sheet.rubric.text,
                **{name: getattr(sheet, name) for name in ("reference", "answer", "patch", "new_files", "marks")},
            }
        )
    common.print_json({"schema": SCHEMA, "attempts": rows})


def _print_queue(archive: Archive, queue: list[Attempt], suite: str | None, results: str | None) -> None:
    from scorecard.grading import rubric_of
    from scorecard.util.text import count, printable

    lines = [f"{count(len(queue), 'answer')} to grade:"]
    scales: dict[tuple[str, str | None], str] = {}
    for attempt in queue:
        if (key := (attempt.task, attempt.verified_grading)) not in scales:
            dimensions = rubric_of(archive, attempt).dimensions
            scales[key] = " ".join(f"--score {shlex.quote(name)}=0..{most}" for name, most in dimensions.items())
        lines.append(f"  {attempt.id}  {attempt.outcome}  {scales[key]}")
    place = f" --results {shlex.quote(str(archive.folder))}" if suite or results else ""
    example = scales[queue[0].task, queue[0].verified_grading].replace("=0..", "=")
    lines += [
        "",
        "In a terminal, `scorecard grade` goes through them blind. From a script:",
        f"  scorecard grade {shlex.quote(queue[0].id)} {example}{place}",
        "Add --fabricated for invented evidence, and --note TEXT. --json lists the answers with their rubrics.",
    ]
    click.echo(printable("\n".join(lines)))


def _go_through(archive: Archive, queue: list[Attempt], by: str | None) -> None:
    from scorecard.cli.grade.screen import GradeScreen
    from scorecard.grading import agreement
    from scorecard.util.text import count

    screen = GradeScreen(archive, queue, by)
    try:
        screen.run()
    finally:
        graded = [screen.queue[place] for place in screen.graded]
        outcomes = ", ".join(f"{number} {name}" for name, number in Counter(a.outcome for a in graded).most_common())
        pending = sum(attempt.outcome == "pending" for attempt in screen.queue)
        then = (
            f"{pending} still pending: `scorecard grade` goes on." if pending else "`scorecard report` has the totals."
        )
        click.echo(f"Saved {count(len(graded), 'grade')}{f' ({outcomes})' if graded else ''}. {then}")
        if sentence := agreement(screen.queue).sentence():
            click.echo(sentence)
