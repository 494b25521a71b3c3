import time

from rich.console import Console

from scorecard.cli.live_grid import LiveGrid
from scorecard.meter.purse import CallUnderWay


def test_the_grid_shows_a_pause_and_what_a_slow_call_is_doing():
    grid, console = LiveGrid(), Console(width=100)
    grid.purse.calls |= {
        CallUnderWay("run/slow/rep1", "thinking", time.monotonic() - 80),
        CallUnderWay("run/new/rep1", began=time.monotonic() + 60),
    }
    hold = grid.purse.holds.of("openai/m")

    def draw_and_release(seconds):
        console.print(grid._draw())
        hold.release()

    with console.capture() as screen:
        hold.wait("it is down", draw_and_release)
    assert "Paused: waiting for openai/m" in screen.get()
    assert "slow/rep1: 1m2" in screen.get() and "into a call, thinking" in screen.get()
    assert "new/rep1" not in screen.get()
