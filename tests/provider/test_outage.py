"""A provider that has answered, and then fails."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.conversation import DOLLAR_A_TOKEN, ONE_DOLLAR, Recorder, ask
from support.provider import Http, Say, by_prompt

from scorecard.errors import Cancelled, ModelUnusable, ProviderError
from scorecard.meter import Purse

DOWN = Http(503, "overloaded")
POISON = [{"role": "user", "content": "Poison."}]


@pytest.fixture
def purse(provider):
    """Of a run in which the provider has answered. `purse.said` is what the display was told."""
    purse = Purse()
    purse.said = []
    purse.holds.say = purse.said.append
    ask(provider.settings(), Recorder(purse=purse))
    return purse


@pytest.mark.parametrize("jobs", [1, 3])
def test_jobs_wait_out_an_outage_off_the_clock_and_go_on(provider, purse, jobs):
    provider.script = lambda request: DOWN if request.number < 10 * jobs else Say("Back.", usage=ONE_DOLLAR)
    meters = [Recorder(purse=purse, max_steps=1) for _ in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        replies = list(pool.map(lambda meter: ask(provider.settings(), meter, prices=DOLLAR_A_TOKEN), meters))
    assert [reply.text for reply in replies] == ["Back."] * jobs
    assert purse.spent == jobs
    assert purse.said[0].startswith("Waiting up to 30m00s for openai/scripted") and "overloaded" in purse.said[0]
    assert "is back" in purse.said[-1]


def test_the_wait_has_a_limit_past_which_the_model_stops(provider, purse, monkeypatch):
    monkeypatch.setenv("SCORECARD_WAIT", "1")
    provider.script = DOWN
    with pytest.raises(ModelUnusable, match=r"failed for every job for .*overloaded"):
        ask(provider.settings(), Recorder(purse=purse))


def test_the_wait_gives_way_when_the_run_stops(provider, purse):
    provider.script = DOWN
    purse.holds.say = lambda message: purse.stopping.set()
    with pytest.raises(Cancelled):
        ask(provider.settings(), Recorder(purse=purse))


@pytest.mark.parametrize(("variable", "value", "tries"), [("SCORECARD_RETRIES", "2", 3), ("SCORECARD_WAIT", "0", 6)])
def test_a_users_bound_means_no_waiting(provider, purse, monkeypatch, variable, value, tries):
    monkeypatch.setenv(variable, value)
    provider.script = DOWN
    with pytest.raises(ProviderError, match=f"{tries} times in a row"):
        ask(provider.settings(), Recorder(purse=purse))
    assert (len(provider.requests), purse.said) == (1 + tries, [])


def test_one_request_that_fails_while_others_succeed_is_an_error(provider, purse):
    def fail_while_another_job_succeeds(request):
        ask(provider.settings(), Recorder(purse=purse))
        return DOWN

    provider.script, meter = by_prompt({"Poison": fail_while_another_job_succeeds, "": "Fine."}), Recorder(purse=purse)
    with pytest.raises(ProviderError, match="6 times in a row"):
        ask(provider.settings(), meter, messages=POISON)
    assert (len(meter.of("request")), purse.said) == (6, [])


def test_with_no_other_job_an_earlier_request_shows_that_the_provider_is_up(provider, purse):
    provider.script, meter = by_prompt({"Poison": DOWN, "": Say("Fine.", usage=ONE_DOLLAR)}), Recorder(purse=purse)
    with pytest.raises(ProviderError, match="6 times in a row") as raised:
        ask(provider.settings(), meter, messages=POISON, prices=DOLLAR_A_TOKEN)
    assert not isinstance(raised.value, ModelUnusable) and not purse.said
    assert "sent again" in meter.of("failure")[-1]["error"]
    assert meter.of("failure")[-1]["tokens"]["output"] == 1
