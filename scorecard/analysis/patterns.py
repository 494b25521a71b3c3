"""Five shapes in a run's grid that are worth a closer look. They are pointers to transcripts, not tests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from scorecard.analysis.stats import Tally, pass_rate

_DECIDED = ("pass", "fail", "regressed")
_GAP = 0.4 - 1e-9  # 0.7 - 0.3 is a hair under 0.4 in floating point
_FEWEST_TASKS = 2
_UNSTABLE_SHARE = 0.25
_GOOD_RATE = 0.8
_SLOW_S = 300
_NOTICEABLE_S = 60
_SLOWER_TIMES = 3
_MOST_NAMES = 5


@dataclass(frozen=True)
class Cell:
    """One attempt. `own_check_passed`: the agent's own last run of the check passed, and verification then failed."""

    attempt_id: str
    task: str
    area: str
    visibility: str | None
    outcome: str
    elapsed_s: float | None
    own_check_passed: bool = False


@dataclass(frozen=True)
class Pattern:
    """`attempts` are the ids of the attempts to open."""

    name: str
    evidence: str
    advice: str
    attempts: tuple[str, ...]


def find_patterns(cells: Iterable[Cell], others: Iterable[Iterable[Cell]] = ()) -> list[Pattern]:
    """The patterns in one run. `others` holds the cells of each run that it is compared with."""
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
    all_tasks = len(_tallies(cells))
    all_rates = _rate(cells) * all_tasks
    for area, own in areas.items():
        tasks, rate = len(_tallies(own)), _rate(own)
        if not _FEWEST_TASKS <= tasks < all_tasks:
            continue
        rest = (all_rates - rate * tasks) / (all_tasks - tasks)
        if rest - rate >= _GAP:
            yield Pattern(
                "weak_area",
                f"The {tasks} tasks in {area} pass {rate:.0%} of the time, against {rest:.0%} for the rest.",
                f"Keep {area} work with a person.",
                _failures(own),
            )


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
            "Trust no single demo, and add repetitions.",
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
    surprised = [cell for cell in cells if cell.own_check_passed and cell.outcome != "pass"]
    never_passed = [{task for task, tally in _tallies(run).items() if not tally.passed} for run in [cells, *others]]
    unsolved = set.intersection(*never_passed) if others else set()
    evidence = []
    if surprised:
        tasks = _listed(sorted({cell.task for cell in surprised}))
        evidence.append(f"On {tasks}, the agent's own last run of the check passed and verification failed.")
    if unsolved:
        evidence.append(f"All {len(never_passed)} runs fail {_listed(sorted(unsolved))} every time.")
    if evidence:
        yield Pattern(
            "suspect_check",
            " ".join(evidence),
            "Read the transcript. If the check is wrong, mend the task and run `scorecard reverify`.",
            tuple(dict.fromkeys(_failures([*surprised, *(cell for cell in cells if cell.task in unsolved)]))),
        )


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
