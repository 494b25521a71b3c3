import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.suite_files import STORE, TASK, commit, contents, git, problems, sealed, write

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.store import FolderStore
from scorecard.suite import DEFAULT_PROTECT, RUNNER_CONFIG, check_lock, load_suite, read_rubric, seal, write_lock
from scorecard.suite.load import schema

FOLDER_TASK = TASK.replace("files: {x.py: x}", "sandbox: code")
MANUAL = TASK.replace("make test", "manual")
FILES = {
    "code/app.py": "x = 1\n",
    "rubrics/a/hidden/test.py": "t\n",
    "other/app.py": "y",
    "r.md": "R",
    "t.yml": "fix: [a]",
    "Dockerfile": "F",
}
STIMULUS = {"prompt": "Other.", "sandbox": "other", "image": "i", "dockerfile": "Dockerfile", "setup": "s"}
STIMULUS |= {"workdir": "/w", "network": True, "env": {"A": "b"}, "memory": "2g", "cpus": 2, "timeout": "15m"}
STIMULUS |= {"command_timeout": 1, "max_steps": 1, "budget": 1, "platform": "linux/arm64"}
STIMULUS |= {"services": {"cache": {"command": "serve", "ready": "true"}}}
GRADING = {"verify": "v", "guard": "g", "hidden": "other", "protect": [], "regression_test": "r", "read_only": True}
GRADING |= {"rubric": "r.md", "verify_in": "same", "verify_timeout": 1, "junit": "*.xml", "tests": "t.yml"}
NEITHER = {"id": "a", "area": "x", "title": "T", "visibility": "public", "ignore": ["*.log"], "solution": "other"}
NEITHER |= {"right": ["other"], "wrong": ["other"], "mined": {"commit": "0" * 40}}


def digests(task):
    return task.stimulus, task.grading


def test_each_key_counts_for_the_right_digest(tmp_path):
    assert {*STIMULUS, *GRADING, *NEITHER, "files", "repo", "commit"} == set(schema()["$defs"]["keys"]["properties"])
    base = {"id": "a", "prompt": "Fix it.", "verify": "make test", "sandbox": "code"}
    (before,) = sealed(tmp_path, json.dumps([base]), FILES)
    for key, value in (STIMULUS | GRADING | NEITHER).items():
        (after,) = sealed(tmp_path, json.dumps([base | {key: value}]))
        changed = after.stimulus != before.stimulus, after.grading != before.grading
        assert changed == (key in STIMULUS, key in GRADING), key


def test_the_recipe_is_fixed_and_our_defaults_are_no_part_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr("scorecard.suite.defaults.DEFAULT_PROTECT", ("other",))
    (task,) = sealed(tmp_path, FOLDER_TASK + "  timeout: 2m\n", FILES)
    assert digests(task) == (
        "v1:sha256:e00af7f3cfb4c84e717fc3cd1d10831a5599b2efd188ce02904fc541f7b24b51",
        "v1:sha256:5cdac9dacdbbfba4285c05e9957f40d89e1c7f5cacb6cada5d9c7a85c22cc0f1",
    )
    assert digests(sealed(tmp_path, FOLDER_TASK + "  timeout: 120  # the same\n")[0]) == digests(task)


names = st.sampled_from(["a", "b.py", "d/a", "d/e/f", "é f"])
sources = st.dictionaries(names, st.tuples(st.binary(max_size=3), st.sampled_from(["file", "program", "link"])))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(sources, sources, st.booleans())
def test_digests_match_exactly_when_sources_do(tmp_path_factory, first, second, same):
    def stimulus(files, clutter):
        folder = tmp_path_factory.mktemp("suite")
        (folder / "code").mkdir()
        for name, (data, kind) in sorted(files.items(), reverse=clutter):
            path = write(folder / "code", {name: data}) / name
            path.chmod((0o755 if kind == "program" else 0o644) & (0o700 if clutter else 0o777))
            os.utime(path, (1, 1) if clutter else None)
            if kind == "link":
                path.unlink()
                path.symlink_to("to" + data.hex())
        if clutter:
            (write(folder / "code", {"__pycache__/a.pyc": "", ".git/HEAD": ""}) / "empty").mkdir()
        return sealed(folder, FOLDER_TASK)[0].stimulus

    second = first if same else second
    assert (stimulus(first, False) == stimulus(second, True)) == (first == second)


def test_ignore_adds_to_the_defaults_and_takes_them_back(tmp_path):
    paths = [".env", "a.log", "keep.log", "node_modules/m", "Cargo.toml", "target/x", "src/target/y", ".pytest_cache/v"]
    files = {f"code/{path}": "" for path in paths}
    (task,) = sealed(tmp_path, FOLDER_TASK + "  ignore: ['*.log', '!keep.log', '!node_modules/']\n", files)
    assert set(contents(task.source)) == {"keep.log", "node_modules/m", "Cargo.toml", "src/target/y"}
    assert "target/x" in contents(sealed(tmp_path, FOLDER_TASK + "  ignore: '!target'\n")[0].source)


