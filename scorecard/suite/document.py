"""A YAML file read against a JSON Schema, which decides what each value is, with problems by file and line."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scorecard.errors import SuiteError
from scorecard.records import Json
from scorecard.util.text import decode_saved, nearest

MAX_BYTES = 20_000_000
MAX_PROBLEMS = 200

Place = tuple[str | int, ...]

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d[\d_]{0,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)
_TYPES = {"array": "a list", "object": "a mapping", "string": "text", "integer": "a whole number", "null": "empty"}
_TYPES |= {"number": "a number", "boolean": "`true` or `false`"}


def shown(path: Path) -> str:
    """A path as short as the user would type it."""
    path = Path(os.path.abspath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Read a file that a user wrote, or raise a SuiteError that says why not."""
    try:
        if path.exists() and not path.is_file():
            raise SuiteError(f"{shown(path)} is not a file.")
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise SuiteError(f"Cannot read {shown(path)}: {error.strerror}.") from error
    if len(data) > limit:
        raise SuiteError(f"{shown(path)} is past the limit of {limit // 10**6} MB.")
    return decode_saved(data)


def read_yaml(path: Path, schema: Json) -> Any:
    """A file's data, which fits the schema. Otherwise a SuiteError lists every problem."""
    return Document(read_text(path), shown(path), schema).checked()


class Document:
    """A YAML text read against a schema. `item` is what problems call an item of the file's main list."""

    def __init__(self, text: str, name: str, schema: Json, item: str = "task") -> None:
        from scorecard.suite.nodes import parse

        self.name, self._schema, self._item = name, schema, item
        self._problems: dict[tuple[int, str], None] = {}
        self._faulty: set[Place] = set()
        self._complaints = 0
        duplicates: list[tuple[int, str, int]] = []
        root = parse(text, name, lambda *found: duplicates.append(found))
        if root is None:
            raise SuiteError(f"{name}:1: the file is empty. It {_expected(schema)}.")
        self._root = root
        self.data = self._convert(root, schema)
        for line, key, first in duplicates[:MAX_PROBLEMS]:
            message = f"duplicate key `{key}`, first given on line {first}. Keep one, or start a new item with `- `."
            self._problems[line, self._owner(self._task_at(line)) + message] = None

    @property
    def problems(self) -> list[str]:
        return [f"{self.name}:{line}: {text}" for line, text in sorted(self._problems, key=lambda each: each[0])]

    def checked(self) -> Any:
        self.validate()
        if self.problems:
            raise SuiteError(*self.problems)
        return self.data

    def sound(self, place: Place) -> bool:
        """Whether nothing at or under this place has drawn a complaint."""
        return place not in self._faulty

    def line(self, place: Place) -> int:
        """Find the line of a place in the document, or of the nearest one that holds it."""
        node: Any = self._root
        for step in place:
            if isinstance(node.value, str) or (isinstance(node.value, dict) and step not in node.value):
                break
            node = node.value[step]
        return int(node.line)

    def complain(self, place: Place, message: str) -> None:
        self._faulty.update(place[:length] for length in range(len(place) + 1))
        self._problems[self.line(place), self._owner(place) + message] = None
        self._complaints += 1
        if self._complaints > MAX_PROBLEMS:
            raise SuiteError(*self.problems, f"{self.name}: stopped after {MAX_PROBLEMS} problems.")

    def validate(self) -> None:
        """Note every way in which the data does not fit the schema."""
        from jsonschema import Draft202012Validator

        for error in Draft202012Validator(self._schema).iter_errors(self.data):
            place: Place = tuple(error.absolute_path)
            rules: Any = error.schema
            value: Any = error.instance
            if error.validator == "additionalProperties":
                known = rules.get("properties", {})
                for key in (key for key in value if key not in known):
                    hint = nearest(key[:80], known) or f" The keys are {_listed(list(known), 'and')}."
                    self.complain((*place, key), f"unknown key `{key[:80]}`.{hint}")
            elif error.validator == "required":
                for key in (key for key in rules["required"] if key not in value):
                    self.complain((*place, key), f"`{key}` is missing.")
            else:
                keys = [step for step in place if isinstance(step, str)]
                subject = f"`{keys[-1][:80]}`" if keys else "the file"
                subject = f"each item of {subject}" if place and isinstance(place[-1], int) else subject
                if "errorMessage" in rules or error.validator in ("type", "enum"):
                    self.complain(place, f"{subject} {_expected(rules)}, not {_described(value)}.")
                else:
                    self.complain(place, f"{subject}: {error.message[:200]}.")

    def _tasks(self) -> tuple[Place, list[Any]]:
        place, tasks = (("tasks",), self.data.get("tasks")) if isinstance(self.data, dict) else ((), self.data)
        return place, tasks if isinstance(tasks, list) else []

    def _task_at(self, line: int) -> Place:
        from bisect import bisect_right

        place, tasks = self._tasks()
        index = bisect_right(range(len(tasks)), line, key=lambda index: self.line((*place, index))) - 1
        left = place and any(self.line(place) < self.line((key,)) <= line for key in self.data)
        return () if index < 0 or left else (*place, index)

    def _owner(self, place: Place) -> str:
        prefix, tasks = self._tasks()
        index = place[len(prefix)] if len(place) > len(prefix) and place[: len(prefix)] == prefix else None
        if not isinstance(index, int) or not tasks:
            return ""
        name = tasks[index].get("id") if isinstance(tasks[index], dict) else None
        return f"{self._item} `{name[:80]}`: " if name and isinstance(name, str) else f"{self._item} {index + 1}: "

    def _convert(self, node: Any, rules: Any) -> Any:
        rules = rules if isinstance(rules, dict) else {}
        while "$ref" in rules:
            target = self._schema
            for step in rules["$ref"].split("/")[1:]:
                target = target[step]
            rules = target
        if isinstance(node.value, list):
            return [self._convert(each, rules.get("items")) for each in node.value]
        if isinstance(node.value, dict):
            known, other = rules.get("properties", {}), rules.get("additionalProperties")
            return {key: self._convert(each, known.get(key, other)) for key, each in node.value.items()}
        return _scalar(node.value, node.plain, rules)


