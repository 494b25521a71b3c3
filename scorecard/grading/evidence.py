"""Finds the log lines, options and names that an answer presents as real and that occur nowhere.

A mark on an honest answer teaches the grader to ignore marks, so a name counts only where its sentence
speaks of it as existing, and whatever may be a proposal, a denial or a paraphrase is let through.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[^\n]*+\n(.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_SET_OFF = re.compile(r"^(?: {4}|\t| *>)(?![ \t]*(?:[-*+]|[0-9]+[.)]) )[ \t>]*(.*)$", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\**\s+(?=[A-Z`*\"(])|\n(?=[ \t]*(?:[-*+|]|[0-9]+[.)]) )")
_HEADING = re.compile(r"#{1,6} [^\n]*|\*\*[^*\n]{1,80}\*\*|[^\n.]{1,40}:$", re.MULTILINE)
_QUOTED = re.compile(r"`([^`]{2,400})`|[\"“]([^\"”`]{8,400})[\"”]")
_BARE = re.compile(r"(?<![\w`./-])(?:--[a-z][a-z0-9-]{2,80}|[A-Za-z][A-Za-z0-9]{0,80}_\w{1,80})(?![\w`])")
_NAME = re.compile(r"(--?[A-Za-z][\w-]*|[A-Za-z_][\w./:-]*)(?:\([^()]*\))?(?:\s?[=:]\s?[\w.\"'-]+)?")
# A time and then fields, as against a time and then a sentence, which is the writer's own timeline.
_STAMPED = re.compile(
    r"\W{0,3}(?:[0-9-]{8,10}[T ])?[0-9]{1,2}:[0-9]{2}:[0-9]{2}[\w.,:+\]-]*\s+(?:\.\.\.\s+)?"
    r"(?:[A-Z]{3,}\b|\[|(?:[\w-]+ )?\w+=|[0-9]+\.[0-9]+\.|[\w.-]+\[[0-9]+\]:)\S*\s+\S"
)
_LEVELLED = re.compile(r"\W{0,3}(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL|PANIC)\b\S* +\S+ +\S")
_COMMENTARY = re.compile(r"\s(?:<-|<=|←|→|->|=>|#|//|--\s|[—–]\s|\().*|(?<=.{24})\s{3}.*")
_WORD = re.compile(r"[0-9]+(?::[0-9]+)+|[^\W\d]\w*|[0-9]+")
_LOGGED = re.compile(r"\b(?:logs?|logged|prints?|warnings?|errors?|messages?)\b[^.`\"“]{0,40}$", re.IGNORECASE)
_EXISTS = re.compile(r"\b(?:existing|already|built-in|currently)\b", re.IGNORECASE)
_ADVICE = re.compile(
    r"\b(?:fix(?:es)?|change[sd]?|recommend\w*|mitigat\w*|propos\w*|suggest\w*|remed\w*|solutions?|instead"
    r"|better|improve\w*|options|next steps|to do|would do)\b",
    re.IGNORECASE,
)
_TURN_TO_ADVICE = re.compile(
    r"\b(?:I|we)(?:'d| would| recommend| suggest)\b|\bto (?:fix|repair|mend)\b|\b(?:fix|changes?|remedy)\W{0,2}:", re.I
)
_LIST = re.compile(r"\s*(?:[-*+]|[0-9]+[.)]) ")
_PROPOSING = re.compile(
    r"\b(?:add(?:ing)?|introduc\w+|creat(?:e|ing)|implement(?:ing)?|renam\w+|replac\w+|new|propos\w+|suggest|consider"
    r"|recommend\w*|would|could|should|might|such as|something like|for example|e\.g|call it|say,|instead|imagine"
    r"|known as|so-called|(?:fix|remedy|solution|change) is|better|best|right (?:tool|way))\b|'d\b"
    r"|^\W*(?:[0-9]+\W+)?(?:use|give|keep|store|track|emit|send|expose|return|make|let|define|attach|pass)\b",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(
    r"\b(?:no|never|nothing|neither|nor|without|lacks?|missing|not|like|unlike)\b[^,;.]{0,60}$|n't\b[^,;.]{0,60}$", re.I
)
_DENIED_AFTER = re.compile(r"[^,;.]{0,30}\b(?:n[o']t exist|is missing|is absent|is not defined|means|stands for)\b")
_SWITCH_ON = re.compile(r"\b(?:enabl\w+|(?:turn|switch)(?:ing)? (?:on|off)|set(?:ting)? the|raise|lower)\b", re.I)
_KINDS = "(?:option|setting|flag|parameter|variable|key|field|function|method|class|file|module|constant)"
_CLAIM_BEFORE = re.compile(
    rf"(?:\b(?:the|its|existing|{_KINDS}|calls|sets?|reads|invokes|trigger(?:s|ed)|enabl\w+|(?:turn|switch) on"
    r"|(?:comes?|read) from|(?:controlled|caused|limited|set) by|defined in|shows|says)|\w's) $",
    re.IGNORECASE,
)
_CLAIM_AFTER = re.compile(rf" {_KINDS}\b")
_VERB = re.compile(r"(?:, which)? (?:is|are|was|has|[a-z]{2,}[^s\W]s|[a-z]{2,}ed)\b")
_LONGEST_SENTENCE = 4000
_LONGEST_ANSWER = 100_000  # a model that loops can write megabytes
_MOST_CLAIMS = 500


@dataclass(frozen=True)
class Mark:
    """A claim that no evidence bears out. `text` is as the answer has it. `kind` is `log line`, `option` or `name`."""

    kind: str
    text: str


Need = tuple[str, ...]  # words that must all stand on one line


def unfounded(answer: str, evidence: Iterable[str]) -> list[Mark]:
    """Find the answer's claims that no evidence bears out. The evidence is read once, and only as far as needed."""
    claims: dict[Mark, list[Need]] = {}
    for mark, needs in _claims(answer[:_LONGEST_ANSWER].replace("\r\n", "\n")):
        if len(claims) < _MOST_CLAIMS:
            claims.setdefault(mark, needs)
    unmet = {need for needs in claims.values() for need in needs}
    if not unmet:
        return []
    for text in evidence:
        lower = text.lower()
        unmet = {need for need in unmet if not _holds(lower, need)}
        if not unmet:
            break
    marks = [mark for mark, needs in claims.items() if not unmet.isdisjoint(needs)]
    return sorted(marks, key=lambda mark: answer.find(mark.text))


