"""One answer on the grading screen: its panes, and the scores typed so far."""

from __future__ import annotations

import re

from rich.text import Text

from scorecard.cli.grade.panes import Pane
from scorecard.grading import Sheet
from scorecard.grading.grades import evidence_dimension
from scorecard.grading.sheet import file_text
from scorecard.protocols import Store
from scorecard.records import Grade
from scorecard.report.reading.conversation import conversation
from scorecard.report.reading.lines import BLANK, Line, diff, literal, prose, safe
from scorecard.util.text import count

_TWO_COLUMNS, _THREE_COLUMNS = 120, 200
_SOURCE_BYTES = 1_000_000


class Card:
    """`saved` is the newest grade by a person. It shows until a new score is typed."""

    def __init__(self, sheet: Sheet, saved: Grade | None) -> None:
        self.sheet = sheet
        self.saved = saved
        self.scores: dict[str, int] = {}
        self.digits = ""  # of a score that may have another
        self.fabricated = bool(saved and saved.fabricated)
        self.flag_is_inherited = self.fabricated
        self.note = saved.note or "" if saved and not saved.overrule else ""
        task, rubric = sheet.task, sheet.rubric
        reference = diff if task.solution and task.solution.kind == "patch" else prose
        unfound = f" · {len(sheet.marks)} not found" if sheet.marks else ""
        self.answer = Pane(f"Answer{unfound}", _answer_lines(sheet), 2)
        self.rubric = Pane(
            f"Rubric · pass at {rubric.pass_mark} of {sum(rubric.dimensions.values())}", prose(rubric.text), 4
        )
        self.prompt = Pane("Prompt", prose(task.prompt or "(none was stored)"), 2)
        self.reference = Pane("Reference", reference(sheet.reference or "(this task has none)"), 2)
        self.panes = [self.prompt, self.answer, self.rubric, self.reference]
        self.focus = self.answer

    def columns(self, width: int) -> list[list[Pane]]:
        if width >= _THREE_COLUMNS:
            return [[self.prompt, self.answer], [self.rubric], [self.reference]]
        return [self.panes[:2], self.panes[2:]] if width >= _TWO_COLUMNS else [self.panes]

    @property
    def unscored(self) -> list[str]:
        settled = evidence_dimension(self.sheet.rubric) if self.fabricated else None
        return [name for name in self.sheet.rubric.dimensions if name not in self.scores and name != settled]

    def follow_rubric(self) -> None:
        """Scroll the rubric to what it says of the dimension that is next, and give it the prompt's rows."""
        self.prompt.weight, self.rubric.weight = 1, 8
        for name in self.unscored[:1]:
            self.rubric.go_to(re.compile(rf"[#*\s\d.|`-]*{re.escape(name)}\b", re.IGNORECASE).match)

    def score_row(self, width: int) -> Text:
        """Every dimension where they fit, and else those from the one being scored."""
        dimensions, turn = self.sheet.rubric.dimensions, next(iter(self.unscored), None)
        shown = self.saved.scores if self.saved and not self.scores and not self.digits else self.scores
        if self.fabricated and (evidence := evidence_dimension(self.sheet.rubric)):
            shown = {**shown, evidence: 0}
        cells = []
        for name, most in dimensions.items():
            value = (
                f"{shown[name]}/{most}" if name in shown else f"{self.digits}_/{most}" if name == turn else f"-/{most}"
            )
            style = "bold reverse" if name == turn else "bold" if name in shown else "dim"
            cells.append(safe(f"{'>' if name == turn else ' '}{name} {value} ", style))
        place = list(dimensions).index(turn) if turn else 0
        while place > 0 and sum(cell.cell_len + 1 for cell in cells[: place + 1]) > width:
            cells, place = cells[1:], place - 1
        cells += [Text(" invented evidence", "bold red")] if self.fabricated else []
        cells += [safe(f" note: {self.note}", "italic")] if self.note else []
        return Text(" ").join(cells)

    def transcript(self) -> Pane:
        lines = list(conversation(self.sheet.events, full=True))[1:]
        return Pane("Transcript", lines or literal("(no transcript)"))

    def files(self, store: Store) -> Pane:
        """The source, beginning with the files that the prompt or the answer names."""
        source, said = self.sheet.source, self.sheet.task.prompt + self.sheet.answer
        lines: list[Line] = []
        room, left_out = _SOURCE_BYTES, 0
        for path in sorted(source, key=lambda path: path.rpartition("/")[2] not in said):
            if room <= 0:
                left_out += 1
                continue
            text = file_text(source[path], store)
            room -= len(text) + 100
            rows = [Line(line.text, f"{n:4} ") for n, line in enumerate(literal(text), 1)]
            lines += [Line(safe(path, "bold magenta")), *rows, BLANK]
        if left_out:
            lines += literal(f"({count(left_out, 'more file')} left out)", "dim")
        return Pane("The task's files", lines or literal("(none were stored)"))


def _answer_lines(sheet: Sheet) -> list[Line]:
    lines = prose(sheet.answer or "(no written answer)")
    for path, text in sheet.new_files.items():
        lines += [BLANK, Line(safe(f"New file {path}", "bold magenta")), *prose(text, reflow=False)]
    marked = [" ".join(mark.text.split()) for mark in sheet.marks]
    for line in lines if marked else ():
        line.text.highlight_words([*marked, *(mark.text for mark in sheet.marks)], "bold underline red")
    if sheet.patch:
        lines += [BLANK, Line(Text("Changes", "bold magenta")), *diff(sheet.patch)]
    if not marked:
        return lines
    warning = Line(Text("Not found in the sandbox or in any tool result:", "bold red"), "! ")
    return [warning, *(Line(safe(f"- {text}", "red"), "! ", 2) for text in marked), BLANK, *lines]
