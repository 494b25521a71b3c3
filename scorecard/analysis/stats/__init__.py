"""Statistics on grids of tasks by repetitions. The methods are in docs/statistics.md."""

from scorecard.analysis.stats.comparison import Needed, PairedTest, carrying_task, holm, paired_test, what_would_tell
from scorecard.analysis.stats.intervals import Ratio, gap_interval, paired_ratio
from scorecard.analysis.stats.rates import ALPHA, Grid, Tally, interval, pass_rate, possible_range

__all__ = [
    "ALPHA",
    "Grid",
    "Needed",
    "PairedTest",
    "Ratio",
    "Tally",
    "carrying_task",
    "gap_interval",
    "holm",
    "interval",
    "paired_ratio",
    "paired_test",
    "pass_rate",
    "possible_range",
    "what_would_tell",
]
