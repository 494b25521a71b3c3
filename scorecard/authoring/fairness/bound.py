"""Hidden tests that watch how the solution works, or that hold a picture of all its output."""

from __future__ import annotations

import re
from collections.abc import Iterator

from scorecard.authoring.fairness.code import Block, Code, Edit, has_word
from scorecard.authoring.fairness.material import Finding, Material, quoted
from scorecard.authoring.fairness.names import Introduced

# Each finds the last name of what is replaced.
_PATCHES = [
    re.compile(r"""\b(?:setattr|patch\.object|spyOn|spy|stub|mock\.method|replace)\(\s*[\w.()]+,\s*["'](\w+)["']"""),
    re.compile(r"""\b(?:patch|monkeypatch\.setattr)\(\s*["'][\w.]+\.(\w+)["']"""),
    re.compile(r"(?:\breceive|\.stubs?|\.expects|\bhave_received)[( ]\s*:(\w+)"),
]
_STAND_INS = ("stdin", "stdout", "stderr", "argv", "environ", "write", "log", "exit")  # how any program is watched
_NEARBY = 3  # lines on each side of a change
_SNAPSHOT_FILE = re.compile(r"(^|/)(__)?snapshots?(__)?/|\.(snap|snapshot|golden|ambr)(\.\w+)?$")
_SNAPSHOT_NAME = re.compile(r"exports\[`(.*) \d+`\] = |# name: (.+)")
_INLINE_SNAPSHOT = re.compile(r"InlineSnapshot\(|== snapshot\(|_snapshot!\(")


def spies(prompt: str, material: Material) -> Iterator[Finding]:
    """Find tests that replace something which the solution calls where it changes the code.

    Another right fix may well call something else there. What a visible test replaces too is a known seam,
    unless it is private and the solution changes it: the stand-in then has the shape that this one fix gave it.
    """
    for edit in material.tests:
        for line, name in _patched(edit.new):
            if name in _STAND_INS or has_word(prompt, name):
                continue
            if _is_reshaped(name, material) and _is_in_changed_block(edit, line):
                what = "a private function that the solution changes"
            elif line in edit.added and _is_a_new_seam(name, material):
                what = "which the solution calls and another fix need not"
            else:
                continue
            sentence = f"the test replaces or spies on `{name}`, {what}. Test what can be seen from outside."
            yield Finding("bound", edit.path, line, sentence, name, edit.new.tests_at(line))


def _is_a_new_seam(name: str, material: Material) -> bool:
    if not any(_is_called_near(name, change) for change in material.solution):
        return False
    return not any(name in pattern.findall(material.source_text) for pattern in _PATCHES)


def _is_reshaped(name: str, material: Material) -> bool:
    if not name.startswith("_"):
        return False
    for change in material.solution:
        for block in change.new.blocks:
            if block.name == name and _is_in_changed_block(change, block.line):
                return True
    return False


def _is_in_changed_block(edit: Edit, line: int) -> bool:
    block = edit.new.block_at(line)
    if block is None:
        return line in edit.added
    return any(added in block.lines for added in edit.added)


def _patched(code: Code) -> Iterator[tuple[int, str]]:
    for pattern in _PATCHES:
        for found in pattern.finditer(code.text):
            line = code.text.count("\n", 0, found.start(1)) + 1
            if code.bare[line].strip():
                yield line, found[1]


def _is_called_near(name: str, change: Edit) -> bool:
    is_new_here = not has_word(change.old.text, name)
    for _, came in change.hunks:
        nearby = "\n".join(change.new.bare[max(came.start - _NEARBY, 0) : came.stop + _NEARBY])
        if re.search(rf"\b{name}\(", nearby) or (is_new_here and has_word(nearby, name)):
            return True
    return False


def private_calls(prompt: str, material: Material) -> Iterator[Finding]:
    """Find tests that call a private function in a new way, because the solution changes its parameters."""
    for change in material.solution:
        before = {block.name: _parameters(change.old, block) for block in change.old.blocks}
        for block in change.new.blocks:
            name, now = block.name, _parameters(change.new, block)
            if not Introduced(name, change.new, block.line).is_private or has_word(prompt, name):
                continue
            if before.get(name, now) != now and sum(each.name == name for each in change.new.blocks) == 1:
                yield from _calls_of(name, material)


def _parameters(code: Code, block: Block) -> int:
    """Count a function's parameters by the commas between them, so that new types or names are no change."""
    head = Introduced(block.name, code, block.line).signature.partition(f"{block.name}(")[2]
    return re.sub(r"\[[^()]*\]", "", head).partition(")")[0].count(",")


def _calls_of(name: str, material: Material) -> Iterator[Finding]:
    for edit in material.tests:
        for line in edit.added:
            if re.search(rf"(?<!\w){re.escape(name)}\(", edit.new.bare[line]):
                tests = edit.new.tests_at(line)
                if edit.new.language == "go":  # none of them would compile
                    tests = ()
                sentence = f"the test calls the private `{name}` with the parameters that the solution gives it."
                yield Finding("bound", edit.path, line, f"{sentence} Test through what is public instead.", name, tests)


def snapshots(material: Material) -> Iterator[Finding]:
    """Find the snapshots that came or changed with the solution."""
    for edit in material.hidden:
        if _SNAPSHOT_FILE.search(edit.path):
            yield from _changed_snapshots(edit)
            continue
        if edit.new.language is None:
            continue
        starts = {edit.new.statement_at(line) for line in edit.added}
        for line in sorted(starts):
            if _INLINE_SNAPSHOT.search(edit.new.bare[line]):
                yield _snapshot_finding(edit.path, line, edit.new.tests_at(line))


def _changed_snapshots(edit: Edit) -> Iterator[Finding]:
    if edit.old.text == edit.new.text:
        return
    before, after = _entries(edit.old), _entries(edit.new)
    if not after:
        yield _snapshot_finding(edit.path, min(edit.added, default=1), ())
        return
    changed = {name: line for name, (line, text) in after.items() if before.get(name, (0, None))[1] != text}
    if changed:
        yield _snapshot_finding(edit.path, min(changed.values()), tuple(changed))


def _entries(snapshot: Code) -> dict[str, tuple[int, str]]:
    """Return the first line and the text of what is stored for each test."""
    first_lines: dict[str, int] = {}
    texts: dict[str, list[str]] = {}
    name = None
    for number, line in enumerate(snapshot.lines):
        if heading := _SNAPSHOT_NAME.match(line):
            name = heading[1] or heading[2]
            first_lines.setdefault(name, number)
        if name is not None:
            texts.setdefault(name, []).append(line)
    return {name: (line, "\n".join(texts[name]).strip()) for name, line in first_lines.items()}


def _snapshot_finding(path: str, line: int, tests: tuple[str, ...]) -> Finding:
    who = "a test compares"
    if len(tests) == 1:
        who = f"{quoted(tests[0])} compares"
    elif tests:
        who = f"{quoted(tests[0])} and {len(tests) - 1} more compare"
    sentence = f"{who} with a snapshot of the solution's own output. Assert only what the prompt asks for."
    return Finding("bound", path, line, sentence, "snapshot", tests)
