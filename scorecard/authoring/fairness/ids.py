"""Which of a runner's test ids a finding is about."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection

from scorecard.authoring.fairness.material import Finding, Material


def ids_named(name: str, ids: Collection[str]) -> set[str]:
    """Return the ids that hold a test's name or title. A title may have places where a case's values go."""
    if re.fullmatch(r"(Test|Example|Fuzz)\w*", name):
        pattern = rf"(?<!\w){name}($|/|\()"
    elif re.fullmatch(r"\w+", name):
        pattern = rf"(?<!\w){name}($|\[| ?\(| #?\d+$)"
    else:
        words = [re.findall(r"\w+", piece) for piece in re.split(r"%[a-z#]|[$#]\{.*?\}|\$\w+", name)]
        pattern = r"(?<!\w)" + ".*".join(r"\W+".join(each) for each in words) + r"\W*( #?\d+\)?)?$"
    return {each for each in ids if re.search(pattern, each)}


def ids_affected(finding: Finding, material: Material, ids: Collection[str]) -> set[str]:
    """Return the ids of the tests that a finding affects. Where that cannot be told, it is all of them."""
    if finding.tests:
        return set().union(*(ids_named(name, ids) for name in finding.tests))
    for edit in material.tests:
        if edit.path == finding.path and edit.new.language not in ("go", "rust"):
            module = posixpath.basename(edit.path).rpartition(".")[0]
            in_file = {each for each in ids if module in each}
            in_file = in_file.union(*(ids_named(block.name, ids) for block in edit.new.blocks if block.is_test))
            if in_file or are_known(material, ids):
                return in_file
    return set(ids)


def are_known(material: Material, ids: Collection[str]) -> bool:
    """Return whether any of these ids can be traced to a test in the hidden files."""
    return any(ids_named(block.name, ids) for edit in material.tests for block in edit.new.blocks if block.is_test)
