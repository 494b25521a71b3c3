"""What an error, or an odd end of a reply, is taken to mean."""

import json

import pytest
from support.conversation import DOLLAR_A_TOKEN, ONE_DOLLAR, Recorder, after, ask
from support.provider import Http, Say, bash, in_order, steps

from scorecard.errors import ModelUnusable, ProviderError
from scorecard.provider import classify

BANK = "raise ValueError('insufficient funds')"


def error(message, **fields):
    return json.dumps({"error": {"message": message, **fields}})


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (504, error('Post "http://up/v1": context deadline exceeded'), "passing"),
        (500, error("rpc error: context deadline exceeded"), "passing"),
        (503, error("The prompt is too long in the queue; insufficient balance of load"), "passing"),
        (502, "<html>upstream stream error</html>", "passing"),
        (429, error("Too many input tokens this minute: reduce the length of the messages"), "rate"),
        (429, error("No.", code="insufficient_quota"), "quota"),
        (402, error("The prompt is too long for your credits"), "quota"),
        (401, error("See our usage policy"), "key"),
        (403, error("Forbidden"), "key"),
        (403, error('m requires moderation. Your input was flagged for "violence".', code=403), "refusal"),
        (403, error("Your input was flagged", metadata={"flagged_input": "insufficient funds"}), "refusal"),
        (400, error("Not usable.", code="tool_use_failed", failed_generation=BANK), "malformed"),
        (500, error(f"error parsing tool call: raw='{BANK}'"), "malformed"),
        (500, error("Failed to parse tool call arguments as JSON: last read: 'prompt is too long"), "malformed"),
        (400, error("Something is odd.", failed_generation="prompt is too long"), "final"),
        (400, error(f"Bad message: {BANK}"), "final"),
        (400, error("1 validation error [input_value='your credit balance"), "final"),
        (422, json.dumps({"detail": [{"msg": "Odd", "input": "API key not valid"}]}), "final"),
        (400, error("Too much.", type="exceed_context_size_error"), "context"),
        (500, error("Context size has been exceeded."), "context"),
        (400, error("the input length exceeds the context length"), "context"),
        (400, error("prompt too long; exceeded max context length by 12 tokens"), "context"),
        (400, json.dumps({"error": "Trying to keep the first 9000 tokens when context the overflows."}), "context"),
        (400, error("The decoder prompt (length 9) is longer than the maximum model length of 8"), "context"),
        (422, json.dumps({"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}), "context"),
        (400, error("The input (9 tokens) is longer than the model's context length (8 tokens)."), "context"),
        (400, error("Provider returned error", metadata={"raw": error("prompt is too long: 9 > 8")}), "context"),
        (400, error("Proxy: {'error': {'message': 'prompt is too long: 9 > 8'}}"), "context"),
        (200, error("No.", code="context_length_exceeded"), "context"),
        (200, error("No.", code=429), "rate"),
        (404, error("No endpoints found that support tool use."), "tools"),
        (400, error("Unsupported parameter: 'top_p'", code="unsupported_parameter"), "parameter"),
    ],
)
def test_status_then_code_then_the_providers_own_words(status, body, kind):
    assert classify(status, body).kind == kind


def test_words_that_quote_the_conversation_are_not_the_providers():
    body = error("Cannot render message 3: # insufficient funds stop the transfer")
    conversation = {"messages": [{"content": "def pay():\n    # insufficient funds stop the transfer"}]}
    assert classify(400, body).kind == "quota"
    assert classify(400, body, conversation=conversation).kind == "final"
    assert classify(400, error("Your account has insufficient funds."), conversation=conversation).kind == "quota"


@pytest.mark.parametrize("status", [400, 500])
def test_a_bad_call_that_the_server_reports_is_the_models_reply(provider, status):
    provider.script, meter = in_order(Http(status, "error parsing tool call: raw='{]'"), "Done."), Recorder()
    reply = ask(provider.settings(), meter)
    assert (reply.finish, meter.totals.replies, len(provider.requests)) == ("malformed", 1, 1)
    assert ask(provider.settings(), messages=after(reply)).text == "Done."


ODD_ENDS = [
    ("openai", Say()),
    ("openai", Say(thinking="I should edit it.")),
    ("openai", Say("I will now", finish="network_error")),
    ("openai", Say("I will now", finish="never_heard_of")),
    ("anthropic", Say(thinking="I should edit it.")),
    ("responses", Say(thinking="I should edit it.")),
    ("gemini", Say()),
    ("gemini", Say("I will now", finish="OTHER")),
    ("gemini", Say(finish="MISSING_THOUGHT_SIGNATURE")),
]


@pytest.mark.parametrize(("route", "odd"), ODD_ENDS)
def test_an_empty_or_oddly_ended_reply_is_paid_for_and_asked_for_again(provider, route, odd):
    odd.usage = ONE_DOLLAR
    provider.script, meter = in_order(odd, Say("Hello.", usage=ONE_DOLLAR)), Recorder(max_steps=1)
    assert ask(provider.settings(route), meter, prices=DOLLAR_A_TOKEN).text == "Hello."
    assert (meter.totals.spend.cost_usd, meter.totals.spend.partial, meter.totals.warnings) == (2, False, [])


@pytest.mark.parametrize("odd", [Say(), Say("I will", finish="network_error")])
def test_one_that_lasts_from_the_start_is_an_error(provider, odd):
    provider.script = odd
    with pytest.raises(ProviderError, match="times in a row"):
        ask(provider.settings())


@pytest.mark.parametrize("odd", [Say(), Say("Done.", finish="never_heard_of")])
def test_a_doubtful_one_that_lasts_after_some_work_is_taken_with_a_warning(provider, odd):
    provider.script, meter = steps(bash("ls"), odd), Recorder()
    messages = after(ask(provider.settings(), meter))
    for _ in range(2):
        assert ask(provider.settings(), meter, messages=messages).finish == "stop"
    assert len(provider.requests) == 5
    assert "may be a fault of the provider" in meter.totals.warnings[0]


def test_gemini_can_ask_to_go_on_or_report_a_disabled_account(provider):
    provider.script = in_order(Say("So far", finish="CONTINUATION"), Say(finish="PUP_LIMITED_DISABLED"))
    assert ask(provider.settings("gemini")).finish == "length"
    with pytest.raises(ModelUnusable, match="disabled the account"):
        ask(provider.settings("gemini"))
