"""What a comparison comes to, in words that a team can read with no table beside them.

Each function that takes a pair speaks of its run `a`. `facing` turns a pair so that this is the run to speak of.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from scorecard.analysis import stats
from scorecard.analysis.pairs import Interval, Pair
from scorecard.util.text import count, listed, money

Names = Mapping[str, str]  # by run id

_MOST_TO_SPELL_OUT = 6
_MOST_REPETITIONS_TO_ADVISE = 30
_CLEAR_SAVING = 0.9  # a ratio above this is too near 1 to choose by
_SIGN_OF_WORSE = 0.1  # a run that is seen further behind is not advised for its cost, even where that could be noise
_LARGE_LOSS = 0.2  # where a loss as large as this cannot be ruled out, no run is advised


def facing(pair: Pair) -> Pair:
    """Turn a pair so that `a` is the winner, or with no winner the later run, which is usually the candidate."""
    return pair if pair.verdict == "a" else pair.turned()


def pair_sentence(pair: Pair, names: Names, notes: Sequence[str] = ()) -> str:
    """Say how two runs compare on fixes, cost and time, and what follows. `notes` go before the advice to go on."""
    if pair.diff is None:
        return f"Can't tell: {_why_unpaired(pair, names)}."
    pair = facing(pair)
    parts = [fixes_sentence(pair, names), spend_sentence(pair, names), _choice(pair, names), *notes]
    if pair.carried_by:
        parts.append(f"One task carries the verdict: without {pair.carried_by}, it could be noise.")
    if pair.verdict == "cant_tell":
        parts.append(_remedy(pair))
    return " ".join(part for part in parts if part)


def fixes_sentence(pair: Pair, names: Names) -> str:
    """Say how a's pass rate stands to b's."""
    if pair.diff is None or pair.p_value is None or pair.interval is None or pair.rates is None:
        return f"Can't tell: {_why_unpaired(pair, names)}."
    a, b, tasks = names[pair.a], names[pair.b], count(pair.tasks, "paired task")
    rates = f"{percent(pair.rates[0])} against {percent(pair.rates[1])}"
    if pair.verdict == "cant_tell":
        return f"Can't tell on fixes: {a} is {gap_range(pair.interval)} than {b} ({rates} on {tasks})."
    standing = "ahead of" if pair.verdict == "a" else "behind"
    return (
        f"{a} is {standing} {b} by {points(pair.diff)} on {tasks} ({p_text(pair.p_value)}). "
        f"It passes {rates}, and is likely {gap_range(pair.interval)}."
    )


def spend_sentence(pair: Pair, names: Names) -> str:
    """Say what a costs and takes beside b."""
    cost, time = cost_clause(pair, names), time_clause(pair)
    sentence = " and ".join(clause for clause in (cost, time) if clause).rstrip(",")
    if sentence:
        sentence = f"It {sentence}."
    unknown = [names[run] for run, mean in zip((pair.a, pair.b), pair.costs, strict=True) if mean is None]
    if unknown:
        sentence += f" Costs are not compared, as they are not all known for {listed(unknown)}."
    return sentence.strip()


def cost_clause(pair: Pair, names: Names) -> str:
    """Finish "It ..." with a's cost beside b's, or give nothing when either is unknown."""
    own, other = pair.costs
    if own is None or other is None:
        return ""
    if not own and not other:
        return f"is free, like {names[pair.b]},"
    if not own:
        return f"is free, where {names[pair.b]} costs {money(other)} an attempt,"
    if pair.cost_ratio is None:
        return f"costs {money(own)} an attempt, where {names[pair.b]} is free,"
    return f"costs {_times(pair.cost_ratio, pair.cost_interval, 'much')}"


def time_clause(pair: Pair) -> str:
    """Finish "It ..." with a's time beside b's, or give nothing when either is unknown."""
    return f"takes {_times(pair.time_ratio, pair.time_interval, 'long')}" if pair.time_ratio else ""


def beats_on_cost(pair: Pair) -> bool:
    """Whether a is clearly cheaper than b, with no sign of being worse."""
    return _is_clearly_less(pair.cost_ratio, pair.cost_interval) and not _may_be_worse(pair)


def summary(pairs: Sequence[Pair], names: Names, notes: Sequence[str] = ()) -> str:
    """Sum up three runs or more: who is ahead on fixes, who is beaten on cost, and what is still open."""
    if not any(pair.tasks for pair in pairs):
        return "Can't tell: no two of these runs decided the same task."
    parts = [*_standings(pairs, names), *_savings(pairs, names), *notes]
    open_pairs = [facing(pair) for pair in pairs if pair.verdict == "cant_tell" and pair.tasks]
    if open_pairs:
        widest = max(open_pairs, key=lambda pair: abs(pair.diff or 0))
        if widest.diff:
            between = f"{names[widest.b]} and {names[widest.a]}"
            parts.append(f"The widest open gap is {points(widest.diff)}, between {between}.")
            parts.append(_remedy(widest))
        else:
            parts.append("To look harder at two of them, run those afresh with --until-decided.")
    return " ".join(parts)


def cheaper_rivals(pairs: Sequence[Pair]) -> list[Pair]:
    """For each run that another beats on cost, give its pair with the cheapest such run, which is `a`."""
    best: dict[str, Pair] = {}
    both_ways = [each for pair in pairs for each in (pair, pair.turned()) if beats_on_cost(each)]
    for pair in sorted(both_ways, key=lambda pair: pair.cost_ratio or 0):
        best.setdefault(pair.b, pair)
    return list(best.values())


def always_passed_note(always: int, tasks: int, runs: int) -> str:
    """Say how many tasks told nothing, because every run passed them every time."""
    who = "Both runs" if runs == 2 else "Every run"
    if always == tasks:
        which = "the one task" if tasks == 1 else f"all {tasks:,} tasks"
        return f"{who} always passed {which}, so the suite is too easy to rank them."
    verb = "tells" if always == 1 else "tell"
    return f"{who} always passed {always:,} of the {tasks:,} tasks, which {verb} nothing."


def percent(rate: float) -> str:
    """Write a rate so that only all is 100%, and only none is 0%."""
    if 0 < rate <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= rate < 1 else f"{rate:.0%}"


def points(diff: float) -> str:
    """Write the size of a gap in percentage points."""
    size = abs(diff) * 100
    return "under 1 point" if size < 0.5 else count(round(size), "point")


def gap_range(interval: Interval) -> str:
    """Write an interval for a gap, such as "between 6 points worse and 9 better"."""
    low, high = (round(abs(end) * 100) for end in interval)
    if interval[0] > 0:
        return f"between {low} and {count(high, 'point')} better"
    if interval[1] < 0:
        return f"between {high} and {count(low, 'point')} worse"
    return f"between {count(max(low, 1), 'point')} worse and {max(high, 1)} better"


def ratio_text(ratio: float) -> str:
    """Write a ratio to two figures, or whole when it is large."""
    if ratio >= 10 or not ratio:
        return f"{ratio:,.0f}"
    return f"{ratio:.{1 - math.floor(math.log10(ratio))}f}".rstrip("0").rstrip(".")


def p_text(p_value: float) -> str:
    """Write a p-value with enough digits that rounding never moves it across the threshold."""
    if p_value < 0.001:
        return "p < 0.001"
    for digits in range(2, 18):
        text = f"{p_value:.{digits}g}"
        if (float(text) > stats.ALPHA) == (p_value > stats.ALPHA):
            break
    return f"p = {text}"


def _times(ratio: float, interval: Interval | None, adjective: str) -> str:
    text = ratio_text(ratio)
    clause = f"about as {adjective}" if text == "1" else f"{text} times as {adjective}"
    if interval is None or interval[1] > 100 * interval[0]:
        return f"{clause} (too uncertain to give a range)"
    low, high = map(ratio_text, interval)
    return clause if low == high else f"{clause} ({low} to {high})"


def _is_clearly_less(ratio: float | None, interval: Interval | None) -> bool:
    return ratio is not None and interval is not None and ratio <= _CLEAR_SAVING and interval[1] < 1


def _may_be_worse(pair: Pair) -> bool:
    return pair.diff is None or pair.interval is None or pair.diff < -_SIGN_OF_WORSE - 1e-9 or pair.interval[1] < 0


def _choice(pair: Pair, names: Names) -> str:
    """Weigh fixes against cost, or against time where cost does not separate the runs."""
    both_ways = (pair, pair.turned())
    cheaper = next((each for each in both_ways if _is_clearly_less(each.cost_ratio, each.cost_interval)), None)
    quicker = next((each for each in both_ways if _is_clearly_less(each.time_ratio, each.time_interval)), None)
    if pair.verdict == "a":
        return _price_of_winning(pair, names, cheaper)
    best = cheaper or quicker
    if best is None or best.interval is None:
        return ""
    name, measure, loss = names[best.a], "cost" if cheaper else "time", -best.interval[0]
    if _may_be_worse(best) or loss > _LARGE_LOSS:
        return f"So {name} wins on {measure}, but it could be as much as {points(loss)} worse on fixes."
    return f"So choose {name} for its {measure}, unless a loss of up to {points(loss)} on fixes would matter more."


def _price_of_winning(pair: Pair, names: Names, cheaper: Pair | None) -> str:
    own, other = pair.costs
    if cheaper is None or own is None or other is None or not pair.diff:
        return ""
    if cheaper.a == pair.a:
        return f"So {names[pair.a]} wins on both fixes and cost."
    return f"So each extra fix from {names[pair.a]} costs about {money((own - other) / pair.diff)}."


def _remedy(pair: Pair) -> str:
    needed = pair.needed
    if pair.rates == (1, 1):
        return "Add harder tasks: more repetitions, even with --until-decided, would tell little."
    if pair.until_decided:
        return "To learn more than --until-decided did, add tasks."
    if needed is None:
        return "To narrow the range, run both afresh with --until-decided and a larger --repeat."
    if needed.repetitions > _MOST_REPETITIONS_TO_ADVISE:
        return (
            f"If the gap is real, it would take about {needed.tasks:,} tasks like these to show it, "
            f"or {needed.repetitions:,} repetitions with --until-decided."
        )
    return (
        f"To settle it, run both afresh with --until-decided --repeat {needed.repetitions}, "
        f"or on about {needed.tasks:,} tasks like these."
    )


def _why_unpaired(pair: Pair, names: Names) -> str:
    both = f"{names[pair.a]} and {names[pair.b]}"
    common = [each for each in pair.left_out if each.reason != "missing"]
    if not common:
        return f"{both} have no task in common"
    if all(each.reason == "undecided" for each in common):
        if idle := [names[run] for run in (pair.a, pair.b) if all(run in each.runs for each in common)]:
            return f"{listed(idle)} {'has' if len(idle) == 1 else 'have'} no decided attempt on the tasks in common"
        return f"no task is decided in both {both}"
    return f"{both} decided no task in the same version"


def _standings(pairs: Sequence[Pair], names: Names) -> Iterator[str]:
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.verdict != "cant_tell":
            won = facing(pair)
            beaten.setdefault(won.a, []).append(names[won.b])
    ranked = sorted(beaten.items(), key=lambda item: -len(item[1]))
    for winner, losers in ranked if len(names) <= _MOST_TO_SPELL_OUT else ranked[:1]:
        yield f"{names[winner]} is ahead of {'every other run' if len(losers) == len(names) - 1 else listed(losers)}."
    if carriers := [pair.carried_by for pair in pairs if pair.carried_by]:
        yield f"One task carries the verdict in {count(len(carriers), 'pair')}: {listed(dict.fromkeys(carriers))}."
    undecided = [pair for pair in pairs if pair.verdict == "cant_tell"]
    if not beaten:
        yield f"Can't tell any of these {len(names)} runs apart on fixes."
    elif len(undecided) == 1:
        yield f"Can't tell {names[undecided[0].a]} from {names[undecided[0].b]} on fixes."
    elif undecided:
        yield f"Can't tell on fixes for {len(undecided):,} of the {len(pairs):,} pairs."


def _savings(pairs: Sequence[Pair], names: Names) -> Iterator[str]:
    dearer: dict[str, list[Pair]] = {}
    for pair in cheaper_rivals(pairs):
        dearer.setdefault(pair.a, []).append(pair)
    for cheap, own in dearer.items():
        rivals = listed(f"{names[pair.b]} ({_dearness(pair)})" for pair in own)
        yield f"{names[cheap]} beats {rivals} on cost, with no sign of being worse."
        loss = max(-pair.interval[0] for pair in own if pair.interval)
        if loss > 0:
            yield f"At worst it is {points(loss)} behind."


def _dearness(pair: Pair) -> str:
    if pair.cost_ratio:
        return f"which costs {ratio_text(1 / pair.cost_ratio)} times as much"
    return f"which costs {money(pair.costs[1])} an attempt, against nothing"
