"""Several runs set against each other: the paired tests, and what they come to in plain words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from scorecard.analysis import stats
from scorecard.analysis.pairing import Difference, LeftOut, Side, differences, pair_tasks
from scorecard.analysis.patterns import Pattern, find_patterns
from scorecard.analysis.run_result import RunResult
from scorecard.errors import UsageError
from scorecard.records import SCHEMA, Json, Run
from scorecard.util import codec
from scorecard.util.text import count, listed

_MOST_RUNS_TO_SPELL_OUT = 6


@dataclass(frozen=True)
class Pair:
    """`diff` is a minus b on the paired `tasks`, `p_value` is Holm-adjusted, and `verdict` is a, b or cant_tell."""

    a: str
    b: str
    tasks: int
    diff: float | None
    p_value: float | None
    verdict: str
    carried_by: str | None = None  # the task without which there would be no verdict
    needed: stats.Needed | None = None
    by_id: bool = False  # imported rows have no digests
    left_out: tuple[LeftOut, ...] = ()
    sentence: str = ""


@dataclass(frozen=True)
class Comparison:
    """`paired` holds each run cut down to the `tasks` that all share, or whole where they share none."""

    results: tuple[RunResult, ...] = field(repr=False)
    paired: tuple[RunResult, ...] = field(repr=False)
    names: tuple[str, ...]
    tasks: tuple[str, ...]
    pairs: tuple[Pair, ...]
    left_out: tuple[LeftOut, ...]
    differences: tuple[Difference, ...]
    patterns: tuple[tuple[Pattern, ...], ...]  # for each run
    conclusion: str

    def name(self, run_id: str) -> str:
        return self.names[[result.id for result in self.results].index(run_id)]

    def to_json(self) -> Json:
        document: Json = codec.plain(
            {
                "schema": SCHEMA,
                "runs": [run.to_json(list(found)) for run, found in zip(self.results, self.patterns, strict=True)],
                "attempts": [attempt for result in self.results for attempt in result.attempts],
                "pairs": self.pairs,
                "paired_tasks": self.tasks,
                "left_out": self.left_out,
                "differences": self.differences,
                "conclusion": self.conclusion,
            }
        )
        return document


def compare(results: Sequence[RunResult]) -> Comparison:
    """Test every pair of runs on the tasks whose digests match."""
    if len(results) < 2:
        raise UsageError("A comparison needs two runs or more.")
    if twice := [run_id for run_id, times in Counter(result.id for result in results).items() if times > 1]:
        raise UsageError(f"{twice[0]} is named twice. Name different runs: `scorecard list` shows them.")
    sides = [Side(result) for result in results]
    names = dict(zip((result.id for result in results), short_names([each.run for each in results]), strict=True))
    pairs = [replace(pair, sentence=_sentence(pair, names)) for pair in _pairs(sides)]
    # A run with nothing decided would leave the others with no task to stand side by side on.
    deciding = [side for side in sides if side.result.decided]
    shared, left_out = pair_tasks(deciding if len(deciding) > 1 else sides)
    paired = [side.narrowed(shared) if shared and side.result.decided else side.result for side in sides]
    return Comparison(
        results=tuple(results),
        paired=tuple(paired),
        names=tuple(names.values()),
        tasks=tuple(shared),
        pairs=tuple(pairs),
        left_out=tuple(left_out),
        differences=tuple(differences([result.run for result in results], shared)),
        patterns=tuple(_patterns(side, sides) for side in sides),
        conclusion=_conclusion(results, pairs, names),
    )


def short_names(runs: Sequence[Run]) -> list[str]:
    """For each run, the least that tells it from the others."""

    def candidates(run: Run) -> list[str]:
        model = f"{run.agent} (baseline)" if run.baseline else run.model.rsplit("/", 1)[-1]
        model += " (imported)" * run.imported
        details = [run.label, run.agent, run.model.split("/")[0], run.created[:10]]
        return [model, *(f"{model} ({detail})" if detail else model for detail in details)]

    options = [candidates(run) for run in runs]
    names = []
    for run, own in zip(runs, options, strict=True):
        namesakes = [other for other in options if other[0] == own[0]]
        telling = (level for level in range(len(own)) if len({each[level] for each in namesakes}) == len(namesakes))
        names.append(next((own[level] for level in telling), run.id))
    return names


def _pairs(sides: Sequence[Side]) -> Iterator[Pair]:
    tested = []
    for a, b in combinations(sides, 2):
        paired, left_out = pair_tasks([a, b])
        grids = a.grid(paired), b.grid(paired)
        test = stats.paired_test(*grids)
        by_id = bool(paired) and (a.result.run.imported or b.result.run.imported)
        pair = Pair(a.result.id, b.result.id, test.tasks, test.diff, test.p_value, "cant_tell")
        tested.append((replace(pair, by_id=by_id, left_out=tuple(left_out)), grids))
    adjusted = iter(stats.holm([pair.p_value for pair, _ in tested if pair.p_value is not None]))
    for pair, grids in tested:
        if pair.p_value is None or pair.diff is None:
            yield pair
            continue
        p_value = next(adjusted)
        if p_value <= stats.ALPHA:
            alpha = stats.ALPHA * pair.p_value / p_value if p_value else stats.ALPHA
            verdict = "a" if pair.diff > 0 else "b"
            yield replace(pair, p_value=p_value, verdict=verdict, carried_by=stats.carrying_task(*grids, alpha))
        else:
            # With more data this pair's p-value must clear Holm's strictest step.
            yield replace(pair, p_value=p_value, needed=stats.what_would_tell(*grids, stats.ALPHA / len(tested)))


def _patterns(side: Side, sides: Sequence[Side]) -> tuple[Pattern, ...]:
    if side.result.run.baseline:
        return ()
    others = [other for other in sides if other is not side and not other.result.run.baseline]
    shared = [(other, pair_tasks([side, other])[0]) for other in others]
    cells = [[cell for cell in other.result.cells if cell.task in tasks] for other, tasks in shared]
    return tuple(find_patterns(side.result.cells, cells))


def points(diff: float) -> str:
    size = abs(diff) * 100
    return "under 1 point" if size < 0.5 else count(round(size), "point")


def p_text(p_value: float) -> str:
    """Rounding never moves it across the threshold."""
    if p_value < 0.001:
        return "p < 0.001"
    fits = (
        digits for digits in range(2, 17) if (float(f"{p_value:.{digits}g}") > stats.ALPHA) == (p_value > stats.ALPHA)
    )
    return f"p = {p_value:.{next(fits, 17)}g}"


def _sentence(pair: Pair, names: dict[str, str]) -> str:
    a, b = names[pair.a], names[pair.b]
    if pair.diff is None or pair.p_value is None:
        return f"Can't tell: {_why_unpaired(pair, names)}."
    tasks = count(pair.tasks, "paired task")
    if not pair.diff:
        return f"Can't tell: {a} and {b} are level on {tasks}, which does not show that they are equal."
    ahead, behind = (a, b) if pair.diff > 0 else (b, a)
    evidence = f"{points(pair.diff)} on {tasks} ({p_text(pair.p_value)})"
    if pair.verdict != "cant_tell":
        carried = f" One task carries the verdict: without {pair.carried_by}, it could be noise."
        return f"{ahead} is ahead of {behind} by {evidence}." + (carried if pair.carried_by else "")
    return f"Can't tell: {ahead} leads {behind} by {evidence}, which could be noise.{_remedy(pair)}"


def _remedy(pair: Pair) -> str:
    if pair.needed is None:
        return ""
    return (
        f" If that gap is real, about {pair.needed.repetitions:,} repetitions of each task would show it,"
        f" or a suite of about {pair.needed.tasks:,} tasks like these."
    )


def _why_unpaired(pair: Pair, names: dict[str, str]) -> str:
    both = f"{names[pair.a]} and {names[pair.b]}"
    common = [each for each in pair.left_out if each.reason != "missing"]
    if not common:
        return f"{both} have no task in common"
    if all(each.reason == "undecided" for each in common):
        if idle := [names[run] for run in (pair.a, pair.b) if all(run in each.runs for each in common)]:
            return f"{listed(idle)} {'has' if len(idle) == 1 else 'have'} no decided attempt on the tasks in common"
        return f"no task is decided in both {both}"
    return f"{both} decided no task in the same version"


def _conclusion(results: Sequence[RunResult], pairs: Sequence[Pair], names: dict[str, str]) -> str:
    if all(result.run.baseline for result in results) and any(pair.tasks for pair in pairs):
        scores = (f"{each.run.agent} passes {each.counts['pass']:,} of {each.decided:,} decided" for each in results)
        return f"These baselines test the suite: {listed(scores)}. In a sound suite, reference alone passes."
    return pairs[0].sentence if len(pairs) == 1 else " ".join(_summary(pairs, names))


def _summary(pairs: Sequence[Pair], names: dict[str, str]) -> Iterator[str]:
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.verdict != "cant_tell":
            winner, loser = (pair.a, pair.b) if pair.verdict == "a" else (pair.b, pair.a)
            beaten.setdefault(winner, []).append(names[loser])
    ranked = sorted(beaten.items(), key=lambda item: -len(item[1]))
    for winner, losers in ranked[: _MOST_RUNS_TO_SPELL_OUT if len(names) <= _MOST_RUNS_TO_SPELL_OUT else 1]:
        yield f"{names[winner]} is ahead of {'every other run' if len(losers) == len(names) - 1 else listed(losers)}."
    if carriers := dict.fromkeys(pair.carried_by for pair in pairs if pair.carried_by):
        carried = count(sum(pair.carried_by is not None for pair in pairs), "pair")
        yield f"One task carries the verdict in {carried}: {listed(carriers)}."
    undecided = [pair for pair in pairs if pair.verdict == "cant_tell"]
    if not any(pair.tasks for pair in pairs):
        yield "Can't tell: no two of these runs decided the same task."
    elif not beaten:
        yield f"Can't tell any of these {len(names)} runs apart."
    elif len(undecided) == 1:
        yield f"Can't tell {names[undecided[0].a]} from {names[undecided[0].b]}."
    elif undecided:
        yield f"Can't tell for {len(undecided):,} of the {len(pairs):,} pairs."
    if widest := max((pair for pair in undecided if pair.needed), key=lambda pair: abs(pair.diff or 0), default=None):
        gap = f"{points(widest.diff or 0)}, between {names[widest.a]} and {names[widest.b]}"
        yield f"The widest open gap is {gap}.{_remedy(widest)}"
