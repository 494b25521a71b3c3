"""A user's program as an agent: what it is given, and what each way of ending means."""

import json
import socket
import threading
from contextlib import nullcontext

import pytest
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE
from support.streaming import KEY, Fail, Say, in_turn
from support.streaming_rig import PRICES, ask, attempt, backend_named, curl

from scorecard.agents import load_definition
from scorecard.agents.command.agent import CommandAgent
from scorecard.errors import AgentError, Cancelled, ModelUnusable, ProviderError, UsageError
from scorecard.gateway import relay
from scorecard.meter import Purse
from scorecard.protocols import Finish
from scorecard.provider import silence
from scorecard.records import ModelSettings

HELLO = in_turn(Say("Hello"))
CALL = f"{curl()} >/dev/null"


def work(backend, command, script=HELLO, **settings):
    with attempt(backend, {"command": command}, script, **settings) as rig:
        return rig.work(), rig


def test_the_prompt_arrives_unchanged_and_the_output_is_the_answer(local):
    prompt = "--help 'a' \"b\" $(touch planted) `c` \\n {d} é\n\n"
    command = f'{CALL}; cat; echo noise >&2; printf "%s|%s" "$SCORECARD_MODEL" "$SCORECARD_PROMPT"'
    with attempt(local, {"command": command}, HELLO, prompt=prompt) as rig:
        assert rig.work() == Finish(f"m|{prompt}", "done")
        assert rig.sandbox.exec("ls -A", timeout=10).text() == ""
    assert rig.of("note")[0]["output"] == "noise\n" and not rig.meter.totals.warnings


def test_a_long_prompt_needs_the_file(local):
    assert work(local, 'wc -c <"$SCORECARD_PROMPT_FILE"', prompt="x" * 200_000)[0].answer.strip() == "200000"
    with pytest.raises(AgentError, match="SCORECARD_PROMPT_FILE"):
        work(local, 'echo "$SCORECARD_PROMPT"', prompt="x" * 200_000)


def test_a_flood_of_output_is_cut_to_its_head_and_tail(local):
    answer = work(local, "echo first; head -c 9000000 /dev/zero | tr '\\0' x; echo last")[0].answer
    assert answer.startswith("first") and answer.endswith("last\n") and "[8000011 bytes left out]" in answer


def test_a_background_process_outlives_the_program_without_holding_it_up(local):
    with attempt(local, {"command": "sleep 600 & echo $!"}, HELLO) as rig:
        finish = rig.work()
        assert rig.sandbox.exec(f"kill -0 {finish.answer}", timeout=10).exit_code == 0
    assert "never called the model" in rig.meter.totals.warnings[0]


@pytest.mark.parametrize(
    ("command", "limits", "message"),
    [
        ("no-such-program", {}, "(?s)status 127 before its first model call.*no-such-program"),
        ("echo Please sign in; sleep 600", {"timeout": 1.5}, "(?s)ran out of time before its first.*Please sign in"),
    ],
)
def test_failing_before_the_first_call_is_an_error(local, command, limits, message):
    with pytest.raises(AgentError, match=message):
        work(local, command, **limits)


@pytest.mark.parametrize(
    ("command", "script", "limits", "stop"),
    [
        (f"{CALL}; exit 3", HELLO, {}, "exit"),
        (f"{CALL}; kill -KILL $$", HELLO, {}, "exit"),
        (f"while {CALL}; do :; done", HELLO, {"max_steps": 2}, "max_steps"),
        (f"while :; do {CALL}; done", HELLO, {"budget": 1}, "budget"),
        (f"trap '' TERM; {CALL}; sleep 600", HELLO, {"timeout": 3}, "timeout"),
        (CALL, in_turn(Fail(400, "prompt is too long")), {}, "context"),
        (f"{CALL}; {CALL}", in_turn(Fail(400, "prompt is too long"), Say("Hello")), {}, "done"),
        (CALL, in_turn(Say("Well", finish="length")), {}, "length"),
        (CALL, in_turn(Say("No", finish="refusal")), {}, "refusal"),
        (f"{curl(model='gone')}; {CALL}", in_turn(Fail(404), Say("Hello")), {}, "done"),
    ],
)
def test_after_a_call_every_ending_is_a_stop(local, command, script, limits, stop):
    with attempt(local, {"command": f"echo $$ >pid; {command}"}, script, **limits) as rig:
        assert rig.work().stop == stop
        assert rig.sandbox.exec('kill -0 "$(cat pid)"', timeout=10).exit_code != 0


@pytest.mark.parametrize(
    ("command", "script", "raised"),
    [
        (f"{CALL}; sleep 600", in_turn(Fail(401)), ModelUnusable),
        (f"{CALL}; true", in_turn(Fail(404)), ModelUnusable),
        (f"{CALL}; {CALL}; true", in_turn(Say("Hello"), Fail(503)), ProviderError),
        (f"{CALL}; {CALL}", in_turn(Say("Hello"), Fail(400)), ProviderError),
        (f"{CALL}; {CALL} -m 2", in_turn(Say("Hello"), Fail(503, headers={"retry-after": "60"})), ProviderError),
        (f"{CALL}; {curl(stream=True)}; true", in_turn(Say("Hello"), Say("Hello", cut=True)), ProviderError),
    ],
)
def test_a_providers_failure_is_never_the_models(local, command, script, raised, monkeypatch):
    monkeypatch.setenv("SCORECARD_RETRIES", "5")  # or an outage would be waited for
    with pytest.raises(raised):
        work(local, command, script)


