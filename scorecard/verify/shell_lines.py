"""Makes every line of a check able to fail it.

`set -e` overlooks a failed `! cmd`, and a failed `a` in `a && b`. Anywhere but on the last line, such a test would
decide nothing. So `(exit $?)` is put after each, which has the same status and which `set -e` does see.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?P<blank>[ \t]+|\\\n)|(?P<comment>\#.*)|<<<|<<-?[ \t]*\\?['"]?(?P<heredoc>\w+)['"]?"""
    r"""|&&|\|\||;;|[\n;|()]|&(?!>)"""
    r"""|(?:[<>]&|&>|\\.|'[^']*'|`[^`]*`|"(?:\\[\s\S]|\$\([^()]*\)|[^"\\])*+"|<(?!<)|[^\s;&|()<'"`\\])+""",
)
_OPENERS = {"if", "for", "while", "until", "case", "{"}
_CLOSERS = {"fi", "done", "esac", "}"}
_BEFORE_A_COMMAND = {"if", "then", "else", "elif", "while", "until", "do", "{", "!", "&&", "||", "|", "(", ";", "\n"}
# `a && b` is no test but a condition when `b` is one of these: `grep -q TODO calc.py && exit 1`.
_ACTIONS = {"exit", "return", "false", "continue", "break", ".", "source", "export", "unset", "rm", "kill"}


def with_every_line_counted(command: str) -> str:
    """Return the command with its overlooked tests made to count. One that cannot be read stays as it is."""
    if "!" not in command and "&&" not in command:
        return command
    try:
        ends = list(_overlooked(command))
    except ValueError:
        return command
    for end in reversed(ends):
        if command[end:].strip(" \t\n;"):
            command = f"{command[:end]}; (exit $?){command[end:]}"
    return command


def _overlooked(command: str) -> Iterator[int]:
    """The end of each statement whose failure `set -e` would miss."""
    blocks: list[list[str]] = [[]]  # the words of the statement under way at each depth, with a block as its words
    end, previous = 0, "\n"
    for word, position in _tokens(command):
        words = blocks[-1]
        is_command = previous in _BEFORE_A_COMMAND
        if word in ("\n", ";"):
            if previous in ("&&", "||", "|"):
                continue
            if _is_overlooked(words, at_top=len(blocks) == 1):
                yield end
            words.clear()
        elif word in ("&", ";;") or (word in ("then", "do", "else") and is_command):
            words.clear()
        elif word == "(" or (word in _OPENERS and (is_command or previous == ")")):
            words.append(word)
            blocks.append([word])
        elif word == ")" and _in_case(blocks):
            words.clear()
        elif word == ")" or (word in _CLOSERS and (is_command or previous == ";;")):
            if len(blocks) == 1:
                raise ValueError("unbalanced")
            blocks.pop()
            blocks[-1].append(word)
        else:
            words.append(word)
            if word in _ACTIONS and is_command:
                for outer in blocks:
                    outer.append("action")
        end, previous = position, word
    if len(blocks) > 1:
        raise ValueError("unbalanced")


def _in_case(blocks: list[list[str]]) -> bool:
    return len(blocks) > 1 and blocks[-2][-1:] == ["case"]


def _is_overlooked(words: list[str], at_top: bool) -> bool:
    if not words or "||" in words:
        return False
    if "&&" not in words:
        return words[0] == "!"
    last = words[len(words) - words[::-1].index("&&") :]
    is_condition = "action" in last or bool(last and re.match(r"\w+=", last[0]) and len(last) == 1)
    return at_top and not is_condition


def _tokens(command: str) -> Iterator[tuple[str, int]]:
    """Each word or operator with its end, without blanks, comments and here-documents."""
    position = 0
    heredocs: list[str] = []
    while position < len(command):
        token = _TOKEN.match(command, position)
        if not token:
            raise ValueError("an open quote")
        position = token.end()
        if token["heredoc"]:
            heredocs.append(token["heredoc"])
        if token["blank"] or token["comment"]:
            continue
        yield token[0], position
        while token[0] == "\n" and heredocs:
            last_line = re.compile(rf"(?m)^\t*{heredocs.pop(0)}$\n?").search(command, position)
            position = last_line.end() if last_line else len(command)
