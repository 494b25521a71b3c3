"""One answer on the grading screen: its panes, and the scores typed so far."""

from __future__ import annotations

import re

from rich.text import Text

from scorecard.cli.grade.panes import Pane
from scorecard.grading import Sheet
from scorecard.grading.grades import evidence_dimension
from scorecard.grading.sheet import source_texts
from scorecard.protocols import Store
from scorecard.records import Grade
from scorecard.report import sentences
from scorecard.report.reading.conversation import conversation
from scorecard.report.reading.lines import BLANK, Line, diff, literal, prose, safe
from scorecard.util.text import count

_TWO_COLUMNS, _THREE_COLUMNS = 120, 200
_SOURCE_BYTES = 1_000_000
_FOLDED_PATCH_LINES = 80


class Card:
    """An answer being graded. `saved` is the newest grade by a person. It shows until a new score is typed."""

    def __init__(self, sheet: Sheet, saved: Grade | None) -> None:
        self.sheet = sheet
        self.saved = saved
        self.scores: dict[str, int] = {}
        self.digits = ""  # of a score that may have another
        self.fabricated = bool(saved and saved.fabricated)
        self.flag_is_inherited = self.fabricated
        self.note = ""
        if saved and saved.note and not saved.overrule:
            self.note = saved.note
        self._patch_is_folded = True
        task, rubric = sheet.task, sheet.rubric
        reference = diff if task.solution and task.solution.kind == "patch" else prose
        unfound = f" · {len(sheet.marks)} not found" if sheet.marks else ""
        self.answer = Pane(f"Answer{unfound}", _answer_lines(sheet, _FOLDED_PATCH_LINES), 2)
        self.rubric = Pane(sentences.rubric_title(sheet), prose(rubric.text), 4)
        self.prompt = Pane("Prompt", prose(task.prompt or sentences.NO_PROMPT), 2)
        self.reference = Pane("Reference", reference(sheet.reference or sentences.NO_REFERENCE), 2)
        self.panes = [self.prompt, self.answer, self.rubric, self.reference]
        self.focus = self.answer

    def toggle_patch(self) -> None:
        """Unfold a long patch, or fold it again."""
        self._patch_is_folded = not self._patch_is_folded
        self.answer.show(_answer_lines(self.sheet, _FOLDED_PATCH_LINES if self._patch_is_folded else None))

    def columns(self, width: int) -> list[list[Pane]]:
        """Arrange the panes for a screen of this width."""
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
        """Show the score of every dimension where they fit, and else those from the one being scored."""
        dimensions, turn = self.sheet.rubric.dimensions, next(iter(self.unscored), None)
        shown = self.saved.scores if self.saved and not self.scores and not self.digits else self.scores
        if self.fabricated and (evidence := evidence_dimension(self.sheet.rubric)):
            shown = {**shown, evidence: 0}
        cells = []
        for name, most in dimensions.items():
            if name == turn:
                cells.append(safe(f">{name} {shown.get(name, self.digits + '_')}/{most} ", "bold reverse"))
            elif name in shown:
                cells.append(safe(f" {name} {shown[name]}/{most} ", "bold"))
            else:
                cells.append(safe(f" {name} -/{most} ", "dim"))
        place = list(dimensions).index(turn) if turn else 0
        while place > 0 and sum(cell.cell_len + 1 for cell in cells[: place + 1]) > width:
            cells, place = cells[1:], place - 1
        if self.fabricated:
            cells.append(Text(" invented evidence", "bold red"))
        if self.note:
            cells.append(safe(f" note: {self.note}", "italic"))
        return Text(" ").join(cells)

    def transcript(self) -> Pane:
        lines = list(conversation(self.sheet.events, full=True))[1:]
        return Pane("Transcript", lines or literal(sentences.NO_TRANSCRIPT))

    def files(self, store: Store) -> Pane:
        """Show the task's source, beginning with the files that the prompt or the answer names."""
        texts, left_out = source_texts(self.sheet, store, _SOURCE_BYTES)
        lines: list[Line] = []
        for path, text in texts.items():
            rows = [Line(line.text, f"{number:4} ") for number, line in enumerate(literal(text), 1)]
            lines += [Line(safe(path, "bold magenta")), *rows, BLANK]
        if left_out:
            lines += literal(f"({count(left_out, 'more file')} left out)", "dim")
        return Pane("The task's files", lines or literal("(none were stored)"))


def _answer_lines(sheet: Sheet, patch_lines: int | None) -> list[Line]:
    lines = prose(sheet.answer or sentences.NO_ANSWER)
    for path, text in sheet.new_files.items():
        lines += [BLANK, Line(safe(f"New file {path}", "bold magenta")), *prose(text, reflow=False)]
    marked = [" ".join(mark.text.split()) for mark in sheet.marks]
    if marked:
        for line in lines:
            line.text.highlight_words([*marked, *(mark.text for mark in sheet.marks)], "bold underline red")
        warning = Line(Text(sentences.evidence_check(sheet), "bold red"), "! ")
        lines = [warning, *(Line(safe(f"- {text}", "red"), "! ", 2) for text in marked), BLANK, *lines]
    else:
        lines.insert(0, Line(Text(sentences.evidence_check(sheet), "dim")))
    if sheet.patch:
        title = Text.assemble(("Changes", "bold magenta"), ("  c unfolds or folds a long patch", "dim"))
        lines += [BLANK, Line(title), *diff(sheet.patch, patch_lines)]
    return lines
