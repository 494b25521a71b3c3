"""What the page's grid can be filtered on, beyond outcome, area and name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from scorecard.analysis.run_result import RunResult
from scorecard.records import Attempt

_MOST_IN_GROUP = 300
_GROUPS = _CAUSES, _FLAGS, _TESTS = "Causes", "Review flags (model-labelled)", "Missed tests"


class WhyFilter:
    """The choices of cause, review flag and missed test. `groups` lists each kind's, the commonest first."""

    def __init__(self, attempts: Sequence[Attempt]) -> None:
        counts = Counter(why for attempt in attempts for why in _whys(attempt))
        self.groups: dict[str, list[tuple[int, str]]] = {}
        self._numbers: dict[tuple[str, str], int] = {}
        for group in _GROUPS:
            own = [(why, times) for why, times in counts.most_common() if why[0] == group]
            for why, times in own[:_MOST_IN_GROUP]:
                self._numbers[why] = len(self._numbers)
                self.groups.setdefault(group, []).append((self._numbers[why], f"{why[1]} ({times:,})"))

    def of(self, attempt: Attempt) -> str:
        """List the numbers of the choices that an attempt fits."""
        return " ".join(str(self._numbers[why]) for why in _whys(attempt) if why in self._numbers)


def _whys(attempt: Attempt) -> Iterator[tuple[str, str]]:
    if attempt.cause:
        yield _CAUSES, attempt.cause
    for name in dict.fromkeys(flag.name for flag in attempt.flags or ()):
        yield _FLAGS, name
    if attempt.tests:
        for name in attempt.tests.failed:
            yield _TESTS, name


def differing_tasks(results: Sequence[RunResult]) -> set[str]:
    """Find the tasks on which the runs that decided them have different pass rates."""
    rates: dict[str, set[Fraction]] = {}
    for result in results:
        for task, tally in result.grid().items():
            if tally.decided:
                rates.setdefault(task, set()).add(Fraction(tally.passed, tally.decided))
    return {task for task, seen in rates.items() if len(seen) > 1}
