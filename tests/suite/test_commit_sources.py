"""Tasks whose source is a commit of a repository."""

import json

import pytest
from support.suite_files import commit, contents, git, problems, sealed, write

from scorecard.files import tree
from scorecard.files.store import HashingStore

FILES = {"a.py": "a = 1\r\n", "docs/é b.md": "text\n", ".gitattributes": "docs/* export-ignore\n* -text\n"}


def suite(**keys):
    return json.dumps([{"id": "a", "prompt": "Fix it.", "verify": "true"} | keys])


def snapshot(folder):
    return tree.scan(folder, HashingStore())


def test_a_commit_gives_the_digests_of_its_bytes_and_leaves_the_repository_alone(tmp_path):
    commit(tmp_path / "repo", FILES)
    first = git(tmp_path / "repo", "rev-parse", "HEAD")
    commit(tmp_path / "repo", {"a.py": "a = 2\n"})
    write(tmp_path / "repo", {"a.py": "uncommitted"})
    before = snapshot(tmp_path / "repo")
    (from_commit,) = sealed(tmp_path, suite(repo="repo", commit=first[:8]))
    (from_folder,) = sealed(tmp_path, suite(sandbox="copy"), {f"copy/{path}": text for path, text in FILES.items()})
    assert (from_commit.stimulus, from_commit.source) == (from_folder.stimulus, from_folder.source)
    assert from_commit.commit.id == first
    assert snapshot(tmp_path / "repo") == before


def test_the_version_and_the_date_come_from_the_history(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-03-04T05:06:07+01:00")
    commit(tmp_path / "repo", {"pyproject.toml": ""})
    git(tmp_path / "repo", "tag", "release-1.4.2")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-01-01T00:00:00+01:00")
    commit(tmp_path / "repo", {"a.py": ""})
    (task,) = sealed(tmp_path, suite(repo="repo", commit="HEAD"))
    assert (task.commit.version, task.commit.manifests_changed) == ("1.4.2", "2021-03-04T05:06:07+01:00")


def test_a_suite_that_is_committed_is_left_out_and_a_projects_own_folders_are_not(tmp_path):
    commit(tmp_path, {"a.py": "", "results/own.txt": ""})
    assert "results/own.txt" in contents(sealed(tmp_path, suite(repo=".", commit="HEAD"))[0].source)
    commit(tmp_path, {"rubrics/b/solution.patch": "the answer"})
    assert list(contents(sealed(tmp_path)[0].source)) == ["a.py"]


def test_a_default_repo_serves_only_the_tasks_with_a_commit(tmp_path):
    commit(tmp_path / "repo", {"a.py": ""})
    tasks = [{"id": "a", "commit": "HEAD"}, {"id": "b", "files": {"b.py": ""}}]
    text = json.dumps({"defaults": {"repo": "repo", "prompt": "Fix it.", "verify": "true"}, "tasks": tasks})
    assert [list(contents(task.source)) for task in sealed(tmp_path, text)] == [["a.py"], ["b.py"]]


def test_submodules_and_lfs_files_are_named(tmp_path):
    repo = tmp_path / "repo"
    commit(repo, {"model.bin": "version https://git-lfs.github.com/spec/v1\n"})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},theme")
    git(repo, "commit", "-qm", "Add a submodule")
    submodule, pointer = sealed(tmp_path, suite(repo="repo", commit="HEAD"))[0].commit.notes
    assert "submodule theme" in submodule
    assert "LFS holds model.bin" in pointer


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--depth=1", "a shallow clone"), ("--filter=blob:none", "partial or damaged clone: it lacks a.py")],
)
def test_a_clone_that_lacks_the_commit_says_so_and_fetches_nothing(tmp_path, option, cause):
    commit(tmp_path / "origin", {"a.py": "old", "b.py": "same"})
    commit(tmp_path / "origin", {"a.py": "new"})
    git(tmp_path / "origin", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", option, (tmp_path / "origin").as_uri(), "repo")
    before = snapshot(tmp_path / "repo")
    assert cause in problems(tmp_path, suite(repo="repo", commit="HEAD~1"))[0]
    assert snapshot(tmp_path / "repo") == before


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"repo": "repo"}, "`commit` is missing"),
        ({"commit": "HEAD"}, "`repo` is missing"),
        ({"repo": "repo", "commit": "HEAD", "sandbox": "repo"}, "give `sandbox` or `commit`, not both"),
        ({"repo": "rpo", "commit": "HEAD"}, "there is no folder"),
        ({"repo": "repo", "commit": "--all"}, "There is no commit `--all`"),
    ],
)
def test_mistakes_are_named(tmp_path, keys, problem):
    commit(tmp_path / "repo", {"a.py": ""})
    assert problem in problems(tmp_path, suite(**keys))[0]
