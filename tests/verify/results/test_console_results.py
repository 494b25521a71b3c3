"""Every input is what a real runner printed: see tests/data/runner-output/projects.yml."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.verify.results.console import read_summary

RECORDINGS = Path(__file__).parents[2] / "data" / "runner-output"
NODES = [f"node-{version}-{reporter}" for version in (18, 20, 24) for reporter in ("tap", "spec")]

# Passed, failed and skipped, for the recordings named.
FIGURES = {
    "pytest": {
        "mixed mixed-q mixed-qq mixed-v mixed-colour mixed-xdist": (2, 2, 2),
        "broken broken-qq stop-qq exits": (0, 1, 0),
        "chatty-s chatty-qs chatty-rP nested pytester-s pytester-q": (1, 0, 0),
        "none collect-only": (0, 0, 0),
        "deselected": (0, 0, 2),
        "good-rA": (2, 0, 0),
        "many-qq": (100, 0, 0),
        "subtests": (0, 2, 0),
        "twice": (4, 2, 2),
        "twice-qq": (4, 0, 0),
    },
    "unittest": {
        "mixed mixed-v": (2, 6, 2),
        "pass-and-skip logs logs-v class-skipped class-skipped-v": (1, 0, 1),
        "skipped": (0, 0, 1),
        "none": (0, 0, 0),
        "broken": (0, 1, 0),
        "fixture": (1, 1, 0),
    },
    **{
        node: {
            "mixed": (2, 1, 2),
            "empty filtered": (0, 0, 1),
            "exits hollow": (1, 0, 1),
            "broken cancelled": (0, 1, 0),
            "chatty": (1, 0, 0),
        }
        for node in NODES
    },
    "jest": {"mixed mixed-colour": (2, 1, 1), "broken": (1, 1, 1), "filtered": (0, 0, 1), "none": (0, 0, 0)},
    "vitest": {
        "mixed mixed-v mixed-colour": (2, 1, 1),
        "broken": (1, 1, 1),
        "only-broken": (0, 1, 0),
        "stray": (1, 1, 0),
        "filtered": (0, 0, 1),
        "none": (0, 0, 0),
    },
    "mocha": {"mixed mixed-colour mixed-dot": (2, 1, 1), "good": (1, 0, 0), "filtered": (0, 0, 0)},
    "cargo": {"mixed mixed-q mixed-colour": (3, 1, 1), "filtered": (0, 0, 4), "exits": (1, 1, 0)},
    "go": {
        "mixed-v mixed-json": (3, 1, 1),
        "mixed broken": (1, 1, 0),
        "cached cover chatty-v": (1, 0, 0),
        "bare filtered filtered-v filtered-here": (0, 0, 0),
        "skipped-v": (0, 0, 1),
        "exits-json": (0, 1, 0),
    },
}
EXPECTED = {
    f"{folder}/{name}": expected
    for folder, rows in FIGURES.items()
    for group, expected in rows.items()
    for name in group.split()
}
CUT = "\n[5000000 bytes left out]\n"


def recording(name):
    return (RECORDINGS / f"{name}.txt").read_text(encoding="utf-8")


def figures(output):
    summary = read_summary(output)
    return summary.passed, summary.failed, summary.skipped


def test_every_recording_has_figures_and_no_machine_path():
    assert {f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*.txt")} == set(EXPECTED)
    assert [name for name in EXPECTED if re.search("/(tmp|home|root|Users)/", recording(name))] == []


@pytest.mark.parametrize("name", EXPECTED)
def test_figures_with_any_line_ending(name):
    output = recording(name)
    assert figures(output) == EXPECTED[name]
    assert read_summary(output).runners == (re.split("[-/]", name)[0],)
    assert read_summary(output.replace("\n", "\r\n")) == read_summary(output)
    assert figures(output.rstrip()) == EXPECTED[name]


PYTEST_NAMES = (
    ("test_mixed.py::test_sub[a - b]", "test_mixed.py::test_query"),
    ("test_mixed.py::test_add", "test_mixed.py::test_mended"),
)


@pytest.mark.parametrize(
    ("name", "failed", "passed"),
    [
        *[(f"pytest/mixed-{style}", *PYTEST_NAMES) for style in ("v", "colour", "xdist")],
        ("pytest/good-rA", (), ("test_good.py::test_add", "test_good.py::test_text[a - b]")),
        ("pytest/broken", ("test_broken.py",), ()),
        ("pytest/pytester-s", (), ()),
        (
            "unittest/mixed-v",
            tuple(f"test_mixed.Sums.test_{name}" for name in ("query", "each", "sub", "mended")),
            ("test_mixed.Sums.test_add", "test_mixed.Sums.test_doc"),
        ),
        *[(f"{node}/mixed", ("subtracts",), ("reads config.js", "adds #1")) for node in NODES],
        ("jest/mixed-colour", ("sums \u203a subtracts",), ("adds", "waits its turn")),
        ("jest/broken", ("./broken.test.js",), ()),
        ("vitest/mixed", ("mixed.test.js > sums > subtracts",), ("sums > adds", "sums > waits its turn")),
        ("vitest/broken", ("broken.test.js",), ()),
        ("mocha/mixed-colour", ("subtracts",), ("adds", "waits its turn")),
        ("cargo/mixed-colour", ("subtracts",), ("adds", "overflows", "src/lib.rs - add (line 1)")),
        ("cargo/mixed-q", ("subtracts",), ()),
        ("go/mixed-v", ("TestSub/large",), ("TestAdd", "TestMul", "TestSub/small")),
        ("go/broken", ("sums/broken",), ("sums/good",)),
    ],
)
def test_names(name, failed, passed):
    summary = read_summary(recording(name))
    assert (summary.failed_names, summary.passed_names) == (failed, passed)


@pytest.mark.parametrize("node", NODES)
def test_a_node_file_that_exits_on_import_is_named_and_is_no_passed_test(node):
    summary = read_summary(recording(f"{node}/exits"))
    assert summary.passed_names == ("adds",)
    assert [Path(path).name for path in summary.empty_files] == ["exits.test.js"]


@pytest.mark.parametrize("first", [f"{folder}/mixed" for folder in FIGURES] + ["pytest/mixed-q", "pytest/mixed-qq"])
def test_runs_in_a_row_add_up(first):
    for second in [f"{folder}/mixed" for folder in FIGURES] + ["pytest/good-rA", "pytest/none", "pytest/exits"]:
        total = tuple(a + b for a, b in zip(EXPECTED[first], EXPECTED[second], strict=True))
        assert figures(recording(first) + recording(second)) == total, second


@pytest.mark.parametrize(
    ("outer", "after"),
    [
        ("pytest/chatty-s", "3 failing\n"),
        ("pytest/chatty-rP", "3 failing\n"),
        ("go/chatty-v", "=== RUN   TestReport\n"),
        ("vitest/filtered", "/work\n"),
        ("cargo/filtered", "running 0 tests\n"),
    ],
)
@pytest.mark.parametrize("inner", ["unittest/mixed", "mocha/mixed", "jest/mixed", "pytest/mixed"])
def test_a_failing_run_that_a_test_printed_is_not_counted(outer, after, inner):
    assert after in recording(outer)
    assert figures(recording(outer).replace(after, after + recording(inner))) == EXPECTED[outer]


@pytest.mark.parametrize(
    "output",
    [
        "",
        "all good\nOK\nPASS\nok\n",
        "3 passed\n2 failed\n1 failing\n# pass 3\nTests: 1 failed\nFAIL\tupload\n",
        "12 files checked in 0.35s\nRan 3 tests\n",
        "-------- [100%]\n",
        '{"Time":"now","Action":oops}\n',
    ],
)
def test_other_text_is_no_summary(output):
    assert read_summary(output) is None


@pytest.mark.parametrize("name", ["pytest/mixed", "pytest/mixed-q", "node-20-tap/mixed", "vitest/mixed", "jest/mixed"])
def test_the_middle_may_be_cut_out(name):
    output = recording(name)
    noise = "a line of the log\n" * 2000
    assert figures(output[:100] + noise + CUT + noise + output[-400:]) == EXPECTED[name]


def test_a_run_whose_summary_was_cut_out_did_not_die():
    began = "\nrunning 40 tests\ntest adds ... ok\n"
    assert figures(began + CUT + recording("cargo/filtered")) == (0, 0, 4)
    assert figures(CUT + began + recording("cargo/filtered")) == (0, 1, 4)


def test_quiet_pytest_that_exits_halfway_failed():
    assert figures(recording("pytest/many-qq").splitlines()[0] + "\n....") == (0, 1, 0)


@pytest.mark.parametrize("filler", ["=", ".", " ", "\n", "9", "a::", "1 passed, ", "\x1b[", "\x1b]", "test/", " ["])
def test_a_long_run_of_one_thing_changes_nothing(filler):
    noise = filler * (100_000 // len(filler))
    assert figures(f"{noise}\n{recording('pytest/mixed-v')}{noise}") == EXPECTED["pytest/mixed-v"]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.tuples(st.sampled_from(sorted(EXPECTED)), st.integers(0, 600), st.integers(0, 2000)), max_size=5))
def test_torn_recordings_never_crash_the_reader(pieces):
    summary = read_summary("".join(recording(name)[start:end] for name, start, end in pieces))
    assert summary is None or min(summary.passed, summary.failed, summary.skipped) >= 0
