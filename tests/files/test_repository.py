"""The repository and the `.gitignore` rules that scorecard works out by itself, held against git's own."""

import io
import os
import random
import subprocess

import pytest

from scorecard.files import tree
from scorecard.files.gitignore import gitignored, without_gitignored
from scorecard.files.repository import write_repository
from scorecard.files.store import FolderStore
from scorecard.files.tar import write_tar
from scorecard.records import Entry


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path / "objects")


def git(folder, *words, **settings):
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *words], cwd=folder, env=variables, capture_output=True, check=False, **settings)
    assert not done.stderr, done.stderr
    return done.stdout.decode("utf-8", "surrogateescape").strip()


def unpack(files, store, folder):
    folder.mkdir()
    work, repository = io.BytesIO(), io.BytesIO()
    write_tar(files, store, work)
    write_repository(files, store, dict.fromkeys(files, tree.SOURCE_TIME), [], repository)
    for archive in (work, repository):
        subprocess.run(["tar", "xf", "-"], input=archive.getvalue(), cwd=folder, check=True)
    return repository.getvalue()


def test_git_finds_the_repository_sound_clean_and_equal_to_its_own(store, tmp_path):
    names = ["a", "a.b", "b/c", "b.c", "b-c/d/e/f", "b0", "é", "odd\udcff", "new\nline", "x" * 200, "same", "twin/same"]
    files = {name: tree.file_entry(name[-4:].encode("utf-8", "replace"), store) for name in names}
    files |= {
        "large": tree.file_entry(random.Random(1).randbytes(600_000), store),
        "nothing": tree.file_entry(b"", store),
        "run": tree.file_entry(b"#!/bin/sh\n", store, 0o755),
        "link": Entry("link", 0o777, target="b/c"),
        "empty": tree.EMPTY_FOLDER,
    }
    folder = tmp_path / "work"
    archive = unpack(files, store, folder)
    assert git(folder, "diff-files", "--name-only") == ""  # by the index alone, so no file had to be read
    assert git(folder, "fsck", "--strict", "--full") == git(folder, "status", "--porcelain") == ""
    assert git(folder, "log", "--format=%s") == "Initial commit"
    ours = git(folder, "rev-parse", "HEAD^{tree}")
    (folder / ".git" / "index").unlink()
    git(folder, "add", "--all")
    assert git(folder, "write-tree") == ours
    assert unpack(dict(reversed(files.items())), store, tmp_path / "again") == archive


def test_a_file_with_crlf_is_clean_whatever_the_attributes_ask(store, tmp_path):
    texts = {".gitattributes": b"* text eol=lf\n", "dos.txt": b"a\r\n"}
    unpack({name: tree.file_entry(text, store) for name, text in texts.items()}, store, tmp_path / "work")
    (tmp_path / "work" / "dos.txt").touch()
    assert git(tmp_path / "work", "status", "--porcelain") == ""


def test_an_empty_start_has_a_commit_too(store, tmp_path):
    unpack({}, store, tmp_path / "work")
    assert git(tmp_path / "work", "rev-list", "--count", "HEAD") == "1"


def test_the_same_files_are_ignored_as_by_git(store, tmp_path):
    texts = {
        ".gitignore": b"\xef\xbb\xbf*.log\r\n!keep.log\r\nbuild/\r\n!build/wanted\r\n/top\r\n\\\r\ndocs/*.html\r\n",
        "app/.gitignore": b"# a.py\n!*.log\n/gen \n*.html\n!/deep\n",
        "only/.gitignore": b"*\n!*/\n!*.py\n",
    }
    start = {name: tree.file_entry(text, store) for name, text in texts.items()}
    folders = ["", "app/", "app/deep/", "build/", "app/gen/", "gen/", "docs/", "docs/deep/", "only/", "only/deep/"]
    paths = [folder + name for folder in folders for name in ("a.log", "keep.log", "top", "wanted", "a.html", "a.py")]
    unpack(start, store, tmp_path / "work")
    by_git = git(tmp_path / "work", "check-ignore", "--stdin", input="\n".join(paths).encode()).split()
    assert list(filter(gitignored(start, store), paths)) == by_git != []


def test_only_new_files_are_left_out(store):
    rules, other = tree.file_entry(b"*.log\n", store), tree.file_entry(b"*\n", store)
    start = {".gitignore": rules, "old.log": rules, "gone.log": rules}
    changes = {".gitignore": other, "old.log": other, "gone.log": None, "new.log": other, "new.py": other}
    assert set(without_gitignored(changes, start, store)) == changes.keys() - {"new.log"}
