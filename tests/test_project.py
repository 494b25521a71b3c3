"""The docs match the product, the wheel holds all of it, and what earlier releases stored still opens."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def output(*command, **settings):
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True, **settings).stdout


def test_the_command_reference_is_current():
    made = output(sys.executable, ROOT / "scripts/command-reference")
    assert made == (ROOT / "docs/commands.md").read_text(encoding="utf-8"), "see CONTRIBUTING.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    assert page.parent.name != "docs" or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")


def test_the_python_example(tmp_path):
    example = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"))[1]
    assert output(sys.executable, "-c", example, cwd=tmp_path).endswith("1.0 0.0 a\n")


def test_the_speed_benchmarks_floor_is_accepted_by_the_scripted_provider():
    smallest = ("--tasks=1", "--repeat=1", "--rounds=1")
    printed = output(sys.executable, ROOT / "benchmarks/speed.py", "--runner=floor-bubblewrap", *smallest)
    assert "Every runner passed all 1." in printed


def test_the_shipped_suite_matches_its_lock(space):
    assert (ROOT / "tasks.lock").exists()
    assert len(space.json("run", "--suite", ROOT, "--agent", "noop", "--dry-run", status=0)["tasks"]) == 8


def test_the_wheel_holds_every_file_and_its_suite_starts(tmp_path):
    output(Path(sys.executable).with_name("uv"), "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert set(output("git", "ls-files", "scorecard", cwd=ROOT).splitlines()) <= set(wheel.namelist())
        suites = output("git", "ls-files", cwd=ROOT / "suites").splitlines()
        assert {f"scorecard/builtin/{name}" for name in suites} <= set(wheel.namelist())
        assert Path(wheel.filename).stat().st_size < 2_000_000
        wheel.extractall(tmp_path / "site")
    dry_run = ("run", "--suite", "builtin:hard", "--agent", "noop", "--dry-run", "--results", tmp_path / "results")
    assert "power-cut" in output(sys.executable, "-m", "scorecard", *dry_run, cwd=tmp_path / "site")
    output(sys.executable, "-m", "scorecard", "init", tmp_path / "mine", cwd=tmp_path / "site")
    assert "fix-01" in output(
        sys.executable, "-m", "scorecard", "run", "--agent", "noop", "--dry-run", cwd=tmp_path / "mine"
    )


@pytest.mark.parametrize("release", sorted(path.name for path in (ROOT / "tests/data/releases").iterdir()))
def test_what_a_release_stored_still_opens(space, release):
    shutil.copytree(ROOT / "tests/data/releases" / release, space.folder, dirs_exist_ok=True)
    then, now = json.loads((space.folder / "report.json").read_bytes()), space.json("report")
    assert_holds(now, then)
    for row in then["attempts"]:
        assert row["outcome"] in space("show", row["id"], status=0).stdout
    for name in ("text", "markdown", "html", "csv", "junit"):
        assert "calc" in space("report", "--format", name, status=0).stdout
    assert space.json("reverify")["changed"] == []
    (run,) = space.json("run", "--agent", "reference")["runs"]  # refused if the lock no longer matches
    assert space.json("compare", then["runs"][0]["id"], run["id"])["pairs"][0]["tasks"] == 1


def assert_holds(now, then):
    """Fields may be added, and sentences reworded."""
    if isinstance(then, dict):
        for key in then.keys() - {"explanation", "evidence", "advice"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)
