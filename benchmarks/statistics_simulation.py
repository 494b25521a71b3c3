"""Measure the statistics on simulated grids whose truth is known. Prints the tables of docs/statistics.md."""

import argparse
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from tabulate import tabulate

from scorecard.analysis.patterns import Cell, find_patterns
from scorecard.analysis.stats import ALPHA, Grid, Tally, holm, interval, paired_test, what_would_tell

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


def pattern_rates(rng: random.Random, trials: int, spread: Spread) -> dict[str, float]:
    """Two equal runs of 8 by 4 with sound checks. Areas, visibility and time have no bearing on the outcome."""

    def run(rates: Sequence[float]) -> list[Cell]:
        return [
            Cell(
                attempt_id=f"{task}/rep{rep}",
                task=str(task),
                area=str(task // 2),
                visibility="private" if task % 2 else "public",
                outcome="pass" if rng.random() < rate else "fail",
                elapsed_s=90 * rng.lognormvariate(0, 0.7),
            )
            for task, rate in enumerate(rates)
            for rep in range(4)
        ]

    fired: Counter[str] = Counter()
    for _ in range(trials):
        rates = [spread(rng) for _ in range(8)]
        fired.update({pattern.name for pattern in find_patterns(run(rates), [run(rates)])})
    return {name: fired[name] / trials for name in PATTERNS}


def seconds_to_test(rng: random.Random, sizes: Sequence[int]) -> float:
    a, b = ({str(t): draw_grid(rng, [p], rng.choice(sizes))["0"] for t in range(1000)} for p in (0.5, 0.51))
    start = time.process_time()
    paired_test(a, b)
    return time.process_time() - start


def show(title: str, rows: Iterable[tuple[str, Iterable[float]]]) -> None:
    cells = [[label, *(f"{share:.1%}" for share in shares)] for label, shares in rows]
    print(tabulate(cells, [title, *SPREADS], tablefmt="github"), end="\n\n", flush=True)


def main(trials: int, seed: int) -> None:
    rng = random.Random(seed)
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
    fired = [pattern_rates(rng, trials, spread) for spread in spreads]
    show("pattern fires", ((f"`{name}`", [rates[name] for rates in fired]) for name in PATTERNS))
    steady = pattern_rates(random.Random(seed), trials, steady_task)["unstable"]
    print(f"unstable fires on steady tasks: {steady:.1%}")
    for sizes in (range(20, 21), range(17, 21), range(1, 21)):
        print(f"1,000 tasks by {sizes[0]} to {sizes[-1]}: {seconds_to_test(rng, sizes):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
