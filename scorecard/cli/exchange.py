"""`import` and `export`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorecard.cli import common
from scorecard.errors import EXIT_FOUND, UsageError

if TYPE_CHECKING:
    from scorecard.archive import Archive
    from scorecard.records import Run


@common.command("import")
@click.argument("path")
@click.option("--output", metavar="DIR", help="Where Harbor tasks go: a suite's folder.  [default: the suite's]")
@common.archive_options
@common.json_option
def import_command(path: str, output: str | None, suite: str | None, results: str | None, as_json: bool) -> int:
    """Bring in Harbor tasks, older result rows, a bundle or grades.

    \b
    PATH is one of:
      a Harbor task's folder, or a folder of them    added to the suite
      result rows, as a JSON array or JSON Lines     a run for each model
      a bundle, or another results folder            its runs, or the new grades of runs that are here
      a file saved from a grading page               its grades
    """
    from scorecard.archive.copying import is_archive, is_run_folder
    from scorecard.grading.handoff import is_grades_file

    source = Path(path).expanduser()
    if not source.exists():
        raise UsageError(f"{source} does not exist. Name a Harbor task, a bundle, or a file of result rows or grades.")
    if not source.is_dir() and source.name != "task.toml":
        importer = _import_grades if is_grades_file(source) else _import_rows
        importer(common.open_archive(suite, results or output), source, as_json)
        return 0
    for folder in (source, source / "results"):
        if is_archive(folder) or is_run_folder(folder):
            _import_bundle(common.open_archive(suite, results or output), folder, as_json)
            return 0

    from scorecard.authoring.harbor.tasks import is_harbor

    # Tasks in an older format, or with a part missing, go on to the importer, which says what is wrong with each.
    unfinished = (f"{depth}{name}" for depth in ("", "*/") for name in ("task.yaml", "instruction.md"))
    if not is_harbor(source) and not any(any(source.glob(pattern)) for pattern in unfinished):
        raise UsageError(
            f"{source} holds neither Harbor tasks (task.toml) nor runs (run.json). For result rows, name their file."
        )
    return _import_harbor(source, Path(output or suite or ".").expanduser(), as_json)


def _import_rows(archive: Archive, path: Path, as_json: bool) -> None:
    from scorecard.exchange.older_rows.runs import import_rows
    from scorecard.records import SCHEMA
    from scorecard.util.text import count

    done = import_rows(archive, path)
    for warning in (warning for each in done for warning in each.warnings):
        common.say(f"Warning: {warning}")
    if as_json:
        runs = [{"id": each.run.id, "model": each.run.model, "added": each.added, "known": each.known} for each in done]
        common.print_json({"schema": SCHEMA, "runs": runs})
        return
    for each in done:
        known = f"; {each.known:,} already there" if each.known else ""
        _print(f"{each.run.id}: {count(each.added, 'row')} of {each.run.model} added{known}.")
    if any(each.added for each in done):
        _print("They are marked as imported: an old total may leave out tokens, and `compare` pairs them by task id.")


def _import_grades(archive: Archive, path: Path, as_json: bool) -> None:
    from scorecard.grading.handoff import take_grades
    from scorecard.records import SCHEMA
    from scorecard.report.figures import tallied
    from scorecard.util.text import count

    done = take_grades(archive, path)
    if as_json:
        attempts = [{"id": attempt.id, "outcome": attempt.outcome} for attempt in done.added]
        common.print_json(
            {"schema": SCHEMA, "by": done.by, "added": len(attempts), "known": done.known, "attempts": attempts}
        )
        return
    summary = f"Added {count(len(done.added), 'grade')} by {done.by}"
    if done.added:
        summary += f" ({tallied(attempt.outcome for attempt in done.added)})"
    if done.known:
        summary += f"; {done.known:,} already there"
    _print(f"{summary}.")


def _import_bundle(archive: Archive, folder: Path, as_json: bool) -> None:
    from scorecard.exchange.bundle import import_bundle
    from scorecard.records import SCHEMA
    from scorecard.util.text import count

    done = import_bundle(archive, folder)
    if as_json:
        runs = [
            {"id": run.id, "model": run.model, "new": run in done.added, "grades_added": done.grades.get(run.id)}
            for run in (*done.added, *done.known)
        ]
        common.print_json({"schema": SCHEMA, "runs": runs})
        return
    for run in done.added:
        _print(f"{run.id}: added to {archive.folder}.")
    for run in done.known:
        if grades := done.grades[run.id]:
            _print(f"{run.id}: already in {archive.folder}; added {count(grades, 'new grade')}.")
        else:
            _print(f"{run.id}: already in {archive.folder}, and left as it is.")


def _import_harbor(source: Path, output: Path, as_json: bool) -> int:
    from scorecard.authoring.harbor.tasks import import_harbor
    from scorecard.records import SCHEMA
    from scorecard.util.text import count

    done = import_harbor(source, output)
    groups = {"imported": done.imported, "present": done.present, "refused": done.refused}
    if as_json:
        rows = {
            state: [{"id": task.id, "source": str(task.source), "notes": task.notes} for task in tasks]
            for state, tasks in groups.items()
        }
        common.print_json({"schema": SCHEMA, "suite": str(done.suite), **rows})
    else:
        for state, tasks in groups.items():
            for task in tasks:
                _print("\n".join([f"{state:9}{task.id}", *(f"{'':11}{note}" for note in task.notes)]))
        total = sum(map(len, groups.values()))
        _print(f"Added {len(done.imported)} of {count(total, 'task')} to {done.suite}.")
        if done.imported:
            _print(f"`scorecard check --suite {shlex.quote(str(done.suite))}` proves them.")
    return EXIT_FOUND if done.refused else 0


@common.command("export")
@click.argument("run", default="latest")
@click.option(
    "--format",
    "form",
    type=click.Choice(["bundle", "atif"], case_sensitive=False),
    default="bundle",
    show_default=True,
    help="A results folder that stands alone, or a trajectory for each attempt.",
)
@click.option("--output", metavar="DIR", help="A new or empty folder.  [default: ./RUN-FORMAT]")
@common.archive_options
@common.json_option
def export_command(
    run: str, form: str, output: str | None, suite: str | None, results: str | None, as_json: bool
) -> None:
    """Write a run out, for other people or other tools."""
    from scorecard.records import SCHEMA
    from scorecard.util.text import count

    archive = common.open_archive(suite, results)
    found = archive.find_run(run)
    folder = Path(output or f"{found.id}-{form}").expanduser()
    if form == "atif":
        from scorecard.exchange.atif import export_atif

        attempts, warnings = export_atif(archive, found, folder)
        summary = f"Wrote {count(attempts, 'attempt')} to {folder}, each as TASK/repN/trajectory.json."
    else:
        from scorecard.exchange.bundle import PAGE, export_bundle

        attempts, warnings = export_bundle(archive, found, folder, _page)
        summary = f"Wrote {found.id}, with {count(attempts, 'attempt')}, to {folder}. Open {folder / PAGE} to read it."
    for warning in warnings:
        common.say(f"Warning: {warning}")
    if as_json:
        facts = {"run": found.id, "format": form, "output": str(folder), "attempts": attempts, "warnings": warnings}
        common.print_json({"schema": SCHEMA, **facts})
    else:
        _print(summary)


def _page(archive: Archive, run: Run) -> str:
    from scorecard.analysis.run_result import RunResult
    from scorecard.report import render

    return render(archive, [RunResult.read(archive, run)], "html")


def _print(line: str) -> None:
    from scorecard.util.text import printable

    click.echo(printable(line))
