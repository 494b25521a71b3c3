import pytest
from support.archives import add_run, add_verification, reread

from scorecard.analysis.comparison import compare
from scorecard.analysis.sentences import p_text
from scorecard.records import Environment, ModelSettings
from scorecard.report import FORMATS, render
from scorecard.report.page import charts

STRONG = {"a": "PPPP", "b": "PPPP", "c": "PPPP"}
WEAK = {"a": "FFFF", "b": "FFFF", "c": "FFFF"}


def runs(archive, **grids):
    return [add_run(archive, grid, model=f"openai/{name}", talk={"steps": 0}) for name, grid in grids.items()]


def text_of(archive, results):
    return " ".join(render(archive, results, "text", width=200, encoding="utf-8").split())


def test_a_clear_gap_has_a_winner_in_either_order(space, archive):
    old, new = runs(archive, old=WEAK, new=STRONG)
    (pair,) = space.json("compare", "old", "new")["pairs"]
    assert (pair["a"], pair["b"], pair["tasks"], pair["diff"], pair["verdict"]) == (old.id, new.id, 3, -1, "b")
    assert pair["p_value"] == pytest.approx(2 / 70**3)  # each task's 8 attempts split in 70 ways
    assert compare([new, old]).pairs[0].verdict == "a"
    assert "Verdict new is ahead of old by 100 points on 3 paired tasks (p < 0.001)." in text_of(archive, [old, new])
    assert pair["rates"] == [0, 1] and pair["interval"][0] == -1 and -1 < pair["interval"][1] < 0


def test_a_small_gap_is_called_noise_with_what_would_tell(archive):
    comparison = compare(runs(archive, old={"a": "PPFF", "b": "PFFF"}, new={"a": "PPPF", "b": "PPFF"}))
    needed = comparison.pairs[0].needed
    assert comparison.pairs[0].verdict == "cant_tell"
    assert comparison.conclusion.startswith("Can't tell on fixes: new is between 45 points worse and 95 better than")
    assert f"about {needed.tasks} tasks like these" in comparison.conclusion
    assert f"{needed.repetitions} repetitions with --until-decided" in comparison.conclusion
    assert needed.repetitions > 4


def test_one_task_can_carry_the_verdict(archive):
    comparison = compare(runs(archive, old={"a": "FFFF", "b": "PPPP"}, new={"a": "PPPP", "b": "PPPP"}))
    assert comparison.pairs[0].carried_by == "a"
    assert "One task carries the verdict: without a" in comparison.conclusion


def test_holm_withdraws_a_verdict_that_more_pairs_make_cheap(archive):
    results = runs(archive, x={"a": "PPPP"}, y={"a": "FFFF"}, z={"a": "PPFF"})
    assert compare(results[:2]).pairs[0].verdict == "a"
    comparison = compare(results)
    assert comparison.pairs[0].p_value == pytest.approx(3 * 2 / 70)
    assert {pair.verdict for pair in comparison.pairs} == {"cant_tell"}
    assert comparison.conclusion.startswith("Can't tell any of these 3 runs apart on fixes. The widest open gap is 100")


def test_several_runs_are_summed_up(archive):
    comparison = compare(runs(archive, x=WEAK, y=STRONG, z=WEAK))
    assert comparison.conclusion.startswith("y is ahead of every other run. Can't tell x from z on fixes.")


def test_only_matching_digests_pair_and_the_rest_are_named(archive):
    old = add_run(archive, dict.fromkeys(["same", "prompt", "check", "gone", "lost"], "PP"), model="openai/old")
    changed = {"prompt": {"stimulus": "v1:other"}, "check": {"grading": "v1:other"}}
    new = add_run(
        archive, {"same": "PF", "prompt": "FF", "check": "FF", "lost": "EE"}, model="openai/new", tasks=changed
    )
    comparison = compare([old, new])
    assert (comparison.pairs[0].tasks, comparison.pairs[0].diff) == (1, 0.5)
    reasons = {each.task: each.reason for each in comparison.left_out}
    assert reasons == {"prompt": "stimulus", "check": "grading", "gone": "missing", "lost": "undecided"}
    text = text_of(archive, [old, new])
    assert "Totals, on 1 paired task old new Fix rate 100% 50%" in text
    assert "Cost $0.060 $0.060 Cost per solved task $0.030 $0.060" in text
    assert "Whole run's cost $0.300 $0.240" in text
    assert "gone: not in new." in text


