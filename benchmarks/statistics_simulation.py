"""Measure the statistics on simulated grids whose truth is known. Prints the tables of docs/statistics.md."""

import argparse
import bisect
import itertools
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np
from tabulate import tabulate

from scorecard.analysis.patterns import Cell, find_patterns
from scorecard.analysis.stats import (
    ALPHA,
    Grid,
    Tally,
    gap_interval,
    holm,
    interval,
    paired_ratio,
    paired_test,
    what_would_tell,
)
from scorecard.analysis.stats.sequential import PlannedLook

# How a suite's tasks differ: each task's true pass rate is drawn from one of these.
Spread = Callable[[random.Random], float]
SPREADS: dict[str, Spread] = {
    "alike": lambda _: 0.5,
    "varied": lambda rng: rng.random(),
    "split": lambda rng: rng.betavariate(0.3, 0.3),
    "easy": lambda rng: rng.betavariate(4.5, 0.5),
}
PATTERNS = ("weak_area", "private_gap", "unstable", "suspect_check", "slow")


def steady_task(rng: random.Random) -> float:
    return rng.choice((0.02, 0.98))


def draw_grid(rng: random.Random, rates: Sequence[float], repetitions: int, lost: float = 0) -> Grid:
    grid = {}
    for task, rate in enumerate(rates):
        decided = sum(rng.random() >= lost for _ in range(repetitions))
        grid[str(task)] = Tally(sum(rng.random() < rate for _ in range(decided)), decided, repetitions)
    return grid


def winner(a: Grid, b: Grid) -> int:
    result = paired_test(a, b)
    if result.p_value is None or result.diff is None or result.p_value > ALPHA:
        return 0
    return 1 if result.diff > 0 else -1


def false_winners(
    rng: random.Random, trials: int, spread: Spread, tasks: int, repetitions: int, lost: float = 0, runs: int = 2
) -> float:
    def trial() -> bool:
        rates = [spread(rng) for _ in range(tasks)]
        grids = [draw_grid(rng, rates, repetitions, lost) for _ in range(runs)]
        p_values = [paired_test(a, b).p_value for a, b in itertools.combinations(grids, 2)]
        return any(p <= ALPHA for p in holm([p for p in p_values if p is not None]))

    return fmean(trial() for _ in range(trials))


def coverage(rng: random.Random, trials: int, spread: Spread, tasks: int, repetitions: int, lost: float = 0) -> float:
    def trial() -> bool:
        rates = [spread(rng) for _ in range(tasks)]
        bounds = interval(draw_grid(rng, rates, repetitions, lost))
        return bounds is not None and bounds[0] <= fmean(rates) <= bounds[1]

    return fmean(trial() for _ in range(trials))


def power(rng: random.Random, trials: int, spread: Spread, gap: float, tasks: int = 8, repetitions: int = 4) -> float:
    def trial() -> bool:
        worse = [spread(rng) * (1 - gap) for _ in range(tasks)]
        better = [rate + gap for rate in worse]
        return winner(draw_grid(rng, better, repetitions), draw_grid(rng, worse, repetitions)) == 1

    return fmean(trial() for _ in range(trials))


def advice_success(rng: random.Random, trials: int, spread: Spread) -> tuple[float, float]:
    """How often the advised repetitions, and the advised tasks, find a 15 to 30 point gap that is truly as seen."""
    by_repetitions: list[bool] = []
    by_tasks: list[bool] = []
    while len(by_tasks) < trials:
        rates = [spread(rng) * 0.8 for _ in range(8)]
        a, b = draw_grid(rng, [rate + 0.2 for rate in rates], 4), draw_grid(rng, rates, 4)
        needed = what_would_tell(a, b)
        if needed is None or not 0.15 <= (paired_test(a, b).diff or 0) <= 0.3:
            continue
        longer = (draw_grid(rng, [tally.passed / 4 for tally in run.values()], needed.repetitions) for run in (a, b))
        by_repetitions.append(winner(*longer) == 1)
        picks = rng.choices(list(a), k=needed.tasks)
        wider = ({str(index): run[task] for index, task in enumerate(picks)} for run in (a, b))
        by_tasks.append(winner(*wider) == 1)
    return fmean(by_repetitions), fmean(by_tasks)


def rates_with_gap(rng: random.Random, spread: Spread, tasks: int, gap: float) -> tuple[list[float], list[float]]:
    worse = [spread(rng) * (1 - gap) for _ in range(tasks)]
    return [rate + gap for rate in worse], worse


def gap_coverage(rng: random.Random, trials: int, spread: Spread, tasks: int, repetitions: int, gap: float) -> float:
    def trial() -> bool:
        bounds = gap_interval(*(draw_grid(rng, own, repetitions) for own in rates_with_gap(rng, spread, tasks, gap)))
        return bounds is not None and bounds[0] <= gap <= bounds[1]

    return fmean(trial() for _ in range(trials))


