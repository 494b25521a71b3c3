import json
import subprocess

import pytest
from click.testing import CliRunner
from support.suite_files import ROOT, STORE, TASK, commit, contents, git, scorecard, sealed, write

from scorecard import cli
from scorecard.authoring.mining import evidence
from scorecard.files import tree
from scorecard.files.patches import apply_patch

OLD_TEST = "import unittest\nclass Old(unittest.TestCase): ...\n"
BUGGY = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "old.txt": "old\n",
    "tests/test_old.py": OLD_TEST,
    "tests/__init__.py": "",
}
TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n        assert calc.add(1, 2) == 3\n"
FIXED = {"calc.py": "def add(a, b):\n    return a + b\n", "tests/test_add.py": TEST}


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "suite").mkdir()
    monkeypatch.chdir(tmp_path / "suite")
    monkeypatch.setenv("SCORECARD_BACKEND", "bubblewrap")
    monkeypatch.setattr(evidence, "MOST_ROUNDS", 1)
    return tmp_path / "suite"


def run(*arguments, status=0, stdout=False):
    result = CliRunner().invoke(cli.scorecard, [*map(str, arguments)])
    assert result.exit_code == status, result.output
    return result.stdout if stdout else result.output


def snapshot(folder):
    return tree.scan(folder, STORE)


def test_init_gives_the_shipped_tasks_and_picks_up_new_files(here):
    assert "8 tasks" in run("init")
    assert sealed(here) == sealed(ROOT)
    mine = next(task for task in sealed(here, None, {"tasks/a.yml": TASK}) if task.id == "a")
    assert mine.visibility is None


def test_a_frozen_suite_survives_a_clone_that_converts_line_ends(here, tmp_path):
    run("init")
    run("freeze")
    commit(here, {})
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", "suite", "clone")
    assert b"\r\n" in (tmp_path / "clone/tasks.yml").read_bytes()
    assert json.loads(run("freeze", "--suite", tmp_path / "clone", "--json"))["changes"] == []


@pytest.mark.parametrize("taken", ["tasks.yml", "sandboxes/worker-queue/mine.py"])
def test_init_overwrites_nothing(here, taken):
    before = snapshot(write(here, {taken: "mine"}))
    assert "already there" in run("init", status=2)
    assert snapshot(here) == before


@pytest.mark.parametrize(
    "suite",
    [
        None,
        b"",
        TASK.rstrip().encode(),
        TASK.replace("\n", "\r\n").encode("utf-16"),
        ("# café\n" + TASK).encode("cp1252"),
        "".join(f"  {line}\n" for line in TASK.splitlines()).encode(),
        f"tasks:\n{TASK}".encode(),
        f"---\n{TASK}...\n".encode(),
        b"[{id: a, prompt: p, verify: v, files: {}},  # mine\n]\n",
        b'{"tasks": [{"id": "a", "prompt": "p", "verify": "v", "files": {}}]}',
        f"include: [./more/**/*.yaml]\ntasks:\n{TASK}".encode(),
    ],
)
def test_new_adds_a_task_to_any_suite(here, suite):
    (here / "more").mkdir()
    before = sealed(here, suite) if suite else []
    write(here, {} if suite is None else {"tasks.yml": suite})
    run("new", "1.10")
    tasks = {task.id: task for task in sealed(here)}
    assert list(contents(tasks.pop("1.10").source)) == ["average.py"]
    assert list(tasks.values()) == before


@pytest.mark.parametrize("suite", ["[]", "# Mine.\n[]  # for now\n", "--- []\n", "{}\n", "---\n", "tasks: []\n"])
def test_new_adds_a_task_to_a_suite_that_is_written_as_empty(here, suite):
    write(here, {"tasks.yml": suite})
    run("new", "a")
    assert [task.id for task in sealed(here)] == ["a"]
    assert (here / "tasks.yml").read_text().count("#") == suite.count("#") + 1


@pytest.mark.parametrize(
    ("suite", "name", "expected"),
    [
        (TASK, "A", "already has a task"),
        (TASK, "../x", "must start with a letter"),
        (TASK, "run.json", "every run's folder"),
        ("include: [builtin:quick]\n", "b", "Add `tasks/*.yml` to its `include`"),
    ],
)
def test_a_refused_task_leaves_no_trace(here, suite, name, expected):
    before = snapshot(write(here, {"tasks.yml": suite}))
    assert expected in run("new", name, status=2)
    assert snapshot(here) == before