def test_reverifying_brings_a_task_back_attempt_by_attempt(archive):
    old = add_run(archive, {"a": "FF"})
    new = add_run(archive, {"a": "PP"}, tasks={"a": {"grading": "v1:mended"}})
    add_verification(archive, f"{old.id}/a/rep1", "pass", grading="v1:mended")
    (pair,) = compare([reread(archive, old), new]).pairs
    assert (pair.tasks, pair.diff, pair.left_out[0].reason) == (1, 0, "partly")
    add_verification(archive, f"{old.id}/a/rep2", "fail", grading="v1:mended")
    (pair,) = compare([reread(archive, old), new]).pairs
    assert (pair.diff, pair.left_out) == (-0.5, ())


def test_imported_rows_pair_by_id_and_say_so(archive):
    bare = {task: {"stimulus": None, "grading": None, "area": "unknown"} for task in WEAK}
    results = [add_run(archive, WEAK, imported=True, tasks=bare, planned_attempts=12), add_run(archive, STRONG)]
    (pair,) = compare(results).pairs
    assert (pair.tasks, pair.by_id, pair.verdict) == (3, True, "b")
    assert "paired by task id alone" in text_of(archive, results)
    assert "general 0% (0 of 12) 100% (12 of 12)" in text_of(archive, results)


def test_baselines_alone_are_a_test_of_the_suite(archive):
    grids = {"reference": {"a": "P"}, "wrong": {"a": "R"}, "noop": {"a": "F"}}
    text = text_of(archive, [add_run(archive, grid, agent=name, baseline=True) for name, grid in grids.items()])
    assert "reference passes 1 of 1 decided, wrong passes 0 of 1 decided and noop passes 0 of 1 decided." in text
    assert "can't tell" not in text.lower()


@pytest.mark.parametrize(
    ("grid", "sentence"),
    [
        ({"other": "PPPP"}, "Can't tell: old and new have no task in common."),
        ({"a": "EEEE"}, "Can't tell: new has no decided attempt on the tasks in common."),
        ({"a": "????"}, "Can't tell: new has no decided attempt on the tasks in common."),
        ({"a": "...."}, "Can't tell: new has no decided attempt on the tasks in common."),
    ],
)
def test_no_evidence_gets_a_true_sentence_and_passes_no_gate(space, archive, grid, sentence):
    results = runs(archive, old=STRONG, new=grid)
    comparison = compare(results)
    assert (comparison.pairs[0].diff, comparison.pairs[0].p_value, comparison.conclusion) == (None, None, sentence)
    for format in FORMATS:
        assert "None" not in space("compare", "--format", format, status=0).stdout
    assert "not comparable" in text_of(archive, results)
    assert space("compare", "--fail-if-worse").exit_code in (1, 3)


def test_a_run_of_errors_does_not_spoil_the_others_comparison(archive):
    comparison = compare(runs(archive, x=STRONG, y={"a": "EEEE"}, z=WEAK))
    assert comparison.tasks == ("a", "b", "c")
    assert [pair.verdict for pair in comparison.pairs] == ["cant_tell", "a", "cant_tell"]
    assert comparison.pairs[1].p_value == pytest.approx(2 / 70**3)


@pytest.mark.parametrize(
    ("new", "status"), [(WEAK, 1), (STRONG, 0), (STRONG | {"a": "PPPF"}, 0), (STRONG | {"a": "PPPE"}, 3)]
)
def test_fail_if_worse(space, archive, new, status):
    runs(archive, old=STRONG, new=new)
    space("compare", "old", "new", status=0)
    space("compare", "old", "--fail-if-worse", status=status)
    space("compare", "new", "old", "--fail-if-worse", status=3 if status == 3 else 0)


