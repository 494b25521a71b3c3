"""The main claims of docs/statistics.md, on fewer trials of the same simulation."""

import doctest
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scorecard.analysis.stats.sequential import PlannedLook, z_of
from scorecard.stats import Tally, paired_test

ROOT = Path(__file__).parents[2]
simulation = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "statistics_simulation.py")))
VARIED = simulation.SPREADS["varied"]


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.mark.parametrize("lost", [0, 0.2])
def test_equal_runs_seldom_have_a_winner(rng, lost):
    assert 0 < simulation.false_winners(rng, 600, VARIED, tasks=8, repetitions=4, lost=lost) <= 0.05


@pytest.mark.parametrize("suite", simulation.SPREADS)
def test_the_interval_holds_the_true_rate(rng, suite):
    assert simulation.coverage(rng, 500, simulation.SPREADS[suite], tasks=8, repetitions=4) >= 0.93


@pytest.mark.parametrize(("gap", "lowest", "highest"), [(0.1, 0.04, 0.16), (0.2, 0.25, 0.45), (0.3, 0.57, 0.77)])
def test_power_at_eight_by_four(rng, gap, lowest, highest):
    assert lowest <= simulation.power(rng, 200, VARIED, gap) <= highest


def test_the_advised_size_finds_the_gap_about_four_times_in_five(rng):
    assert simulation.advice_success(rng, 100, VARIED) == pytest.approx((0.8, 0.8), abs=0.12)


@pytest.mark.parametrize("suite", ["varied", "split"])
def test_patterns_that_blame_seldom_fire_by_chance(rng, suite):
    rates = simulation.pattern_rates(rng, 300, simulation.SPREADS[suite])
    assert max(rates["weak_area"], rates["suspect_check"]) < 0.1


def test_patterns_find_a_real_case_in_an_easy_suite(rng):
    assert simulation.pattern_rates(rng, 50, simulation.SPREADS["easy"], planted=2)["weak_area"] > 0.6
    assert simulation.pattern_rates(rng, 50, simulation.SPREADS["easy"], planted=1)["suspect_check"] > 0.7


def test_the_gap_and_the_ratio_are_covered(rng):
    assert simulation.gap_coverage(rng, 300, VARIED, tasks=8, repetitions=4, gap=0.2) >= 0.94
    assert simulation.ratio_coverage(rng, 600, tasks=8, repetitions=4, between=1, within=0.5) >= 0.94


def test_the_simulation_uses_the_real_p_value():
    a, b = [3, 0, 2, 3, 1], [1, 0, 2, 0, 2]
    grids = ({str(task): Tally(passed, 3, 3) for task, passed in enumerate(own)} for own in (a, b))
    assert simulation.p_values_of(np.array([a]), np.array([b]), 3)[0] == pytest.approx(paired_test(*grids).p_value)


def test_until_decided_keeps_false_winners_down_and_saves_attempts(rng):
    level = simulation.until_decided(rng, 1000, VARIED, 0)
    assert level["winner"] <= 0.05 < level["peeking"]
    apart = simulation.until_decided(rng, 500, VARIED, 0.2, intervals=50)
    assert apart["saved"] >= 0.4 and apart["winner"] >= apart["full run"] - 0.03 and apart["coverage"] >= 0.94


@pytest.mark.parametrize(("looks", "constant"), [(1, 1.960), (2, 1.977), (5, 2.040), (8, 2.072), (20, 2.126)])
def test_the_boundary_is_the_published_one_of_obrien_and_fleming(looks, constant):
    assert z_of(PlannedLook(looks, looks).nominal()) == pytest.approx(constant, abs=0.001)


def test_the_example_in_the_docs():
    result = doctest.testfile(str(ROOT / "docs" / "statistics.md"), module_relative=False, encoding="utf-8")
    assert (result.failed, result.attempted) == (0, 5)
