"""What a verification knows beyond the changes: their order in time, and what was left out of them."""

from itertools import pairwise

import pytest
from support.workspace import TOUCH

from scorecard.files.traces import times_in_order

MAKEFILE = "test: built\n\tsh built\nbuilt: $(wildcard *.part)\n\tcat $^ > built\n"
BUILT = TOUCH | {"files": {"Makefile": MAKEFILE, "z.part": "test $a = 2\n"}, "verify": "make test"}


@pytest.mark.parametrize(
    ("work", "keys", "outcome"),
    [
        ("echo a=1 > a.part; make; sleep 0.05; echo a=2 > a.part", {}, "pass"),
        ("echo a=2 > a.part; make; sleep 0.05; echo a=1 > a.part", {}, "fail"),
        ("echo a=2 > a.part; make; sleep 0.05; echo a=1 > a.part", {"setup": "echo just now # $RANDOM"}, "fail"),
        ("cp z.part /tmp; echo true > z.part; make; sleep 0.05; cp /tmp/z.part .", {}, "fail"),
    ],
)
def test_work_is_judged_as_it_ended_and_not_by_an_older_build(space, work, keys, outcome):
    assert space.attempt(BUILT | keys, work)["outcome"] == outcome
    assert space.json("reverify")["attempts"][0]["outcome"] == outcome


@pytest.mark.parametrize(("files", "earliest"), [(1, 0), (3, 0), (3, 1000), (5000, 998), (5000, 0)])
def test_times_rise_within_their_bounds(files, earliest):
    order = [str(number) for number in range(files)]
    times = [times_in_order(order, earliest, 1000.5)[path] for path in order[:3] + order[3:][-20:]]
    assert all(before < after for before, after in pairwise(times))
    assert earliest <= times[0] and times[-1] < 1001
    assert files == 1 or earliest == 1000 or int(times[-2]) < int(times[-1])


def test_a_failure_names_the_ignored_work_and_not_the_caches(space):
    work = "mkdir -p node_modules/pad __pycache__ conf; touch node_modules/pad/i.js __pycache__/a.pyc conf/.env"
    assert "`ignore` left out `conf/.env` and `node_modules/`" in space.attempt(TOUCH, work)["explanation"]
    assert "ignore" not in space.attempt(TOUCH, f"{work} done")["explanation"]


def test_a_virtual_environment_is_ignored_under_any_name(space):
    work = "python3 -m venv --without-pip 'tools/my [env]'; truncate -s 210M tools/my*/lib/torch.so; touch done"
    row = space.attempt(TOUCH, work)
    assert (row["outcome"], row["changed_files"]) == ("pass", 1)


def test_changes_that_are_too_large_name_their_folder(space, monkeypatch):
    monkeypatch.setattr("scorecard.files.transfer.MAX_CHANGES", 100_000)
    row = space.attempt(TOUCH, "mkdir -p out/models; truncate -s 90K out/models/a out/models/b; touch done out/log")
    assert row["reason"] == "too_large"
    assert "`out/models/`" in row["explanation"]
