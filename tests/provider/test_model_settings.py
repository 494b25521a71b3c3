import json

import pytest
from support.conversation import Recorder, ask
from support.provider import ROUTES

from scorecard.errors import UsageError
from scorecard.provider import check_model, full_name, is_local, resolve_endpoint
from scorecard.records import ModelSettings


def test_names():
    assert full_name(ModelSettings(name="meta/llama", provider="openrouter")) == "openrouter/meta/llama"
    assert full_name(ModelSettings(name="openai/x", provider="openai")) == "openai/x"
    assert is_local(ModelSettings(name="qwen3", provider="ollama"))
    assert not is_local(ModelSettings(name="openai/x", api_base="http://127.0.0.1:8080/v1"))


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("openai/gpt-9", "OPENAI_API_KEY"),
        ("claude-sonnet-5-5", "ANTHROPIC_API_KEY"),
        ("gemini/gemini-9", "GEMINI_API_KEY"),
        ("gemini-3.8-flash", "GEMINI_API_KEY"),
        ("deepseek/x", "DEEPSEEK_API_KEY"),
        ("together_ai/x", "TOGETHERAI_API_KEY"),
    ],
)
def test_a_missing_key_is_named(name, variable, monkeypatch):
    monkeypatch.setenv(variable, "")
    with pytest.raises(UsageError, match=f"Set {variable}"):
        check_model(ModelSettings(name=name))
    monkeypatch.setenv(variable, " made-up\r\n")
    endpoint = resolve_endpoint(ModelSettings(name=name))
    assert endpoint.api_key == "made-up"
    assert "made-up" not in repr(endpoint)


def test_a_key_that_no_header_can_hold_is_refused_unshown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“hush”")
    with pytest.raises(UsageError, match="Copy the key again") as raised:
        check_model(ModelSettings(name="openai/x"))
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "antropic/claude"}, "Did you mean `anthropic`"),
        ({"name": "mystery"}, "PROVIDER/NAME"),
        ({"name": "openai/"}, "no model"),
        ({"name": "hosted_vllm/x"}, "--api-base"),
        ({"name": "openai/x", "api_base": "localhost:8080"}, "http://localhost"),
        ({"name": "openai/x", "api_base": "http://me:word@localhost"}, "no password"),
    ],
)
def test_a_bad_name_or_address_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        check_model(ModelSettings(**settings))


@pytest.mark.parametrize(
    ("name", "typed", "path"),
    [
        ("anthropic/x", "/v1/", "/v1/messages"),
        ("openai/x", "/v1/chat/completions", "/v1/chat/completions"),
        ("gemini/x", "", "/v1beta/models/x:streamGenerateContent?alt=sse"),
        ("smol", "/v1", "/v1/chat/completions"),
        ("hosted_vllm/org/x", "/v1", "/v1/chat/completions"),
        ("deepseek/x", "/v1", "/v1/chat/completions"),
        ("xai/x", "/v1", "/v1/chat/completions"),
        ("openrouter/org/x", "/v1", "/v1/chat/completions"),
        ("lm_studio/x", "/v1", "/v1/chat/completions"),
    ],
)
def test_a_server_of_ones_own_needs_no_key(provider, name, typed, path):
    settings, meter = ModelSettings(name=name, api_base=provider.url + typed), Recorder()
    check_model(settings)
    assert ask(settings, meter).text == "Done."
    assert [request.path for request in provider.requests] == [path]
    assert meter.totals.spend.tokens.total == provider.tally["total"]


def test_the_address_may_come_from_the_environment(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.api_base())
    assert ask(ModelSettings(name="openai/x")).text == "Done."


@pytest.mark.parametrize("route", ROUTES)
def test_parameters_are_sent_and_recorded(provider, route):
    settings, meter = provider.settings(route, params={"temperature": 0, "top_k": 7}), Recorder()
    check_model(settings)
    ask(settings, meter)
    (request,) = provider.requests
    for sent in (json.dumps(request.body), json.dumps(meter.of("reply")[0]["sent"])):
        assert '"temperature": 0' in sent
        assert '"top_k": 7' in sent


@pytest.mark.parametrize(
    ("route", "model", "params", "message"),
    [
        ("openai", "o3", {"temperature": 0}, "does not take --param temperature=0"),
        ("anthropic", "x", {"seed": 1}, "does not take --param seed=1"),
        ("gemini", "x", {"temprature": 1}, "would not send --param temprature.*`temperature`"),
        ("openai", "gpt-5.5", {"reasoning_effort": "low", "seed": 1}, "would not send --param seed"),
        ("openai", "x", {"drop_params": True}, "not allowed"),
        ("openai", "x", {"mock_response": "hi"}, "not allowed"),
        ("openai", "x", {"timeout": "5m"}, "number of seconds"),
        ("openai", "x", {"stream": True}, "not allowed"),
        ("openai", "x", {"api_key": "hush"}, "archived"),
        ("openai", "x", {"extra_headers": {"X-Api-Key": "hush"}}, "key in the archive"),
    ],
)
def test_a_parameter_is_refused_rather_than_dropped(provider, route, model, params, message):
    with pytest.raises(UsageError, match=message) as raised:
        check_model(provider.settings(route, model, params=params))
    assert "hush" not in str(raised.value)
    assert not provider.requests
