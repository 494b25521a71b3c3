"""Names that litellm does not know yet, names that are retired, and what each request asks of its model."""

import re
import sys
from datetime import date
from pathlib import Path

import pytest
from support.conversation import Recorder, ask
from support.provider import Http

from scorecard.errors import UsageError
from scorecard.provider import check_model, retirement_warning
from scorecard.provider.dialects import dialect_at
from scorecard.provider.usage import Prices
from scorecard.provider.usage.table import read_table
from scorecard.records import ModelSettings

ROOT = Path(__file__).parents[2]


def asked(provider, name, **params):
    """The one request that a call makes, and the reply's event."""
    route = name.partition("/")[0]
    settings, meter = ModelSettings(name=name, api_base=provider.api_base(route), params=params), Recorder()
    check_model(settings)
    ask(settings, meter)
    return provider.requests[-1], meter.of("reply")[0]


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("openai/gpt-6.2-sol", "responses"),
        ("openai/gpt-9.1-nova", "responses"),
        ("openai/gpt-10", "responses"),
        ("openai/o9-mini", "responses"),
        ("openai/responses/anything", "responses"),
        ("openai/gpt-4o", "openai"),
        ("openai/gpt-oss-120b", "openai"),
        ("openai/qwen3-coder", "openai"),
        ("openai/olmo-3", "openai"),
    ],
)
def test_openais_reasoning_models_use_responses_at_any_address(provider, name, route):
    request, _ = asked(provider, name)
    assert (request.route, request.model) == (route, name.rpartition("/")[2])


def test_a_proxy_without_responses_is_asked_by_chat(provider):
    provider.script = lambda request: Http(404, "Not Found") if request.route == "responses" else "Hello."
    assert asked(provider, "openai/gpt-5.5")[1]["api"] == "openai-chat"


def test_a_route_in_the_name_keeps_the_price():
    assert Prices({}).lookup("openai/responses/gpt-6.2-sol") == Prices({}).lookup("openai/gpt-6.2-sol") is not None


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-sonnet-9-9",
        "anthropic/claude-nova-12",
        "bedrock/us.anthropic.claude-opus-9",
        "bedrock/us.anthropic.claude-sonnet-5-5",
    ],
)
def test_any_claude_gets_its_familys_output_limit_and_cache_marks(provider, name):
    request, event = asked(provider, name, reasoning_effort="high")
    assert 128_000 in (request.body.get("max_tokens"), request.body.get("inferenceConfig", {}).get("maxTokens"))
    assert re.search("cache_control|cachePoint", str(request.body))
    assert (event["effort"], event["output_limit"]) == ("high", 128_000)
    assert (event["cost_usd"] is None) == ("5-5" not in name)


def test_a_new_gemini_keeps_its_system_prompt(provider):
    assert asked(provider, "gemini/gemini-9-ultra")[0].system == "Be brief."


@pytest.mark.parametrize(
    ("name", "params", "effort", "limit"),
    [
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "high"}, "4096 thinking tokens", 64_000),
        ("anthropic/claude-opus-5-5", {"max_tokens": 900}, "medium", 900),
        ("openai/gpt-5.2", {}, "none", 128_000),
        ("openai/gpt-6.2-sol", {"reasoning_effort": "low", "max_tokens": 900}, "low", 900),
        ("gemini/gemini-3.8-flash", {"reasoning_effort": "high", "max_tokens": 900}, "high", 900),
        ("openai/smol", {}, None, None),
    ],
)
def test_a_reply_records_the_effort_and_output_limit_in_effect(provider, name, params, effort, limit):
    _, event = asked(provider, name, **params)
    assert (event["effort"], event["output_limit"]) == (effort, limit)


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-5-5", "openai/gpt-6.2-sol", "openai/smol"])
def test_the_gateway_puts_a_param_where_the_loop_does(provider, name):
    params = {"max_tokens": 900} if "smol" in name else {"max_tokens": 900, "reasoning_effort": "low"}
    request, _ = asked(provider, name, **params)
    for param, value in params.items():
        found = request.body
        for key in dialect_at(request.path).params[param].split("."):
            found = found[key]
        assert found == value


def test_a_retired_name_is_warned_of_with_its_successor():
    for name in ("anthropic/claude-sonnet-4-5", "claude-sonnet-4-5"):
        assert retirement_warning(name, date(2026, 12, 1)).endswith(f"successor is {name[:-3]}5-5.")
        assert retirement_warning(name, date(2026, 11, 1)) is None
    assert retirement_warning("hosted_vllm/gpt-5", date(2030, 1, 1)) is None


def test_docs_and_messages_name_no_model_that_is_due_to_retire():
    table = read_table()
    files = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "scorecard").rglob("*.py")]
    named = {
        (name, path.name)
        for path in files
        for name in re.findall(r"\b(?:claude|gpt|gemini|deepseek)-[\w.-]*\w", path.read_text(encoding="utf-8"))
    }
    entries = {(name, file): table.get(f"gemini/{name}") or table.get(name, {}) for name, file in named}
    assert any(entries.values())
    assert [place for place, entry in entries.items() if entry.get("deprecation_date")] == []


@pytest.mark.parametrize(
    ("name", "variable", "token"),
    [
        ("anthropic/x", "ANTHROPIC_API_KEY", "sk-ant-oat01-hush"),
        ("anthropic/x", "CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-hush"),
        ("gemini/x", "GEMINI_API_KEY", "ya29.hush"),
        ("chatgpt/x", "OPENAI_API_KEY", "hush"),
    ],
)
def test_a_subscription_is_refused_with_the_reason(monkeypatch, name, variable, token):
    monkeypatch.setenv(variable, token)
    with pytest.raises(UsageError, match=r"own programs.*API keys only") as raised:
        check_model(ModelSettings(name=name))
    assert "hush" not in str(raised.value)


def test_vertex_is_refused_without_its_extra(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(UsageError, match=r"scorecard-runner\[vertex\]"):
        check_model(ModelSettings(name="vertex_ai/gemini-3.8-flash", api_base=provider.url))