def test_a_built_in_suite_cannot_be_changed(here):
    assert "cannot be changed" in run("freeze", "--suite", "builtin:quick", status=2)


def test_the_example_and_a_commit_are_proven_tasks(here, tmp_path):
    commit(tmp_path / "repo", BUGGY)
    commit(tmp_path / "repo", FIXED, "Add: do not subtract\n\nSums were wrong.\n\nSigned-off-by: test <test@localhost>")
    write(tmp_path / "repo", {"calc.py": "uncommitted"})
    run("new", "example")
    run("new", "add", "--from-commit", "HEAD", "--repo", tmp_path / "repo/tests")
    task = sealed(here)[0]
    assert task.prompt == "Add: do not subtract\n\nSums were wrong.\n"
    assert contents(task.source) == {path: text.encode() for path, text in BUGGY.items()}
    assert list(contents(task.hidden)) == ["tests/test_add.py"] and len(task.tests.fix) == 1
    checked = scorecard(here, "check", "--backend", "local", "--repeat", "1")
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize(
    ("binary", "delete", "kind"), [(False, True, "patch"), (True, False, "folder"), (True, True, "script")]
)
def test_the_solution_and_hidden_files_add_up_to_the_commit(here, tmp_path, binary, delete, kind):
    repo = tmp_path / "repo"
    commit(repo, BUGGY | {".gitattributes": "old.txt export-ignore\n"})
    if delete:
        (repo / "old.txt").unlink()
    (repo / "link").symlink_to("../outside")
    (repo / "calc.py").chmod(0o755)
    commit(repo, FIXED | ({"a b/it's.bin": b"\0\xff"} if binary else {}))
    run("new", "a", "--from-commit", "HEAD", "--repo", repo)
    (task,) = sealed(here)
    assert task.solution.kind == kind and "old.txt" in contents(task.source)
    files = tree.load(task.source, STORE)
    if kind == "script":
        tree.write_folder(files, STORE, tmp_path / "work")
        subprocess.run(["busybox", "sh"], input=STORE.read(task.solution.ref), cwd=tmp_path / "work", check=True)
        files = snapshot(tmp_path / "work")
    elif kind == "patch":
        files = apply_patch(files, STORE.read(task.solution.ref), STORE)
    else:
        files = tree.apply(files, tree.load(task.solution.ref, STORE))
    assert tree.apply(files, tree.load(task.hidden, STORE)) == tree.scan(repo, STORE, [".git"])


def test_a_commit_that_cannot_be_proven_is_still_written_with_a_note(here, tmp_path):
    commit(tmp_path / "repo", BUGGY)
    commit(tmp_path / "repo", FIXED | {"calc.py": "add = max\n"})
    made = json.loads(run("new", "a", "--from-commit", "HEAD", "--repo", tmp_path / "repo", "--json", stdout=True))
    assert "not proven (tests_fail)" in made["notes"][0]
    (task,) = sealed(here)
    assert task.verify == made["verify"] and task.tests is None


def test_a_commit_that_makes_no_task_says_why(here, tmp_path):
    def refusal(revision="HEAD", repo=tmp_path / "repo"):
        return run("new", "a", f"--from-commit={revision}", "--repo", repo, status=2)

    commit(tmp_path / "repo", BUGGY)
    assert "no parent" in refusal()
    assert "no commit `--all`" in refusal("--all")
    assert "--repo" in refusal(repo=tmp_path / "absent")
    commit(tmp_path / "repo", {"tests/test_old.py": "x"})
    assert "nothing but tests" in refusal()
    commit(tmp_path / "repo", {"calc.py": ""})
    assert "changes no test file" in refusal()
    assert snapshot(here) == {}
    run("new", "a", "--from-commit", "HEAD", "--repo", tmp_path / "repo", "--verify", "make check")
    assert sealed(here)[0].verify == "make check"


def test_a_suite_kept_in_the_repository_stays_out_of_the_sandbox(here):
    run("new", "example")
    commit(here, BUGGY)
    commit(here, FIXED)
    run("new", "add", "--from-commit", "HEAD")
    assert set(contents(sealed(here)[0].source)) == {*BUGGY, ".gitignore", ".gitattributes"}
