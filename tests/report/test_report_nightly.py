"""`install ci`: the workflow under actionlint, and its shell steps run against a scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from support.archives import add_run
from support.provider import Http, bash, steps
from support.workspace import TOUCH

import scorecard
from scorecard.records import ModelSettings
from scorecard.report.nightly import BASELINE, WORKFLOW, source

CHECKOUT = Path(scorecard.__file__).parents[1]
PRICES = {"scripted": {"input": 1, "output": 1}}
SOLVES = steps(bash("touch done"), "Done.")


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], encoding="utf-8").strip()


@pytest.fixture
def project(space):
    git(space.folder, "init", "-q")
    space.suite(TOUCH, repeat=4, prices=PRICES)
    return space


def job_of(project):
    return yaml.safe_load((project.folder / WORKFLOW).read_text(encoding="utf-8"))["jobs"]["scorecard"]


def night(project, scratch, *, path="", skip=("Install scorecard",)):
    """Run the shell steps as GitHub does: their statuses, the job summary, and the files of the artifact."""
    job = job_of(project)
    scratch.mkdir()
    summary = scratch / "summary.md"
    known = {"secrets.OPENAI_API_KEY": "the-secret", "runner.temp": str(scratch)}

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: known.get(match[1], ""), text)

    base = os.environ | {"RUNNER_TEMP": str(scratch), "GITHUB_STEP_SUMMARY": str(summary)}
    base["PATH"] = os.pathsep.join(filter(None, [str(path), str(Path(sys.executable).parent), base["PATH"]]))
    statuses = {}
    for step in job["steps"]:
        due = "always()" in step.get("if", "") or not any(statuses.values())
        if "run" in step and due and step["name"] not in skip:
            own = {name: filled(value) for name, value in (job["env"] | step.get("env", {})).items()}
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            statuses[step["name"].split()[0]] = subprocess.run(shell, env=base | own).returncode
    upload = job["steps"][-1]
    assert upload["if"] == "always()"
    uploaded = {file.name for folder in filled(upload["with"]["path"]).split() for file in Path(folder).rglob("*")}
    return statuses, summary.read_text(encoding="utf-8") if summary.exists() else "", uploaded


def test_a_good_night_then_one_worse_than_the_baseline(project, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("runner")
    project("install", "ci", *project.provider.flags(), status=0)
    project.provider.script = SOLVES
    statuses, summary, uploaded = night(project, scratch / "1")
    assert statuses == {"Run": 0, "Write": 0, "Compare": 0}
    assert "4 of 4 decided" in summary
    assert {"report.json", "report.html", "transcript.jsonl"} <= uploaded
    assert {request.key for request in project.provider.requests} == {"the-secret"}
    (run,) = (scratch / "1/results").glob("*/run.json")
    settings = json.loads(run.read_bytes())["settings"]
    assert (settings["budget"], settings["total_budget"]) == (0.5, 2)

    project(
        "export", "latest", "--results", scratch / "1/results", "--format", "bundle", "--output", BASELINE, status=0
    )
    project.provider.script = "I did nothing."
    statuses, summary, uploaded = night(project, scratch / "2")
    assert statuses == {"Run": 0, "Write": 0, "Compare": 1}
    assert "by 100 points" in summary
    assert "compare.html" in uploaded


@pytest.mark.slow
def test_a_night_of_errors_fails_and_is_still_reported(project, tmp_path_factory):
    project("install", "ci", *project.provider.flags(), "--repeat", "1", status=0)
    project.provider.script = Http(500)
    statuses, summary, uploaded = night(project, tmp_path_factory.mktemp("runner") / "1")
    assert statuses == {"Run": 3, "Write": 0, "Compare": 0}
    assert "1 error" in summary
    assert {"report.json", "report.html"} <= uploaded


def test_with_no_argument_it_names_the_variables_and_stops_until_they_are_set(project, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(source, "installed_from", dict)
    said = project("install", "ci", status=0).stdout
    for part in ("gh variable set SCORECARD_MODEL", "gh variable set SCORECARD_SOURCE", "gh secret set OPENAI_API_KEY"):
        assert part in said
    assert "A night costs at most $2.00 (1 task x 4 repetitions" in said
    assert night(project, tmp_path / "1", skip=())[0]["Install"] == 2
    statuses, summary, _ = night(project, tmp_path / "2")
    assert (statuses["Run"], summary.split(".")[0]) == (2, "Nothing was run")
    assert re.search("::error::.*SCORECARD_SOURCE.*::error::.*SCORECARD_MODEL", capfd.readouterr().out, re.DOTALL)


@pytest.mark.slow
def test_the_install_step_installs_a_scorecard_that_runs_the_rest(project, tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("runner")
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    (packages,) = (scratch / "venv/lib").glob("*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    build = [scratch / "venv/bin/python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", CHECKOUT]
    subprocess.run(build, check=True)
    monkeypatch.setenv("PIP_NO_DEPS", "1")
    monkeypatch.setenv("PIP_IGNORE_INSTALLED", "1")
    project("install", "ci", *project.provider.flags(), "--source", *Path("dist").glob("*.whl"), status=0)
    project.provider.script = SOLVES
    statuses, _, uploaded = night(project, scratch / "1", path=scratch / "venv/bin", skip=())
    assert statuses == {"Install": 0, "Run": 0, "Write": 0, "Compare": 0}
    assert "report.html" in uploaded
    assert (packages / "scorecard/report/nightly/workflow.yml.j2").exists()


@pytest.mark.parametrize(
    "flags",
    [[], ["--model", "anthropic/it's: #1", "--agent", "lean", "--source", "./a b.whl"], ["--lineup", "lineup.yml"]],
)
def test_actionlint_passes_it(project, flags):
    project.write({"lineup.yml": "- {label: a b, model: anthropic/x}\n- {label: c, model: openai/y}\n"})
    assert shutil.which("actionlint"), "This test needs actionlint on PATH. scripts/test installs it."
    project("install", "ci", *flags, status=0)
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "")


def test_it_takes_the_last_model_of_ones_own_with_its_settings(project, archive):
    settings = ModelSettings(name="anthropic/mine", params={"temperature": 0}, cache=False)
    add_run(archive, {"a": "P"}, model=settings.name, agent="lean", model_settings=settings)
    add_run(archive, {"a": "P"}, model="openai/a-strangers", settings={"bundled": True})
    add_run(archive, {"a": "P"}, agent="noop", baseline=True, model_settings=None)
    assert "gh secret set ANTHROPIC_API_KEY" in project("install", "ci", status=0).stdout
    job = job_of(project)
    assert job["env"]["MODEL"] == "anthropic/mine"
    assert "--agent lean --param temperature=0 --no-cache" in job["steps"][3]["run"]


def test_it_writes_at_the_repositorys_root_and_never_overwrites(project, monkeypatch):
    project.write({"evals/tasks.yml": yaml.safe_dump([TOUCH])})
    monkeypatch.chdir("evals")
    project("install", "ci", status=0)
    assert job_of(project)["env"]["SUITE"] == "evals/tasks.yml"
    project.write({WORKFLOW: "mine"})
    assert "exists" in project("install", "ci", status=2).stderr
    assert (project.folder / WORKFLOW).read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "${{ github.token }}"],
        ["--api-base", "http://me:word@localhost"],
        ["--baseline", ".."],
        ["--budget", "0"],
    ],
)
def test_bad_input_writes_nothing(project, flags):
    project("install", "ci", *flags, status=2)
    assert not (project.folder / ".github").exists()


def test_the_source_is_where_this_release_came_from(tmp_path):
    root, clone = tmp_path / "project", tmp_path / "a clone"
    for folder in (root, clone):
        git(tmp_path, "init", "-q", folder)
        git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    pinned = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}

    def found(url, **record):
        return source.source_for_pip({"url": url, **record}, root)

    assert found("https://token@example.com/s.git", **pinned) == "git+https://example.com/s.git@abc123"
    assert found("https://example.com/s.whl") == "https://example.com/s.whl"
    assert found(root.as_uri()) == "."
    assert found(clone.as_uri()) is None
    (root / "s.whl").touch()
    assert found((root / "s.whl").as_uri()) is None
    git(root, "add", "s.whl")
    assert found((root / "s.whl").as_uri()) == "./s.whl"
    git(clone, "remote", "add", "origin", "git@github.com:o/s.git")
    assert found(clone.as_uri()) == f"git+https://github.com/o/s.git@{git(clone, 'rev-parse', 'HEAD')}"
    assert found(clone.as_uri(), **pinned) == "git+https://github.com/o/s.git@abc123"


def test_a_model_with_no_price_gets_a_block_to_paste(project):
    assert "prices:" in project("install", "ci", "--model", "openai/unpriced", status=0).stdout
    assert "prices:" not in project("install", "ci", "--model", "openai/scripted", "--output", "other.yml").stdout


@pytest.mark.slow
def test_a_lineup_is_run_whole_and_each_label_is_held_to_its_baseline(project, tmp_path_factory):
    entries = "- {label: it's plain}\n- {label: notes, overlay: notes, budget: 1}\n"
    project.write({"lineup.yml": entries, "notes/AGENTS.md": "Be idle.\n"})
    flags = (*project.provider.flags(), "--lineup", "lineup.yml")
    assert "at most $6.00" in project("install", "ci", *flags, status=0).stdout
    project.provider.script = SOLVES
    project("run", *flags, status=0)
    project("export", "notes", "--output", BASELINE, status=0)
    project.provider.script = lambda request: "No." if "Be idle." in request.system else SOLVES
    statuses, summary, uploaded = night(project, tmp_path_factory.mktemp("runner") / "1")
    assert statuses == {"Run": 0, "Write": 0, "Compare": 1}
    assert summary.count("by 100 points") == 2
    assert "report.html" in uploaded


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("bedrock/us.anthropic.claude-sonnet-5-5", {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"}),
        ("vertex_ai/gemini-3.8-flash", {"VERTEXAI_CREDENTIALS", "VERTEXAI_PROJECT", "VERTEXAI_LOCATION"}),
        ("azure/mine", {"AZURE_API_KEY", "AZURE_API_BASE"}),
    ],
)
def test_a_cloud_gets_its_own_variables(project, model, variables):
    said = project("install", "ci", "--model", model, status=0).stdout
    assert set(re.findall(r"gh secret set (\w+)", said)) == variables
    job_steps = {step.get("name"): step for step in job_of(project)["steps"]}
    assert variables <= set(job_steps["Run the suite"]["env"])
    assert ("google-auth" in job_steps["Install scorecard"]["run"]) == model.startswith("vertex")
