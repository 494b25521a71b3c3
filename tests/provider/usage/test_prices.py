import json
from datetime import datetime

import pytest
import yaml

from scorecard.provider.library import load_litellm
from scorecard.provider.usage import Prices, prices_block
from scorecard.provider.usage.table import entry_in, price_in, read_table
from scorecard.records import Tokens

PRICE = {"input": 2, "cached": 0.2, "cache_write": 2.5, "output": 10}
MILLION = 1_000_000
TABLE = {
    "big": {
        "litellm_provider": "acme",
        "input_cost_per_token": 1.25e-6,
        "output_cost_per_token": 1e-5,
        "input_cost_per_token_above_200k_tokens": 2.5e-6,
        "output_cost_per_token_above_200k_tokens": 1.5e-5,
        "input_cost_per_token_flex": 5e-7,
        "cache_creation_input_token_cost": 3e-6,
        "cache_creation_input_token_cost_above_1hr": 6e-6,
        "provider_specific_entry": {"us": 1.1},
    },
    "big-latest": {"alias_of": "big"},
    "acme/ranged": {
        "tiered_pricing": [
            {"range": [0, 1000.0], "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6},
            {"range": [1000.0, 9000.0], "input_cost_per_token": 3e-6, "output_cost_per_token": 4e-6},
        ]
    },
    "acme/unknown": {"input_cost_per_token": 0, "output_cost_per_token": 0},
    "ollama/free": {"input_cost_per_token": 0, "output_cost_per_token": 0},
}


def listed_price(table, model):
    return price_in(entry_in(table, model), model)


def archived(model, table=TABLE):
    """Prices as a resumed run has them: through JSON."""
    return Prices(json.loads(json.dumps({model: listed_price(table, model)})))


def test_each_bucket_has_its_price_and_reasoning_that_of_output():
    tokens = Tokens(1 * MILLION, 2 * MILLION, 3 * MILLION, 4 * MILLION, 5 * MILLION, 1)
    assert Prices({"m": PRICE}).cost("m", tokens, None) == pytest.approx(2 + 0.4 + 7.5 + 90)


def test_unknown_and_free_differ():
    prices, used = Prices({"free": {"input": 0, "output": 0}, "half": {"input": 1}}), Tokens(input=5, output=5)
    assert prices.cost("free", used) == 0
    assert prices.cost("free", Tokens()) is None
    assert prices.cost("half", used) is None
    assert prices.cost("openai/gpt-99", used) is None
    assert listed_price(TABLE, "acme/unknown") is None
    assert listed_price(TABLE, "ollama/free") == {"input": 0, "output": 0}


def test_cache_tokens_with_no_price_of_their_own_cost_as_input():
    assert Prices({"m": {"input": 2, "output": 9}}).cost("m", Tokens(0, MILLION, MILLION, None, 0)) == 4


def test_a_name_matches_with_or_without_its_prefix_but_never_another_sellers():
    assert Prices({"m": PRICE}).lookup("acme/m") == Prices({"acme/m": PRICE}).lookup("m") == PRICE
    assert Prices({"other/m": PRICE}).lookup("acme/m") is None
    assert listed_price(TABLE, "big") is not None
    assert listed_price(TABLE, "acme/big") == listed_price(TABLE, "big") == listed_price(TABLE, "acme/big-latest")
    assert listed_price(TABLE, "other/big") is None


def test_the_suites_price_comes_before_the_table():
    assert Prices({}).lookup("openai/gpt-4o")["output"] > 0
    assert Prices({"gpt-4o": PRICE}).lookup("openai/gpt-4o") == PRICE


def test_one_more_prompt_token_reprices_the_whole_request():
    assert archived("big").cost("big", Tokens(input=200_000, output=1000)) == pytest.approx(0.26)
    assert archived("big").cost("big", Tokens(input=200_001, output=1000)) == pytest.approx(0.5150025)
    assert archived("acme/ranged").cost("acme/ranged", Tokens(input=1000, output=1000)) == pytest.approx(0.003)
    assert archived("acme/ranged").cost("acme/ranged", Tokens(input=2000, output=1000)) == pytest.approx(0.01)


def test_the_raw_usage_chooses_the_rate():
    prices, usage = archived("big"), {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 3000}
    usage["cache_creation"] = {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000}
    assert prices.charge("big", {"type": "message", "usage": usage})["cost_usd"] == pytest.approx(0.003 + 0.012)
    flex = {"service_tier": "flex", "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}
    assert prices.charge("big", flex)["cost_usd"] == pytest.approx(0.0005)
    assert prices.cost("big", Tokens(output=1000), {"inference_geo": "us"}) == pytest.approx(0.011)


@pytest.mark.parametrize("prompt", [1000, 150_000, 300_000])
def test_costs_agree_with_litellms_own(prompt):
    litellm, table = load_litellm(), read_table()
    sellers = ("openai", "anthropic", "gemini")
    names = [n for n, e in table.items() if e.get("litellm_provider") in sellers and e.get("mode") == "chat"]
    names = {f"{table[name]['litellm_provider']}/{name.removeprefix('gemini/')}" for name in names}
    names = sorted(name for name in names if listed_price(table, name))
    assert len(names) > 50
    for name in names:
        theirs = litellm.cost_per_token(name, prompt_tokens=prompt, completion_tokens=700)
        assert archived(name, table).cost(name, Tokens(input=prompt, output=700)) == pytest.approx(sum(theirs)), name


@pytest.mark.parametrize("model", ["openai/gpt-9.1", "ollama/qwen3:8b", "a #b", "@cf/x"])
def test_the_block_to_paste_is_yaml_for_that_model(model):
    assert yaml.safe_load(prices_block(model).replace("PRICE", "1")) == {"prices": {model: dict.fromkeys(PRICE, 1)}}


@pytest.mark.parametrize(
    ("model", "stated", "cost"),
    [
        ("openrouter/maker/m", {"cost": 0.25}, 0.25),
        ("openrouter/maker/m", {"cost": 0}, 0),
        ("openrouter/maker/m", {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ("xai/m", {"cost_in_usd_ticks": 2_500_000_000}, 0.25),
        ("perplexity/m", {"cost": {"total_cost": 0.25}}, 0.25),
        ("openai/m", {"cost": 0}, 1),
        ("openai/m", {"cost": "free"}, 1),
        ("openai/m", {"cost": float("nan")}, 1),
        ("openai/m", {"total_tokens": 1400}, 1.4),  # thinking that shows nowhere else
    ],
)
def test_a_providers_own_bill_wins_over_a_price(model, stated, cost):
    usage = {"prompt_tokens": 900, "completion_tokens": 100, **stated}
    assert Prices({model: {"input": 1000, "output": 1000}}).charge(model, {"usage": usage})["cost_usd"] == cost


def test_a_budget_can_rest_on_a_provider_that_states_its_bill():
    assert Prices({}).can_price("openrouter/maker/unheard-of")
    assert not Prices({}).can_price("openai/unheard-of")


@pytest.mark.parametrize(("at", "share"), [("26T02:00", 0.5), ("25T23:59", 0.5), ("25T02:00", 1), ("25T06:00", 1)])
def test_off_peak_hours_have_their_own_price(at, share):
    model, moment = "deepseek/deepseek-v4-pro", datetime.fromisoformat(f"2026-12-{at}Z")  # the 26th is a Saturday
    cost = Prices({}).cost(model, Tokens(output=10**6), at=moment)
    assert cost == pytest.approx(Prices({}).lookup(model)["output"] * share)
