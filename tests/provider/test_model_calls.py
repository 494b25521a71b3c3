import copy
import json
import os
import subprocess
import sys

import pytest
from support.conversation import DOLLAR_A_TOKEN, HELLO, Recorder, after, ask
from support.provider import ROUTES, Http, Say, bash

from scorecard.provider import open_model
from scorecard.provider.usage import Prices
from scorecard.records import ModelSettings, Tokens

each_route = pytest.mark.parametrize("route", ROUTES)


@each_route
def test_a_reply_is_recorded_with_the_providers_own_counts(provider, route):
    provider.script = Say("Looking.", [bash("ls")], {"input": 100, "cached": 2000, "reasoning": 7, "output": 30})
    meter = Recorder()
    reply = ask(provider.settings(route), meter, prices={"scripted": {"input": 10, "cached": 1, "output": 100}})
    assert (reply.text, reply.finish, reply.calls[0].name) == ("Looking.", "stop", "bash")
    assert json.loads(reply.calls[0].arguments) == {"command": "ls"}
    assert [event["type"] for event in meter.events] == ["request", "reply"]
    assert meter.totals.spend.tokens == Tokens(100, 2000, None, 7, 30, 2137)
    assert meter.totals.spend.cost_usd == pytest.approx(0.0067)
    assert meter.events[1]["model"] == "scripted"
    assert "2000" in json.dumps(meter.events[1]["usage"])


@each_route
def test_a_reply_without_usage_is_used_and_its_cost_is_unknown(provider, route):
    provider.script, meter = Say("Hi.", [bash("ls")], usage=None, thinking="Hm."), Recorder(budget=1)
    reply = ask(provider.settings(route), meter, prices=DOLLAR_A_TOKEN)
    assert (reply.text, reply.calls[0].name, len(provider.requests)) == ("Hi.", "bash", 1)
    spend = meter.totals.spend
    assert (spend.tokens, spend.cost_usd, spend.partial) == (Tokens(), None, True)
    assert "budget does not count it" in meter.totals.warnings[0]
    ask(provider.settings(route), messages=after(reply))
    assert provider.requests[1].last == "ok"
    assert route == "openai" or "c2lnbmVk" in json.dumps(provider.requests[1].body)


@pytest.mark.parametrize(("prices", "cost"), [({}, None), ({"scripted": {"input": 0, "output": 0}}, 0)])
def test_no_price_is_not_a_price_of_nothing(provider, prices, cost):
    meter = Recorder()
    ask(provider.settings(), meter, prices=prices)
    assert meter.totals.spend.cost_usd == cost


@pytest.mark.parametrize(
    ("route", "signed"),
    [
        ("anthropic", {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}),
        ("gemini", {"thoughtSignature": "c2lnbmVk"}),
    ],
)
def test_signed_thinking_goes_back_unchanged_and_is_archived(provider, route, signed):
    provider.script, meter = Say(calls=[bash("ls")], thinking="Let me see."), Recorder()
    messages = after(ask(provider.settings(route), meter))
    before = copy.deepcopy(messages)
    ask(provider.settings(route), messages=messages)
    turn = provider.requests[1].messages[1]
    assert any(signed.items() <= part.items() for part in turn.get("content") or turn["parts"])
    assert messages == before
    assert meter.of("reply")[0]["reasoning"] == "Let me see."
    assert "c2lnbmVk" in json.dumps(meter.of("reply")[0]["message"])


@each_route
def test_the_same_question_is_asked_anew_each_time(provider, route):
    provider.script = lambda request: f"Answer {request.number}."
    assert len({ask(provider.settings(route)).text for _ in range(4)}) == 4


@pytest.mark.parametrize(
    ("route", "cache", "marks"),
    [("anthropic", True, 3), ("anthropic", False, 0), ("openai", True, 0), ("gemini", True, 0)],
)
def test_cache_breakpoints_go_only_where_they_are_needed(provider, route, cache, marks):
    provider.script, messages = bash("ls"), list(HELLO)
    for _ in range(5):
        messages += after(ask(provider.settings(route, cache=cache), messages=messages))[2:]
    request = provider.requests[-1]
    assert json.dumps(request.body).count("cache_control") == marks
    if marks:
        assert [n for n, message in enumerate(request.messages) if "cache_control" in json.dumps(message)] == [6, 8]


def test_caching_that_cannot_be_turned_off_is_told(provider):
    provider.script, meter = Say("Hi.", usage={"cached": 1024}), Recorder()
    ask(provider.settings(cache=False), meter)
    assert "despite --no-cache" in meter.totals.warnings[0]


