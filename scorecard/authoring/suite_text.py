"""Tasks as YAML, and the edits that add them to a suite's file while leaving the rest of it as its author wrote it."""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from scorecard.records import Json, Tree

INCLUDE = "include:\n  - tasks/*.yml  # `scorecard new NAME` writes its tasks here\n"
_PATH_KEYS = ("sandbox", "dockerfile", "repo")
_ONE_LINE = 10**6


@dataclass(frozen=True)
class NewTask:
    """A task to add to a suite.

    `keys` and `files` have paths from the suite's folder. `comments` stand above the keys that they name.
    """

    id: str
    keys: Json
    files: Tree
    comments: dict[str, str] = field(default_factory=dict)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if re.search("[\x85\u2028\u2029]", value):  # YAML would take these for line ends
            style = '"'
        elif "\n" in value:
            style = "|"
        return super().represent_scalar(tag, value, style)


def entry_text(task: NewTask, up: str) -> str:
    """Write a task as an item of a list. `up` leads from its file's folder to the suite's, and ends in a slash."""
    lines = []
    for key, value in _keys(task, up).items():
        lines += [f"# {line}" for line in task.comments.get(key, "").splitlines()]
        if value is not None:
            lines.append(_pair(key, value))
    return "- " + _hanging("\n".join(lines), 2) + "\n"


def with_values(text: str, task_id: str, values: Json) -> str:
    """Give new values to keys that a task already has, in the text of its file."""
    root = _root(text)
    if isinstance(root, yaml.MappingNode):
        root = next(value for key, value in root.value if key.value == "tasks")
    entry = next(each for each in root.value if any((k.value, v.value) == ("id", task_id) for k, v in each.value))
    for key, old in reversed(entry.value):
        if key.value not in values:
            continue
        pair = _hanging(_pair(key.value, values[key.value]), key.start_mark.column)
        if entry.flow_style:
            pair = f'"{key.value}": {json.dumps(values[key.value], ensure_ascii=False)}'
        # A mapping that is written as a block ends only where the next key begins, after any comment.
        while isinstance(old, yaml.MappingNode) and not old.flow_style:
            old = old.value[-1][1]
        end = len(text[: old.end_mark.index].rstrip())
        text = text[: key.start_mark.index] + pair + text[end:]
    return text


def _pair(key: str, value: object) -> str:
    text = yaml.dump({key: value}, Dumper=_Dumper, allow_unicode=True, width=_ONE_LINE, sort_keys=False)
    return text.removesuffix("\n").removesuffix("\n...")


def _hanging(text: str, indent: int) -> str:
    return re.sub(r"\n(?=[^\n])", "\n" + " " * indent, text)


def with_tasks(text: str, tasks: Sequence[NewTask]) -> str:
    """Add tasks to a suite that is a list of one or more."""
    root = _root(text)
    if not root.flow_style:
        indent = " " * root.start_mark.column
        return _appended(text, root, "".join("\n" + textwrap.indent(entry_text(task, "./"), indent) for task in tasks))
    entries = ""
    for task in tasks:
        keys = {key: value for key, value in _keys(task, "./").items() if value is not None}
        flowing = yaml.safe_dump(keys, default_flow_style=True, default_style='"', width=_ONE_LINE, sort_keys=False)
        entries += f",\n {flowing.strip()}"
    end = root.value[-1].end_mark.index
    return text[:end] + entries + text[end:]


def with_include(text: str) -> str:
    """Make a suite that is a mapping, or is empty, include `tasks/*.yml`."""
    root = _root(text)
    if root is None:
        return _ended(text) + INCLUDE
    start, end = root.start_mark.index, root.end_mark.index
    if not root.value or isinstance(root, yaml.ScalarNode):
        return _ended(text[:start].rstrip(" ")) + INCLUDE + text[end:].lstrip(" ").removeprefix("\n")
    if root.flow_style:
        return f'{text[: start + 1]}"include": ["tasks/*.yml"], {text[start + 1 :]}'
    return _appended(text, root, "\n" + textwrap.indent(INCLUDE, " " * root.start_mark.column))


def _root(text: str) -> Any:
    """Return the top node, which knows where each of its parts stands in the text. An empty text has none."""
    return yaml.compose(text, yaml.SafeLoader)


def _keys(task: NewTask, up: str) -> Json:
    keys = {"id": task.id, **task.keys}
    for key in _PATH_KEYS:
        if keys.get(key) and not os.path.isabs(keys[key]):
            keys[key] = (up + keys[key]).removesuffix("/.")
    return keys


def _appended(text: str, root: yaml.Node, addition: str) -> str:
    end = root.end_mark.index
    return _ended(text[:end]) + addition + text[end:]


def _ended(text: str) -> str:
    if text and not text.endswith("\n"):
        return text + "\n"
    return text