def test_the_default_protection():
    protected, config = tree.matcher(DEFAULT_PROTECT), tree.matcher(RUNNER_CONFIG)
    tests = ["tests/x.py", "pkg/test_a.py", "a.test.js", "a.spec.ts", "pkg/a_test.go", "check.sh", "test/a.js"]
    settings = ["pkg/conftest.py", "tox.ini", "sitecustomize.py", ".mocharc.json", ".cargo/config.toml", "build.rs"]
    assert all(protected(path) and not config(path) for path in tests)
    assert all(protected(path) and config(path) for path in settings)
    assert not any(map(protected, ["src/app.py", "latest.py", "src/contest.js", "spec/api.yml"]))


def test_a_source_never_holds_its_own_suite(tmp_path):
    files = {"app.py": "", "rubrics/a/hidden/t": "", "results/r": "", "tasks.lock": "", "lib/results/x": ""}
    (task,) = sealed(tmp_path, TASK.replace("files: {x.py: x}", "sandbox: ."), files)
    assert set(contents(task.source)) == {"app.py", "lib/results/x"}
    store = FolderStore(write(tmp_path, {"out [1]/run/x": ""}) / "out [1]/objects")
    assert [seal(load_suite(tmp_path).tasks[0], store).stimulus for _ in range(2)] == [task.stimulus] * 2


def test_a_dockerfile_has_a_context_only_when_it_copies(tmp_path):
    files = {
        "env/Dockerfile": "FROM x\n",
        "env/a": "",
        "env/b": "",
        "env/d/b": "",
        "env/.dockerignore": "b\nDockerfile",
    }
    (bare,) = sealed(tmp_path, TASK + "  dockerfile: env\n", files)
    assert list(contents(bare.dockerfile.context)) == ["Dockerfile"]
    (copying,) = sealed(tmp_path, None, {"env/Dockerfile": "FROM x\ncopy . /x\n"})
    assert set(contents(copying.dockerfile.context)) == {"Dockerfile", ".dockerignore", "a", "d/b"}
    assert sealed(tmp_path, None, {"env/a": "new"})[0].stimulus != copying.stimulus


def test_answers_are_found_by_name(tmp_path):
    wrong = ["c.sh", "a.diff", "b/x.py", "a.diff~", ".DS_Store", "README.md"]
    files = {f"rubrics/a/wrong/{name}": "x\r\n" for name in wrong} | {"rubrics/a/solution.patch": "p\r\n"}
    (task,) = sealed(tmp_path, TASK, files)
    assert [(each.name, each.kind) for each in task.wrong] == [("a.diff", "patch"), ("b", "folder"), ("c.sh", "script")]
    assert (STORE.read(task.solution.ref), STORE.read(task.wrong[2].ref)) == (b"p\r\n", b"x\n")
    assert "could each be the solution" in problems(tmp_path, TASK, {"rubrics/a/solution/x": ""})[0]


def test_a_written_answer_is_a_file_or_the_text_itself(tmp_path):
    (task,) = sealed(
        tmp_path, MANUAL + "  solution: my answer.md\n  wrong: [The disk is full.]\n", {"my answer.md": "A"}
    )
    assert [STORE.read(each.ref) for each in (task.solution, *task.wrong)] == [b"A", b"The disk is full."]
    assert "there is no file" in problems(tmp_path, MANUAL + "  solution: my anwser.md\n")[0]
    assert "which `verify` cannot judge" in problems(tmp_path, TASK + "  solution: my answer.md\n")[0]


def test_only_a_manual_task_takes_the_shared_rubric(tmp_path):
    text = MANUAL + TASK.replace("id: a", "id: b")
    for path, expected in [("rubric.md", None), ("rubrics/rubric.md", None), ("rubrics/a/rubric.md", "own")]:
        tasks = sealed(tmp_path, text, {path: path} | ({"rubrics/b/rubric.md": "own"} if expected else {}))
        assert [task.rubric for task in tasks] == [path, expected]


@pytest.mark.parametrize(
    ("text", "dimensions", "mark"),
    [
        ("Body", {"mechanism": 2, "mitigation": 2, "grounded": 2}, 5),
        ("---\n---\nBody", {"mechanism": 2, "mitigation": 2, "grounded": 2}, 5),
        ("---\ndimensions: [no, b]\npass: 3\n---\nBody", {"no": 2, "b": 2}, 3),
        ("\ufeff\r\n--- \r\ndimensions: {a: 3, b: 9}\r\n---\r\n\r\nBody", {"a": 3, "b": 9}, 10),
    ],
)
def test_a_rubric_sets_its_scale(text, dimensions, mark):
    rubric = read_rubric(text)
    assert (rubric.dimensions, rubric.pass_mark, rubric.text) == (dimensions, mark, "Body")


