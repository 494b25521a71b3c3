import pytest

from scorecard.meter import Meter, clock


@pytest.fixture
def now(monkeypatch):
    """The time that clocks read, in a list so that a test can move it."""
    seconds = [100.0]
    monkeypatch.setattr(clock, "time", type("Time", (), {"monotonic": staticmethod(lambda: seconds[0])}))
    return seconds


def test_calls_that_fail_side_by_side_refund_each_second_once(now):
    meter = Meter([].append)
    now[0] += 5
    for seconds in (3, 4, 2, 4):
        meter.refund(seconds)
    assert meter.elapsed == 1


def test_a_refund_across_a_pause_leaves_the_pause_out_once(now):
    meter = Meter([].append, timeout=10)
    now[0] += 2
    with meter.paused():
        now[0] += 30
        assert meter.elapsed == 2
        meter.refund(31)
        now[0] += 30
    now[0] += 3
    assert (meter.elapsed, meter.remaining) == (4, 6)


def test_a_refund_never_reaches_before_the_start(now):
    meter = Meter([].append)
    now[0] += 1
    meter.refund(50)
    now[0] += 2
    assert meter.elapsed == 2
