"""The `junit` key, the choice of a source, reports that are bad, and sandboxes that have little."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import BUSYBOX_IMAGE, use_engine
from support.runners import Project, statuses

from scorecard.sandbox import BackendOptions, open_backend
from scorecard.verify.results.merge import merged, unfinished_runners
from scorecard.verify.results.readers.cargo import read_cargo
from scorecard.verify.results.readers.junit import MAX_CASES, read_junit
from scorecard.verify.results.records import NamedResult, ReportFile, RunnerCall, UnreadableReport
from scorecard.verify.results.table import FAMILIES

GOOD = '<testsuite><testcase classname="a" name="one"/></testsuite>'
BAD = '<testsuite><testcase classname="a" name="one"><failure message="no"/></testcase></testsuite>'
ONE_CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))


def from_xml(text, encoding="utf-8"):
    return merged(read_junit(ReportFile("r.xml", text.encode(encoding), "/work")), "/work")


def test_junit_ids_and_endings():
    tests = from_xml(
        '<testsuites><testcase name="top" file="/work/t/a.js"/><testsuite><testsuite>'
        '<testcase classname="a" name="twice"><error>\x1b[31mbroke &amp; fell</error></testcase>'
        '<testcase classname="a" name="twice"/><testcase classname="a" name="later"><skipped/></testcase>'
        '<testcase classname="a" name="off" status="notrun"/>'
        '<testcase classname="a" name="flaky"><flakyFailure/></testcase></testsuite></testsuite></testsuites>'
    )
    assert {name: result.status for name, result in tests.items()} == {
        "top": "passed",
        "a.twice": "failed",
        "a.later": "skipped",
        "a.off": "skipped",
        "a.flaky": "passed",
    }
    assert tests["top"].file == "t/a.js" and tests["a.twice"].message.endswith("broke & fell")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_junit_as_windows_tools_save_it(encoding):
    assert from_xml(GOOD, encoding) == from_xml(GOOD)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "cut off"),
        (GOOD[:-5], "cut off"),
        (f'<?xml version="1.0" encoding="absent"?>{GOOD}', "not XML"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><testcase name="&e9;"/>', "entities"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other.xml">]><testcase name="a">&e;</testcase>', "entities"),
        ("<a>" * 100_000, "levels"),
        ("<a>" + "<testcase/>" * (MAX_CASES + 1) + "</a>", "tests"),
    ],
    ids=["empty", "cut", "encoding", "laughs", "outside", "deep", "many"],
)
def test_bad_xml_is_refused(text, complaint):
    with pytest.raises(UnreadableReport, match=complaint):
        from_xml(text)


PIECES = [
    *(b'{"call":"1","runner":"x"}\n', b'{"call":"1","id":"\\ud800","status":"passed"}\n', b'{"call":[],"id":1}\n'),
    *(b'{"Action":"fail","Test":{}}\n', b"[]\n", b"7\n", b"     Running a (t/deps/a-1)\n", b"running 1 test\n"),
    *(b"test a ... ok\n", b"\nfailures:\n", b"    Starting 1 test across 1 binary\n", b"\xff", GOOD.encode()),
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=6))
def test_any_bytes_give_results_that_can_be_stored_or_a_refusal(pieces):
    for family in FAMILIES:
        try:
            calls = family.read(ReportFile("./r", b"".join(pieces), "/work"))
        except UnreadableReport:
            continue
        assert all(name.encode().decode() == result.id for name, result in merged(calls, "/work").items())


def test_nextest_reads_a_panic_that_is_cut_off():
    printed = b"    Starting 1 test across 1 binary\n        FAIL [ 0.1s] a b\n" + b"panicked at " * 90_000
    [call] = read_cargo(ReportFile("r", printed, "/work"))
    assert not call.finished and call.results[0].message.startswith("panicked at")


def test_ids_lose_what_differs_between_sandboxes():
    name = "test[<Thing object at 0x7f3a5c001d90>-/tmp/a/work/data.txt-0xdeadbeef]"
    calls = [RunnerCall("x", [NamedResult(name, "passed")])]
    assert list(merged(calls, "/tmp/a/work")) == ["test[<Thing object at 0x>-data.txt-0xdeadbeef]"]


def test_only_a_retry_of_its_tests_excuses_a_call_that_never_ended():
    one, other = NamedResult("one", "passed"), NamedResult("other", "passed")
    died = RunnerCall("x", [one], finished=False)
    assert unfinished_runners([died, RunnerCall("x", [one, other])]) == ()
    assert unfinished_runners([died, RunnerCall("x", [other])]) == ("x",)
    assert unfinished_runners([RunnerCall("x", [one, other]), died]) == ("x",)


@pytest.fixture(params=["bubblewrap", "busybox"])
def anywhere(request, project):
    files = {"good.txt": GOOD, "bad.txt": BAD, "out/keep/data.xml": "mine"}
    if request.param == "bubblewrap":
        yield project(files)
        return
    with closing(open_backend("docker", BackendOptions(setup_network=use_engine()))) as backend:
        yield Project(backend, files, {}, backend.pull(BUSYBOX_IMAGE, print))


def test_the_junit_glob_finds_only_what_this_run_wrote(anywhere):
    retry = "cp bad.txt 'out/z 1.xml'; touch -t 202001010000 out/z*; cp good.txt out/a.xml"
    assert statuses(anywhere.check(retry, junit="out/*.xml")) == {"a.one": "passed"}
    stale = anywhere.check("cat out/keep/data.xml", junit="out/*.xml")
    assert (stale.output.text(), stale.tests) == ("mine", {})
    assert stale.problem == "wrote no test report that matches `out/*.xml`"
    deep = anywhere.check("mkdir -p a/b; cp bad.txt a/b/TEST-1.xml", junit="**/TEST-[0-9].xml")
    assert statuses(deep) == {"a.one": "failed"}
    mixed = anywhere.check("cp good.txt /tmp/1.xml; head -c 50 good.txt > /tmp/2.xml", junit="/tmp/?.xml")
    assert "cut off" in mixed.problem and not mixed.tests


@pytest.mark.parametrize("command", ["# note\necho $# $-; cat; ls -A\nfalse | true\necho no", "\n\nabsent", "exit 7"])
def test_a_command_with_no_runner_is_as_without_hooks(anywhere, command):
    results = anywhere.check(command)
    assert (results.output, results.source) == (anywhere.plain(command), "exit-status")
    assert not anywhere.plain(f"find {anywhere.sandbox.tools} ~ -name '*results'").text()


def test_a_huge_report_is_a_problem_and_the_sandbox_goes_on(project, monkeypatch):
    monkeypatch.setattr("scorecard.verify.results.run.REPORT_BYTES", 1_000_000)
    started = project({"good.txt": GOOD})
    results = started.check("cp good.txt r.xml; head -c 2000000 /dev/zero | tr '\\0' ' ' >> r.xml", junit="r.xml")
    assert (results.problem, results.tests) == ("wrote a test report that is larger than 1 MB", {})
    assert statuses(started.check("cp good.txt r.xml", junit="r.xml")) == {"a.one": "passed"}


def test_a_run_is_held_to_the_source_that_it_is_given(project):
    started = project({"test_a.py": ONE_CASE})
    held = started.check("python3 -m unittest", source="console")
    assert (held.source, held.tests, held.summary.passed) == ("console", {}, 1)
    assert started.check("python3 -I -m unittest discover").source == "console"
    forged = started.check("echo '1 passed in 0.01s'", source="report")
    assert (forged.source, forged.tests) == ("report", {}) and forged.problem
    cut = started.check('python3 -m unittest; printf \'{"call\' >> "$SCORECARD_REPORTS/python"')
    assert "cut off" in cut.problem and not cut.tests


@pytest.mark.slow
def test_a_check_that_times_out_keeps_the_results_so_far(project):
    source = ONE_CASE + "    def test_waits(self): __import__('time').sleep(600)\n"
    results = project({"test_a.py": source}).check("python3 -m unittest", timeout=10)
    assert results.output.timed_out and statuses(results) == {"test_a.T.test_it": "passed"}


def test_folders_that_cannot_be_written_cost_at_most_the_report(project):
    started = project({"test_a.py": ONE_CASE})
    started.plain(f"chmod a-w . {started.sandbox.tools}")
    assert statuses(started.check("python3 -m unittest")) == {"test_a.T.test_it": "passed"}
    started.plain("chmod a-w ~")
    results = started.check("python3 -m unittest")
    assert (results.output.exit_code, results.source) == (0, "console")


def test_a_program_found_with_which_is_the_same_program(project):
    started = project({})
    command = 'ln -sf "$(command -v python3)" own; env -i "$(command -v python3)" -V; ./own -V; env a-b=1 python3 -c "'
    command += "import os; print(os.environ['a-b'])\""
    assert started.check(command).output == started.plain(command)
