"""The vendors' real programs, installed from npm, in a real sandbox, against a scripted provider."""

import json
import subprocess
import sys

import pytest
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE, use_engine
from support.streaming import KEY, Fail, Say, StreamingProvider, conversation
from support.streaming_rig import attempt

from scorecard.agents import load_definition
from scorecard.errors import AgentError, ModelUnusable

FIX = Say("Fixing it.", run="sed -i 's/a - b/a + b/' add.sh")
LOOK = Say(run='cat /proc/[0-9]*/environ | tr "\\0" "\\n" | grep KEY | sort -u; grep -rahs sk-rea[l] ~ /tmp; exit 3')
SUITE = [
    {
        "id": "add",
        "prompt": "--sum is wrong. Fix it.",
        "files": {"add.sh": "a=$1 b=$2; echo $((a - b))\n"},
        "verify": 'test "$(sh add.sh 2 3)" = 5',
    }
]
slow = pytest.mark.slow
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def one_cache_for_all(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path_factory.getbasetemp() / "vendor-cache"))


def scorecard(folder, *arguments):
    use_engine()
    (folder / "tasks.yml").write_text(json.dumps(SUITE), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "scorecard", *arguments], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert KEY not in done.stdout + done.stderr
    return done


def run(folder, script, model, *flags):
    with StreamingProvider(script) as provider:
        base = provider.base(model.partition("/")[0])
        done = scorecard(folder, "run", "--model", model, "--api-base", base, "--repeat", "1", "--json", *flags)
    assert all(KEY in str(seen.headers) for seen in provider.seen)
    assert not [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    return json.loads(done.stdout), done.stderr


def check_pass(folder, row, shell):
    assert (row["outcome"], row["stop"], row["turns"], row["tool_calls"]) == ("pass", "done", 4, {shell: 2})
    assert [row["tokens"][name] for name in ("input", "cached", "output", "total")] == [300, 3000, 60, 3360]
    assert not row["warnings"]  # so the program's own count agreed
    kept = folder / "results" / row["id"]
    events = [json.loads(line) for line in (kept / "transcript.jsonl").read_text(encoding="utf-8").splitlines()]
    results = [event for event in events if event["type"] == "result"]
    assert [result["exit_code"] for result in results] == [0, 3]
    assert "SCORECARD_API_KEY=" in results[1]["text"] and "[key]" not in results[1]["text"]
    assert sum(SUITE[0]["prompt"] in event["text"] for event in events if event["type"] == "message") == 1
    assert (kept / "answer.md").read_text(encoding="utf-8").strip() == "It adds."
    assert list(json.loads((kept / "changes.json").read_bytes())["files"]) == ["add.sh"]
    assert not any("thread" in event for event in events)


def test_claude_code_beside_our_own_agent(tmp_path):
    script = conversation(FIX, LOOK, Say("It adds."))
    flags = ("--agent", "claude", "--agent", "lean", "--backend", "docker")
    report, _ = run(tmp_path, script, "anthropic/claude-sonnet-4-5", *flags)
    rows = {row["agent"]: row for row in report["attempts"]}
    check_pass(tmp_path, rows["claude"], "Bash")
    assert rows["claude"]["cost_usd"] == rows["lean"]["cost_usd"] > 0
    assert (
        "2.1.358"
        in json.loads((tmp_path / "results" / rows["claude"]["run"] / "run.json").read_bytes())["versions"].values()
    )
    compared = scorecard(tmp_path, "compare", *(each["id"] for each in report["runs"]), "--json")
    assert json.loads(compared.stdout)["pairs"][0]["tasks"] == 1
    assert "sed -i" in scorecard(tmp_path, "show", rows["claude"]["id"]).stdout


@slow
@pytest.mark.parametrize(
    ("agent", "model", "shell", "flags"),
    [
        ("claude", "anthropic/m", "Bash", "--backend bubblewrap --setup-network host"),
        ("codex", "openai/gpt-5.5", "exec_command", "--backend docker"),
        ("codex", "openai/m", "exec_command", "--backend bubblewrap --setup-network host"),
        ("gemini", "gemini/gemini-2.5-pro", "run_shell_command", "--backend docker"),
        ("openclaw", "anthropic/claude-sonnet-4-5", "exec", "--backend docker"),
        ("openclaw", "openai/gpt-5.5", "exec", "--backend docker"),
        ("openclaw", "openrouter/maker/m", "exec", "--backend docker"),
    ],
)
def test_each_program_works_through_to_a_pass(tmp_path, monkeypatch, agent, model, shell, flags):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    report, _ = run(tmp_path, conversation(FIX, LOOK, Say("It adds.")), model, "--agent", agent, *flags.split())
    check_pass(tmp_path, report["attempts"][0], shell)


@pytest.mark.slow
def test_claude_codes_sub_agent_is_a_thread_and_is_paid_for(docker):
    task = {"description": "Look", "prompt": "List the files.", "subagent_type": "Explore", "run_in_background": False}
    main, helper = conversation(Say(call=("Agent", task)), Say("Done.")), conversation(Say(run="ls"), Say("None."))

    def script(seen):
        return (helper if task["prompt"] in str(seen.body["messages"][0]) else main)(seen)

    with attempt(docker, load_definition("claude"), script, "anthropic", PYTHON_IMAGE) as rig:
        assert rig.work().answer == "Done."
    assert [reply.get("thread") for reply in rig.of("reply")] == [None, "side-1", "side-1", None]
    assert rig.meter.totals.spend.tokens.total == 4 * 1120 and not rig.meter.totals.warnings


PROGRAMS = [
    ("claude", "anthropic"),
    pytest.param("codex", "openai", marks=slow),
    pytest.param("gemini", "gemini", marks=slow),
    pytest.param("openclaw", "anthropic", marks=slow),
]


@pytest.mark.parametrize(("agent", "provider"), PROGRAMS)
def test_a_step_limit_stops_a_program_and_keeps_its_work(docker, agent, provider):
    script, env = conversation(Say(run='echo "$PATH" >path')), {"PATH": "/venv/bin:/usr/local/bin:/usr/bin:/bin"}
    with attempt(
        docker, load_definition(agent), script, provider, PYTHON_IMAGE, env=env, max_steps=2, timeout=600
    ) as rig:
        assert rig.work().stop == "max_steps"
        path = rig.sandbox.exec("cat path", timeout=60).text().strip().split(":")
    assert len(rig.provider.seen) == 2
    assert path.index("/venv/bin") < path.index("/usr/bin")  # the task's own toolchain comes first


@pytest.mark.parametrize(("agent", "provider"), PROGRAMS)
def test_an_unknown_model_is_an_error(docker, agent, provider):
    script = conversation(Fail(404, "No such model", code="not_found_error"))
    with (
        attempt(docker, load_definition(agent), script, provider, PYTHON_IMAGE, timeout=600) as rig,
        pytest.raises(ModelUnusable, match="No such model"),
    ):
        rig.work()


def test_a_program_that_cannot_start_in_the_image_is_an_error(docker):
    with (
        attempt(docker, load_definition("claude"), conversation(FIX), "anthropic", BUSYBOX_IMAGE) as rig,
        pytest.raises(AgentError, match="before its first model call"),
    ):
        rig.work()


@slow
def test_codex_needs_no_more_than_busybox(docker):
    script = conversation(Say(run="echo works"), Say("Done."))
    with attempt(docker, load_definition("codex"), script, "openai", BUSYBOX_IMAGE) as rig:
        assert rig.work().answer == "Done."
    assert rig.of("result")[0]["text"].endswith("works\n")


@slow
def test_codex_runs_its_tools_from_a_script_for_newer_models(tmp_path):
    code = f"await tools.exec_command({json.dumps({'cmd': FIX.run})})"
    script = conversation(Say(call=("exec", code)), Say("It adds."))
    (row,) = run(tmp_path, script, "openai/gpt-6-astra", "--agent", "codex", "--backend", "docker")[0]["attempts"]
    assert (row["outcome"], row["tool_calls"], row["warnings"]) == ("pass", {"exec": 1}, [])
