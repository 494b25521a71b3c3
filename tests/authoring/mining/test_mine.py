import json
import signal

import pytest
import yaml
from support.histories import Project, unit_tests
from support.provider import in_order
from support.suite_files import STORE, git
from support.workspace import DOLLAR_A_TOKEN, until

from scorecard.authoring.mining import evidence
from scorecard.authoring.mining.writer import read_objections
from scorecard.authoring.suite_text import with_values
from scorecard.files import tree
from scorecard.suite import load_suite, seal
from scorecard.suite.prompt_marks import prompt_marks

UNITTEST = ("--verify", "python3 -m unittest discover -s tests -t .")


@pytest.fixture
def project(space, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_ROUNDS", 1)
    return Project(tmp_path_factory.mktemp("code") / "calc")


def mined(space):
    tasks = [seal(spec, STORE) for spec in load_suite(space.folder).tasks]
    return {task.mined["commit"]: task for task in tasks if task.mined}


def names(ids):
    return [each.rpartition("test_")[2] for each in ids]


def reasons(answer):
    return {each["commit"]: each["reason"] for each in answer["rejected"]}


def test_a_history_becomes_fair_proven_tasks_and_no_work_is_repeated(space, project):
    project.commit("Break a test", {"tests/test_broken.py": unit_tests("broken: False")})
    fair = project.grow(
        "Add doubling (#4)\n\nSigned-off-by: test <test@localhost>",
        "def double(number):\n    return _twice(number)\n_twice = lambda x: 2 * x",
        "double",
        "double: calc.double(2) == 4",
        "helper: calc._twice(2) == 4",
    )
    bound = project.grow("Tidy", "_ONE = 1", "one", "one: calc._ONE")
    idle = project.grow("Add two", "TWO = 2", "two", "two: True")
    before = tree.scan(project.folder, STORE)
    answer = space.json("mine", project.folder, status=0)
    assert answer["tasks"] == [{"id": f"calc-{fair[:7]}", "commit": fair, "to_fix": 1, "to_keep": 1}]
    assert reasons(answer) == {bound: "unfair", idle: "no_test_to_fix"}
    assert tree.scan(project.folder, STORE) == before

    task = mined(space)[fair]
    assert (names(task.tests.fix), names(task.tests.keep), task.area) == (["double"], ["zero"], "feature")
    assert task.prompt == "Add doubling\n\nThe tests rely on:\n- `double`, in calc.py: `def double(number)`\n"
    assert not (space.folder / "sandboxes").exists()

    again = space("mine", project.folder, status=0)
    assert "Tried 0 candidates" in again.stdout and "2  rejected before" in again.stdout
    run = space.json("run", "--agent", "reference", "--repeat", "1", status=0)
    assert [row["outcome"] for row in run["attempts"]] == ["pass"]
    assert f"Marked draft: {task.id}" in space("report").stdout
    file = space.folder / f"tasks/{task.id}.yml"
    file.write_text(file.read_text().replace("    Add doubling", "    Let numbers be doubled."))
    (row,) = space.json("check", "--strict", "--repeat", "1", status=0)["tasks"]
    assert row["marks"] == []


def test_a_new_method_is_stated_though_another_class_has_its_name(space, project):
    method = "    def scale(self, factor):\n        return factor"
    project.grow("Add sums", f"class Sum:\n{method}\nclass Product:\n    pass", "sum", "sum: calc.Sum().scale(1)")
    claims = ("sum: calc.Sum().scale(1)", "product: calc.Product().scale(2) == 2")
    commit = project.grow("Let products grow", method, "sum", *claims)
    space("mine", project.folder, "--range", "HEAD~..HEAD", *UNITTEST, status=0)
    assert "- `scale`, in calc.py: `def scale(self, factor)`" in mined(space)[commit].prompt


def test_count_is_the_suites_total_and_its_defaults_reach_the_proof(space, project):
    space.write({"tasks.yml": "defaults:\n  env: {SHOP: open}\n"})
    commits = [
        project.grow(f"Add {name}", f"{name} = 1", name, f"{name}: calc.{name} and os.environ['SHOP']")
        for name in "abc"
    ]
    for count, expected in ((1, [commits[2]]), (1, []), (2, [commits[1]])):
        answer = space.json("mine", project.folder, "--count", count, *UNITTEST, status=0)
        assert ([each["commit"] for each in answer["tasks"]], answer["rejected"]) == (expected, [])


def test_a_test_that_varies_is_set_aside(space, project, monkeypatch):
    run_checks, calls = evidence.run_checks, []

    def every_third_run_differs(start, changes):
        calls.append(changes)
        return run_checks(start, changes | {"odd": tree.file_entry(b"", start.store)} if len(calls) == 3 else changes)

    monkeypatch.setattr(evidence, "run_checks", every_third_run_differs)
    commit = project.grow("Add a", "a = 1", "a", "a: calc.a", "varies: calc.a and not os.path.exists('odd')")
    space("mine", project.folder, *UNITTEST, status=0)
    assert names(mined(space)[commit].tests.fix) == ["a"]


@pytest.mark.slow
def test_each_bad_commit_gets_a_named_reason_and_the_rest_go_on(space, project):
    space.write({"tasks.yml": "defaults:\n  verify_timeout: 8\n"})
    good = project.grow("Add a", "a = 1", "a", "a: calc.a")
    closed_port = "__import__('socket').create_connection(('127.0.0.1', 9))"
    network = project.grow("Add b", "b = 1", "b", f"b: calc.b and {closed_port}")
    pointer = {"big.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"}
    project.commit("Store a file", pointer)
    lfs = project.grow("Add c", "c = 1", "c", "c: calc.c and open('big.bin').read() == 'contents'")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{good},vendor")
    (project.folder / "vendor").mkdir()
    project.git("commit", "-qm", "Add a submodule")
    submodule = project.grow("Add d", "d = 1", "d", "d: calc.d and open('vendor/data')")
    hang = project.grow("Add e", "e = 1", "e", "e: time.sleep(600)")
    project.commit("Need something that is gone", {"gone": ""})
    stale = project.grow("Add f", "f = 1", "f", "f: calc.f")
    answer = space.json("mine", project.folder, *UNITTEST, "--setup", "test ! -e gone", status=0)
    expected = {network: "needs_network", lfs: "lfs", submodule: "submodules", hang: "timeout", stale: "setup"}
    assert reasons(answer) == expected
    assert [each["commit"] for each in answer["tasks"]] == [good]


@pytest.mark.parametrize(("flag", "reason"), [("--depth=1", "shallow_clone"), ("--filter=blob:none", "partial_clone")])
def test_an_incomplete_clone_is_named(space, project, flag, reason):
    commit = project.grow("Add a", "a = 1", "a", "a: calc.a")
    project.git("config", "uploadpack.allowFilter", "true")
    git(project.folder.parent, "clone", "-q", flag, project.folder.as_uri(), "clone")
    assert reasons(space.json("mine", project.folder.with_name("clone"), status=2)) == {commit: reason}


def test_one_cause_for_all_stops_it_and_names_the_flag(space, project):
    assert "no candidates" in space("mine", project.folder, status=2).output
    (project.folder / "tests/test_old.py").unlink()
    for name in "abcdefg":
        project.commit(f"Add {name}", {f"{name}.zig": name, f"tests/{name}.zig": ""})
    result = space("mine", project.folder, status=2)
    assert "--verify" in result.stdout and "5  no_runner" in result.stdout


def test_ctrl_c_keeps_what_is_proven(space, project):
    proven = project.grow("Add b", "b = 1", "b", "b: calc.b")
    project.grow("Add a", "a = 1", "a", "a: time.sleep(600)")
    process = space.spawn("mine", project.folder, "--json", *UNITTEST)
    until(lambda: (space.folder / "tasks.mined.jsonl").exists(), 120)
    process.send_signal(signal.SIGINT)
    shown, _ = process.communicate()
    assert process.returncode == 130
    assert [each["commit"] for each in json.loads(shown)["tasks"]] == list(mined(space)) == [proven]


def writer_flags(space):
    return ["--writer" if word == "--model" else word for word in space.provider.flags()]


def test_a_written_prompt_is_read_blind_mended_and_priced(space, project):
    space.write({"tasks.yml": yaml.safe_dump({"prices": DOLLAR_A_TOKEN})})
    commit = project.grow("Add a", "a = 40 + 2", "a", "a: calc.a == 42", "odd: calc.a % 5 == 2")
    objection = json.dumps({"unsupported": [{"test": "test_odd", "missing": "the remainder"}]})
    space.provider.script = in_order("First try.", objection, "`calc.a` should be 42.", f"```json\n{objection}\n```")
    answer = space.json("mine", project.folder, *UNITTEST, *writer_flags(space), status=0)
    asked = [request.prompt for request in space.provider.requests]
    assert ["40 + 2" in each for each in asked] == [True, False, True, False]
    assert "the remainder" in asked[2] and "calc.a == 42" in asked[3]
    task = mined(space)[commit]
    assert (task.prompt, names(task.tests.fix)) == ("`calc.a` should be 42.\n", ["a"])
    assert answer["cost_usd"] == answer["tokens"]["output"] > 0
    space("run", "--agent", "reference", "--repeat", "1", status=0)
    assert "Marked model-written" in space("report").stdout


@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize("is_mapping", [False, True])
def test_new_values_leave_the_rest_of_a_file_as_it_was(flow, is_mapping):
    def suite(**keys):
        tasks = [{"id": "a", **keys, "verify": "v"}, {"id": "b", "prompt": "Mine."}]
        return {"tasks": tasks} if is_mapping else tasks

    text = yaml.safe_dump(suite(prompt="Old\ndraft.\n", mined={"commit": "1"}), default_flow_style=flow) + "# Mine.\n"
    values = {"prompt": "New:\n\n    # café\n", "mined": {"commit": "1", "writer": "w"}}
    edited = with_values(text, "a", values)
    assert yaml.safe_load(edited) == suite(**values) and edited.endswith("# Mine.\n")


def test_drafts_are_rewritten_in_place(space, project):
    space.write({"tasks.yml": ""})
    commit = project.grow("Add a\n\nIt is a number.", "a = 1", "a", "a: calc.a", "odd: calc.a % 2")
    space("mine", project.folder, *UNITTEST, status=0)
    objection = '{"unsupported": ["test_odd"]}'
    space.provider.script = in_order("One.", objection, "Let `calc.a` be true:\n\n    # café", objection)
    flags = ["mine", "--rewrite", "*", *writer_flags(space)]
    assert space.json(*flags, status=0)["rewritten"] == [f"calc-{commit[:7]}"]
    task = mined(space)[commit]
    assert (task.prompt, names(task.tests.fix)) == ("Let `calc.a` be true:\n\n    # café\n", ["a"])
    assert prompt_marks(task) == ("model-written",)
    assert "has a draft" in space(*flags, status=2).output


def test_the_writer_stops_at_its_budget(space, project):
    for name in "ab":
        project.grow(f"Add {name}", f"{name} = 1", name, f"{name}: calc.{name}")
    flags = ["mine", project.folder, *UNITTEST, *writer_flags(space), "--total-budget", "0.5", "--jobs", "1"]
    assert "has no price" in space(*flags, status=2).output
    space.write({"tasks.yml": yaml.safe_dump({"prices": DOLLAR_A_TOKEN})})
    assert "budget is spent" in space(*flags, status=3).stdout
    assert len(space.provider.requests) == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('test_a is fine. {"unsupported": []}', []),
        ('{"unsupported": ["tests/test_a.py::test_ab"]}', ["test_ab"]),
        ("test_a does not follow.", ["test_a"]),
        ('{"unsupported": [null, 3, {"test": ["test_a"]}]}', ["test_a"]),
    ],
)
def test_a_second_reading_is_understood_in_loose_forms(reply, expected):
    assert list(read_objections(reply, ["test_a", "test_ab"])) == expected
