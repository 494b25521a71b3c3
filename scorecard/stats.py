"""The public statistics on grids of tasks by repetitions. docs/statistics.md gives the methods."""

from scorecard.analysis.stats import (
    ALPHA,
    Grid,
    Needed,
    PairedTest,
    Ratio,
    Tally,
    carrying_task,
    gap_interval,
    holm,
    interval,
    paired_ratio,
    paired_test,
    pass_rate,
    possible_range,
    what_would_tell,
)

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
