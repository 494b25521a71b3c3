"""A file of code, read just far enough to tell names from strings and comments, and one test from the next.

Pygments does the reading, so every language that it knows gets the same treatment, and a broken file is still read.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Operator, String, is_token_subtype

WORD = re.compile(r"[^\W\d]\w*")
_LONGEST_LINE = 10_000  # a file with a longer one was minified or generated, and would take minutes to read as code
_LANGUAGES = {
    "python": "py pyi",
    "javascript": "js mjs cjs jsx",
    "typescript": "ts mts cts tsx",
    "go": "go",
    "rust": "rs",
    "ruby": "rb rake",
    "java": "java",
    "kotlin": "kt",
    "csharp": "cs",
    "php": "php",
    "c": "c h",
    "cpp": "cc cpp hpp",
    "bash": "sh bash",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
_FUNCTION = re.compile(
    r"\s*(?:(?:export|pub(?:\(\w+\))?|async|public|private|static)\s+)*"
    r"(?:def|func|fn|function|void)\s+(?:\([^)]*\)\s*)?(?:self\.)?(\w+)"
)
_TITLED = re.compile(r"""\s*(?:it|test|specify)(?:\.\w+)*(?:\(.*\))?[ (]\s*(["'`])(.+?)(?<!\\)\1""")
_TABLE_OF_TITLES = re.compile(r"\s*(?:it|test)(?:\.\w+)*\.(?:each|for)\b")
_TITLE_AFTER_TABLE = re.compile(r"""\s*[\])`]+\(\s*(["'`])(.+?)(?<!\\)\1""")
_METHOD = re.compile(r'\s*((public|static|async|get|set)\s+)*(?!(if|for|while|switch)\b)\w+\([^">]*\)[^>]*\{\s*$')
_IMPORT = re.compile(r"\s*(import|from|use|require(_relative)?)\b|.*\b(require|import)\(|\s*\} from\b")
_CLOSER = re.compile(r"\s*([)\]}]|end\b)")
_DECORATOR = re.compile(r"\s*(@|#\[)")


def language_of(path: str) -> str | None:
    """Return the language of a file of code, or None for any other file."""
    return _BY_SUFFIX.get(path.rpartition(".")[2])


def has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


@dataclass(frozen=True)
class Quoted:
    """The inside of a string literal. A NUL stands where a value is put in."""

    line: int
    last_line: int
    text: str


@dataclass(frozen=True)
class Block:
    """A function, or a test that has a title, with its decorators. `line` is where its name stands."""

    name: str
    is_test: bool
    line: int
    lines: range


class Code:
    """One file. Lines count from 1, so each list of them begins with an empty one."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.language = language_of(path)
        self.lines = ["", *text.split("\n")]
        if max(map(len, self.lines)) > _LONGEST_LINE:
            self.language = None

    @property
    def bare(self) -> list[str]:
        """The lines with comments blanked, and with quotation marks in place of all that strings hold."""
        return self._read[0]

    @property
    def strings(self) -> list[Quoted]:
        return self._read[1]

    @property
    def built_in(self) -> set[str]:
        """The language's own words that the file uses."""
        return self._read[2]

    @cached_property
    def _read(self) -> tuple[list[str], list[Quoted], set[str]]:
        built_in: set[str] = set()
        if self.language is None:
            return self.lines, [], built_in
        bare: list[str] = []
        strings: list[Quoted] = []
        pieces: list[str] = []
        line = began = 1
        for kind, text in _tokens(get_lexer_by_name(self.language), self.text):
            if kind == "string" or (kind == "inserted" and pieces):
                if not pieces:
                    began = line
                pieces.append(text if kind == "string" else "\0")
            elif pieces:
                strings.append(Quoted(began, line, _unquoted("".join(pieces))))
                pieces = []
            if kind == "string":
                bare.append(re.sub(r"[^\n]", '"', text))
            elif kind == "comment":
                bare.append(re.sub(r"[^\n]", " ", text))
            else:
                bare.append(text)
            if kind == "built-in":
                built_in.add(text.strip())
            line += text.count("\n")
        return ["", *"".join(bare).split("\n")][: len(self.lines)], strings, built_in

    @cached_property
    def blocks(self) -> list[Block]:
        """The tests and the functions that are not inside one."""
        found: list[Block] = []
        for number, bare in enumerate(self.bare):
            if not bare.strip(' \t"') or (found and number in found[-1].lines):
                continue
            if titled := _TITLED.match(self.lines[number]):
                found.append(Block(titled[2], True, number, self._extent(number)))
            elif _TABLE_OF_TITLES.match(bare):
                lines = self._extent(number)
                titles = (_TITLE_AFTER_TABLE.match(self.lines[each]) for each in lines)
                if title := next(filter(None, titles), None):
                    found.append(Block(title[2], True, number, lines))
            elif function := _FUNCTION.match(bare):
                lines = self._extent(number)
                is_marked = any(re.search(r"[@\[:]test\b", self.bare[each], re.I) for each in range(lines[0], number))
                is_test = is_marked or bool(re.match("test|Test|Example|Fuzz", function[1]))
                found.append(Block(function[1], is_test, number, lines))
        return found

    def block_at(self, line: int) -> Block | None:
        return next((block for block in self.blocks if line in block.lines), None)

    def tests_at(self, line: int) -> tuple[str, ...]:
        """Name the tests that depend on a line: its own, or those that use its helper. None are named for the rest."""
        block = self.block_at(line)
        if block is None:
            return ()
        if block.is_test:
            return (block.name,)
        return tuple(each.name for each in self.blocks if each.is_test and has_word(self.body(each), block.name))

    def body(self, block: Block) -> str:
        return "\n".join(self.lines[block.lines.start : block.lines.stop])

    def statement_at(self, line: int) -> int:
        """Return the first line of the statement that a line belongs to, going by brackets and strings."""
        first = line
        for above in range(line - 1, max(line - 200, 0), -1):
            if self._is_outside(above, first):
                if not re.search(r"""[(\[,\\"=]\s*$|(\w|[=:(,]\s*|[\]}]|\bimport )\{\s*$""", self.bare[above]):
                    break
                first = above
        return first

    def is_import(self, line: int) -> bool:
        return _IMPORT.match(self.bare[self.statement_at(line)]) is not None

    def is_signature(self, line: int) -> bool:
        """Return whether a line is part of the head of a function or method."""
        head = self.bare[self.statement_at(line)]
        return bool(_FUNCTION.match(head) or _METHOD.match(head))

    def _is_outside(self, line: int, inner: int) -> bool:
        if not self.bare[line].strip(' \t"'):
            return False
        return self.bare[inner].startswith('"') or _indent(self.lines[line]) < _indent(self.lines[inner])

    def _extent(self, header: int) -> range:
        indent = _indent(self.lines[header])

        def continues(number: int) -> bool:
            bare = self.bare[number]
            return not bare.strip() or bare.startswith('"') or _indent(bare) > indent

        last = header
        for number in range(header + 1, len(self.bare)):
            is_closer = _CLOSER.match(self.bare[number]) and _indent(self.bare[number]) == indent
            if not continues(number) and not is_closer:
                break
            if self.bare[number].strip():
                last = number
        first = header
        for number in range(header - 1, 0, -1):
            if _DECORATOR.match(self.bare[number]) and _indent(self.bare[number]) == indent:
                first = number
            elif not continues(number) and not re.match(r"\s*[)\]]+\s*$", self.bare[number]):
                break
        return range(first, last + 1)


class Edit:
    """A file before and after. A file that is new was empty."""

    def __init__(self, path: str, before: str, after: str) -> None:
        self.path = path
        self.old = Code(path, before)
        self.new = Code(path, after)

    @cached_property
    def hunks(self) -> list[tuple[range, range]]:
        """The lines that went and the lines that came, at each place. A change of indentation is none."""
        old = [line.strip() for line in self.old.lines]
        new = [line.strip() for line in self.new.lines]
        steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
        return [(range(a, b), range(c, d)) for tag, a, b, c, d in steps if tag != "equal"]

    @cached_property
    def added(self) -> list[int]:
        return [line for _, came in self.hunks for line in came if line < len(self.new.bare)]

    @cached_property
    def added_strings(self) -> list[Quoted]:
        added = set(self.added)
        return [each for each in self.new.strings if not added.isdisjoint(range(each.line, each.last_line + 1))]


def _tokens(lexer: Lexer, text: str) -> Iterator[tuple[str, str]]:
    """Yield each piece of a text as `code`, `built-in`, `comment`, `string`, or `inserted` for code within a string."""
    depth = 0
    for _, kind, piece in lexer.get_tokens_unprocessed(text + "\n"):
        if is_token_subtype(kind, String.Interpol):
            depth = max(0, depth + piece.count("{") - piece.count("}"))
            yield "inserted", piece
        elif depth:
            yield "inserted", piece
        elif is_token_subtype(kind, Comment.Preproc) or is_token_subtype(kind, String.Symbol):
            yield "code", piece
        elif is_token_subtype(kind, String.Doc) or is_token_subtype(kind, Comment):
            yield "comment", piece
        elif is_token_subtype(kind, String):
            yield "string", piece
        elif any(is_token_subtype(kind, each) for each in (Keyword, Name.Builtin, Name.Exception, Operator.Word)):
            yield "built-in", piece
        else:
            yield "code", piece


def _unquoted(literal: str) -> str:
    found = re.fullmatch(r"""(?s)[a-zA-Z]{0,2}#*(\"{3}|'{3}|["'`/])(.*)\1[a-z#]*""", literal)
    inside = found[2] if found else literal
    return re.sub(r"""\\(["'`])""", r"\1", inside)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
