import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from scorecard.analysis.stats import (
    PairedTest,
    Tally,
    carrying_task,
    gap_interval,
    holm,
    interval,
    paired_ratio,
    paired_test,
    pass_rate,
    permutation,
    possible_range,
    what_would_tell,
)

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def grid(*rows, of=4):
    """A row is a count of passes out of `of`, or (passed, decided)."""
    pairs = [row if isinstance(row, tuple) else (row, of) for row in rows]
    return {f"t{index}": Tally(passed, decided, max(of, decided)) for index, (passed, decided) in enumerate(pairs)}


def rows(most):
    return st.integers(1, most).flatmap(lambda decided: st.tuples(st.integers(0, decided), st.just(decided)))


def pairs_of_grids(tasks, repetitions):
    both = st.lists(st.tuples(rows(repetitions), rows(repetitions)), min_size=1, max_size=tasks)
    return both.map(lambda pairs: tuple(grid(*side) for side in zip(*pairs, strict=True)))


def drawn(rng, tasks, sizes, rate):
    decided = [rng.choice(sizes) for _ in range(tasks)]
    return grid(*[(sum(rng.random() < rate for _ in range(size)), size) for size in decided])


def brute_force(a, b):
    """Deal each task's attempts to the two runs in every possible way."""
    gaps = []
    for task, own in a.items():
        other = b[task]
        passed = own.passed + other.passed
        attempts = [1] * passed + [0] * (own.decided + other.decided - passed)
        hands = itertools.combinations(attempts, own.decided)
        gaps.append([Fraction(sum(hand), own.decided) - Fraction(passed - sum(hand), other.decided) for hand in hands])
    seen = sum(Fraction(a[task].passed, a[task].decided) - Fraction(b[task].passed, b[task].decided) for task in a)
    extreme = [abs(sum(deal)) >= abs(seen) for deal in itertools.product(*gaps)]
    return sum(extreme) / len(extreme)


def by_numpy(a, b):
    """Convolve SciPy's hypergeometric distributions on the full lattice."""
    scale = math.lcm(*(tally.decided for tally in [*a.values(), *b.values()]))
    chances, lowest, seen = np.ones(1), 0, 0
    for task, own in a.items():
        other = b[task]
        passed, step = own.passed + other.passed, scale // own.decided + scale // other.decided
        pmf = scipy_stats.hypergeom.pmf(np.arange(own.decided + 1), own.decided + other.decided, passed, own.decided)
        following = np.zeros(len(chances) + own.decided * step)
        for count, chance in enumerate(pmf):
            following[count * step :][: len(chances)] += chance * chances
        chances = following
        lowest -= passed * scale // other.decided
        seen += own.passed * step - passed * scale // other.decided
    return chances[np.abs(lowest + np.arange(len(chances))) >= abs(seen)].sum()


@pytest.fixture
def never_count(monkeypatch):
    """Send even small grids down the path that large ones take."""
    monkeypatch.setattr(permutation, "_MOST_COUNTING_STEPS", 0)
    monkeypatch.setattr(permutation, "_p_value", permutation._p_value.__wrapped__)


def test_every_task_with_a_decided_attempt_weighs_the_same():
    assert pass_rate(grid((1, 1), (1, 4), (0, 0))) == 0.625


def test_a_rate_on_a_threshold_is_not_under_it():
    assert pass_rate(grid(7, 7, 10, of=10)) == 0.8


def test_nothing_decided_gives_no_figures():
    undecided = grid((0, 0))
    assert (pass_rate(undecided), interval(undecided), possible_range(undecided)) == (None, None, (0, 1))
    assert (pass_rate({}), interval({}), possible_range({})) == (None, None, None)
    for other in ({}, undecided, {"elsewhere": Tally(1, 1, 1)}):
        assert paired_test(grid(4), other) == PairedTest(0, None, None)
        assert carrying_task(grid(4), other) is None
        assert what_would_tell(grid(4), other) is None


@pytest.mark.parametrize("counts", [(3, 2, 4), (1, 5, 4), (-1, 2, 4)])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(ValueError, match="passed <= decided <= planned"):
        Tally(*counts)


@pytest.mark.parametrize("passes", [(4, 4, 4, 4, 3, 1), (0, 0), (4, 4, 4), (2,)])
def test_interval_of_a_full_grid_is_scipys_wilson(passes):
    expected = scipy_stats.binomtest(sum(passes), 4 * len(passes)).proportion_ci(method="wilson")
    assert interval(grid(*passes)) == pytest.approx(tuple(expected), abs=1e-12)