def test_the_built_in_rubric_explains_each_dimension():
    rubric = read_rubric(None)
    assert rubric.pass_mark == 5
    assert [rubric.text.count(f"## {name}\n") for name in rubric.dimensions] == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ndimensions: [a]\npass: 3\n---\n", "rubric.md:3: `pass` is 3, but the dimensions add up to 2"),
        ("---\ndimension: [a]\n---\n", "rubric.md:2: unknown key `dimension`. Did you mean `dimensions`?"),
        ("---\ndimensions: [a, a]\n---\n", "rubric.md:2: `dimensions` names one twice"),
        ("---\ndimensions: {a: 0}\n---\n", "rubric.md:2: `a` must be a whole number"),
        ("---\npass: 3\n", "rubric.md:1: the front matter has no closing"),
        (" \n", "rubric.md:1: the rubric is empty"),
    ],
)
def test_a_bad_rubric_is_refused_with_the_suite(tmp_path, text, expected):
    (problem,) = problems(tmp_path, MANUAL, {"rubric.md": text})
    assert expected in problem


@pytest.fixture
def frozen(tmp_path):
    tasks = sealed(tmp_path / "suite", FOLDER_TASK + TASK.replace("id: a", "id: b"), FILES)
    assert write_lock(load_suite(tmp_path / "suite"), tasks, STORE) == []
    return tmp_path / "suite"


def check(folder, chosen=slice(None)):
    check_lock(load_suite(folder), sealed(folder)[chosen], STORE)


def edit(folder, old, new, name="tasks.yml"):
    write(folder, {name: (folder / name).read_text(encoding="utf-8").replace(old, new, 1)})


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda at: write(at, {"code/app.py": "x = 2\n"}), "task `a`, stimulus: source: app.py changed"),
        (lambda at: write(at, {"code/new.py": ""}), "task `a`, stimulus: source: new.py was added"),
        (lambda at: (at / "code/app.py").chmod(0o755), "source: app.py changed its executable bit"),
        (lambda at: shutil.rmtree(at / "rubrics"), "task `a`, grading: hidden: test.py was removed"),
        (lambda at: edit(at, "Fix it.", "Fix!"), "task `a`, stimulus: `prompt` changed"),
        (lambda at: edit(at, "  prompt", "  guard: g\n  prompt"), "task `a`, grading: `guard` was added"),
        (lambda at: edit(at, "id: b", "id: c"), "task `c` was added"),
        (lambda at: write(at, {"tasks.yml": FOLDER_TASK}), "task `b` is in the lock but not in the suite"),
    ],
)
def test_drift_is_named_and_freezing_accepts_it(frozen, change, expected):
    change(frozen)
    with pytest.raises(SuiteError, match=expected):
        check(frozen)
    assert expected in "\n".join(write_lock(load_suite(frozen), sealed(frozen), STORE))
    check(frozen)


def test_only_the_chosen_tasks_need_match(frozen):
    write(frozen, {"code/app.py": "x = 2\n"})
    check(frozen, slice(1, 2))
    with pytest.raises(SuiteError):
        check(frozen, slice(0, 1))


def test_a_clone_matches_the_lock(frozen, tmp_path):
    (frozen / "code/empty").mkdir()
    commit(frozen, {})
    git(tmp_path, "clone", "-q", "suite", "clone")
    lock = (frozen / "tasks.lock").read_bytes()
    write(tmp_path / "clone", {"tasks.lock": lock.decode().replace("\n", "\r\n").encode("utf-16")})
    assert write_lock(load_suite(tmp_path / "clone"), sealed(tmp_path / "clone"), STORE) == []
    assert (tmp_path / "clone/tasks.lock").read_bytes() == lock


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: "<<<<<<< ours\n" + text, "tasks.lock:1: the lock is not valid JSON"),
        (lambda text: "[]", "not a lock"),
        (lambda text: "[" * 100_000, "not a lock"),
        (lambda text: text.replace('"parts": {', '"parts": {"x": [], '), "not a lock"),
        (lambda text: text.replace("v1:", "v2:"), "Upgrade scorecard"),
    ],
)
def test_a_damaged_lock_is_refused(frozen, damage, expected):
    write(frozen, {"tasks.lock": damage((frozen / "tasks.lock").read_text(encoding="utf-8"))})
    with pytest.raises(SuiteError, match=expected):
        check(frozen)
