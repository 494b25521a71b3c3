"""Several runs set against each other: every pair, what differs between the runs, and the conclusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from scorecard.analysis import sentences
from scorecard.analysis.asking import unlike_asking
from scorecard.analysis.names import short_names
from scorecard.analysis.pairing import Difference, LeftOut, Side, Version, differences, pair_tasks
from scorecard.analysis.pairs import Pair, measure_pairs
from scorecard.analysis.patterns import Pattern, find_patterns
from scorecard.analysis.run_result import RunResult
from scorecard.errors import UsageError
from scorecard.records import SCHEMA, Json
from scorecard.util import codec
from scorecard.util.text import listed


@dataclass(frozen=True)
class Comparison:
    """Several runs set against each other.

    `paired` holds each run cut down to the `tasks` that all share, or whole where they share none.
    """

    results: tuple[RunResult, ...] = field(repr=False)
    paired: tuple[RunResult, ...] = field(repr=False)
    names: tuple[str, ...]
    tasks: tuple[str, ...]
    pairs: tuple[Pair, ...]
    left_out: tuple[LeftOut, ...]
    differences: tuple[Difference, ...]
    patterns: tuple[tuple[Pattern, ...], ...]  # for each run
    conclusion: str
    always_passed: tuple[str, ...] = ()  # the shared tasks that no run ever missed
    warnings: tuple[str, ...] = ()

    @property
    def names_by_id(self) -> dict[str, str]:
        """What the sentences call each run."""
        return {result.id: name for result, name in zip(self.results, self.names, strict=True)}

    def name(self, run_id: str) -> str:
        """Give what the sentences call a run."""
        return self.names_by_id[run_id]

    def to_json(self) -> Json:
        """Give what `compare --json` prints."""
        document: Json = codec.plain(
            {
                "schema": SCHEMA,
                "runs": [run.to_json(list(found)) for run, found in zip(self.results, self.patterns, strict=True)],
                "attempts": [attempt for result in self.results for attempt in result.attempts],
                "pairs": self.pairs,
                "paired_tasks": self.tasks,
                "always_passed": self.always_passed,
                "beaten_on_cost": [{"run": pair.b, "by": pair.a} for pair in sentences.cheaper_rivals(self.pairs)],
                "left_out": self.left_out,
                "differences": self.differences,
                "warnings": self.warnings,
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
    pairs = [replace(pair, sentence=sentences.pair_sentence(pair, names)) for pair in measure_pairs(sides)]
    # A run with nothing decided would leave the others with no task to stand side by side on.
    deciding = [side for side in sides if side.result.decided]
    if len(deciding) < 2:
        deciding = sides
    shared, left_out = pair_tasks(deciding)
    paired = [side.narrowed(shared) if shared and side.result.decided else side.result for side in sides]
    always_passed = _always_passed(deciding, shared)
    notes = []
    if always_passed:
        notes.append(sentences.always_passed_note(len(always_passed), len(shared), len(results)))
    return Comparison(
        results=tuple(results),
        paired=tuple(paired),
        names=tuple(names.values()),
        tasks=tuple(shared),
        pairs=tuple(pairs),
        left_out=tuple(left_out),
        differences=tuple(differences([result.run for result in results], shared)),
        patterns=tuple(_patterns(side, sides) for side in sides),
        conclusion=_conclusion(results, pairs, names, notes),
        always_passed=always_passed,
        warnings=(*_extensions(results, names), *unlike_asking({names[each.id]: each.asking for each in results})),
    )


def _always_passed(sides: Sequence[Side], shared: Mapping[str, Version]) -> tuple[str, ...]:
    grids = [side.grid(shared) for side in sides]
    return tuple(task for task in shared if all(grid[task].passed == grid[task].decided for grid in grids))


def _extensions(results: Sequence[RunResult], names: Mapping[str, str]) -> Iterator[str]:
    extended = [
        f"{names[result.id]} was extended from {result.run.extended_from} to {result.run.repeat} repetitions"
        for result in results
        if result.run.extended_from and not result.run.baseline
    ]
    if extended:
        yield (
            f"{listed(extended)}. If that followed a look at the results, a false winner is likelier than the p-value "
            "says. `run --until-decided` allows for such looks."
        )


def _patterns(side: Side, sides: Sequence[Side]) -> tuple[Pattern, ...]:
    if side.result.run.baseline:
        return ()
    others = [other for other in sides if other is not side and not other.result.run.baseline]
    shared = [(other, pair_tasks([side, other])[0]) for other in others]
    cells = [[cell for cell in other.result.cells if cell.task in tasks] for other, tasks in shared]
    return tuple(find_patterns(side.result.cells, cells))


def _conclusion(
    results: Sequence[RunResult], pairs: Sequence[Pair], names: Mapping[str, str], notes: Sequence[str]
) -> str:
    if all(result.run.baseline for result in results) and any(pair.tasks for pair in pairs):
        scores = (f"{each.run.agent} passes {each.counts['pass']:,} of {each.decided:,} decided" for each in results)
        return f"These baselines test the suite: {listed(scores)}. In a sound suite, reference alone passes."
    if len(pairs) == 1:
        return sentences.pair_sentence(pairs[0], names, notes)
    return sentences.summary(pairs, names, notes)
