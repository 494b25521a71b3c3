"""What `--output` may replace, flags that an unset variable leaves empty, and a standard error that is no use."""

import errno
import os
import subprocess
import sys

import pytest
from support.workspace import TOUCH


@pytest.fixture
def ran(space):
    space.write({"project/README.md": "Mine.\n", "rubrics/touch/rubric.txt": "Mine.\n", "calc.py": "x = 1\n"})
    space.suite({name: value for name, value in TOUCH.items() if name != "files"} | {"sandbox": "project"})
    for _ in range(2):
        space("run", "--agent", "noop", status=0)
    return space


@pytest.mark.parametrize("command", ["report", "compare"])
def test_output_replaces_only_reports(ran, command):
    (ran.folder / "link.md").symlink_to("tasks.yml")
    run_file = next(ran.folder.glob("results/*/run.json"))
    for name in ("tasks.yml", "link.md", "calc.py", "project/README.md", "rubrics/touch/rubric.txt", run_file):
        before = (ran.folder / name).read_bytes()
        assert "not overwritten" in ran(command, "-o", name, status=2).stderr
        assert (ran.folder / name).read_bytes() == before
    for _ in range(2):
        assert "x.pdf is plain text" in ran(command, "-o", "x.pdf", status=0).stderr
        assert "Warning" not in ran(command, "-o", run_file.with_name("report.md"), status=0).stderr


def test_a_full_disk_leaves_the_old_report_and_a_link_and_a_mode_are_kept(ran, monkeypatch):
    def fill_disk(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    ran.write({"out/report.md": "old"})
    report = ran.folder / "out/report.md"
    report.chmod(0o600)
    (ran.folder / "latest.md").symlink_to(report)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_disk)
        assert "No space left" in ran("report", "-o", "latest.md", status=2).stderr
    assert [path.read_text() for path in report.parent.iterdir()] == ["old"]
    ran("report", "-o", "latest.md", status=0)
    assert "noop" in report.read_text() and report.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("flags", "said"),
    [(("--resume", ""), "is empty"), (("--like", " "), "is empty"), (("--repeat", 10**9), "at most 10,000")],
)
def test_empty_names_and_endless_repetitions_are_refused(space, flags, said):
    space.suite(TOUCH)
    assert said in space("run", "--agent", "noop", *flags, status=2).stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_run_goes_on_without_its_standard_error(space, redirection):
    space.suite(TOUCH)
    line = f'"$0" -m scorecard run --agent noop --json {redirection}'
    done = subprocess.run(["sh", "-c", line, sys.executable], stdout=subprocess.PIPE, check=False)
    assert (done.returncode, b'"outcome": "fail"' in done.stdout) == (0, True)
