"""`list`, `report` and `compare`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorecard.cli.common import F, archive_options, command, json_option, open_archive, print_json, say
from scorecard.errors import EXIT_FOUND, EXIT_INCOMPLETE, UsageError
from scorecard.report import FORMATS, render

if TYPE_CHECKING:
    from scorecard.analysis.run_result import RunResult
    from scorecard.archive import Archive
    from scorecard.records import Run

_SUFFIXES = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}
_SUFFIXES |= {".csv": "csv", ".xml": "junit", ".json": "json"}
_TEXT_SUFFIXES = (".txt", ".text", ".log")


def _output_options(function: F) -> F:
    kind = click.option(
        "--format",
        type=click.Choice([*FORMATS, "json"], case_sensitive=False),
        help="[default: by the suffix of --output, else text]",
    )
    output = click.option("--output", "-o", metavar="FILE", help="Write to this file.")
    return kind(output(json_option(archive_options(function))))


@command("list")
@json_option
@archive_options
def list_command(as_json: bool, suite: str | None, results: str | None) -> None:
    """List the runs, oldest first."""
    from scorecard.analysis.run_result import RunResult
    from scorecard.records import SCHEMA
    from scorecard.report.listing import describe_archive
    from scorecard.report.plain_text import TextLayout

    archive = open_archive(suite, results)
    found = [RunResult.read(archive, run) for run in archive.runs()]
    if as_json:
        print_json({"schema": SCHEMA, "runs": [result.to_json() for result in found]})
    else:
        width = None if sys.stdout.isatty() else sys.maxsize  # in a pipe, a run is one line
        sys.stdout.write(TextLayout(wants_colour(), width).show(describe_archive(archive, found)))


@command("report")
@click.argument("run", default="latest")
@click.option("--fail-under", metavar="RATE", help="Exit 1 if the pass rate is under this, such as 0.8 or 80%.")
@_output_options
def report_command(
    run: str,
    fail_under: str | None,
    format: str | None,
    output: str | None,
    as_json: bool,
    suite: str | None,
    results: str | None,
) -> int:
    """Report on one run.

    RUN is a run's label, its id, a unique part of that, or `latest` (the default).
    """
    from scorecard.analysis import gates
    from scorecard.analysis.run_result import RunResult, results_json

    least = None if fail_under is None else gates.read_rate(fail_under)
    format = _choose_format(format, output, as_json)
    archive = open_archive(suite, results)
    _check_output(output, archive, suite)
    result = RunResult.read(archive, archive.find_run(run))
    _write(_json(results_json([result])) if format == "json" else _render(archive, [result], format, output), output)
    return 0 if least is None else _gate([gates.fails_under(result, least)], [result])


@command("compare")
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option("--last", type=click.IntRange(2), metavar="N", help="The N newest runs of models, in place of names.")
@click.option("--fail-if-worse", is_flag=True, help="Exit 1 if the test puts a later run behind the first.")
@_output_options
def compare_command(
    runs: tuple[str, ...],
    last: int | None,
    fail_if_worse: bool,
    format: str | None,
    output: str | None,
    as_json: bool,
    suite: str | None,
    results: str | None,
) -> int:
    """Set runs side by side, and say which is ahead.

    A single RUN is compared with the latest. With none, the last two are.
    """
    from scorecard.analysis import gates
    from scorecard.analysis.comparison import compare
    from scorecard.analysis.run_result import RunResult

    format = _choose_format(format, output, as_json)
    archive = open_archive(suite, results)
    _check_output(output, archive, suite)
    found = [RunResult.read(archive, run) for run in _runs_to_compare(archive, runs, last)]
    _write(_json(compare(found).to_json()) if format == "json" else _render(archive, found, format, output), output)
    return _gate(gates.worse_than_first(compare(found)), found) if fail_if_worse else 0


def _runs_to_compare(archive: Archive, names: Sequence[str], last: int | None) -> list[Run]:
    if names and last:
        raise UsageError("Name runs or give --last, but not both.")
    if len(names) > 1:
        return [archive.find_run(name) for name in names]
    latest = archive.find_run("latest")
    if names:
        runs = [archive.find_run(names[0]), latest]
    elif last:
        runs = _newest(archive, last)
    else:
        runs = archive.runs()[-2:]
    if len({run.id for run in runs}) < 2:
        raise UsageError(f"Name two runs to compare. For {latest.id} alone, use `scorecard report`.")
    return runs


def _newest(archive: Archive, number: int) -> list[Run]:
    """Without baselines and trials of a few tasks, since totals cover only the tasks that all the runs share."""
    from statistics import median

    every = archive.runs()
    models = [run for run in every if not run.baseline]
    usual = median([len(run.tasks) for run in models[-number:]] or [0])
    runs = [run for run in models if 2 * len(run.tasks) >= usual][-number:]
    if len(runs) < 2:
        return every[-number:]
    if passed_over := [run.id for run in every[every.index(runs[0]) :] if run not in runs]:
        say(f"Left out, as baselines or as runs of few tasks: {', '.join(passed_over)}.")
    return runs


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def _choose_format(format: str | None, output: str | None, as_json: bool) -> str:
    on_the_line = click.get_current_context().get_parameter_source("as_json") == click.core.ParameterSource.COMMANDLINE
    if on_the_line and format not in (None, "json"):
        raise UsageError(f"--json and --format {format} ask for different things. Give one of them.")
    by_suffix = None if on_the_line else _SUFFIXES.get(Path(output or "").suffix.lower())
    if chosen := format or by_suffix:
        return chosen
    if as_json:
        return "json"
    if (suffix := Path(output or "").suffix) and suffix.lower() not in _TEXT_SUFFIXES:
        say(f"Warning: no format goes with {suffix}, so {output} is plain text. For a page, name a .html file.")
    return "text"


def _check_output(output: str | None, archive: Archive, suite: str | None) -> None:
    if output not in (None, "-"):
        from scorecard.cli.output_file import refuse_overwriting

        refuse_overwriting(Path(output).expanduser(), archive, suite, (*_SUFFIXES, *_TEXT_SUFFIXES))


def _json(value: object) -> bytes:
    from scorecard.util.codec import dumps

    return dumps(value, indent=2).encode() + b"\n"


def _render(archive: Archive, results: Sequence[RunResult], format: str, output: str | None) -> str | bytes:
    """Text for the screen follows its encoding. Everything else is UTF-8."""
    if format == "text" and output in (None, "-"):
        return render(archive, results, format, colour=wants_colour())
    return render(archive, results, format, width=100, encoding="utf-8").encode()


def _write(report: str | bytes, output: str | None) -> None:
    if isinstance(report, str):
        sys.stdout.write(report)
        sys.stdout.flush()
    elif output is None or output == "-":
        click.echo(report, nl=False)
    else:
        from scorecard.cli.output_file import write_output

        path = Path(output).expanduser()
        write_output(path, report)
        say(f"Wrote {path}")


def _gate(tripped: Sequence[str | None], results: Sequence[RunResult]) -> int:
    from scorecard.analysis.gates import unsound

    gaps = [unsound(result) for result in results]
    for sentence in filter(None, [*tripped, *gaps]):
        say(sentence)
    for result in results:
        if pending := result.counts["pending"]:
            say(f"The gate leaves out the {pending:,} pending in {result.id}. `scorecard grade` decides them.")
    if any(gaps):
        return EXIT_INCOMPLETE
    return EXIT_FOUND if any(tripped) else 0