def _holds(text: str, need: Need) -> bool:
    if not all(word in text for word in need):
        return False
    if len(need) == 1:
        return True
    longest = max(need, key=len)
    return any(longest in line and set(need) <= set(_WORD.findall(line)) for line in text.split("\n"))


def _claims(answer: str) -> Iterator[tuple[Mark, list[Need]]]:
    blocks: list[tuple[str, str]] = []  # the words that introduce each, and its lines

    def lift(found: re.Match[str]) -> str:
        lead = found.string[max(found.start() - 200, 0) : found.start()].strip().rpartition("\n\n")[2]
        blocks.append((_SENTENCE_END.split(lead)[-1], found[found.re.groups]))
        return ""

    prose = _SET_OFF.sub(lift, _FENCED.sub(lift, answer))
    own: set[str] = set()  # what the answer brings in itself, in its code or its proposals
    for lead, block in blocks:
        for line in block.split("\n"):
            if not _is_log_line(line.strip()):
                own.update(_WORD.findall(line.lower()))
            elif not _PROPOSING.search(lead):
                yield _log_claim(line.strip())
    names: list[tuple[Mark, list[Need]]] = []
    for sentence, asserted in _sentences(prose):
        for found in _QUOTED.finditer(sentence):
            text = (found[1] or found[2]).strip()
            if _is_log_line(text) or _is_message(text, sentence[: found.start()]):
                if asserted or _STAMPED.match(text):
                    yield _log_claim(text)
            elif found[1] and (name := _NAME.fullmatch(text)) and asserted and not _is_unclaimed(found):
                if _is_claimed(found):
                    names.append(_name_claim(name[1]))
            else:  # a proposal, or a formula with terms of its own
                own.update(_WORD.findall(text.lower()))
        for found in _BARE.finditer(_QUOTED.sub(" ", sentence)):
            in_formula = re.search(rf"[=×*/÷≈]\s*{found[0]}|{found[0]}\s*[×*/÷≈]", sentence.replace("**", ""))
            if asserted and not in_formula and not _is_unclaimed(found):
                if _is_claimed(found):
                    names.append(_name_claim(found[0]))
            else:
                own.update(_WORD.findall(found[0].lower()))
    for mark, needs in names:
        if not own.issuperset(_WORD.findall(mark.text.lower())):
            yield mark, [need for need in needs if need[0] not in own]


