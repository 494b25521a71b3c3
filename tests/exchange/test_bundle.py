import json
import shutil

import pytest
from support.archives import AFTER, add_grade, add_run, add_verification
from support.provider import Provider, bash, steps
from support.terminal import invoke, invoke_json

from scorecard.archive import Archive
from scorecard.files import tree

SUITE = """\
- id: fix-01
  files: {answer.txt: "41"}
  prompt: Make it 42.
  verify: sh check.sh
"""
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def archive(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path / "cache"))
    return Archive(tmp_path / "project/results")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_doubter_can_report_reverify_and_rerun_with_the_bundle_alone(archive, tmp_path, monkeypatch):
    project, bundle = tmp_path / "project", tmp_path / "bundle"
    (project / "rubrics/fix-01/hidden").mkdir(parents=True)
    (project / "rubrics/fix-01/hidden/check.sh").write_text("grep -q 42 answer.txt", encoding="utf-8")
    (project / "tasks.yml").write_text(SUITE, encoding="utf-8")
    sandbox = ("--backend", "bubblewrap")
    with Provider(steps(bash("echo 42 > answer.txt"), "Done.")) as provider:
        original = invoke_json("run", *provider.flags(), "--repeat", 1, *sandbox)
        invoke("reverify", "latest", *sandbox)
        invoke("export", "--output", bundle)
        monkeypatch.chdir(bundle)
        shutil.rmtree(project)
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        assert not any(str(tmp_path).encode() in data or b'"origin"' in data for data in contents(bundle).values())
        assert "Make it 42." in invoke("show", "fix-01/rep1", "--results", ".").stdout
        assert original["runs"][0]["id"] in (bundle / "index.html").read_text(encoding="utf-8")
        invoke("reverify", "latest", "--results", ".", *sandbox)
        (attempt,) = invoke_json("report", "--results", ".")["attempts"]
        assert (attempt["outcome"], attempt["verifications"][-1]["outcome"]) == ("pass", "pass")
        provider.script = "I change nothing."
        again = invoke_json("run", "--like", "latest", "--results", ".", *provider.flags(model="idle"), *sandbox)
    assert [(each["outcome"], each["stimulus"]) for each in again["attempts"]] == [("fail", attempt["stimulus"])]


def test_it_holds_only_its_own_run_and_no_path_of_this_machine(archive, tmp_path):
    other = tree.save({"x": tree.file_entry(b"ANOTHER RUN", archive.store)}, archive.store)
    add_run(archive, {"fix-09": "P"}, tasks={"fix-09": {"source": other}})
    here = str(tmp_path / "project")
    run = add_run(archive, {"fix-01": "P"}, suite=f"{here}/tasks.yml", talk={"output": f"File {here}/x.py"})
    add_verification(archive, "fix-01/1", log=archive.store.put(f"in {here}".encode()))
    (archive.folder / run.id / "notes.md").write_text("My notes.", encoding="utf-8")
    (archive.folder / run.id / "scratch.txt").write_text("ANOTHER RUN", encoding="utf-8")
    assert invoke("export", "--output", "out").stderr == ""
    everything = b"".join(contents(tmp_path / "project/out").values())
    assert b"ANOTHER RUN" not in everything and here.encode() not in everything and b"My notes." in everything
    shown = invoke("show", "fix-01/1", "--results", "out").stdout
    assert "File $PROJECT/x.py" in shown and "in $PROJECT" in shown
    assert "is not empty" in invoke("export", "--output", "out", status=2).stderr


@pytest.mark.parametrize("form", ["bundle", "atif"])
def test_it_warns_of_private_tasks_and_secrets_without_repeating_them(archive, form):
    source = tree.save({"conf.py": tree.file_entry(f"key = '{TOKEN}'".encode(), archive.store)}, archive.store)
    add_run(
        archive, {"fix-01": "P"}, tasks={"fix-01": {"visibility": "private", "source": source}}, talk={"output": TOKEN}
    )
    said = invoke("export", "--format", form).stderr
    assert "1 private task: fix-01" in said and "a GitHub token is in fix-01/rep1/tra" in said and TOKEN not in said
    assert ("conf.py holds what looks like a GitHub token" in said) == (form == "bundle")


@pytest.fixture
def bundle(archive, tmp_path):
    add_run(archive, {"fix-01": "PF", "explain-02": "?"}, settings={"origin": "ours"})
    add_grade(archive, "explain-02/1")
    invoke("export", "--output", tmp_path / "bundle")
    return tmp_path / "bundle"


def test_an_imported_bundle_reads_the_same_and_twice_adds_nothing(bundle, tmp_path):
    assert "added" in invoke("import", bundle, "--results", "theirs").stdout
    assert invoke_json("report", "--results", "theirs") == invoke_json("report")
    before = contents(tmp_path / "project/theirs")
    assert "already in" in invoke("import", bundle, "--results", "theirs").stdout
    assert contents(tmp_path / "project/theirs") == before
    invoke("open", "fix-01/1", "--results", "theirs", "--to", "tree")
    assert (tmp_path / "project/tree/calc.py").read_bytes() == AFTER


def test_an_imported_run_is_never_taken_for_ones_own(archive, bundle):
    invoke("import", archive.folder / archive.find_run().id, "--results", "theirs")
    assert Archive(archive.folder.with_name("theirs")).find_run().settings == {"bundled": True}


def link_out(bundle):
    (path := next(bundle.glob("*/fix-01/rep2/answer.md"))).unlink()
    path.symlink_to(bundle.parent / "marker")


def path_out(bundle):
    path = next(bundle.glob("*/fix-01/rep2/changes.json"))
    path.write_bytes(path.read_bytes().replace(b"calc.py", b"../../escaped"))


def task_out(bundle):
    run = json.loads((path := next(bundle.glob("*/run.json"))).read_bytes())
    path.write_text(json.dumps(run | {"tasks": [{"id": "../escaped"}]}), encoding="utf-8")


def forged_object(bundle):
    next(path for path in bundle.glob("objects/*/*") if path.read_bytes() == AFTER).write_bytes(b"forged")


def no_objects(bundle):
    shutil.rmtree(bundle / "objects")


@pytest.mark.parametrize("damage", [link_out, path_out, task_out, forged_object, no_objects])
def test_a_bad_bundle_imports_nothing(bundle, tmp_path, damage):
    (tmp_path / "marker").write_text("MARKER", encoding="utf-8")
    damage(bundle)
    before = contents(tmp_path)
    invoke("import", bundle, "--results", "theirs", status=2)
    assert contents(tmp_path) == before and not (tmp_path / "project/theirs").exists()


def test_import_tells_what_it_was_given(archive, tmp_path):
    task = tmp_path / "harbor/hello"
    for name, text in {
        "task.toml": '[environment]\ndocker_image = "busybox:stable"\n',
        "instruction.md": "Say hello.",
        "tests/test.sh": "echo 0 > /logs/verifier/reward.txt",
    }.items():
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text(text, encoding="utf-8")
    shutil.copytree(task, task.with_name("broken"))
    (task.with_name("broken") / "task.toml").write_text("[", encoding="utf-8")
    said = invoke("import", task.parent, "--output", "suite", status=1).stdout
    assert "imported hello" in said and "refused  broken" in said and "not valid TOML" in said
    assert "holds neither" in invoke("import", task / "tests", status=2).stderr
    assert "does not exist" in invoke("import", "absent", status=2).stderr
