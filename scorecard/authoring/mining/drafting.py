"""A prompt with no model: what the commit says of itself, less what gives the fix away, plus what the tests rely on."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence

from scorecard.authoring.fairness import Material, read_for_fairness
from scorecard.authoring.fairness.code import Edit, has_word
from scorecard.authoring.fairness.leaks import leaks
from scorecard.authoring.fairness.names import needed_names
from scorecard.authoring.mining.history import Candidate
from scorecard.authoring.mining.messages import what_is_said
from scorecard.authoring.paths import is_changelog

RELIED_ON = "The tests rely on:"
_NOTHING_SAID = "Make the change that the tests call for."
_LONGEST_ENTRY = 25  # lines of a changelog; more than that is a release's notes
_FEATURE = re.compile(r"(feat\b|(\S+: )?(add|support|allow|implement|introduce|expose|enable|new)\w*\b)", re.IGNORECASE)


def description(candidate: Candidate, before: Mapping[str, str], written: Mapping[str, str]) -> str:
    """Gather the commit's message, those of the commits that it merges, and its entry in the changelog."""
    messages = candidate.messages
    for path in filter(is_changelog, written):
        edit = Edit(path, before.get(path, ""), written[path])
        if len(edit.added) <= _LONGEST_ENTRY:
            messages.append(_changelog_entry(edit))
    return what_is_said(messages)


def _changelog_entry(edit: Edit) -> str:
    lines = [edit.new.lines[number] for number in edit.added]
    bullets = [place for place, line in enumerate(lines) if re.match(r"\s*[-*+] ", line)]
    lines = lines[min(bullets, default=0) :]
    is_heading = re.compile(
        r"""\s*(#|[-=~^]{3}|["'].*["']: (patch|minor|major)|(version |v)?\d+\.\d|unreleased)""", re.I
    )
    return textwrap.dedent("\n".join(line for line in lines if not is_heading.match(line) and len(line.split()) != 1))


def without_leaks(text: str, material: Material) -> str:
    """Take out each sentence, or line of code, that gives the solution away."""
    for leak in leaks(text, material):
        if re.fullmatch(r"\w+", leak.subject):
            text = _without_name(text, leak.subject)
        else:
            line = r"\s+".join(map(re.escape, leak.subject.split()))
            text = re.sub(rf"(?m)^[ \t+]*{line}[;,:{{ ]*$\n?", "", text)
            text = re.sub(rf"`?{line}`?", "...", text)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"```\w*\s*```", "", text)).strip()


def _without_name(text: str, name: str) -> str:
    subject, _, body = text.partition("\n")
    # The subject may be all that there is, so it loses only the name.
    subject = re.sub(rf"`?(?<!\w){name}(?!\w)(\(\))?`?", "...", subject)
    pieces = re.split(r"((?<=[.!?])[ \n](?!\n)|\n\n|\n(?=\s*[-*] ))", body)
    sentences = zip(pieces[::2], [*pieces[1::2], ""], strict=True)
    kept = [sentence + gap for sentence, gap in sentences if not has_word(sentence, name)]
    return f"{subject}\n\n{''.join(kept).strip()}"


def finished(text: str, material: Material, to_fix: Sequence[str]) -> str:
    """Make a prompt of a text: take out its leaks, and state each name, text and changed expectation that it lacks."""
    text = without_leaks(text, material) or _NOTHING_SAID
    prompt = text + "\n"
    stated: dict[str, None] = {}
    # Stating one text can bring to light another on the same line of a test.
    while True:
        findings = read_for_fairness(prompt, material, to_fix, thorough=True)
        more = [each.to_state for each in findings if each.to_state and each.to_state not in prompt]
        if not more:
            return prompt
        stated |= dict.fromkeys(more)
        prompt = f"{text}\n\n{RELIED_ON}\n" + "".join(f"- {line}\n" for line in stated)


def area_of(text: str, material: Material) -> str:
    """Tell a feature from a fix, by how the message begins or else by whether the tests need a new name."""
    if _FEATURE.match(text):
        return "feature"
    if re.search(r"\b(fix|bug|regression|crash)", text.partition("\n")[0], re.IGNORECASE):
        return "bugfix"
    if any(each.to_state for each in needed_names("", material, thorough=True)):
        return "feature"
    return "bugfix"