def ratio_coverage(
    rng: random.Random, trials: int, tasks: int, repetitions: int, between: float, within: float
) -> float:
    """Costs are log-normal, `between` tasks and `within` one, and the first run's are 0.35 times the second's."""

    def trial() -> bool:
        sizes = [rng.lognormvariate(0, between) for _ in range(tasks)]
        a, b = (
            {
                str(task): [scale * size * rng.lognormvariate(0, within) for _ in range(repetitions)]
                for task, size in enumerate(sizes)
            }
            for scale in (0.35, 1)
        )
        ratio = paired_ratio(a, b)
        return ratio is not None and ratio.interval is not None and ratio.interval[0] <= 0.35 <= ratio.interval[1]

    return fmean(trial() for _ in range(trials))


def p_values_of(a: np.ndarray, b: np.ndarray, repetitions: int) -> np.ndarray:
    """Give `paired_test`'s p-value for many full grids at once. Each row holds the passes at each task."""
    size = a.shape[1] * repetitions + 1
    chances = np.zeros((2 * repetitions + 1, size))
    for total, own in itertools.product(range(2 * repetitions + 1), range(repetitions + 1)):
        if own <= total:
            ways = math.comb(repetitions, own) * math.comb(repetitions, total - own)
            chances[total, own] = ways / math.comb(2 * repetitions, total)
    spectra = np.fft.rfft(chances)
    product = np.ones((len(a), spectra.shape[1]), complex)
    for totals in (a + b).T:
        product *= spectra[totals]
    gaps = 2 * np.arange(size) - (a + b).sum(axis=1, keepdims=True)
    extreme = np.abs(gaps) >= np.abs((a - b).sum(axis=1, keepdims=True))
    return np.clip((np.fft.irfft(product, size) * extreme).sum(axis=1), 0, 1)


def decisions(stage: PlannedLook, p_values: np.ndarray) -> np.ndarray:
    """Give a look's decision for many p-values. It changes only twice as they grow, so those places are sought."""
    ordered = [*np.sort(p_values), math.inf]
    last = len(p_values)
    not_ahead = ordered[bisect.bisect(ordered, False, hi=last, key=lambda p: stage.decision(p) != "ahead")]
    stopped = ordered[bisect.bisect(ordered, False, hi=last, key=lambda p: stage.decision(p) in ("unlikely", "end"))]
    return np.select([p_values < not_ahead, p_values < stopped], ["ahead", "go_on"], "stop")


def until_decided(
    rng: random.Random, trials: int, spread: Spread, gap: float, tasks: int = 30, most: int = 8, intervals: int = 0
) -> dict[str, float]:
    """Measure `--until-decided` beside the full run, and beside peeking, on the very same attempts.

    The coverage of the gap's interval is measured on the first `intervals` trials.
    """
    rates = np.array([rates_with_gap(rng, spread, tasks, gap) for _ in range(trials)])
    tosses = np.random.default_rng(rng.getrandbits(32)).random((most, *rates.shape))
    passes = np.cumsum(tosses < rates, axis=0)
    p_values = np.array([p_values_of(own[:, 0], own[:, 1], done) for done, own in enumerate(passes, 1)])
    decided = np.array([decisions(PlannedLook(done, most), own) for done, own in enumerate(p_values, 1)])
    last = np.argmax(decided != "go_on", axis=0)
    figures = {
        "winner": np.mean(decided[last, np.arange(trials)] == "ahead"),
        "full run": np.mean(p_values[-1] <= ALPHA),
        "peeking": np.mean((p_values <= ALPHA).any(axis=0)),
        "saved": 1 - np.mean(last + 1) / most,
    }

    def covers(trial: int) -> bool:
        done = int(last[trial]) + 1
        a, b = ({str(t): Tally(int(n), done, done) for t, n in enumerate(own)} for own in passes[done - 1, trial])
        bounds = gap_interval(a, b, PlannedLook(done, most).nominal())
        return bounds is not None and bounds[0] <= gap <= bounds[1]

    if intervals:
        figures["coverage"] = np.mean([covers(trial) for trial in range(intervals)])
    return {name: float(value) for name, value in figures.items()}