def test_interval_of_a_ragged_grid_uses_the_effective_size():
    n = 3**2 / (1 / 1 + 1 / 4 + 1 / 2)
    expected = proportion_confint(n * 1.75 / 3, n, method="wilson")
    assert interval(grid((1, 1), (1, 4), (1, 2), (0, 0))) == pytest.approx(expected)


def test_possible_range():
    assert possible_range(grid((1, 1), (0, 0))) == (1 / 8, 1)
    assert possible_range(grid(3, (1, 3))) == (4 / 8, 5 / 8)
    assert possible_range(grid(3, 1)) == (0.5, 0.5)


def test_only_tasks_decided_in_both_runs_are_paired():
    assert paired_test(grid(4, 4, 4, 4), grid(0, 4, (0, 0))) == PairedTest(2, 0.5, 2 / 70)


@seeded
@given(pairs_of_grids(tasks=3, repetitions=3))
def test_paired_test_is_brute_force(grids):
    a, b = grids
    result = paired_test(a, b)
    assert result.p_value == brute_force(a, b)
    assert result.diff == pytest.approx(pass_rate(a) - pass_rate(b))
    assert paired_test(b, a) == PairedTest(result.tasks, -result.diff, result.p_value)


def test_one_task_is_fishers_test():
    expected = scipy_stats.fisher_exact([[15, 5], [7, 13]]).pvalue
    assert paired_test(grid(15, of=20), grid(7, of=20)).p_value == pytest.approx(expected)


def test_the_path_for_large_grids_agrees_on_small_ones(never_count):
    rng = random.Random(1)
    for _ in range(100):
        tasks = rng.randint(1, 6)
        a, b = (drawn(rng, tasks, [1, 2, 3, 4], rng.choice([0, 0.3, 0.5, 1])) for _ in "ab")
        assert paired_test(a, b).p_value == pytest.approx(by_numpy(a, b), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("tasks", "sizes_a", "sizes_b", "rate_b"),
    [(1000, [20], [20], 0.51), (300, [20], [20], 0.75), (300, [20], [4], 0.55), (200, [3, 4], [2, 3, 4], 0.3)],
)
def test_large_grids_are_exact_far_into_the_tail(tasks, sizes_a, sizes_b, rate_b):
    rng = random.Random(2)
    a, b = drawn(rng, tasks, sizes_a, 0.5), drawn(rng, tasks, sizes_b, rate_b)
    assert paired_test(a, b).p_value == pytest.approx(by_numpy(a, b), rel=1e-8, abs=0)


def test_a_lopsided_task_on_the_path_for_large_grids(never_count):
    a, b = grid((1, 19)), grid((0, 1))
    assert paired_test(a, b).p_value == pytest.approx(1)
    assert paired_test(grid((0, 19)), grid((1, 1))).p_value == pytest.approx(1 / 20)


def test_a_clean_sweep_of_many_tasks():
    assert paired_test(grid(*[4] * 150), grid(*[0] * 150)).p_value == pytest.approx(2 / 70**150, rel=1e-9, abs=0)
    assert paired_test(grid(*[20] * 1000, of=20), grid(*[0] * 1000, of=20)).p_value < 1e-300


def test_rounded_weights_stay_close_to_the_full_lattice():
    rng = random.Random(3)
    a, b = drawn(rng, 40, [7, 8, 9, 10], 0.5), drawn(rng, 40, [7, 8, 9, 10], 0.56)
    assert paired_test(a, b).p_value == pytest.approx(by_numpy(a, b), rel=0.02)


@pytest.mark.slow
def test_a_thousand_ragged_tasks_are_near_the_normal_limit():
    rng = random.Random(4)
    a, b = drawn(rng, 1000, range(1, 21), 0.5), drawn(rng, 1000, range(1, 21), 0.52)
    variance = 0
    for x, y in zip(a.values(), b.values(), strict=True):
        attempts = np.arange(x.decided + y.decided) < x.passed + y.passed
        variance += attempts.var(ddof=1) * (1 / x.decided + 1 / y.decided)
    result = paired_test(a, b)
    assert scipy_stats.norm.isf(result.p_value / 2) == pytest.approx(abs(result.diff) * 1000 / variance**0.5, abs=0.03)