def test_the_settings_that_differ_are_listed(archive):
    cached = add_run(archive, STRONG, label="cached", settings={"origin": "here", "jobs": 4})
    uncached = add_run(
        archive,
        STRONG,
        label="uncached",
        settings={"origin": "there", "jobs": 4},
        model_settings=ModelSettings(name="openai/scripted", cache=False, params={"temperature": 0}),
        environments=dict.fromkeys(STRONG, Environment(backend="podman", image="python:3.12-bookworm")),
    )
    comparison = compare([cached, uncached])
    assert comparison.names == ("cached", "uncached")
    assert {each.setting: each.values for each in comparison.differences} == {
        "cache": ("true", "false"),
        "params.temperature": (None, "0"),
        "environment.backend": ("docker", "podman"),
    }
    assert "The environment differs (backend)" in text_of(archive, [cached, uncached])
    assert "Both runs always passed all 3 tasks" in comparison.conclusion


def test_a_task_that_all_models_fail_is_suspect_but_a_baseline_is_no_witness(archive):
    x, y = runs(archive, x=STRONG | {"d": "FFFF"}, y=STRONG | {"d": "FFFF"})
    noop = add_run(archive, WEAK | {"d": "FFFF"}, agent="noop", baseline=True)
    assert [row["patterns"][0]["name"] for row in compare([x, y]).to_json()["runs"]] == ["suspect_check"] * 2
    assert compare([x, noop]).patterns == ((), ())


def test_a_shown_p_value_stays_on_its_side_of_the_threshold():
    assert [p_text(p) for p in (0.0501, 0.0499, 0.3456, 1)] == ["p = 0.0501", "p = 0.05", "p = 0.35", "p = 1"]


def test_charts_place_runs_by_rate_and_cost_and_name_those_without_a_price(archive):
    costs = {"cheap": 0.01, "dear": 0.03, "unpriced": None}
    results = [add_run(archive, {"a": "PPPF"}, model=name, talk={"cost": cost}) for name, cost in costs.items()]
    plot = charts.rate_against_cost(compare(results))
    assert plot.x_ticks[-1] == (100, "$0.100")
    assert [(round(point.x), point.y) for point in plot.points] == [(30, 25), (90, 25)]
    assert "unpriced" in plot.caption
    rates, spend = charts.over_time(compare(results[::-1]))
    assert [point.run for point in rates.points] == [2, 1, 0]
    assert [round(point.y) for point in spend.points] == [70, 10]


def test_money_is_split_by_bucket_only_when_the_prices_account_for_it(archive):
    prices = {"openai/scripted": {"input": 10, "cached": 5, "output": 100}}
    exact, tiered = (add_run(archive, {"a": "P"}, prices=prices, talk={"cost": cost}) for cost in (0.01, 0.02))
    assert charts.cost_by_bucket(exact) == pytest.approx({"input": 0.003, "cached": 0.012, "output": 0.015})
    assert charts.cost_by_bucket(tiered) == {}


def test_a_run_without_the_paired_tasks_does_not_differ_in_their_environment(archive):
    def run(name, grid):
        environments = dict.fromkeys(grid, Environment(backend="docker"))
        return add_run(archive, grid, model=f"openai/{name}", environments=environments)

    results = [run("old", WEAK), run("new", STRONG), run("down", {"other": "EEEE"})]
    assert [each.setting for each in compare(results).differences] == ["model"]


def test_the_last_runs_pass_over_baselines_and_small_trials(space, archive):
    old, new, _ = runs(archive, old=WEAK, new=STRONG, trial={"a": "P"})
    add_run(archive, WEAK, model="baseline/noop", agent="noop", baseline=True)
    assert [run["id"] for run in space.json("compare", "--last", "9")["runs"]] == [old.id, new.id]


def test_a_split_table_of_pairs_names_both_runs_in_each_part(archive):
    results = runs(
        archive,
        **{f"{name}-with-a-very-long-name": grid for name, grid in zip("xyz", (WEAK, STRONG, WEAK), strict=True)},
    )
    lines = render(archive, results, "text", width=60, encoding="utf-8").splitlines()
    assert next(line for line in lines if line.endswith(" verdict")).split()[:2] == ["run", "against"]