def pattern_rates(
    rng: random.Random, trials: int, spread: Spread, tasks: int = 8, area_size: int = 2, planted: int = 0
) -> dict[str, float]:
    """Two equal runs of 4 repetitions, in which areas, visibility and time have no bearing on the outcome.

    Every task has hidden tests, and half of the failing attempts saw the visible ones pass. With `planted` 1, the first
    task can never be passed, as with a broken check. With more, that many pass a tenth as often as they would.
    """

    def run(rates: Sequence[float]) -> list[Cell]:
        cells = []
        for (task, rate), rep in itertools.product(enumerate(rates), range(4)):
            passed = rng.random() < rate
            cell = Cell(
                attempt_id=f"{task}/rep{rep}",
                task=str(task),
                area=str(task // area_size),
                visibility="private" if task % 2 else "public",
                outcome="pass" if passed else "fail",
                elapsed_s=90 * rng.lognormvariate(0, 0.7),
                own_check_passed=not passed and rng.random() < 0.5,
                hidden=True,
            )
            cells.append(cell)
        return cells

    fired: Counter[str] = Counter()
    for _ in range(trials):
        rates = [spread(rng) for _ in range(tasks)]
        rates[:planted] = [0 if planted == 1 else rate / 10 for rate in rates[:planted]]
        found = find_patterns(run(rates), [run(rates)])
        if planted:
            found = [each for each in found if any(name.startswith("0/") for name in each.attempts)]
        fired.update({pattern.name for pattern in found})
    return {name: fired[name] / trials for name in PATTERNS}


def seconds_to_test(rng: random.Random, sizes: Sequence[int]) -> float:
    a, b = ({str(t): draw_grid(rng, [p], rng.choice(sizes))["0"] for t in range(1000)} for p in (0.5, 0.51))
    start = time.process_time()
    paired_test(a, b)
    return time.process_time() - start


def show(title: str, rows: Iterable[tuple[str, Iterable[float]]], columns: Iterable[str] = SPREADS) -> None:
    cells = [[label, *(f"{share:.1%}" for share in shares)] for label, shares in rows]
    print(tabulate(cells, [title, *columns], tablefmt="github"), end="\n\n", flush=True)


def fixed_runs(rng: random.Random, trials: int) -> None:
    spreads = SPREADS.values()
    shapes = {"8 by 4": (8, 4, 0.0), "8 by 4, a fifth undecided": (8, 4, 0.2), "30 by 4": (30, 4, 0.0)}
    show(
        "false winners",
        [
            *((name, [false_winners(rng, trials, s, *shape) for s in spreads]) for name, shape in shapes.items()),
            ("8 by 4, any pair of 4 runs", [false_winners(rng, trials, s, 8, 4, runs=4) for s in spreads]),
        ],
    )
    show("coverage", ((name, [coverage(rng, trials, s, *shape) for s in spreads]) for name, shape in shapes.items()))
    show("gap found", ((f"{g:.0%}", [power(rng, trials, s, g) for s in spreads]) for g in (0.1, 0.2, 0.3, 0.4)))
    advice = [advice_success(rng, trials // 10, spread) for spread in spreads]
    show("advice followed", zip(("repetitions", "tasks"), zip(*advice, strict=True), strict=True))


def ranges(rng: random.Random, trials: int) -> None:
    shapes = [(8, 4, 0.0), (8, 4, 0.2), (30, 1, 0.2), (30, 4, 0.05)]
    rows = [
        (
            f"{tasks} by {repetitions}, a gap of {gap * 100:.0f} points",
            [gap_coverage(rng, trials, spread, tasks, repetitions, gap) for spread in SPREADS.values()],
        )
        for tasks, repetitions, gap in shapes
    ]
    show("the gap is covered", rows)
    costs = {"steady": (0.5, 0.3), "usual": (1.0, 0.5), "wild": (1.5, 1.0)}
    rows = [
        (f"{tasks} by {repetitions}", [ratio_coverage(rng, trials, tasks, repetitions, *own) for own in costs.values()])
        for tasks, repetitions in [(8, 1), (8, 4), (30, 1), (30, 4)]
    ]
    show("the ratio is covered", rows, costs)


def stopping(rng: random.Random, trials: int) -> None:
    for gap in (0, 0.1, 0.2):
        figures = [until_decided(rng, trials, spread, gap, intervals=trials // 4) for spread in SPREADS.values()]
        show(f"a gap of {gap * 100:.0f} points", ((name, [own[name] for own in figures]) for name in figures[0]))


def patterns(rng: random.Random, trials: int) -> None:
    spreads = SPREADS.values()
    fired = [pattern_rates(rng, trials, spread) for spread in spreads]
    show("8 tasks in 4 areas", ((f"`{name}`", [rates[name] for rates in fired]) for name in PATTERNS))
    fired = [pattern_rates(rng, trials // 4, spread, 30, 6) for spread in spreads]
    show("30 tasks in 5 areas", ((f"`{name}`", [rates[name] for rates in fired]) for name in PATTERNS))
    cases = [("weak_area", 8, 2, 2), ("weak_area", 30, 6, 6), ("suspect_check", 8, 2, 1), ("suspect_check", 30, 6, 1)]
    rows = [
        (f"`{name}`, {shape[0]} tasks", [pattern_rates(rng, trials // 10, spread, *shape)[name] for spread in spreads])
        for name, *shape in cases
    ]
    show("a real case is found", rows)
    print(f"unstable fires on steady tasks: {pattern_rates(rng, trials, steady_task)['unstable']:.1%}\n")


def speed(rng: random.Random, trials: int) -> None:
    for sizes in (range(20, 21), range(17, 21), range(1, 21)):
        print(f"1,000 tasks by {sizes[0]} to {sizes[-1]}: {seconds_to_test(rng, sizes):.2f} s")


PARTS = {part.__name__: part for part in (fixed_runs, ranges, stopping, patterns, speed)}


def main(trials: int, seed: int, only: str | None) -> None:
    for name in [only] if only else PARTS:
        PARTS[name](random.Random(seed), trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=PARTS)
    main(**vars(parser.parse_args()))
