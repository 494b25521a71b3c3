"""What goes wrong at a provider, through real litellm."""

import json
import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from support.conversation import DOLLAR_A_TOKEN, Recorder, ask
from support.provider import ROUTES, Http, Provider, Say, in_order

from scorecard.errors import Cancelled, LimitReached, ModelUnusable, ProviderError
from scorecard.meter import Purse
from scorecard.provider import classify, retries

each_route = pytest.mark.parametrize("route", ROUTES)


def error(status, message, **fields):
    return Http(status, {"error": {"message": message, **fields}})


@each_route
@pytest.mark.parametrize("status", [500, 502, 529])
def test_a_server_error_is_retried_within_bounds(provider, route, status):
    provider.script, meter = Http(status, "it broke"), Recorder()
    with pytest.raises(ProviderError, match=rf"6 times in a row \(HTTP {status}\): it broke") as raised:
        ask(provider.settings(route), meter)
    assert not isinstance(raised.value, ModelUnusable)
    assert len(provider.requests) == 6
    assert [event["status"] for event in meter.of("failure")] == [status] * 6
    assert not meter.totals.spend.partial


def test_the_number_of_retries_can_be_set(provider, monkeypatch):
    monkeypatch.setenv("SCORECARD_RETRIES", "0")
    provider.script = Http(500)
    with pytest.raises(ProviderError):
        ask(provider.settings())
    assert len(provider.requests) == 1


@each_route
def test_a_rate_limit_is_waited_out_as_told_and_off_the_clock(provider, route):
    ask(provider.settings(route))
    arrivals, replies = [], iter([*[Http(429, "slow down", {"Retry-After": 0.3})] * 3, "Hello."])
    provider.script = lambda request: arrivals.append(time.monotonic()) or next(replies)
    meter = Recorder(max_steps=1)
    began = time.monotonic()
    assert ask(provider.settings(route), meter).text == "Hello."
    assert all(later - earlier >= 0.3 for earlier, later in pairwise(arrivals))
    assert meter.elapsed <= time.monotonic() - began - 0.85


def test_a_rate_limit_slows_the_other_jobs_of_that_provider_only(provider):
    provider.script = in_order(Http(429, "slow down", {"Retry-After": 600}), "Hello.")
    purse = Purse()
    meters = [Recorder(purse=purse), Recorder(purse=purse)]
    jobs = [
        threading.Thread(target=pytest.raises, args=(Cancelled, ask, provider.settings(model=model), meter))
        for model, meter in zip("ab", meters, strict=True)
    ]
    jobs[0].start()
    while not retries._cooldowns:
        time.sleep(0.01)
    jobs[1].start()
    with Provider("Elsewhere.") as other:
        assert ask(other.settings()).text == "Elsewhere."
    jobs[1].join(0.3)
    purse.stopping.set()
    for job in jobs:
        job.join()
    assert len(provider.requests) == 1
    assert not meters[1].events


@pytest.mark.parametrize(("headers", "tries"), [({}, 6), ({"Retry-After": 0}, 21)])
def test_an_endless_rate_limit_ends(provider, headers, tries):
    provider.script = Http(429, "slow down", headers)
    with pytest.raises(ProviderError):
        ask(provider.settings())
    assert len(provider.requests) == tries


def test_the_ways_to_name_a_wait():
    assert classify(429, "", {"retry-after-ms": "1500", "Retry-After": "2"}).retry_after == 1.5
    assert 20 < classify(429, "", {"Retry-After": formatdate(time.time() + 60, usegmt=True)}).retry_after <= 60
    assert classify(429, '{"retryDelay": "17s"}').retry_after == 17
    assert [classify(429, "", {"Retry-After": junk}).retry_after for junk in ("soon", "nan", "-3")] == [None, None, 0]


@each_route
@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        (error(401, "no"), "Check the key"),
        (error(400, "API key not valid. Please pass a valid API key."), "Check the key"),
        (error(404, "no such thing"), "Check the model's name"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "quota or credit"),
        (error(429, "Quota exceeded", details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "quota or credit"),
        (error(400, "Your credit balance is too low to access the API"), "quota or credit"),
        (Http(429, "later", {"Retry-After": 86400}), "wait of 24h"),
        (error(400, "`top_p` is deprecated for this model"), "--param"),
        (error(400, "smol does not support tools"), "--agent text"),
    ],
)
def test_what_no_retry_can_mend_stops_the_model_at_once(provider, route, refusal, remedy):
    provider.script = refusal
    with pytest.raises(ModelUnusable, match=remedy):
        ask(provider.settings(route, params={"top_p": 0.5}))
    streamed_at_its_own_path = (route, refusal.status) == ("gemini", 404)  # which the server may just lack
    assert len(provider.requests) == (2 if streamed_at_its_own_path else 1)