@pytest.mark.parametrize(("context", "warnings"), [(2048, 1), (10**6, 0)])
def test_a_server_that_clips_the_prompt_is_noticed(provider, context, warnings):
    provider.script = lambda request: Say(calls=[bash("ls")], usage={"input": min(request.size // 4, context)})
    model, meter, messages = open_model(provider.settings(), Prices({})), Recorder(), list(HELLO)
    for _ in range(6):
        messages += after(model.complete(messages, [], meter), result="word " * 800)[2:]
    assert len(meter.of("warning")) == warnings
    assert all("context size of about 2048" in warning for warning in meter.totals.warnings)


@pytest.mark.parametrize("prefix", ["ollama", "ollama_chat"])
@pytest.mark.parametrize(("params", "context"), [({}, 32768), ({"num_ctx": 9000}, 9000)])
def test_ollama_gets_real_tools_and_a_context_size(provider, prefix, params, context):
    message = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"function": {"name": "bash", "arguments": {"a": 1}}}],
    }
    provider.script = Http(200, {"message": message, "done_reason": "stop", "prompt_eval_count": 31, "eval_count": 4})
    meter = Recorder()
    reply = ask(ModelSettings(name=f"{prefix}/qwen3:8b", api_base=provider.url, params=params), meter)
    (request,) = [request for request in provider.requests if request.path == "/api/chat"]
    assert (request.body["options"]["num_ctx"], request.tools) == (context, ["bash", "edit"])
    assert reply.calls[0].name == "bash"
    assert meter.totals.spend.tokens == Tokens(input=31, output=4, total=35)


def test_a_model_that_litellm_takes_to_the_responses_api(provider):
    usage = {"input_tokens": 90, "input_tokens_details": {"cached_tokens": 64}, "output_tokens": 9, "total_tokens": 99}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2lnbmVk"}
    text = {"type": "message", "id": "m_1", "role": "assistant", "status": "completed"}
    text["content"] = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "bash", "arguments": "{}"}
    body = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5.5-served", "status": "completed"}
    provider.script, meter = Http(200, body | {"output": [thought, text, call], "usage": usage}), Recorder()
    settings = provider.settings(model="gpt-5.5", params={"reasoning_effort": "high"})
    reply = ask(settings, meter)
    assert provider.requests[0].path == "/v1/responses"
    assert (reply.text, [call.name for call in reply.calls]) == ("Looking.", ["bash"])
    assert meter.totals.spend.tokens == Tokens(26, 64, None, None, 9, 99)
    assert meter.of("reply")[0]["model"] == "gpt-5.5-served"
    ask(settings, messages=after(reply))
    assert "c2lnbmVk" in json.dumps(provider.requests[1].body)


def test_litellm_loads_late_in_silence_and_without_the_network(tmp_path):
    (tmp_path / ".env").write_text("PLANTED=1\n", encoding="utf-8")
    program = """
import os, sys
tried = []
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        tried.append(arguments)
        raise OSError("no network")
sys.addaudithook(forbid)
from scorecard import agents, provider
from scorecard.provider import usage
from scorecard.records import ModelSettings
agents.load_definition("full")
provider.check_model(ModelSettings(name="openai/gpt-4o"))
assert usage.Prices({}).lookup("openai/gpt-4o") and "litellm" not in sys.modules
for name in "openai/gpt-5.5 claude-sonnet-5-5 gemini/gemini-3.8-flash groq/openai/gpt-oss-120b ollama/x".split():
    provider.check_model(ModelSettings(name=name, params={"reasoning_effort": "low"}))
assert "litellm" in sys.modules and not tried and "PLANTED" not in os.environ, tried
"""
    keys = {f"{name}_API_KEY": "made-up" for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GROQ")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM")} | keys
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("name", [*ROUTES, "hosted_vllm", "lm_studio", "ollama"])
def test_a_long_run_does_not_pile_up_sockets(provider, name):
    if name == "ollama":
        provider.script = Http(200, {"message": {"role": "assistant", "content": "Hi."}, "eval_count": 1})
    settings = ModelSettings(name=f"{name}/x", api_base=provider.url)
    ask(settings)
    before = len(os.listdir("/dev/fd"))
    for seconds in range(100, 120, 2):
        ask(settings, Recorder(timeout=seconds))
    assert len(os.listdir("/dev/fd")) < before + 6
