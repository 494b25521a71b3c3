"""Statistics on grids of tasks by repetitions. The methods are in docs/statistics.md."""

from scorecard.analysis.stats.comparison import Needed, PairedTest, carrying_task, holm, paired_test, what_would_tell
from scorecard.analysis.stats.rates import ALPHA, Grid, Tally, interval, pass_rate, possible_range

__all__ = [
    "ALPHA",
    "Grid",
    "Needed",
    "PairedTest",
    "Tally",
    "carrying_task",
    "holm",
    "interval",
    "paired_test",
    "pass_rate",
    "possible_range",
    "what_would_tell",
]
