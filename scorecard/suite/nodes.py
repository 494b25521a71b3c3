"""YAML as it was typed: every value still text, with its line, and within limits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from scorecard.errors import SuiteError

MAX_DEPTH = 100
MAX_NODES = 1_000_000
MAX_TEXT = 200_000_000  # characters, after aliases
_TOO_DEEP = f"the nesting is past the limit of {MAX_DEPTH} levels."
_QUOTE = "Put the text in quotes, or on its own lines after `|`."


@dataclass(slots=True)
class Node:
    """A YAML value as it was typed.

    `line` is that of a value's key, where it has one. A `plain` text had no quotes, so it may be a number.
    """

    value: str | list[Node] | dict[str, Node]
    line: int
    plain: bool = False


Duplicate = Callable[[int, str, int], None]  # hears of a line, its key, and the line that had that key first


def parse(text: str, name: str, duplicate: Duplicate) -> Node | None:
    """The one document in `text`, or None when it is empty."""
    builder = _Builder(name, duplicate)
    try:
        return builder.build(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        raise SuiteError(_explain(error, text, name)) from error
    except (yaml.YAMLError, UnicodeError) as error:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        what = f"the character {found[0]!a}" if found else "a character"
        raise SuiteError(f"{name}:{line}: YAML does not allow {what}. Save it as text in UTF-8.") from error


def _explain(error: yaml.MarkedYAMLError, text: str, name: str) -> str:
    lines = text.split("\n")
    number = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    line, problem, context = lines[number], error.problem or "", error.context or ""
    if "nesting depth" in problem:  # libyaml looks ahead, and may meet its own limit first
        return f"{name}:{number + 1}: {_TOO_DEEP}"
    indent = line[: len(line) - len(line.lstrip(" -\t\xa0"))]
    if "\t" in indent or "\xa0" in indent:
        space = "a tab" if "\t" in indent else "a no-break space"
        return f"{name}:{number + 1}: this line is indented with {space}. YAML needs plain spaces."
    if line.startswith("```"):
        return f"{name}:{number + 1}: this line is a Markdown fence. Remove it, and its partner."
    for near in range(max(number - 1, 0), number + 1):
        if ":\xa0" in lines[near]:
            return f"{name}:{near + 1}: a no-break space follows the `:`. YAML needs a plain space."
    if error.context_mark and error.context_mark.line != number:
        problem += f", {context} from line {error.context_mark.line + 1}"
    hint = "Check the indentation. If a text holds `: ` or starts with a sign, put it in quotes or after `|`."
    return f"{name}:{number + 1}: not valid YAML: {problem}. {hint}"


@dataclass(slots=True)
class _Open:
    node: Node
    anchor: str | None
    nodes_before: int
    text_before: int
    height: int = 1
    key: Node | None = None
    merged: dict[str, Node] | None = None


class _Builder:
    """Reads events one at a time, so that a file past a limit is refused before it is expanded."""

    def __init__(self, name: str, duplicate: Duplicate) -> None:
        self.name, self.duplicate = name, duplicate
        self.open: list[_Open] = []
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}  # with its nodes, text and height
        self.nodes = self.text = self.line = 0
        self.root: Node | None = None

    def build(self, events: Iterable[Any]) -> Node | None:
        for event in events:
            self.line = event.start_mark.line + 1
            if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
                raise self.refusal(f"YAML reads `{event.tag}` as a tag. {_QUOTE}")
            if isinstance(event, yaml.ScalarEvent):
                self.grow(1, len(event.value), 0)
                node = Node(event.value, self.line, not event.style and not event.tag)
                self.finish(node, event.anchor, 1, len(event.value), 0)
            elif isinstance(event, yaml.CollectionStartEvent):
                node = Node([] if isinstance(event, yaml.SequenceStartEvent) else {}, self.line)
                self.open.append(_Open(node, event.anchor, self.nodes, self.text))
                self.grow(1, 0, 0)
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self.open.pop()
                if done.merged and isinstance(done.node.value, dict):
                    done.node.value = done.merged | done.node.value
                sizes = self.nodes - done.nodes_before, self.text - done.text_before, done.height
                self.finish(done.node, done.anchor, *sizes)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in self.anchors:
                    raise self.refusal(f"`*{event.anchor}` is an alias with no finished anchor before it. {_QUOTE}")
                node, nodes, text, height = self.anchors[event.anchor]
                self.grow(nodes, text, height)
                self.finish(Node(node.value, self.line, node.plain), None, nodes, text, height)
        return self.root

    def refusal(self, message: str) -> SuiteError:
        return SuiteError(f"{self.name}:{self.line}: {message}")

    def grow(self, nodes: int, text: int, height: int) -> None:
        self.nodes, self.text = self.nodes + nodes, self.text + text
        if len(self.open) + height > MAX_DEPTH:
            raise self.refusal(_TOO_DEEP)
        if self.nodes > MAX_NODES:
            raise self.refusal(f"the file is past the limit of {MAX_NODES:,} nodes after aliases.")
        if self.text > MAX_TEXT:
            raise self.refusal(f"the file is past the limit of {MAX_TEXT // 10**6} MB of text after aliases.")

    def finish(self, node: Node, anchor: str | None, nodes: int, text: int, height: int) -> None:
        if anchor:
            self.anchors[anchor] = node, nodes, text, height
        if not self.open:
            if node.plain and not node.value:
                return
            if self.root is not None:
                self.line = node.line
                raise self.refusal("a second YAML document starts here. Remove the `---` before it.")
            self.root = node
            return
        parent = self.open[-1]
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.node.value, list):
            parent.node.value.append(node)
        elif parent.key is None:
            parent.key = node
        elif isinstance(parent.node.value, dict):
            self.assign(parent, parent.node.value, parent.key, node)
            parent.key = None

    def assign(self, parent: _Open, mapping: dict[str, Node], key: Node, node: Node) -> None:
        if not isinstance(key.value, str):
            raise self.refusal(f"a key must be text, and YAML reads a list or mapping here. {_QUOTE}")
        if key.value == "<<" and key.plain:
            for each in node.value if isinstance(node.value, list) else [node]:
                if not isinstance(each.value, dict):
                    raise self.refusal("`<<` merges mappings only.")
                parent.merged = each.value | (parent.merged or {})
        elif key.value in mapping:
            self.duplicate(key.line, key.value, mapping[key.value].line)
        else:
            node.line = key.line
            mapping[key.value] = node
