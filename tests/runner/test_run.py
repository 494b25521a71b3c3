"""`scorecard run` as a user types it."""

import json
import os
import resource
import subprocess
import sys
import threading
from functools import partial
from importlib import resources

import jsonschema
import pexpect
import pyte
import pytest
from support.engine import BUSYBOX_IMAGE, containers_of, docker, use_engine
from support.provider import Http, Say, bash, steps
from support.workspace import DOLLAR_A_TOKEN, FIX, TOUCH, calc_task

import scorecard

SOLVE = steps(bash("touch done"), "Done.")


def test_a_run_records_what_the_provider_saw_and_billed(space):
    space.suite(calc_task(), prices={"scripted": {"input": 1, "cached": 0.1, "output": 10}})
    usage = {"input": 1000, "cached": 5000, "output": 100}
    space.provider.script = steps(Say("Looking.", [bash(FIX)], usage), Say("Fixed.", usage=usage))
    result = space.run("--repeat", "4", "--label", "first try", status=0)
    (run,), row = result["runs"], result["attempts"][0]
    assert sum(request.turn == 0 for request in space.provider.requests) == 4
    assert (run["counts"]["pass"], run["pass_rate"], run["false_fix_rate"], run["label"]) == (4, 1, 0, "first try")
    assert run["tokens"]["total"] == space.provider.tally["total"]
    assert (row["turns"], row["tool_calls"], row["context_tokens"]) == (3, {"bash": 1}, 12_000)
    assert row["cost_usd"] == pytest.approx(0.005)
    assert space.file(row, "answer.md").read_text(encoding="utf-8") == "Fixed."
    assert "+    return a + b" in space.file(row, "changes.patch").read_text(encoding="utf-8")
    assert space.json("report") == result
    schema = resources.files("scorecard.archive").joinpath("rows.schema.json").read_bytes()
    jsonschema.validate(result, json.loads(schema))
    for path in (space.folder / "results").rglob("*.json"):
        assert json.loads(path.read_bytes())["schema"] == 1


def test_models_are_interleaved_repetition_by_repetition(space):
    space.suite(TOUCH | {"id": "a", "prompt": "a"}, TOUCH | {"id": "b", "prompt": "b"})
    result = space.run("--model", "openai/other", "--repeat", "2", "--jobs", "1")
    assert [run["model"] for run in result["runs"]] == ["openai/scripted", "openai/other"]
    one_repetition = [("a", "scripted"), ("a", "other"), ("b", "scripted"), ("b", "other")]
    assert [(request.prompt, request.model) for request in space.provider.requests] == one_repetition * 2


def test_the_baselines_on_the_quick_suite(space):
    agents = ["--agent", "reference", "--agent", "wrong", "--agent", "noop"]
    runs = space.json("run", "--suite", "builtin:quick", "--repeat", "1", *agents, status=1)["runs"]
    assert [(run["counts"]["pass"], run["counts"]["regressed"], run["counts"]["fail"]) for run in runs] == [
        (10, 0, 0),
        (0, 10, 0),
        (0, 0, 10),
    ]
    assert all(run["baseline"] and run["cost_usd"] is None for run in runs)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--model"),
        (["--model", "anthropic/claude-sonnet-4-5"], "ANTHROPIC_API_KEY"),
        (["--agent", "noop", "--task", "touch", "--task", "tuoch"], "Did you mean `touch`"),
        (["--agent", "leen", "--model", "openai/x"], "Did you mean `lean`"),
        (["--agent", "reference"], "none of these has one"),
        (["--agent", "noop", "--suite", "nowhere.yml"], "nowhere.yml"),
        (["--agent", "noop", "--repeat", "0"], "--repeat"),
        (["--agent", "noop", "--fail-under", "80"], "80%"),
        (["--agent", "noop", "--param", "temperature"], "NAME=VALUE"),
        (["--agent", "noop", "--backend", "docker"], "Docker"),
        (["--model", "openai/unpriced", "--api-base", "http://127.0.0.1:9/v1", "--budget", "$1"], "prices:"),
    ],
)
def test_a_refusal_names_the_remedy_and_runs_nothing(space, monkeypatch, flags, message):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{space.folder}/no.sock")
    space.suite(TOUCH)
    result = space("run", *flags, status=2)
    assert message in result.stderr
    assert not result.stdout
    assert not list(space.folder.glob("results/*/run.json"))