def test_a_quota_for_the_minute_is_only_a_rate_limit(provider):
    details = [{"quotaId": "GenerateRequestsPerMinutePerProject"}, {"retryDelay": "0s"}]
    provider.script = in_order(
        error(429, "You exceeded your current quota, check your billing", details=details), "Hi."
    )
    assert ask(provider.settings("gemini")).text == "Hi."


@each_route
@pytest.mark.parametrize("status", [400, 413])  # a proxy's size limit says nothing of the model's context
def test_another_bad_request_costs_only_its_attempt(provider, route, status):
    provider.script = error(status, "messages.3: something is odd")
    with pytest.raises(ProviderError, match="something is odd") as raised:
        ask(provider.settings(route))
    assert not isinstance(raised.value, ModelUnusable)
    assert len(provider.requests) == 1


@each_route
def test_a_server_that_is_not_there(route):
    with Provider() as gone:
        settings = gone.settings(route)
    meter = Recorder()
    with pytest.raises(ModelUnusable, match=rf"(?s){gone.url}.*server is running"):
        ask(settings, meter)
    assert not meter.totals.spend.partial


@each_route
@pytest.mark.parametrize(
    "body", [{}, {"choices": []}, {"error": {"message": "upstream died"}}, {"error": "no"}, [], b"<html>", b""]
)
def test_a_200_without_a_reply_is_never_an_answer(provider, route, body):
    provider.script, meter = Http(200, body), Recorder()
    with pytest.raises(ProviderError):
        ask(provider.settings(route), meter)
    assert len(provider.requests) == 6
    assert not meter.of("reply")


def test_failed_tries_that_cost_money_count_against_the_budget(provider):
    provider.script = Http(200, {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})
    meter = Recorder(budget=2.5)
    with pytest.raises(LimitReached, match="budget"):
        ask(provider.settings(), meter, prices=DOLLAR_A_TOKEN)
    assert (len(provider.requests), meter.totals.spend.cost_usd) == (3, 3)


@each_route
@pytest.mark.parametrize(
    ("refusal", "stop"),
    [
        (error(400, "Your input exceeds the context window of this model.", code="context_length_exceeded"), "context"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context"),
        (error(400, "The input token count (1200000) exceeds the maximum number of tokens allowed"), "context"),
        (error(400, "This model's maximum context length is 4096 tokens"), "context"),
        (error(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"), "context"),
        (error(400, "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000"), "context"),
        (error(400, "Your request was rejected as a result of our safety system."), "refusal"),
    ],
)
def test_an_overflow_or_a_filter_is_a_stop_and_not_an_error(provider, route, refusal, stop):
    provider.script = refusal
    with pytest.raises(LimitReached, match=stop):
        ask(provider.settings(route, params={"max_tokens": 9}))
    assert len(provider.requests) == 1


@each_route
@pytest.mark.parametrize("status", [200, 401, 500])
def test_an_echoed_key_goes_nowhere(provider, route, status, monkeypatch, capfd, caplog):
    monkeypatch.setenv(f"{route.upper()}_API_KEY", 'sk-hush"hush/4711')
    provider.script, meter = lambda request: Http(status, f"I dislike {request.key} today"), Recorder()
    with pytest.raises(ProviderError, match=r"I dislike \[key\] today") as raised:
        ask(provider.settings(route), meter)
    assert provider.requests[0].key == 'sk-hush"hush/4711'
    assert raised.value.__context__ is None
    assert "hush" not in json.dumps(meter.events) + str(raised.value) + "".join(capfd.readouterr()) + caplog.text


def test_a_call_in_flight_gives_way_when_the_run_stops(provider):
    meter = Recorder()
    provider.script = lambda request: meter.purse.stopping.set() or Say("Too late.", delay=600)
    with pytest.raises(Cancelled):
        ask(provider.settings(), meter)
    assert meter.totals.spend.partial
    assert meter.totals.unanswered == 0


def test_a_request_that_times_out_is_retried_and_may_have_been_billed(provider):
    provider.script, meter = in_order(Say("Too late.", delay=600), "In time."), Recorder()
    assert ask(provider.settings(params={"timeout": 0.5}), meter).text == "In time."
    assert meter.totals.spend.partial