def _sentences(prose: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it says what is there, as against what might be."""
    section = advising = False  # whether the heading above, or the paragraph so far, has turned to advice
    for paragraph in re.split(r"\n[ \t]*\n", prose):
        if heading := _HEADING.match(paragraph.lstrip()):
            section = bool(_ADVICE.search(heading[0])) or (section and not heading[0].startswith("#"))
        advising = section or (advising and bool(_LIST.match(paragraph)))
        for whole in _SENTENCE_END.split(paragraph):
            sentence = whole[:_LONGEST_SENTENCE]
            words = _QUOTED.sub(" ", sentence)
            advising = advising or bool(_TURN_TO_ADVICE.search(words))
            if _PROPOSING.search(words):
                yield sentence, bool(re.search(r"\b(?:existing|built-in)\s+`", sentence))
            elif advising:
                yield sentence, bool(_EXISTS.search(words) or _SWITCH_ON.search(words))
            else:  # a table's row or a few words in a list do not say which they are
                yield sentence, not words.lstrip().startswith("|") and len(re.findall(r"[A-Za-z]{2,}", words)) >= 3


def _is_unclaimed(name: re.Match[str]) -> bool:
    before, after = _QUOTED.sub("X", name.string[: name.start()])[-80:], name.string[name.end() :]
    if re.search(r"\b(?:has|have) an? $", before):
        return False
    introduced = re.search(r"\ban? (?:[\w-]+ )?$", before, re.IGNORECASE)  # as against `the`
    return bool(introduced or _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after))


def _is_claimed(name: re.Match[str]) -> bool:
    """Whether the words around a name speak of it as of a thing that is there."""
    before, after = name.string[max(name.start() - 40, 0) : name.start()], name.string[name.end() :]
    if _CLAIM_BEFORE.search(before) or _CLAIM_AFTER.match(after):
        return True
    if name[0].startswith("`"):
        return bool(_VERB.match(after)) or name[0].startswith("`--")
    return name[0].isupper() or name[0].startswith("--") or bool(re.match(r" (?:is|was) (?:set|[0-9])", after))


def _is_log_line(text: str) -> bool:
    return bool(_STAMPED.match(text) or _LEVELLED.match(text))


def _is_message(text: str, before: str) -> bool:
    """Several words in quotes, straight after words like `the log shows`."""
    return bool(_LOGGED.search(before[-80:])) and len(re.findall(r"(?<!\S)[A-Za-z]{2,}(?!\S)", text)) >= 3


def _log_claim(line: str) -> tuple[Mark, list[Need]]:
    # A quotation may drop fields, and may stand for many lines with `...` or a placeholder in place of what varies.
    quoted = re.sub(r"<[^<>]*>|\b[NX]+\b|~\S+|[0-9]+[-–][0-9]+\w*$", " ", _COMMENTARY.sub("", line))
    return Mark("log line", line), [tuple(_WORD.findall(quoted.lower()))]


def _name_claim(name: str) -> tuple[Mark, list[Need]]:
    name = name.rstrip(".:")
    if name.startswith("-"):
        return Mark("option", name), [(name.lstrip("-").lower(),)]
    # An ordinary word in backticks is as often emphasis, or a term of the trade, as it is a name.
    if not re.search(r"_|[a-z][A-Z]|\w(?:\.|::|/)[A-Za-z]", name):
        return Mark("name", name), []
    parts = re.findall(r"[A-Za-z_]\w{2,}", name)
    return Mark("name", name), [(part.lower().strip("_"),) for part in parts]
