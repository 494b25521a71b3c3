"""Reads and checks a file of result rows that another script wrote."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scorecard.archive.copying import RUN_FILES
from scorecard.errors import UsageError
from scorecard.outcomes import Outcome
from scorecard.provider.usage import decode
from scorecard.records import OUTCOMES, Json, Tokens
from scorecard.util.text import count, decode_saved, nearest

MAX_BYTES = 200 << 20
MAX_REP = 10_000
_SHOWN_PROBLEMS = 20
_WORDS: dict[str, Outcome] = {"true": "pass", "1": "pass", "false": "fail", "0": "fail", "null": "pending"}
_WORDS.update(zip(OUTCOMES, OUTCOMES, strict=True))
_ROW_COUNT = re.compile(r"[a-z]+(?:[A-Z][a-z]+)*Tokens|\w+_(?:tokens|token_count|tokens_details)")
_REQUIRED = ("task", "rep", "model", "outcome")


@dataclass(frozen=True)
class Row:
    number: int
    task: str
    rep: int
    model: str
    outcome: Outcome
    agent: str | None
    area: str | None
    elapsed_s: float | None
    cost_usd: float | None
    tokens: Tokens
    transcript: Any


def read_rows(path: Path) -> list[Row]:
    """Every row, or a UsageError that lists the bad ones by number."""
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is past the limit of 200 MB. Split it, and import each part.")
    rows: list[Row] = []
    problems: list[str] = []
    places: dict[tuple[str, str | None, str, int], int] = {}
    spellings: dict[str, str] = {}
    for number, value in enumerate(_values(decode_saved(path.read_bytes()), path), 1):
        row, faults = _row(number, value)
        if row:
            if (first := places.setdefault((row.model, row.agent, row.task, row.rep), number)) != number:
                faults.append(f"row {first} already has rep {row.rep} of `{row.task}` for this model")
            if (spelling := spellings.setdefault(row.task.lower(), row.task)) != row.task:
                faults.append(f"the task `{row.task}` differs from `{spelling}` only in case")
            rows.append(row)
        problems += [f"row {number}: {fault}" for fault in faults]
    if problems:
        more = len(problems) - _SHOWN_PROBLEMS
        listed = "\n  ".join(problems[:_SHOWN_PROBLEMS])
        if more > 0:
            listed += f"\n  and {more:,} more"
        raise UsageError(f"Nothing was imported. Mend {count(len(problems), 'problem')} in {path}:\n  {listed}")
    if not rows:
        raise UsageError(f"{path} has no rows. It should be a JSON array of objects, or one object on each line.")
    return rows


def _values(text: str, path: Path) -> Iterator[Any]:
    """The rows of an array, of JSON Lines, or of several of either end to end."""
    decoder, space = json.JSONDecoder(parse_constant=_constant), re.compile(r"[\s,\ufeff\x1a]*")
    position = read = 0
    while (position := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            what = f"row {read + 1} is not JSON" if text[position] == "{" else "it is not JSON or JSON Lines"
            why = "nested too deeply" if isinstance(error, RecursionError) else error
            raise UsageError(f"Nothing was imported from {path}: {what} ({why}).") from None
        if isinstance(value, dict) and "task" not in value:
            value = next(
                (value[key] for key in ("attempts", "results", "rows") if isinstance(value.get(key), list)), value
            )
        for row in value if isinstance(value, list) else [value]:
            read += 1
            yield row


def _constant(name: str) -> float | None:
    """Python and pandas write NaN for a number that is missing."""
    return None if name == "NaN" else float(name)


def _row(number: int, value: Any) -> tuple[Row | None, list[str]]:
    if not isinstance(value, dict):
        return None, [f"{_shown(value)} is not an object with {', '.join(_REQUIRED)}"]
    faults = [
        f"`{key}` is missing.{nearest(key, set(value) - set(_REQUIRED))}" for key in _REQUIRED if key not in value
    ]

    def field(read: Callable[[Any], Any], *keys: str) -> Any:
        key = next((key for key in keys if key in value), None)
        if key is None or (value[key] is None and key not in _REQUIRED):
            return None
        try:
            return read(value[key])
        except (ValueError, OverflowError) as error:
            faults.append(f"`{key}` is {_shown(value[key])}, but must be {error}")
            return None

    beside = {key: field(_count, key) for key in value if _ROW_COUNT.fullmatch(key)}
    row = Row(
        number=number,
        task=field(_task_id, "task"),
        rep=field(_rep, "rep"),
        model=field(_name, "model"),
        outcome=field(_outcome, "outcome"),
        agent=field(_name, "agent"),
        area=field(_name, "area"),
        elapsed_s=field(_amount, "elapsed_s", "elapsedS"),
        cost_usd=field(_amount, "cost_usd", "costUsd"),
        tokens=decode("legacy-row", beside | (field(_counts, "tokens", "usage") or {})),
        transcript=field(_transcript, "transcript"),
    )
    return None if faults else row, faults


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:59] + "…"


def _task_id(value: Any) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}", text) or text.lower() in RUN_FILES:
        raise ValueError("an id of letters, digits, dots, dashes and underscores, such as fix-01")
    return text


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > 500:
        raise ValueError("a name")
    return value.strip()


def _outcome(value: Any) -> Outcome:
    word = (value if isinstance(value, str) else json.dumps(value)).strip().lower()
    if word not in _WORDS:
        raise ValueError("true, false, or null for pending")
    return _WORDS[word]


def _number(value: Any, what: str, *, whole: bool = False, most: float = 1e14) -> float:
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,15}(?:\.[0-9]+)?\s*", value):
        value = float(value)
    if type(value) not in (int, float) or not 0 <= value <= most or (whole and value != math.floor(value)):
        raise ValueError(what)
    return float(value)


def _amount(value: Any) -> float:
    return _number(value, "a number, 0 or more")


def _rep(value: Any) -> int:
    return int(_number(value, f"a whole number from 0 to {MAX_REP:,}", whole=True, most=MAX_REP))


def _count(value: Any) -> Any:
    return value if isinstance(value, dict) else int(_number(value, "a whole number of tokens", whole=True))


def _counts(value: Any) -> Json:
    if not isinstance(value, dict):
        return {"total": _count(value)}
    counts: Json = {}
    for name, each in value.items():
        if each is not None and decode("legacy-row", {name: 1}) != Tokens():  # a name that some bucket reads
            counts[name] = int(_number(each, f"counts of tokens, which `{name}` is not", whole=True))
        elif isinstance(each, dict):
            counts[name] = each
    return counts


def _transcript(value: Any) -> Any:
    if not isinstance(value, (str, list, dict)):
        raise ValueError("a file's path, a text or a list of messages")
    return value
