"""The main claims of docs/statistics.md, on fewer trials of the same simulation."""

import doctest
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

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


def test_weak_area_fires_by_chance_far_more_than_private_gap(rng):
    rates = simulation.pattern_rates(rng, 200, VARIED)
    assert (rates["weak_area"], rates["private_gap"], rates["slow"]) == pytest.approx((0.34, 0.05, 0), abs=0.08)


def test_the_example_in_the_docs():
    result = doctest.testfile(str(ROOT / "docs" / "statistics.md"), module_relative=False, encoding="utf-8")
    assert (result.failed, result.attempted) == (0, 5)
