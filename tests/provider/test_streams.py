"""Streams: asked for, given up where a server has none, and watched for silence."""

import json
import socket
import threading
from itertools import chain, cycle

import pytest
from support.conversation import Recorder, ask
from support.provider import EVERY_ROUTE, ROUTES, Http, Say, Stream, in_order
from support.provider_bodies import build
from support.provider_streams import encode, events_of

from scorecard.errors import LimitReached, ModelUnusable, ProviderError
from scorecard.provider import open_model, silence
from scorecard.provider.library import load_litellm
from scorecard.provider.usage import Prices

HI = [{"role": "user", "content": "Hi."}]


def events(route, say):
    return events_of(route, build(route, "scripted", 0, say, None))


@pytest.mark.parametrize(
    ("route", "refusal"),
    [
        ("openai", Http(400, "Unrecognized request argument supplied: stream_options")),
        (
            "openai",
            Http(422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Not permitted"}]}),
        ),
        ("openai", Http(500, "Cannot use tools with stream")),
        ("openai", Http(400, {"error": {"message": "Unsupported: 'stream'", "code": "unsupported_value"}})),
        ("responses", Http(400, "Your organization must be verified to stream this model.")),
        ("anthropic", Http(400, "Streaming is not supported.")),
        ("gemini", Http(404, "Not found")),
        ("bedrock", Http(403, {"message": "Not authorized to perform: bedrock:InvokeModelWithResponseStream"})),
    ],
)
def test_a_server_that_refuses_streams_is_asked_without_from_then_on(provider, monkeypatch, route, refusal):
    monkeypatch.setenv("SCORECARD_RETRIES", "0")
    provider.script = lambda request: refusal if request.wants_stream else "Hello."
    model, meter = open_model(provider.settings(route), Prices({})), Recorder()
    assert [model.complete(HI, [], meter).text for _ in range(2)] == ["Hello."] * 2
    assert [request.wants_stream for request in provider.requests] == [True, False, False]
    assert (meter.totals.spend.tokens.total, meter.totals.spend.partial) == (provider.tally["total"], False)


@pytest.mark.parametrize("labelled_a_stream", [False, True])
def test_a_body_under_the_wrong_content_type_is_read(provider, labelled_a_stream):
    body = build("openai", "scripted", 0, Say("Hello."), None)
    provider.script = Http(200, b"".join(encode("openai", event) for event in events_of("openai", body)))
    if labelled_a_stream:
        provider.script = Stream([json.dumps(body).encode()])
    assert (ask(provider.settings()).text, len(provider.requests)) == ("Hello.", 1)


def test_a_server_whose_streams_have_no_usage_is_asked_for_whole_replies(provider):
    provider.script = lambda request: Stream(events("openai", Say("Hello."))) if request.wants_stream else "Hello."
    model, meter = open_model(provider.settings(), Prices({})), Recorder()
    for _ in range(2):
        model.complete(HI, [], meter)
    assert [bool(event["usage"]) for event in meter.of("reply")] == [False, True]
    assert meter.totals.spend.partial


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_stream_that_breaks_off_is_asked_for_again(provider, route):
    provider.script, meter = in_order(Stream(events(route, Say("I will now"))[:1]), "Hello."), Recorder()
    assert ask(provider.settings(route), meter).text == "Hello."
    assert len(meter.of("failure")) == 1 and meter.totals.spend.partial


@pytest.mark.parametrize(
    ("route", "error"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("openai", {"choices": [{"delta": {}, "error": {"code": 502, "message": "Upstream left"}}]}),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oh"}}}),
        ("bedrock", {"throttlingException": {"message": "Too many requests"}}),
        ("ollama", {"error": "the runner has stopped"}),
    ],
)
def test_an_error_inside_a_stream_is_retried(provider, route, error):
    provider.script = in_order(Stream([events(route, Say("I will"))[0], error]), "Hello.")
    assert ask(provider.settings(route)).text == "Hello."


SILENCES = {
    "no answer": lambda: Say("Too late.", delay=600),
    "blanks": lambda: Stream(cycle([b" \n", 0.02])),
    "comments": lambda: Stream(cycle([b": PROCESSING\n\n", 0.02])),
    "empty deltas": lambda: Stream(cycle([{"choices": [{"delta": {"content": ""}}]}, 0.02])),
    "midway": lambda: Stream([*events("openai", Say("I will"))[:2], 600]),
}


@pytest.mark.parametrize("stall", SILENCES)
def test_a_silent_request_is_retried_off_the_clock(provider, monkeypatch, stall):
    ask(provider.settings())
    monkeypatch.setattr(silence, "SHORTEST_STALL", 0)
    provider.script, meter = in_order(None, SILENCES[stall](), "In time."), Recorder(timeout=2)
    assert ask(provider.settings(), meter).text == "In time."
    assert "No output came" in meter.of("failure")[0]["error"]
    assert meter.remaining > 0 and meter.totals.spend.partial


def test_a_silence_that_lasts_is_an_error(provider):
    provider.script = lambda request: Stream(cycle([{"type": "ping"}, 0.02]))
    with pytest.raises(ProviderError, match=r"(?s)3 times in a row.*--param timeout"):
        ask(provider.settings("anthropic", params={"timeout": 0.2}))


@pytest.mark.parametrize("route", ["openai", "anthropic"])
def test_a_model_that_is_still_writing_runs_out_of_its_own_time_and_is_hung_up_on(provider, route):
    hung_up = threading.Event()

    def on_and_on():
        try:
            yield from chain(events(route, Say("On and on."))[:3], cycle([events(route, Say("On and on."))[2], 0.02]))
        finally:
            hung_up.set()

    ask(provider.settings(route))
    provider.script, meter = lambda request: Stream(on_and_on()), Recorder(timeout=1)
    with pytest.raises(LimitReached, match="timeout"):
        ask(provider.settings(route), meter)
    assert hung_up.wait(60)
    assert meter.totals.spend.partial and not meter.totals.unanswered


def test_a_reply_that_comes_just_past_the_deadline_is_paid_for_and_is_the_models_timeout(provider):
    ask(provider.settings())
    meter = Recorder(timeout=1)
    provider.script = Http(200, build("openai", "scripted", 0, Say("Late."), None), delay=1.2)
    with pytest.raises(LimitReached, match="timeout"):
        ask(provider.settings(), meter)
    assert len(meter.of("reply")) == 1


@pytest.mark.parametrize("route", ROUTES)
def test_the_display_can_see_what_a_call_is_doing(provider, route):
    meter, seen = Recorder(name="run/task/rep1"), []
    whole = events(route, Say("Hello.", thinking="Let me see."))

    def think_until_seen():
        yield from whole[:2]
        while not any(call.doing == "thinking" for call in meter.purse.calls.copy()):
            yield 0.01
        seen.extend(call.attempt for call in meter.purse.calls.copy())
        yield from whole[2:]

    provider.script = lambda request: Stream(think_until_seen())
    ask(provider.settings(route), meter)
    assert (seen, meter.purse.calls) == (["run/task/rep1"], set())


def test_connections_are_kept_alive(provider):
    provider.script = Http(200, {})
    with load_litellm().client_session.stream("POST", provider.url, json={"model": "m", "messages": []}) as response:
        opened = response.extensions["network_stream"].get_extra_info("socket")
        assert opened.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert opened.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < 60


def test_a_call_that_litellm_makes_unseen_is_a_loud_failure(provider, monkeypatch):
    monkeypatch.setattr(load_litellm(), "completion", lambda **arguments: json.loads("{}"))
    with pytest.raises(ModelUnusable, match="could not see or count"):
        ask(provider.settings())