def test_with_no_engine_the_next_backend_is_used_and_named(space, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{space.folder}/no.sock")
    monkeypatch.delenv("SCORECARD_BACKEND")
    space.suite(TOUCH)
    errors = space("run", "--agent", "noop", status=0).stderr
    assert "Not using docker" in errors and "on bubblewrap" in errors
    monkeypatch.setattr("shutil.which", lambda name, *more, **settings: None if name == "bwrap" else f"/bin/{name}")
    assert "No backend" in space("run", *space.provider.flags(), status=2).stderr
    assert "on local" in space("run", "--agent", "noop", status=0).stderr


def test_errors_are_left_out_of_the_rate(space):
    space.suite(TOUCH)
    space.provider.script = lambda request: SOLVE if request.number < 2 else Http(500)
    result = space("run", *space.provider.flags(), "--repeat", "8", "--jobs", "1", status=3)
    assert "1 of 1 decided, 8 planned" in " ".join(result.stdout.split())
    assert "scorecard run --resume" in result.stderr
    assert space.json("report")["runs"][0]["counts"]["error"] == 7


def test_fail_under(space):
    space.suite(TOUCH)
    assert "under the 80%" in space("run", "--agent", "noop", "--fail-under", "0.8", status=1).stderr
    space.provider.script = SOLVE
    space.run("--fail-under", "0.8", status=0)


def test_a_budget_stops_an_attempt_and_its_work_is_graded(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    space.provider.script = Say(calls=[bash("touch done")], usage={"output": 1})
    (row,) = space.run("--budget", "2.50")["attempts"]
    assert (row["outcome"], row["stop"], row["cost_usd"]) == ("pass", "budget", 3)


def test_a_dry_run_shows_defaults_and_estimates_from_earlier_runs(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    shown = " ".join(space("run", *space.provider.flags(), "--dry-run", status=0).stdout.split())
    assert "timeout 15m" in shown and "max_steps 50" in shown and "Backend: bubblewrap" in shown
    assert not space.provider.requests and not (space.folder / "results").exists()
    assert "projected at about $40.00" in space("run", *space.provider.flags(), "--repeat", "2").stderr
    assert space.run("--dry-run", "--repeat", "5")["runs"][0]["estimate"]["cost_usd"] == 100


@pytest.mark.parametrize("backend", ["docker", "bubblewrap", "local"])
def test_no_host_variable_or_linked_file_gets_in_or_out(space, monkeypatch, backend):
    use_engine()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-marker-key")
    space.write({"outside": "marker-text", "project/a": "a"})
    (space.folder / "project/link").symlink_to(space.folder / "outside")
    task = {"id": "t", "sandbox": "project", "prompt": "Go.", "verify": "test -L mine", "env": {"GIVEN": "yes"}}
    read = "" if backend == "local" else "cat link;"
    row = space.attempt(task, f"env; {read} ln -s {space.folder}/outside mine", flags=["--backend", backend])
    stored = b"".join(path.read_bytes() for path in (space.folder / "results").rglob("*") if path.is_file())
    assert row["outcome"] == "pass"
    assert b"GIVEN=yes" in stored and b"marker-text" not in stored and b"sk-marker-key" not in stored
    assert not containers_of(os.getpid())


def test_a_dockerfile_is_rebuilt_when_a_file_that_it_copies_changes(space):
    use_engine()
    dockerfile = f"FROM {BUSYBOX_IMAGE}\nCOPY word /word\nENV FROM_IMAGE=yes\nUSER 1234\n"
    task = TOUCH | {"dockerfile": "image/Dockerfile", "verify": "grep -q new-yes done"}
    for word, outcome in (("old", "fail"), ("new", "pass")):
        space.write({"image/Dockerfile": dockerfile, "image/word": word})
        row = space.attempt(task, 'echo "$(cat /word)-$FROM_IMAGE" > done', flags=["--backend", "docker"])
        assert row["outcome"] == outcome, row["explanation"]


def test_a_container_removed_from_outside_is_an_error_and_keeps_its_transcript(space):
    use_engine()

    def remove_it(request):
        docker("rm", "--force", *containers_of(os.getpid()))
        return bash("touch done")

    space.suite(TOUCH)
    space("run", "--agent", "noop", "--backend", "docker")
    space.provider.script = remove_it
    (row,) = space.run("--backend", "docker", status=3)["attempts"]
    assert (row["outcome"], row["reason"]) == ("error", "sandbox")
    assert space.events(row, "reply")


def test_odd_bytes_and_an_ascii_terminal(space):
    space.suite(TOUCH | {"title": "Café"})
    odd = "[/x] <b> `x` \x1b[31m \ud83d"
    row = space.attempt(TOUCH | {"title": "Café"}, "printf '\\377\\0'; touch done $(printf 'a\\377')", answer=odd)
    assert row["outcome"] == "pass"
    assert "\\xff" in space.events(row, "result")[0]["text"]
    ascii_only = os.environ | {
        "PYTHONIOENCODING": "ascii",
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
    }
    for words in (["run", "--agent", "noop"], ["run", "--agent", "noop", "--dry-run"], ["show", row["id"]]):
        process = space.spawn(*words, env=ascii_only)
        shown, errors = process.communicate()
        assert process.returncode == 0, errors
        assert "\x1b" not in shown


@pytest.mark.parametrize("words", [["--help"], ["report"], ["list"]])
def test_reading_needs_no_heavy_import_and_no_socket(space, words):
    space.suite(TOUCH)
    space("run", "--agent", "noop", status=0)
    program = (
        "import atexit, sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and print('SOCKET'))\n"
        "atexit.register(lambda: print('HEAVY', {'litellm', 'docker'} & set(sys.modules)))\n"
        "from scorecard.cli import main; main()"
    )
    shown = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, encoding="utf-8", check=True)
    assert "HEAVY set()" in shown.stdout
    assert "SOCKET" not in shown.stdout


@pytest.mark.slow
def test_many_jobs_are_not_held_to_a_low_limit_on_open_files(space):
    space.suite(TOUCH)
    all_started = threading.Barrier(24, timeout=120)
    space.provider.script = lambda request: (all_started.wait(), "Done.")[1]
    words = ["run", *space.provider.flags(), "--json", "--repeat", "24", "--jobs", "24"]
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (40, 1024))
    output, errors = space.spawn(*words, preexec_fn=few_files).communicate()
    assert output and json.loads(output)["runs"][0]["counts"]["fail"] == 24, errors


def test_the_grid_fills_in_on_a_terminal(space):
    space.suite(TOUCH, prices=DOLLAR_A_TOKEN)
    space.provider.script = lambda request: SOLVE if request.number < 2 else Say("Late.", delay=60)
    words = ["-m", "scorecard", "run", *space.provider.flags(), "--repeat", "3", "--jobs", "1"]
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    child = pexpect.spawn(sys.executable, words, env=environment, encoding="utf-8", timeout=90, dimensions=(40, 100))
    child.expect(r"1 of 3, \$40.00 spent, about .* left")
    screen = pyte.Screen(100, 40)
    pyte.Stream(screen).feed(child.before)
    assert any(line.split()[:2] == ["touch", "✓"] and line.split()[-1] == "·" for line in screen.display)
    child.sendintr()
    child.expect("scorecard run --resume 2")
    child.expect(pexpect.EOF)
    assert child.wait() == 130


def test_the_python_api(space):
    space.suite(TOUCH)
    space.provider.script = SOLVE
    said = []
    model, idle = scorecard.run(
        scorecard.load_suite(),
        model="openai/scripted",
        agent=["lean", "noop"],
        api_base=space.provider.api_base(),
        repeat=4,
        backend="bubblewrap",
        progress=said.append,
    )
    assert (model.pass_rate, idle.pass_rate) == (1, 0)
    assert scorecard.load_run("lean").attempts == model.attempts
    assert scorecard.compare(model, "noop").pairs[0].verdict == "a"
    assert any("on bubblewrap" in line for line in said)
    with pytest.raises(scorecard.ScorecardError, match="No run"):
        scorecard.load_run("absent")


def test_half_a_surrogate_pair_is_spelled_out(space):
    space.suite(TOUCH)
    space.provider.script = lambda request: Say("cut \ud83d", [] if request.turn else [bash("touch done")])
    (row,) = space.run()["attempts"]
    assert row["outcome"] == "pass"
    assert space.file(row, "answer.md").read_text(encoding="utf-8").strip() == "cut \\ud83d"
