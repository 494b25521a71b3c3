"""The names that a solution introduces, and those of them that hidden tests need."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from scorecard.authoring.fairness.code import WORD, Code, Edit, has_word
from scorecard.authoring.fairness.material import Finding, Material, quoted

_DECLARING = r"(?:def|class|func|fn|function\*?|type|interface|struct|enum|trait|module|mod|const|static|macro_rules!)"
_DECLARED = re.compile(rf"\b{_DECLARING}\s+(?:\([^)]*\)\s*)?(?:self\.)?(\w+)")
_OF_ANOTHER = re.compile(r"(?<!self)(?<!this)(?<!cls)(?<!exports)(?<!prototype)(?<!\.)(\.|::)$")
_OF_OPTIONS = re.compile(r"(?i)(opts|options|config|settings|params|args|props)\??\.$")
# The ways in which a test file can make a name its own.
_BINDINGS = (
    rf"\b(?:{_DECLARING}|let|var|mut|for|as|lambda)\s+NAME\b(?! = require)",
    r"^\s*(?:\w+, )*NAME(?:, \w+)* :?= ",
    r"\b(?:def|func|fn|function)\b[^\n]*[(,]\s*NAME\b",
    r"\bNAME\)? =>|\|NAME\|",
    r"^\s+NAME +[\w\[*][\w\[\].*]*$",  # a field of a Go struct
)
_SIGNATURE_WORDS = ("def", "func", "fn", "function", "class", "pub", "export", "async", "const", "self", "__init__")
_PLAIN_MODULES = ("__init__", "index", "mod", "lib", "main")
# How Python, JavaScript, TypeScript, Go, Rust and Ruby say that a member or a parameter does not exist.
_MISSING = (
    r"(?<!'NoneType' object )has no attribute '(\w+)'",
    r"unexpected keyword argument '(\w+)'",
    r"\.(\w+) is not a function",
    r"Property '(\w+)' does not exist",
    r"has no field or method (\w+)",
    r"no [a-z ,]+ named `(\w+)` found",
    r"undefined method [`'](\w+)' for (?!nil)",
    r"unknown keyword: :?(\w+)",
)


@dataclass(frozen=True)
class Introduced:
    """A name on a line that the solution adds. `is_declared` is false for what may be only a local variable."""

    name: str
    code: Code
    line: int
    is_declared: bool = False
    is_only_read: bool = False  # from an object of options, so a test needs it only as a key
    is_module: bool = False

    @property
    def is_private(self) -> bool:
        if self.code.language == "go":
            return not self.name[0].isupper()
        return self.name.startswith("_") and not self.name.endswith("__")

    @property
    def signature(self) -> str:
        """The head of the function or class that declares it, without the body. It is empty for other names."""
        first = self.code.statement_at(self.line)
        is_class = re.search(r"\bclass\b", self.code.bare[first])
        if self.is_module or not (is_class or self.code.is_signature(first)):
            return ""
        pieces, depth = [], 0
        for number in range(first, min(first + 30, len(self.code.bare))):
            bare = self.code.bare[number].rstrip()
            pieces.append(self.code.lines[number][: len(bare)].strip())
            depth += bare.count("(") - bare.count(")")
            if depth <= 0:
                break
        text = re.sub(r"(?<=\() |,? (?=\))", "", " ".join(filter(None, pieces)))
        return re.sub(r"\s*(\{[^()]*|:|\{ .*\})$", "", text)


def missing_in(output: str) -> frozenset[str]:
    """Return the names that a run of tests complained of lacking."""
    return frozenset(name for pattern in _MISSING for name in re.findall(pattern, output))


def introduced(material: Material) -> dict[str, Introduced]:
    """Return the names on the solution's added lines that their own file did not have, or that the tests missed."""
    found: dict[str, Introduced] = {}
    for edit in material.solution:
        if edit.new.language is None:
            continue
        for each in _names_added(edit, material.missing):
            if each.name not in found or _rank(each) > _rank(found[each.name]):
                found[each.name] = each
    return found


def _rank(name: Introduced) -> tuple[bool, bool]:
    return name.is_declared, not name.is_only_read


def _names_added(edit: Edit, missing: frozenset[str]) -> Iterator[Introduced]:
    code = edit.new
    module = posixpath.basename(edit.path).partition(".")[0]
    if module in _PLAIN_MODULES:
        module = posixpath.basename(posixpath.dirname(edit.path))
    if module and not edit.old.text and code.language != "go":
        yield Introduced(module, code, 1, is_declared=True, is_module=True)
    had = set(WORD.findall("\n".join(edit.old.bare))) - missing
    for number in edit.added:
        bare = code.bare[number]
        fresh = [word for word in WORD.finditer(bare) if word[0] not in had]
        if not fresh or code.is_import(number):
            continue
        declared = set(_DECLARED.findall(bare))
        for word in fresh:
            before, after = bare[: word.start()], bare[word.end() :]
            if word[0] in code.built_in and word[0] not in declared:
                continue
            if word[0] in declared or (code.is_signature(number) and _is_parameter(before, after)):
                yield Introduced(word[0], code, number, is_declared=True)
            elif _is_given_a_value(before, after):
                yield Introduced(word[0], code, number)
            elif _OF_OPTIONS.search(before):
                yield Introduced(word[0], code, number, is_only_read=True)


