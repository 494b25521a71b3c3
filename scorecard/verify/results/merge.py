"""Makes one result for each id out of all that the runners reported."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from scorecard.util.text import without_colours
from scorecard.verify.results.records import NamedResult, RunnerCall

MESSAGE_LENGTH = 2000
_BEST_FIRST = ("passed", "xpassed", "skipped", "failed")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,16}\b|(?<=:)0x0000[0-9a-f]{12}\b|\b0xc0[0-9a-f]{8}\b")


def merged(calls: Sequence[RunnerCall], workdir: str) -> dict[str, NamedResult]:
    """Within one call of a runner an id's worst result stands. A later call stands for the ids that it has."""
    folder = re.compile(rf"(?<![\w./])(?:file://)?{re.escape(workdir.rstrip('/'))}/")
    standing: dict[tuple[str, str | None], NamedResult] = {}
    for call in calls:
        results = [_portable(result, folder) for result in call.results]
        loaded = {result.file for result in results if result.file and result.kind != "load"}
        for file in loaded:
            standing.pop((file, file), None)  # an earlier call's failure to load it
        standing.update(_worst(results))
    return _told_apart(list(standing.values()))


def unfinished_runners(calls: Sequence[RunnerCall]) -> tuple[str, ...]:
    """The runners that began and never ended, but for a call whose tests a later one ran again, to the end."""
    ran_to_the_end: set[str] = set()
    runners = set()
    for call in reversed(calls):
        ids = {result.id for result in call.results}
        if call.finished:
            ran_to_the_end |= ids
        elif not ids or not ids <= ran_to_the_end:
            runners.add(call.runner)
    return tuple(sorted(runners))


def _worst(results: list[NamedResult]) -> dict[tuple[str, str | None], NamedResult]:
    worst: dict[tuple[str, str | None], NamedResult] = {}
    for result in results:
        earlier = worst.setdefault((result.id, result.file), result)
        if _BEST_FIRST.index(result.status) > _BEST_FIRST.index(earlier.status):
            worst[result.id, result.file] = result
    return worst


def _told_apart(results: list[NamedResult]) -> dict[str, NamedResult]:
    """Tests of one name in several files get their file after the name."""
    by_id = defaultdict(list)
    for result in results:
        by_id[result.id].append(result)
    named = []
    for result in results:
        if len(by_id[result.id]) > 1 and result.file:
            named.append(replace(result, id=f"{result.id} ({result.file})"))
        else:
            named.append(result)
    named.sort(key=lambda result: (result.id, _BEST_FIRST.index(result.status)))  # should two still clash
    return {result.id: result for result in named}


def _portable(result: NamedResult, folder: re.Pattern[str]) -> NamedResult:
    """Without what differs from one sandbox to the next, and fit to be stored as text."""
    name = _ADDRESS.sub("0x", folder.sub("", _text(result.id)))
    message = folder.sub("", without_colours(_text(result.message[: 4 * MESSAGE_LENGTH])))
    file = None
    if result.file:
        file = posixpath.normpath(folder.sub("", _text(result.file)))
        if file.startswith(("/", "../")):
            file = None
    return NamedResult(name, result.status, message.strip()[:MESSAGE_LENGTH], file, result.kind)


def _text(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()