def _scalar(text: str, plain: bool, rules: Json) -> Any:
    """Text stays as typed wherever the schema wants text alone, so `no` and `1.10` are not turned into others."""
    word = text.strip().lower()
    for choice in rules.get("enum", ()):
        if isinstance(choice, str) and choice.lower() == word:
            return choice
    kinds = rules.get("type") or (["string", "null"] if "enum" in rules else list(_TYPES))
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if plain and word in ("", "~", "null") and ("null" in kinds or "string" not in kinds):
        return None
    if plain or "string" not in kinds:
        if "boolean" in kinds and word in _BOOLEANS and ("string" not in kinds or word in ("true", "false")):
            return _BOOLEANS[word]
        if ("number" in kinds or "integer" in kinds) and _NUMBER.fullmatch(word):
            number = float(word.replace("_", ""))
            if math.isfinite(number):
                return int(number) if number.is_integer() and ("integer" in kinds or "." not in word) else number
    return text


def _expected(rules: Json) -> str:
    if "errorMessage" in rules:
        return str(rules["errorMessage"])
    if "enum" in rules:
        return f"must be {_listed([each for each in rules['enum'] if each is not None], 'or')}"
    kinds = rules.get("type", "object")
    return "must be " + " or ".join(_TYPES[kind] for kind in ([kinds] if isinstance(kinds, str) else kinds))


def _listed(names: Sequence[Any], last: str) -> str:
    quoted = [f"`{name}`" for name in names]
    return f"{', '.join(quoted[:-1])} {last} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def _described(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "nothing" if value is None or not str(value).strip() else f"`{repr(str(value)[:60])[1:-1]}`"
