"""Stored objects are checked before they are trusted, and stored again where they can be."""

import subprocess
from pathlib import Path

import pytest
from support.provider import bash, steps
from support.workspace import TOUCH

from scorecard.errors import ArchiveError, SandboxError
from scorecard.files import store
from scorecard.files.store import FolderStore, sha256

LINES = TOUCH | {"verify": "grep -qx two out.txt"}
WRITE_LINES = "printf 'one\\ntwo\\n' >out.txt"


def damage(space, content):
    Path(FolderStore(space.folder / "results/objects").path(sha256(content))).write_bytes(bytes(len(content)))


def test_an_object_is_hashed_once_until_it_changes_and_a_put_heals_it(tmp_path, monkeypatch):
    objects, hashed = FolderStore(tmp_path), []
    digest = objects.put(b"a\n")
    monkeypatch.setattr(store, "sha256", lambda data: hashed.append(1) or sha256(data))
    assert [objects.read(digest) for _ in range(3)] == [b"a\n"] * 3 and len(hashed) == 1
    Path(objects.path(digest)).write_bytes(b"a\r\n")
    with pytest.raises(ArchiveError, match="is damaged"):
        objects.open(digest)
    assert objects.read(objects.put(b"a\n")) == b"a\n"


def test_reverify_keeps_the_verdict_of_damaged_work(space):
    assert space.attempt(LINES, WRITE_LINES)["outcome"] == "pass"
    damage(space, b"one\ntwo\n")
    assert "is damaged" in space("reverify", "latest").output
    assert space.json("report")["attempts"][0]["outcome"] == "pass"


def test_a_resume_stores_the_source_again_and_redoes_damaged_work(space, monkeypatch):
    def lose_the_engine(*arguments):
        raise SandboxError("The engine is gone.")

    with monkeypatch.context() as patch:
        patch.setattr("scorecard.verify.verdict.Verifier.verdict", lose_the_engine)
        assert space.attempt(LINES, WRITE_LINES)["outcome"] == "error"
    damage(space, b"one\ntwo\n")
    damage(space, b"start\n")
    (space.folder / "tasks.yml").rename("elsewhere.yml")
    assert "is damaged" in space("run", "--resume", "latest", status=3).stderr
    assert len(space.provider.requests) == 2
    result = space.json("run", "--resume", "latest", "--suite", "elsewhere.yml", status=0)
    assert result["attempts"][0]["outcome"] == "pass"


def test_a_clone_with_autocrlf_has_the_same_objects(space):
    space.attempt(LINES, WRITE_LINES)
    git = "git init -q . && git add -A && git -c user.name=a -c user.email=a@example.org commit -qm results"
    subprocess.run(f"{git} && git -c core.autocrlf=true clone -q . ../clone", shell=True, cwd="results", check=True)
    assert b"\r\n" in next(space.folder.glob("clone/*/run.json")).read_bytes()
    objects = list(space.folder.glob("clone/objects/*/*"))
    assert objects and all(sha256(path.read_bytes()) == path.parent.name + path.name for path in objects)


def test_the_users_own_gitattributes_stays(space):
    space.write({"results/.gitattributes": "* filter=lfs\n"})
    space.suite(TOUCH)
    space("run", "--agent", "noop", status=0)
    space("export", "latest", "--format", "bundle", "--output", "bundle", status=0)
    space.write({"other/.gitattributes": "* filter=lfs\n"})
    space("import", "bundle", "--results", "other", status=0)
    assert {Path(folder, ".gitattributes").read_text() for folder in ("results", "other")} == {"* filter=lfs\n"}


def test_a_very_deep_tree_is_verified_kept_and_opened(space):
    folder = "d/" * 1200
    try:
        row = space.attempt(TOUCH, f"touch done; mkdir -p {folder}; echo deep >{folder}f", flags=["--keep"])
        assert row["outcome"] == "pass"
        space("open", row["id"], "--to", "out", status=0)
        assert space.file(row, f"tree/{folder}f").read_text() == Path(f"out/{folder}f").read_text() == "deep\n"
    finally:
        subprocess.run(["rm", "-rf", "results", "out"], cwd=space.folder, check=True)  # pytest would use recursion


def test_a_tree_that_cannot_be_kept_costs_its_attempt_only_a_warning(space):
    space.suite(TOUCH)
    name = "n" * 250  # sixteen of these fit a path in the sandbox, but not one in the archive
    space.provider.script = steps(bash(f"touch done; mkdir -p {'/'.join([name] * 16)}/{'e' * 60}"), "Done.")
    (row,) = space.run("--keep", status=0)["attempts"]
    assert row["outcome"] == "pass" and "--keep could not" in row["warnings"][0]
    assert "too long" in space("open", row["id"], "--to", space.folder / "out", status=2).stderr
    assert not space.file(row, "tree").exists() and not (space.folder / "out").exists()
