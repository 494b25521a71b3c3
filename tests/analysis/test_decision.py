"""What a comparison says beyond who is ahead: ranges, cost, time and names."""

from dataclasses import replace

import pytest
from support.archives import add_run

from scorecard.analysis.comparison import compare
from scorecard.analysis.names import set_up_key, short_names
from scorecard.archive import Archive
from scorecard.records import Look, ModelSettings, Run, Stopping

LEVEL = {f"t{number}": "PPPP" for number in range(9)} | {"hard": "PPFF"}
WEAK = dict.fromkeys(LEVEL, "PFFF")


@pytest.fixture
def run(tmp_path):
    archive = Archive(tmp_path / "results")

    def add(name, grid, cost, **fields):
        return add_run(archive, grid, model=f"openai/{name}", talk={"steps": 0, "cost": cost}, **fields)

    return add


def test_a_tie_on_fixes_is_decided_by_cost(run):
    comparison = compare([run("dear", LEVEL, 0.2), run("cheap", LEVEL, 0.07, attempt={"elapsed_s": 20})])
    (pair,) = comparison.pairs
    assert (pair.verdict, pair.cost_ratio, pair.time_ratio) == ("cant_tell", pytest.approx(0.2 / 0.07), 2)
    assert pair.interval == pytest.approx((-0.121, 0.121), abs=0.001)
    assert comparison.conclusion == (
        "Can't tell on fixes: cheap is between 12 points worse and 12 better than dear (95% against 95% on 10 paired "
        "tasks). It costs 0.35 times as much and takes 0.5 times as long. So choose cheap for its cost, unless a loss "
        "of up to 12 points on fixes would matter more. Both runs always passed 9 of the 10 tasks, which tell nothing. "
        "To narrow the range, run both afresh with --until-decided and a larger --repeat."
    )


def test_a_dearer_winner_has_a_price_for_each_extra_fix(run):
    conclusion = compare([run("good", LEVEL, 0.8), run("poor", WEAK, 0.1)]).conclusion
    assert "It costs 8 times as much" in conclusion
    assert conclusion.endswith("So each extra fix from good costs about $1.00.")


@pytest.mark.parametrize("fields", [{"cost": None}, {"cost": 0.1, "attempt": {"partial": True}}])
def test_an_unknown_or_partial_cost_gives_no_ratio(run, fields):
    comparison = compare([run("known", LEVEL, 0.1), run("vague", LEVEL, **fields)])
    assert (comparison.pairs[0].cost_ratio, comparison.pairs[0].cost_interval) == (None, None)
    assert "not all known for vague" in comparison.conclusion and "as much" not in comparison.conclusion


def test_a_free_run_is_no_divisor(run):
    cloud, local = run("cloud", LEVEL, 0.1), run("local", LEVEL, 0)
    assert [compare(order).pairs[0].cost_ratio for order in ([cloud, local], [local, cloud])] == [None, 0]
    assert "It is free, where cloud costs $0.100 an attempt, and takes" in compare([cloud, local]).conclusion
    assert "So choose local for its cost" in compare([local, cloud]).conclusion


def test_only_a_run_with_no_sign_of_being_worse_beats_others_on_cost(run):
    dear, cheap, poor = run("dear", LEVEL, 1), run("cheap", LEVEL, 0.02), run("poor", WEAK, 0.001)
    comparison = compare([dear, cheap, poor])
    assert comparison.to_json()["beaten_on_cost"] == [{"run": dear.id, "by": cheap.id}]
    assert "cheap beats dear (which costs 50 times as much) on cost" in comparison.conclusion


def test_looks_withdraw_an_early_verdict_and_widen_its_range(run):
    results = [run(name, dict.fromkeys("abc", marks), 0.1) for name, marks in (("x", "PP"), ("y", "FF"))]
    plan = Stopping("other", 8, (Look(1, 1, "go_on"), Look(2, 0.3, "go_on")))
    (fixed,) = compare(results).pairs
    (looked,) = compare([replace(each, run=replace(each.run, stopping=plan)) for each in results]).pairs
    assert (fixed.verdict, looked.verdict) == ("a", "cant_tell")
    assert looked.interval[0] < 0 < fixed.interval[0]


def test_an_extended_run_draws_a_warning(run):
    (warning,) = compare([run("x", {"a": "PP"}, 1, extended_from=1), run("y", {"a": "PP"}, 1)]).warnings
    assert warning.startswith("x was extended from 1 to 2 repetitions.")


def test_the_third_digest_is_checked_where_both_sides_have_it(run):
    old, first, second = (
        run(f"m{n}", {"a": "P"}, 1, attempt={"exemptions": x}) for n, x in enumerate([None, "1", "2"])
    )
    assert [pair.tasks for pair in compare([old, first, second]).pairs] == [1, 1, 0]


def test_runs_of_one_model_are_named_by_what_differs():
    def made(number, params=None, **fields):
        settings = ModelSettings(name="openai/m", params=params or {})
        created = f"2026-12-0{number}T06:00:00"
        return Run(
            id=str(number), created=created, model="openai/m", agent="full", repeat=1, model_settings=settings, **fields
        )

    high, usual, again = made(1, {"reasoning_effort": "high"}), made(2), made(3)
    assert short_names([high, usual]) == ["m (reasoning_effort=high)", "m (default reasoning_effort)"]
    assert short_names([usual, made(4, omit=("AGENTS.md",))]) == ["m (nothing omitted)", "m (without AGENTS.md)"]
    assert short_names([usual, again]) == ["m (2026-12-02)", "m (2026-12-03)"]
    assert set_up_key(usual) == set_up_key(again) != set_up_key(high)
