"""`scorecard mine`: tasks from a repository's history."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli import common
from scorecard.cli.writer_flags import take_writer, writer_bill, writer_options
from scorecard.errors import EXIT_INCOMPLETE, EXIT_INTERRUPTED, EXIT_REFUSED, Cancelled, ModelUnusable, UsageError

if TYPE_CHECKING:
    from scorecard.authoring.mining.miner import Funnel
    from scorecard.authoring.mining.writer import Writer


@common.command("mine")
@click.argument("repo", default=".")
@click.option(
    "--count",
    type=click.IntRange(1, 10_000),
    default=20,
    metavar="N",
    help="Stop when the suite has this many tasks from the repository.  [default: 20]",
)
@click.option("--since", metavar="DATE", help="Only commits since this date.")
@click.option("--path", "paths", metavar="GLOB", multiple=True, help="Only commits that change these. Repeatable.")
@click.option("--range", "commits", metavar="A..B", help="Only these commits.  [default: HEAD and all before it]")
@click.option(
    "--min-lines",
    type=click.IntRange(0),
    default=1,
    metavar="N",
    help="Only commits that change this many lines of source.  [default: 1]",
)
@click.option("--verify", metavar="COMMAND", help="What runs the tests.  [default: as the project does]")
@click.option("--setup", metavar="COMMAND", help="What installs the project.  [default: from its manifests]")
@writer_options
@click.option(
    "--rewrite", metavar="GLOB", multiple=True, help="Mine nothing, but have --writer replace these tasks' drafts."
)
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 256), default=2, metavar="N", help="Commits tried at once.  [default: 2]"
)
@common.suite_option
@common.sandbox_options
@common.json_option
def mine_command(
    repo: str,
    count: int,
    since: str | None,
    paths: tuple[str, ...],
    commits: str | None,
    min_lines: int,
    verify: str | None,
    setup: str | None,
    rewrite: tuple[str, ...],
    jobs: int,
    suite: str | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Make proven tasks from a repository's history.

    Each is a commit that changed both tests and source. REPO is only read, and its code runs only in sandboxes. You
    can stop this command and run it again: it repeats no work.
    """
    from scorecard.authoring.mining.history import Search
    from scorecard.authoring.mining.making import MiningSettings, open_workshop
    from scorecard.authoring.mining.miner import Miner
    from scorecard.cli.author import own_suite
    from scorecard.cli.mine_display import mining_display
    from scorecard.prepare import SandboxChoice

    path = own_suite(suite)
    writer = take_writer(flags, path)
    if rewrite:
        return _rewrite(path, rewrite, writer, jobs, as_json=as_json)
    recipe = MiningSettings(suite=path, sandbox=SandboxChoice(**flags), verify=verify, setup=setup)
    search = Search(range=commits, since=since, paths=paths, min_lines=min_lines, has_writer=writer is not None)
    is_interrupted = False
    with mining_display() as display, open_workshop(Path(repo).expanduser(), recipe, writer, display.say) as workshop:
        miner = Miner(workshop, search, count)
        display.begin(miner.funnel)
        try:
            miner.run(display, jobs)
        except KeyboardInterrupt:
            is_interrupted = True
    _report(miner.funnel, writer, path, as_json=as_json, is_interrupted=is_interrupted)
    if is_interrupted:
        return EXIT_INTERRUPTED
    if miner.funnel.stopped:
        return EXIT_INCOMPLETE
    if miner.funnel.total == 0 or miner.funnel.common_cause:
        return EXIT_REFUSED
    return 0


def _rewrite(path: Path, globs: tuple[str, ...], writer: Writer | None, jobs: int, *, as_json: bool) -> int:
    from scorecard.authoring.mining.rewriting import drafts_in, rewrite_drafts
    from scorecard.cli.author import suite_flag
    from scorecard.records import SCHEMA
    from scorecard.suite import load_suite
    from scorecard.util.text import count

    if writer is None:
        raise UsageError("--rewrite goes with --writer MODEL.")
    suite = load_suite(path)
    drafts = drafts_in(suite, globs)
    rewritten = []
    try:
        for each in rewrite_drafts(suite, drafts, writer, jobs):
            if each.problem:
                common.say(f"{each.id} keeps its draft. {each.problem}")
            else:
                rewritten.append(each.id)
                common.say(f"{each.id}: rewritten, with {count(each.set_aside, 'test')} set aside.")
    except Cancelled:
        common.say("Stopped: the budget is spent.")
    except ModelUnusable as error:
        common.say(f"Stopped: {error}")
    finally:
        common.say(writer_bill(writer))
    if rewritten and suite.lock_path.exists():
        common.say(f"They no longer match the lock. Run `scorecard freeze{suite_flag(path)}`.")
    if as_json:
        common.print_json({"schema": SCHEMA, "rewritten": rewritten, **_bill(writer)})
    else:
        click.echo(f"Rewrote {len(rewritten)} of {count(len(drafts), 'draft')}.")
    if len(rewritten) < len(drafts):
        return EXIT_INCOMPLETE
    return 0


def _bill(writer: Writer | None) -> dict[str, Any]:
    from scorecard.records import Spend

    spend = Spend()
    if writer:
        spend = writer.spend
    return {"tokens": spend.tokens, "cost_usd": spend.cost_usd, "partial": spend.partial}


def _report(funnel: Funnel, writer: Writer | None, suite: Path, *, as_json: bool, is_interrupted: bool) -> None:
    from scorecard.cli.mine_funnel import advice, funnel_lines
    from scorecard.records import SCHEMA
    from scorecard.util.text import printable

    lines = advice(funnel, suite, has_drafts=writer is None, is_interrupted=is_interrupted)
    if writer:
        lines.append(writer_bill(writer))
    text = "\n".join([*lines, "", *funnel_lines(funnel)]).strip()
    if as_json:
        common.say(text)
        common.print_json({"schema": SCHEMA, "tasks": funnel.tasks, "rejected": funnel.rejected, **_bill(writer)})
    else:
        click.echo(printable(f"\n{text}"))
