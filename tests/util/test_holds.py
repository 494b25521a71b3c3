import time

import pytest

from scorecard.errors import UsageError
from scorecard.util.holds import Holds, wait_limit


def test_a_hold_is_told_once_shown_while_it_lasts_and_ends_for_all():
    holds, said, shown = Holds(), [], []
    holds.say = said.append

    def another_job_waits_and_then_succeeds(seconds):
        shown.extend(holds.lines())
        assert holds.of("the engine").wait("it is still gone", lambda seconds: holds.of("the engine").release())

    assert holds.of("the engine").wait("it is gone", another_job_waits_and_then_succeeds)
    assert said[0] == "Waiting up to 30m00s for the engine: it is gone"
    assert len(said) == 2 and "the engine is back" in said[1]
    assert len(shown) == 1 and shown[0].startswith("Paused: waiting for the engine")
    assert holds.lines() == []


def test_the_limit_counts_from_the_first_failure(monkeypatch):
    monkeypatch.setenv("SCORECARD_WAIT", "1")
    hold = Holds().of("the engine")
    assert hold.wait("it is gone", time.sleep)
    assert not hold.wait("it is gone", pytest.fail)


@pytest.mark.parametrize("text", ["30m", "-1", "9" * 400])
def test_a_limit_that_is_no_number_of_seconds_is_refused(monkeypatch, text):
    monkeypatch.setenv("SCORECARD_WAIT", text)
    with pytest.raises(UsageError, match="whole number of seconds"):
        wait_limit()
