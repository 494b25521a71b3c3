"""Five shapes in a run's grid that are worth a closer look. They point to transcripts, and change no verdict.

Tasks differ so much that any suite has a few hard ones, and two of them often share an area. So the patterns that
blame an area or a check ask for more than chance would give. docs/statistics.md has how often each fires.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median

from scorecard.analysis.stats import Tally, pass_rate

_DECIDED = ("pass", "fail", "regressed")
_GAP = 0.4 - 1e-9  # 0.7 - 0.3 is a hair under 0.4 in floating point
_FEWEST_TASKS = 2
_AREA_BY_CHANCE = 0.08
_DEALS = 4000
_UNSTABLE_SHARE = 0.25
_GOOD_RATE = 0.8
_SLOW_S = 300
_NOTICEABLE_S = 60
_SLOWER_TIMES = 3
_MOST_NAMES = 5


@dataclass(frozen=True)
class Cell:
    """One attempt.

    `own_check_passed` says that the agent's own last run of the check passed, and that verification then failed.
    `hidden` says that verification has files that the agent never saw.
    """

    attempt_id: str
    task: str
    area: str
    visibility: str | None
    outcome: str
    elapsed_s: float | None
    own_check_passed: bool = False
    hidden: bool = False


@dataclass(frozen=True)
class Pattern:
    """A shape in a run's grid that is worth a look. `attempts` are the ids of the attempts to open."""

    name: str
    evidence: str
    advice: str
    attempts: tuple[str, ...]


def find_patterns(cells: Iterable[Cell], others: Iterable[Iterable[Cell]] = ()) -> list[Pattern]:
    """Find the patterns in one run. `others` holds the cells of each run that it is compared with."""
    decided = _decided(cells)
    if not decided:
        return []
    compared = [run for run in map(_decided, others) if run]
    return [
        *_weak_areas(decided),
        *_unstable(decided),
        *_private_gap(decided),
        *_suspect_check(decided, compared),
        *_slow(decided, compared),
    ]


def _weak_areas(cells: list[Cell]) -> Iterator[Pattern]:
    areas: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        areas[cell.area].append(cell)
    rates = _task_rates(cells)
    sizeable = {area: own for area, own in areas.items() if _FEWEST_TASKS <= len(_tallies(own)) < len(rates)}
    for area, own in sizeable.items():
        own_rates = _task_rates(own)
        inside = list(own_rates.values())
        rest = [rate for task, rate in rates.items() if task not in own_rates]
        if fmean(rest) - fmean(inside) < _GAP:
            continue
        # With tiny areas no deal is rare. But from 5 tasks on, however their rates are spread, it is rare that one
        # area holds all the hard tasks and no others.
        stands_apart = len(rates) >= 5 and max(inside) <= 0.25 and min(rest) >= 0.5
        if stands_apart or _chance_as_weak(inside, rest) * len(sizeable) <= _AREA_BY_CHANCE:
            yield Pattern(
                "weak_area",
                f"The {len(inside)} tasks in {area} pass {fmean(inside):.0%} of the time, "
                f"against {fmean(rest):.0%} for the rest.",
                f"Keep {area} work with a person.",
                _failures(own),
            )


def _chance_as_weak(inside: list[float], rest: list[float]) -> float:
    """The chance that as many tasks, dealt from the whole suite, pass as seldom as these."""
    rates, size, seen = sorted(inside + rest), len(inside), sum(inside) + 1e-9
    deals: list[Sequence[float]]
    if math.comb(len(rates), size) <= _DEALS:
        deals = list(combinations(rates, size))
    else:
        dealer = random.Random(0)  # so that a grid always shows the same patterns
        deals = [dealer.sample(rates, size) for _ in range(_DEALS)]
    return sum(1 for deal in deals if sum(deal) <= seen) / len(deals)


def _unstable(cells: list[Cell]) -> Iterator[Pattern]:
    tallies = _tallies(cells)
    mixed = {task: tally for task, tally in tallies.items() if 0 < tally.passed < tally.decided}
    if len(mixed) >= max(_FEWEST_TASKS, _UNSTABLE_SHARE * len(tallies)):
        examples: dict[str, dict[bool, str]] = {task: {} for task in mixed}
        for cell in cells:
            if cell.task in mixed:
                examples[cell.task].setdefault(cell.outcome == "pass", cell.attempt_id)
        scores = _listed([f"{task} ({tally.passed} of {tally.decided})" for task, tally in mixed.items()])
        yield Pattern(
            "unstable",
            f"{len(mixed)} of {len(tallies)} tasks both pass and fail: {scores}.",
            "Trust no single demo: judge by several repetitions.",
            tuple(pair[passed] for pair in examples.values() for passed in (True, False)),
        )


