"""What a prompt gives away: the solution's own lines, and names of its that no test needs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from scorecard.authoring.fairness.code import WORD, has_word
from scorecard.authoring.fairness.material import Finding, Material, quoted
from scorecard.authoring.fairness.names import introduced

_SHORTEST_LINE = 20  # characters; shorter lines match by chance


def leaks(prompt: str, material: Material) -> Iterator[Finding]:
    """Find what the prompt gives away. Each finding's place is in the solution."""
    names = introduced(material).values()
    # The head of a function that the tests call is an interface, which a fair prompt states.
    interfaces = _squeezed(" ".join(each.signature for each in names if has_word(material.hidden_text, each.name)))
    squeezed = _squeezed(prompt)
    for edit in material.solution:
        for number in edit.added:
            bare = edit.new.bare[number].rstrip()
            line = _squeezed(edit.new.lines[number][: len(bare)]).rstrip(";,:{ ")
            if len(line) < _SHORTEST_LINE or len(WORD.findall(bare)) < 2 or line not in squeezed:
                continue
            if line not in interfaces and line not in material.source_text and line not in material.hidden_text:
                sentence = f"the prompt holds the solution's line {quoted(line)}. Describe the symptom instead."
                yield Finding("leak", edit.path, number, sentence, line)
    if not material.tests:
        return
    for each in names:
        name = each.name
        if each.is_only_read or each.is_module or not _is_named_as_code(prompt, name) or has_word(interfaces, name):
            continue
        if not has_word(material.hidden_text, name) and not has_word(material.source_text, name):
            sentence = f"the prompt names `{name}`, which the solution adds and no test needs. Leave it out."
            yield Finding("leak", each.code.path, each.line, sentence, name)


def _is_named_as_code(prompt: str, name: str) -> bool:
    if not has_word(prompt, name):
        return False
    return bool(re.search(r"_|[a-z][A-Z]", name)) or f"`{name}`" in prompt or f"{name}(" in prompt


def _squeezed(text: str) -> str:
    return " ".join(text.split())
