import io
import os
import tarfile
from contextlib import suppress

import pytest

from scorecard.errors import SandboxError
from scorecard.sandbox.host.unpacking import extract

FILE, FOLDER, LINK, HARD = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def unpack(members, folder):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode, member.mtime = kind, target, 0o4755, 1000
            archive.addfile(member)
    sink.seek(0)
    folder.mkdir()
    extract(sink, folder)


def test_links_modes_and_times_are_kept_but_no_device_or_setuid_bit(tmp_path):
    members = [("./a/file", FILE, ""), ("./python", LINK, "/usr/bin/python3"), ("./twin", HARD, "./a/file")]
    unpack(
        [(".", FOLDER, ""), *members, ("./again", HARD, "./python"), ("./pipe", tarfile.FIFOTYPE, "")], tmp_path / "in"
    )
    assert sorted(os.listdir(tmp_path / "in")) == ["a", "again", "python", "twin"]
    assert os.readlink(tmp_path / "in/again") == "/usr/bin/python3"
    status = (tmp_path / "in/twin").stat()
    assert (status.st_mode & 0o7777, status.st_mtime, status.st_nlink) == (0o755, 1000, 2)


@pytest.mark.parametrize(
    "members",
    [
        [("../beside/new", FILE, "")],
        [("OUTSIDE/new", FILE, "")],
        [("door", LINK, "OUTSIDE"), ("door/new", FILE, "")],
        [("door", LINK, "OUTSIDE"), ("door/new", LINK, "anywhere")],
        [("door", LINK, "OUTSIDE/own"), ("door", FILE, "")],
        [("door", LINK, "OUTSIDE"), ("door", FOLDER, "")],
        [("twin", HARD, "../beside/own"), ("twin", FILE, "")],
        [("door", LINK, "OUTSIDE"), ("twin", HARD, "door/own"), ("twin", FILE, "")],
    ],
)
def test_nothing_outside_the_folder_is_touched(tmp_path, members):
    beside = tmp_path / "beside"
    beside.mkdir(mode=0o700)
    (beside / "own").write_text("mine")
    placed = [
        (name.replace("OUTSIDE", str(beside)), kind, to.replace("OUTSIDE", str(beside))) for name, kind, to in members
    ]
    with suppress(SandboxError):
        unpack(placed, tmp_path / "in")
    assert (os.listdir(beside), (beside / "own").read_text()) == (["own"], "mine")
    assert (beside.stat().st_mode & 0o777, (beside / "own").stat().st_nlink) == (0o700, 1)