def _private_gap(cells: list[Cell]) -> Iterator[Pattern]:
    private = [cell for cell in cells if cell.visibility == "private"]
    public = [cell for cell in cells if cell.visibility == "public"]
    private_tasks, public_tasks = len(_tallies(private)), len(_tallies(public))
    if min(private_tasks, public_tasks) >= _FEWEST_TASKS and _rate(public) - _rate(private) >= _GAP:
        yield Pattern(
            "private_gap",
            f"The {private_tasks} private tasks pass {_rate(private):.0%} of the time, "
            f"against {_rate(public):.0%} for the {public_tasks} public ones.",
            "The model may have seen the public code: discount those results.",
            _failures(private),
        )


def _suspect_check(cells: list[Cell], others: list[list[Cell]]) -> Iterator[Pattern]:
    # With hidden tests, passing the visible ones and failing the rest is the usual way to fail.
    surprised = [cell for cell in cells if cell.own_check_passed and cell.outcome != "pass" and not cell.hidden]
    unsolved = _oddly_unsolved(cells, others)
    evidence = []
    if surprised:
        tasks = _listed(sorted({cell.task for cell in surprised}))
        evidence.append(f"On {tasks}, the agent's own last run of the check passed and verification failed.")
    if unsolved:
        who = f"All {len(others) + 1} runs fail" if others else "The run fails"
        evidence.append(f"{who} {_listed(sorted(unsolved))} every time, while the other tasks mostly pass.")
    if evidence:
        yield Pattern(
            "suspect_check",
            " ".join(evidence),
            "Read the transcript. If the check is wrong, mend the task and run `scorecard reverify`.",
            tuple(dict.fromkeys(_failures([*surprised, *(cell for cell in cells if cell.task in unsolved)]))),
        )


def _oddly_unsolved(cells: list[Cell], others: list[list[Cell]]) -> set[str]:
    """The tasks that nobody passes, when they are lone exceptions in a suite that is otherwise easy.

    One run's failures are not enough. Every compared run must fail the task too, or else the agent must have seen the
    check pass each time.
    """
    pooled = [cell for run in (cells, *others) for cell in run]
    tallies = _tallies(pooled)
    unsolved = {task for task, tally in tallies.items() if not tally.passed}
    rest = [cell for cell in pooled if cell.task not in unsolved]
    least_rate = _GOOD_RATE if len(tallies) >= 6 else 0.95
    if len(tallies) < 4 or len(unsolved) > max(1, len(tallies) // 10) or _rate(rest) < least_rate:
        return set()
    unsolved = {task for task in unsolved if tallies[task].decided >= 4 and task in _tallies(cells)}
    if others:
        return unsolved.intersection(*map(_tallies, others))
    return unsolved - {cell.task for cell in cells if not cell.own_check_passed}


def _slow(cells: list[Cell], others: list[list[Cell]]) -> Iterator[Pattern]:
    timed = [cell for cell in cells if cell.elapsed_s is not None]
    if not timed or _rate(cells) < _GOOD_RATE:
        return
    typical = _median_s(timed)
    evidence = f"{_rate(cells):.0%} pass, at a median of {_duration(typical)} an attempt"
    if typical <= _SLOW_S:
        outpaced = list(_outpaced(timed, others))
        if not outpaced:
            return
        own, theirs = min(outpaced, key=lambda medians: medians[1])
        evidence += f"; on the same tasks, {_duration(own)} against a compared run's {_duration(theirs)}"
    slowest = sorted(timed, key=lambda cell: cell.elapsed_s or 0, reverse=True)[:_MOST_NAMES]
    yield Pattern(
        "slow", f"{evidence}.", "Fit for batch work, not for pairing.", tuple(cell.attempt_id for cell in slowest)
    )


def _outpaced(timed: list[Cell], others: list[list[Cell]]) -> Iterator[tuple[float, float]]:
    """This run's median and another's, over the tasks they share, for each run that is much quicker."""
    for other in others:
        shared = {cell.task for cell in timed} & {cell.task for cell in other if cell.elapsed_s is not None}
        if shared:
            own, theirs = (_median_s(cell for cell in run if cell.task in shared) for run in (timed, other))
            if own > _NOTICEABLE_S and own >= _SLOWER_TIMES * theirs:
                yield own, theirs


def _decided(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.outcome in _DECIDED]


def _tallies(cells: Iterable[Cell]) -> dict[str, Tally]:
    passes: defaultdict[str, list[bool]] = defaultdict(list)
    for cell in cells:
        passes[cell.task].append(cell.outcome == "pass")
    return {task: Tally(sum(row), len(row), len(row)) for task, row in passes.items()}


def _task_rates(cells: Iterable[Cell]) -> dict[str, float]:
    return {task: tally.passed / tally.decided for task, tally in _tallies(cells).items()}


def _rate(cells: Iterable[Cell]) -> float:
    rate = pass_rate(_tallies(cells))
    assert rate is not None, "callers pass at least one decided attempt"
    return rate


def _median_s(cells: Iterable[Cell]) -> float:
    return median(cell.elapsed_s for cell in cells if cell.elapsed_s is not None)


def _failures(cells: Iterable[Cell]) -> tuple[str, ...]:
    return tuple(cell.attempt_id for cell in cells if cell.outcome != "pass")


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
