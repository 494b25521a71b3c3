"""`show`, `search` and `open`."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorecard.cli import common

if TYPE_CHECKING:
    from scorecard.report.reading.lines import Line

_WIDEST = 140  # longer rows are hard to read
_pager_option = click.option("--no-pager", is_flag=True, help="Print straight to the terminal.")


@common.command("show")
@click.argument("attempt")
@click.option("--full", is_flag=True, help="Fold nothing, and add the tool definitions and parameters.")
@_pager_option
@common.archive_options
@common.json_option
def show_command(
    attempt: str, full: bool, no_pager: bool, suite: str | None, results: str | None, as_json: bool
) -> None:
    """Read one attempt: verdict, conversation, patch and verify log.

    ATTEMPT is RUN/TASK/repN, or TASK/repN in the latest run.
    """
    from scorecard.report.reading.attempt import attempt_json, attempt_lines

    archive = common.open_archive(suite, results)
    found = archive.find_attempt(attempt)
    if as_json:
        common.print_json(attempt_json(archive, found))
    else:
        _print(attempt_lines(archive, found, full=full, width=_width() or 80), pager=not no_pager)


@common.command("search")
@click.argument("text")
@click.option("--run", "runs", metavar="RUN", multiple=True, help="Only this run. Repeatable.  [default: all]")
@common.task_option
@click.option(
    "--outcome",
    "outcomes",
    type=click.Choice(["pass", "fail", "regressed", "error", "pending"], case_sensitive=False),
    multiple=True,
    help="Only attempts with this outcome. Repeatable.",
)
@click.option("--regex", is_flag=True, help="TEXT is a regular expression.")
@click.option("--match-case", is_flag=True, help="Tell upper from lower case.")
@click.option("--full", is_flag=True, help="Show every matching line, not the first three of each attempt.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after N attempts.")
@_pager_option
@common.archive_options
@common.json_option
def search_command(
    text: str,
    runs: tuple[str, ...],
    tasks: tuple[str, ...],
    outcomes: tuple[str, ...],
    regex: bool,
    match_case: bool,
    full: bool,
    limit: int | None,
    no_pager: bool,
    suite: str | None,
    results: str | None,
    as_json: bool,
) -> None:
    """Find text in all transcripts, newest run first.

    TEXT is taken literally, in either case. Put `--` before one that starts with a dash.
    """
    from scorecard.cli.scope import chosen_runs, chosen_tasks
    from scorecard.records import SCHEMA
    from scorecard.report.reading.search import Query, hit_lines, search
    from scorecard.util.text import count

    archive, query = common.open_archive(suite, results), Query(text, regex=regex, match_case=match_case)
    scope = chosen_runs(archive, runs)[::-1]
    wanted = chosen_tasks(scope, tasks)
    places = ((run, task, rep) for run in scope for task, rep in archive.begun(run) if task in wanted)
    hits = itertools.islice(search(archive, query, places, outcomes), limit)
    if as_json:
        fields = ("id", "run", "task", "rep", "outcome", "reason")
        rows = [{**{name: getattr(hit.attempt, name) for name in fields}, "matches": hit.matches} for hit in hits]
        common.print_json({"schema": SCHEMA, "attempts": rows})
        return
    found = 0

    def lines() -> Iterator[Line]:
        nonlocal found
        for hit in hits:
            found += 1
            yield from hit_lines(hit, full=full, width=_width())

    if _print(lines(), pager=not no_pager):
        stopped = ", where --limit stopped the search" if found == limit else ""
        common.say(f"Found in {count(found, 'attempt')}{stopped}." if found else "No transcript holds that text.")


@common.command("open")
@click.argument("attempt")
@click.option("--to", "folder", metavar="DIR", help="Write the tree to this new or empty folder. Needs no engine.")
@common.archive_options
@common.sandbox_options
def open_command(
    attempt: str,
    folder: str | None,
    suite: str | None,
    results: str | None,
    backend: str | None,
    image: str | None,
    setup_network: str | None,
    allow_network: bool,
) -> int:
    """Open a shell in an attempt's final tree, or copy that tree out.

    The shell is in a fresh sandbox, and nothing done there changes the archive.
    """
    archive = common.open_archive(suite, results)
    found = archive.find_attempt(attempt)
    final = archive.final_tree(found)
    if folder is None:
        from scorecard.prepare import SandboxChoice
        from scorecard.runner.open import open_shell

        choice = SandboxChoice(backend=backend, image=image, setup_network=setup_network, allow_network=allow_network)
        return open_shell(archive, found, choice, common.say)

    from scorecard.archive.copying import filling
    from scorecard.files import tree
    from scorecard.util.text import count

    with filling(Path(folder).expanduser()) as target:
        tree.write_folder(final, archive.store, target)
    common.say(f"Wrote {count(sum(entry.kind != 'dir' for entry in final.values()), 'file')} to {target}.")
    return 0


def _width() -> int | None:
    return min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else None


def _print(lines: Iterable[Line], *, pager: bool) -> bool:
    """Through the pager when they overflow a terminal. False if the reader left before the end."""
    from rich.console import Console

    from scorecard.report.reading.lines import encodable, painted, wrapped

    console = Console()
    rows = (encodable(painted(row, console), sys.stdout.encoding) + "\n" for row in wrapped(lines, _width()))
    screen = list(itertools.islice(rows, console.height - 1 if pager and sys.stdout.isatty() else 0))
    if len(screen) < console.height - 1 or not screen:
        sys.stdout.writelines(itertools.chain(screen, rows))
        sys.stdout.flush()
        return True
    os.environ.setdefault("LESS", "FRX")
    click.echo_via_pager(itertools.chain(screen, rows))
    return next(rows, None) is None
