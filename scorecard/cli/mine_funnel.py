"""What `mine` says at the end: what to do next, and what became of every commit that it read."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from scorecard.authoring.mining.miner import Funnel
from scorecard.authoring.mining.rejection import REASONS
from scorecard.cli.author import suite_flag
from scorecard.suite.document import shown
from scorecard.util.text import count


def advice(funnel: Funnel, suite: Path, *, has_drafts: bool, is_interrupted: bool) -> list[str]:
    """Say why mining ended, and what to do next."""
    has = f"{shown(suite)} has {count(funnel.total, 'task')} from this repository"
    if is_interrupted:
        return [f"Stopped. {has}. The same command goes on from here."]
    if funnel.stopped:
        return [f"Stopped: {funnel.stopped}", f"{has}."]
    if cause := funnel.common_cause:
        first = funnel.rejected[0]
        return [
            f"Each commit that was tried fell out for one cause, {cause}. The first was {first.commit[:10]}:",
            first.detail,
            REASONS[cause].remedy or "",
        ]
    if funnel.total == 0 and not funnel.rejected and not funnel.not_tried:
        return [
            "There are no candidates: a commit must change both tests and other code, and be small enough for one job.",
            "Widen --since, --path, --range or --min-lines, or write a task with `scorecard new NAME`.",
        ]
    if funnel.total == 0:
        return ["No commit made a task. `scorecard new NAME --from-commit SHA` writes one for you to mend by hand."]
    if funnel.had >= funnel.wanted:
        return [f"{has} already. Raise --count for more."]
    lines = [f"{has}."]
    if funnel.total < funnel.wanted:
        lines = [f"{has}, which is all that this history holds."]
    if funnel.tasks and has_drafts:
        lines.append("Their prompts are drafts from commit messages. Edit them, or have a model write better ones:")
        lines.append(f"  scorecard mine{suite_flag(suite)} --writer MODEL --rewrite '*'")
    lines.append("Next:")
    if funnel.tasks and suite.with_suffix(".lock").exists():
        lines.append(f"  scorecard freeze{suite_flag(suite)}")
    lines.append(f"  scorecard run{suite_flag(suite)} --model NAME")
    return lines


def funnel_lines(funnel: Funnel) -> list[str]:
    """Count the commits that were read, those that were tried, and each way in which they fell out."""
    if not funnel.history.read:
        return []
    lines = [f"Read {count(funnel.history.read, 'commit')}."]
    for why, number in (funnel.history.passed_over + funnel.not_tried).most_common():
        lines.append(f"{number:>7,}  {why}")
    lines.append(f"Tried {count(len(funnel.tasks) + len(funnel.rejected), 'candidate')}.")
    for reason, number in Counter(each.reason for each in funnel.rejected).most_common():
        lines.append(f"{number:>7,}  {reason}: {REASONS[reason].clause}")
    lines.append(f"{len(funnel.tasks):>7,}  proven, and added to the suite")
    return lines
