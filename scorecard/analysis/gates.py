"""The checks that turn a result into an exit status. None passes for want of evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scorecard.errors import UsageError
from scorecard.util.text import count

if TYPE_CHECKING:
    from scorecard.analysis.comparison import Comparison
    from scorecard.analysis.run_result import RunResult


def read_rate(rate: str | float) -> float:
    """Read a rate such as `0.8` or `80%`, as a share of one."""
    from decimal import Decimal

    text = str(rate).strip()
    try:
        share = float(Decimal(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1))
    except (ArithmeticError, ValueError):
        share = -1
    if not 0 <= share <= 1:
        hint = f"Did you mean {text}%?" if 1 < share <= 100 and "%" not in text else "Write it as 0.8 or 80%."
        raise UsageError(f"--fail-under needs a rate from 0 to 1, and `{text}` is not one. {hint}")
    return share


def fails_under(result: RunResult, rate: str | float) -> str | None:
    """Why the run does not reach this pass rate, if it does not."""
    least, actual = read_rate(rate), result.pass_rate
    if actual is None:
        return f"{result.id} has no decided attempt, so it does not reach the {least * 100:g}% of --fail-under."
    if actual >= least:
        return None
    digits = next((digits for digits in range(6) if round(actual * 100, digits) < least * 100 - 1e-9), 6)
    return f"{result.id} passes {actual:.{digits}%}, under the {least * 100:g}% of --fail-under."


def worse_than_first(comparison: Comparison) -> list[str]:
    """A sentence for each later run that the test puts behind the first, or that cannot be set against it."""
    found = []
    for pair in comparison.pairs:
        if pair.a == comparison.results[0].id and not pair.tasks:
            found.append(f"{pair.b} has no task paired with {pair.a}, so it does not pass --fail-if-worse.")
        elif pair.a == comparison.results[0].id and pair.verdict == "a":
            found.append(f"{pair.b} is worse than {pair.a}, which trips --fail-if-worse.")
    return found


def unsound(result: RunResult) -> str | None:
    """Why no gate can vouch for this run, if none can."""
    errors, missing = result.counts["error"], result.run.planned - len(result.attempts)
    gaps = [count(number, noun) for number, noun in ((errors, "error"), (missing, "missing attempt")) if number > 0]
    if not gaps:
        return None
    return f"{result.id} has {' and '.join(gaps)}, so it passes no gate. `scorecard run --resume` completes it."
