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
from scorecard.authoring.paths import is_changelog

RELIED_ON = "The tests rely on:"
_NOTHING_SAID = "Make the change that the tests call for."
_LONGEST_ENTRY = 25  # lines of a changelog; more than that is a release's notes
_TRAILER = re.compile(
    r"^[ \t]*(\w+(-\w+)*-(by|id|on|url|session)|cc|fixes|closes|resolves|refs?|see|link|issue|pr|related): .*\n?"
    r"|^\(cherry picked from .*\n?|^See merge request .*\n?|^.{0,3}Generated (with|by) .*\n?|^-{5,}\n?"
    r"|^Merge (pull request|branch|remote-tracking) .*\n?|^#\s*Conflicts:(\n#.*)*",
    re.IGNORECASE | re.MULTILINE,
)
# What a pull request's description brings with it: a template's comments and boxes, and output that is folded away.
_CLUTTER = re.compile(
    r"^[ \t]*(?:<!--.*?-->|[-*] \[[ xX]\] [^\n]*\n?|<details>.*</details>|<details>.*)",
    re.DOTALL | re.MULTILINE,
)
_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)
_LONGEST_BLOCK = 40  # lines of fenced text; more than that is a log or a benchmark
_KIND_OF_COMMIT = re.compile(
    r"^[-* \t]*(?:(?:feat|fix|chore|docs|tests?|style|refactor|perf|ci|build)(?:\(.*?\))?!?: )?"
)
_HOUSEKEEPING = re.compile(
    r"v?\d+ \d+ \d+\w*|wip|oops|typos?|nits?|lint|format(ting)?|clean ?up|(go |cargo )?fmt|gofmt|rustfmt"
    r"|version bump|bump\w*( \w+){0,4} version( \w+){0,4}|fixup .{,80}|apply suggestions? from .{,40}"
    r"|(address|resolve|appl[yi])\w* (\w+ )?(review|comments|feedback|suggestions).{,30}"
    r"|pre commit ci auto fixes .{,40}|for more information"
    r"|(add|updat|fix|improv|run)\w* (a |the |more |some |unit )*"
    r"(tests?|test cases?|changelog( entry)?|changes|changeset|readme|docs?|documentation|comments?|typos?|lint\w*"
    r"|formatting|style|snapshots?|authors|ci)( md| rst)?"
)
_FEW_WORDS = 10
_REFERENCE = (
    r"(?:<?https?://[^\s)>]*[^\s)>.,]>?|(?<![\w&'\"`])(?:[\w.-]+/[\w.-]+)?#\d+\b|\b(?:GH-|issue|pr)\d+\b"
    r"|[:{](?:issue|pr|user|ghsa)[:}]`[^`]*`)"
)
_LEAD_IN = r"(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related to|issues?|in|from|by):?\s+)*"
_REFERENCES = re.compile(rf",?[ \t]*{_LEAD_IN}{_REFERENCE}(?:(?:,| and)? {_REFERENCE})*", re.IGNORECASE)
_EXAMPLE_ADDRESS = re.compile(r"https?://(localhost|127\.|[\w.]*example\b)")
_FEATURE = re.compile(r"(feat\b|(\S+: )?(add|support|allow|implement|introduce|expose|enable|new)\w*\b)", re.IGNORECASE)


def description(candidate: Candidate, before: Mapping[str, str], written: Mapping[str, str]) -> str:
    """Gather the commit's message, those of the commits that it merges, and its entry in the changelog."""
    messages = [candidate.commit.message, *(each.message for each in candidate.branch if len(each.parents) == 1)]
    for path in filter(is_changelog, written):
        edit = Edit(path, before.get(path, ""), written[path])
        if len(edit.added) <= _LONGEST_ENTRY:
            messages.append(_changelog_entry(edit))
    kept: dict[str, str] = {}
    for message in messages:
        message = _FENCED.sub(_unless_long, _CLUTTER.sub("", message))
        for paragraph in re.split(r"\n\s*\n", _without_references(_TRAILER.sub("", message))):
            words = " ".join(re.findall(r"\w+", _KIND_OF_COMMIT.sub("", paragraph.strip().lower())))
            if words and not _HOUSEKEEPING.fullmatch(words):
                kept.setdefault(words, paragraph.strip("\n").rstrip())
    return re.sub(r"^[-*] (?=.*(\n\n|\Z))", "", "\n\n".join(kept.values()).strip())


def _unless_long(block: re.Match[str]) -> str:
    if block[0].count("\n") > _LONGEST_BLOCK:
        return ""
    return block[0]


def says_little(prompt: str) -> bool:
    """Return whether a draft has too few words for anyone to work from."""
    return len(prompt.partition(RELIED_ON)[0].split()) < _FEW_WORDS


def _changelog_entry(edit: Edit) -> str:
    lines = [edit.new.lines[number] for number in edit.added]
    bullets = [place for place, line in enumerate(lines) if re.match(r"\s*[-*+] ", line)]
    lines = lines[min(bullets, default=0) :]
    is_heading = re.compile(
        r"""\s*(#|[-=~^]{3}|["'].*["']: (patch|minor|major)|(version |v)?\d+\.\d|unreleased)""", re.I
    )
    return textwrap.dedent("\n".join(line for line in lines if not is_heading.match(line) and len(line.split()) != 1))


def _without_references(text: str) -> str:
    """Take out links and issue numbers, which an agent cannot follow and which may lead to the fix."""

    def unless_example(found: re.Match[str]) -> str:
        if _EXAMPLE_ADDRESS.search(found[0]):
            return found[0]
        return "\0"

    text = re.sub(r"\[([^\]\n]*)\]\(https?://[^)\s]*\)", r"\1", text.replace("\0", ""))
    text = _REFERENCES.sub(unless_example, text)
    text = re.sub(r"[ \t]*[(\[][\0, ]*\0[\0, ]*[)\]]", "\0", text)
    text = re.sub(r"(?m)^[ \t]*[-*]?[\0 .,]*\0[\0 .,]*$\n?", "", text)
    return re.sub(r"(?<=[.!?])\0+\.|\0", "", text)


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
