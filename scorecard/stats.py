"""The public statistics on grids of tasks by repetitions. docs/statistics.md gives the methods."""

from scorecard.analysis.stats import (
    ALPHA,
    Grid,
    Needed,
    PairedTest,
    Tally,
    carrying_task,
    holm,
    interval,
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
    "Tally",
    "carrying_task",
    "holm",
    "interval",
    "paired_test",
    "pass_rate",
    "possible_range",
    "what_would_tell",
]
