"""What commit messages say about a change, without what they say about anything else."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

_FEW_WORDS = 10
_HEADING = re.compile(r"#{2,6} .*")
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
    r"|(add|updat|fix|improv|run)\w* (a |the |more |some |unit |failing |missing )*"
    r"(tests?|test cases?|changelog( entry)?|changes|changeset|readme|docs?|documentation|comments?|typos?|lint\w*"
    r"|formatting|style|snapshots?|authors|ci)( md| rst)?"
)
_REFERENCE = (
    r"(?:<?https?://[^\s)>]*[^\s)>.,]>?|(?<![\w&'\"`])(?:[\w.-]+/[\w.-]+)?#\d+\b|\b(?:GH-|issue|pr)\d+\b"
    r"|[:{](?:issue|pr|user|ghsa)[:}]`[^`]*`)"
)
_LEAD_IN = r"(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related to|issues?|in|from|by):?\s+)*"
_REFERENCES = re.compile(rf",?[ \t]*{_LEAD_IN}{_REFERENCE}(?:(?:,| and)? {_REFERENCE})*", re.IGNORECASE)
_EXAMPLE_ADDRESS = re.compile(r"https?://(localhost|127\.|[\w.]*example\b)")


def what_is_said(messages: Iterable[str]) -> str:
    """Join some messages, less their trailers, links, housekeeping and repetitions."""
    kept: dict[str, str] = {}
    for message in messages:
        message = _FENCED.sub(_unless_long, _CLUTTER.sub("", message))
        for paragraph in re.split(r"\n\s*\n", _without_references(_TRAILER.sub("", message))):
            words = " ".join(re.findall(r"\w+", _KIND_OF_COMMIT.sub("", paragraph.strip().lower())))
            if words and not _HOUSEKEEPING.fullmatch(words):
                kept.setdefault(words, paragraph.strip("\n").rstrip())
    paragraphs = []
    for paragraph, following in pairwise([*kept.values(), "## The end"]):
        is_empty_section = _HEADING.fullmatch(paragraph) and _HEADING.match(following)
        if not is_empty_section:
            paragraphs.append(paragraph)
    return re.sub(r"^[-*:] +(?=.*(\n\n|\Z))", "", "\n\n".join(paragraphs).strip())


def says_little(text: str) -> bool:
    """Return whether a text has too few words for most people to work from."""
    return len(text.split()) < _FEW_WORDS


def _unless_long(block: re.Match[str]) -> str:
    if block[0].count("\n") > _LONGEST_BLOCK:
        return ""
    return block[0]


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