def _is_parameter(before: str, after: str) -> bool:
    """A method's own name, where no keyword comes before it, counts too."""
    if re.fullmatch(r"[\s\w#]*", before) and after.startswith("("):
        return True
    return bool(re.search(r"(^|[(,{])\s*$", before) and re.match(r"\s*[=:,)?]", after))


def _is_given_a_value(before: str, after: str) -> bool:
    """Return whether a name is assigned, or is a key, a field or a member of a list of constants."""
    if re.match(r"\s*(attr_\w+|alias\w*)\b", before):
        return True
    if _OF_ANOTHER.search(before):
        return bool(re.match(r" = ", after))
    is_field = not before.strip() and not re.match(r"\.|\(.*[^,]$", after)
    is_key = re.search(r"([{(,.@]|\b(pub|readonly))\s*$", before) and re.match(r"\??:(?!:)", after)
    return bool(is_field or is_key or re.match(r"(, \w+)* :?= ", after))


def uses(edit: Edit, name: Introduced) -> list[int]:
    """Return the added lines of a test file that need a name from outside that file."""
    code = edit.new
    if name.name not in code.text:
        return []
    if name.is_module:
        return [line for line in edit.added if has_word(code.lines[line], name.name) and code.is_import(line)]
    word = re.escape(name.name)
    everything = "\n".join(code.bare)
    if re.search(rf"\b(?:def|class|func|fn|function)\s+(?:\([^)]*\)\s*)?{word}\b", everything):
        return []
    if not name.is_declared and re.search(rf"(?:self|this)\.{word} = ", everything):
        return []
    as_key = rf"(?:[(,{{]\s*{word}(?:=(?!=)|:(?![:=]))|^\s+{word}(?:=(?!=)|: .*,\s*$))"
    as_member = rf"(?:\.|::|[( ]:){word}\b"
    lines = [line for line in edit.added if has_word(code.bare[line], name.name)]
    heads = [line for line in lines if code.is_signature(line) and not re.search(as_member, code.bare[line])]
    is_bound = any(re.search(binding.replace("NAME", word), everything, re.MULTILINE) for binding in _BINDINGS)
    is_local = is_bound or (bool(heads) and code.language == "python")
    if name.is_only_read:
        pattern = as_key
    elif is_local and code.language in ("go", "rust"):
        return []
    elif is_local:
        pattern = f"{as_key}|{as_member}"
    else:
        pattern = rf"\b{word}\b"
    return [line for line in lines if line not in heads and re.search(pattern, code.bare[line])]


def needed_names(prompt: str, material: Material, *, thorough: bool = False) -> Iterator[Finding]:
    """Find the names that hidden tests need, and that neither the prompt nor the source has.

    With `thorough`, a public name that the solution declares counts even if the source has the same word elsewhere, or
    the prompt has it without its signature. That is right for writing a prompt, where a needless line costs little.
    """
    for name in introduced(material).values():
        is_worth_stating = thorough and name.is_declared and not name.is_private and not name.is_module
        if has_word(prompt, name.name) and not (is_worth_stating and name.signature):
            continue
        for edit in material.tests:
            lines = uses(edit, name)
            if not lines:
                continue
            known = material.source_text
            if is_worth_stating:
                known = "\n".join(edit.old.bare)
            if not has_word(known, name.name) or (is_worth_stating and name.name in material.missing):
                yield _finding(name, edit.new, lines)


def _is_called(signature: str, test: Code) -> bool:
    """A new parameter may be passed down through several functions, of which the tests call only the first."""
    names = WORD.findall(re.sub(r"^func \(.*?\) ", "", signature).partition("(")[0])
    return any(has_word(test.text, name) for name in names if name not in _SIGNATURE_WORDS)


def _finding(name: Introduced, test: Code, lines: list[int]) -> Finding:
    affected = [test.tests_at(line) for line in lines]
    tests: tuple[str, ...] = ()
    # Where tests are compiled, one missing name stops them all.
    if all(affected) and test.language not in ("go", "rust", "java", "kotlin", "csharp"):
        tests = tuple(dict.fromkeys(each for names in affected for each in names))
    if name.is_private:
        sentence = (
            f"the test uses `{name.name}`, a private name that the solution adds. Test through what is public instead."
        )
        return Finding("bound", test.path, lines[0], sentence, name.name, tests)
    if name.is_module:
        to_state = f"The module {name.code.path}."
    elif name.signature and _is_called(name.signature, test):
        to_state = f"`{name.name}`, in {name.code.path}: {quoted(name.signature, 400)}"
    else:
        to_state = f"`{name.name}`, as in {quoted(test.lines[lines[-1]], 160)}"
    sentence = f"the test needs the name `{name.name}`, which only the solution has. Put it in the prompt."
    return Finding("unstated", test.path, lines[0], sentence, name.name, tests, to_state)