def test_holm_is_statsmodels():
    p_values = [0.04, 0.001, 0.3, 0.04, 0.9, 0.012, 0.6]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert holm([0.03]) == [0.03]
    assert holm([]) == []


@pytest.mark.parametrize(
    ("a", "b", "task"),
    [
        (grid(4, 4, 0), grid(4, 0, 0), "t1"),
        (grid(4), grid(0), "t0"),
        (grid(4, 4, 4), grid(0, 0, 0), None),
        (grid(3, 4), grid(2, 4), None),
        (grid(*[4] * 40, 4, 3), grid(*[4] * 40, 0, 2), "t40"),
        (grid(*[4] * 40), grid(*[2] * 40), None),
    ],
)
def test_carrying_task(a, b, task):
    assert carrying_task(a, b) == carrying_task(b, a) == task


@seeded
@given(pairs_of_grids(tasks=6, repetitions=5), st.sampled_from([0.05, 0.3]))
def test_carrying_task_is_leaving_each_task_out(grids, alpha):
    a, b = grids

    def verdict(tasks):
        result = paired_test({task: a[task] for task in tasks}, b)
        return result.tasks and result.p_value <= alpha and math.copysign(1, result.diff)

    winner = verdict(a)
    favourable = [task for task in a if paired_test({task: a[task]}, b).diff * winner > 0]
    carriers = [task for task in favourable if verdict(set(a) - {task}) != winner]
    assert carrying_task(a, b, alpha) in (carriers or [None])


def test_nothing_is_needed_with_no_gap_or_with_a_verdict():
    assert what_would_tell(grid(3, 1), grid(1, 3)) is None
    assert what_would_tell(grid(4, 4), grid(0, 0)) is None


def test_a_smaller_gap_or_a_stricter_level_needs_more():
    a = grid(3, 3, 3, 3)
    wide, narrow = what_would_tell(a, grid(2, 2, 2, 3)), what_would_tell(a, grid(2, 3, 3, 3))
    strict = what_would_tell(a, grid(2, 2, 2, 3), alpha=0.01)
    assert 4 < wide.repetitions < strict.repetitions < narrow.repetitions
    assert 4 < wide.tasks < strict.tasks < narrow.tasks


def test_equal_gaps_do_not_make_more_tasks_look_cheaper_than_more_repetitions():
    needed = what_would_tell(grid(4, 3, 2, 4, 1, 3), grid(3, 2, 1, 3, 0, 2))
    assert needed.tasks * 4 >= needed.repetitions * 6


def test_one_attempt_each_needs_more_than_one():
    needed = what_would_tell(grid((1, 1)), grid((0, 1)))
    assert paired_test(grid(needed.repetitions, of=needed.repetitions), grid(0, of=needed.repetitions)).p_value < 0.05
    assert paired_test(grid(*[1] * needed.tasks, of=1), grid(*[0] * needed.tasks, of=1)).p_value < 0.05


@seeded
@given(pairs_of_grids(tasks=6, repetitions=5))
def test_the_gaps_interval_has_width_and_agrees_with_the_test(grids):
    test, (low, high) = paired_test(*grids), gap_interval(*grids)
    assert -1 <= low <= test.diff <= high <= 1 and low < high
    assert (low > 0 or high < 0) == (test.p_value < 0.05)
    assert gap_interval(*grids[::-1]) == pytest.approx((-high, -low))


def test_a_ratio_weighs_each_shared_task_as_one_attempt():
    ratio = paired_ratio({"x": [1, 3], "y": [4], "z": [2], "own": [99]}, {"x": [1], "y": [1, 1, 1], "z": [2]})
    assert ratio.value == 2 and ratio.interval[0] < 2 < ratio.interval[1]
    assert paired_ratio({"x": [1]}, {"x": [2]}).interval is None
    assert paired_ratio({"x": [1]}, {"x": [0]}) is None


@pytest.mark.parametrize("attempts", [2, 5, 6, 30])
def test_one_tasks_ratio_has_students_margin(attempts):
    costs = np.linspace(1, 2, attempts)
    ratio = paired_ratio({"x": list(costs)}, {"x": [1, 1]})
    margin = scipy_stats.t.ppf(0.975, attempts - 1) * scipy_stats.sem(costs) / costs.mean()
    assert math.log(ratio.interval[1] / ratio.value) == pytest.approx(margin, rel=0.002)