def test_a_program_that_swaps_the_model_is_reported(local):
    assert work(local, curl(model="small"))[1].meter.totals.warnings == ["The agent `mine` used small in place of m."]


def test_a_rate_limit_takes_none_of_the_agents_time(local):
    limited = Fail(429, headers={"retry-after": "1.5"})
    finish, rig = work(local, CALL, in_turn(limited, limited, Say("Hello")), timeout=2.5)
    assert finish.stop == "done" and rig.of("reply")[0]["t"] > 3


def test_stopping_the_run_ends_the_program_and_its_call(local):
    purse, over = Purse(), threading.Event()

    def interrupt(seen):
        purse.stopping.set()
        over.wait(60)
        return Say("Too late")

    with attempt(local, {"command": CALL}, interrupt, purse=purse) as rig:
        with pytest.raises(Cancelled):
            rig.work()
        over.set()
    assert rig.events[-1]["billed"] and rig.meter.totals.spend.partial


@pytest.mark.parametrize("name", ["relay.pl", "relay.python", "relay.cjs", "relay.sh"])
def test_every_relay_carries_large_calls_side_by_side(docker, monkeypatch, name):
    monkeypatch.setattr(relay, "_RELAYS", {name: relay._RELAYS[name]})
    together = threading.Barrier(3, timeout=60)

    def echo(seen):
        together.wait()
        return Say(seen.body["messages"][0]["content"])

    # BusyBox's wget closes its sending side before it reads.
    wget = 'wget -qO "out$n" --header "x-api-key: $SCORECARD_API_KEY" --post-file "$SCORECARD_TOOLS/$n"'
    curls = 'curl -so "out$n" -H "x-api-key: $SCORECARD_API_KEY" -d "@$SCORECARD_TOOLS/$n"'
    image, client = (BUSYBOX_IMAGE, wget) if name == "relay.sh" else (PYTHON_IMAGE, curls)
    texts = {number: f"{number}é" * 10_000 for number in "123"}
    definition = {
        "files": {number: json.dumps(ask("chat", text=text)[1]) for number, text in texts.items()},
        "command": f'for n in 1 2 3; do {client} "$SCORECARD_API_BASE/v1/chat/completions" & done; wait\n'
        "for n in 1 2 3; do cat out$n; echo; done",
    }
    with attempt(docker, definition, echo, image=image) as rig:
        replies = [json.loads(line) for line in rig.work().answer.splitlines()]
    assert [reply["choices"][0]["message"]["content"] for reply in replies] == list(texts.values())


def test_an_image_with_no_way_to_relay_is_named(local, monkeypatch):
    monkeypatch.setattr(relay, "_RELAYS", {"relay.pl": ("false", "perl {}")})
    with pytest.raises(AgentError, match="perl, python3, node or BusyBox"):
        work(local, "true")


@pytest.mark.parametrize(("name", "image"), [("docker", PYTHON_IMAGE), ("bubblewrap", None)])
def test_the_gateway_is_the_only_way_out_and_the_key_is_not_inside(name, image):
    with backend_named(name) as backend, socket.create_server(("127.0.0.1", 0)) as listener:
        direct = f"curl -sm 5 http://127.0.0.1:{listener.getsockname()[1]}; echo $?"
        look = 'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rah "" "$HOME"'
        finish, rig = work(backend, f"{CALL}; {direct}; {look}; true", image=image)
    assert finish.answer.startswith("7\n") and len(rig.of("reply")) == 1
    assert "SCORECARD_API_KEY=scorecard-" in finish.answer and KEY not in finish.answer


@pytest.mark.parametrize(
    ("agent", "settings", "message"),
    [
        ("claude", {"name": "openai/m"}, "speaks only anthropic.*anthropic/NAME"),
        ("codex", {"name": "gemini/m"}, "speaks only openai-responses"),
        ("gemini", {"name": "ollama/m"}, "speaks only gemini"),
        ("antigravity", {"name": "anthropic/m"}, "speaks only gemini"),
        ("claude", {"name": "anthropic/m", "params": {"seed": 1}}, "cannot add --param seed.*temperature"),
    ],
)
def test_what_a_program_cannot_do_is_refused_before_any_spend(agent, settings, message):
    with pytest.raises(UsageError, match=message):
        CommandAgent(load_definition(agent), ModelSettings(**settings), PRICES)


def test_a_stalled_provider_is_not_the_programs_timeout(local, monkeypatch):
    monkeypatch.setattr(silence, "SHORTEST_STALL", 0)
    released = threading.Event()
    replies = iter([lambda: released.wait(120) and Say("Too late."), lambda: Say("Hello")])
    finish, rig = work(local, CALL, lambda seen: next(replies)(), timeout=4)
    released.set()
    assert finish.stop == "done" and "No output came" in rig.of("failure")[0]["error"]


@pytest.mark.parametrize(
    ("model", "effort", "refusal"),
    [("claude-sonnet-5-5", "high", None), ("claude-haiku-4-5", "high", "no levels"), ("x", "lots", "is one of")],
)
def test_the_claude_preset_takes_an_effort(model, effort, refusal):
    settings = ModelSettings(name=f"anthropic/{model}", params={"reasoning_effort": effort})
    with pytest.raises(UsageError, match=refusal) if refusal else nullcontext():
        assert CommandAgent(load_definition("claude"), settings, PRICES).name == "claude"
