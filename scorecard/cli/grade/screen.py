"""The grading queue on a terminal: what each key does, and what is drawn."""

from __future__ import annotations

from collections.abc import Callable

from rich.text import Text

from scorecard.archive import Archive
from scorecard.cli.grade.card import Card
from scorecard.cli.grade.full_screen import PASTED, FullScreen
from scorecard.cli.grade.panes import Pane, draw_columns
from scorecard.errors import ArchiveError, SuiteError
from scorecard.grading import newest_grade, read_sheet, record_grade
from scorecard.records import Attempt, Grade
from scorecard.report.reading.lines import BLANK, Line, literal, safe
from scorecard.util.text import count

KEYS = {
    "0-9": "score the highlighted dimension; the last score saves the grade and moves on",
    "backspace": "take back a score",
    "x": "invented evidence: sets `grounded` to 0",
    "n": "write a note",
    "s, right": "skip to the next answer",
    "b, left": "go back; new scores replace a saved grade",
    "tab": "move to the next pane, which grows",
    "z": "give that pane the whole screen",
    "up, down": "scroll; also j and k, the wheel, space, page up, page down, g and G",
    "/": "find text in the pane; enter finds the next",
    "c": "unfold a long patch, or fold it again",
    "t": "the transcript, still blind",
    "f": "the task's files",
    "q": "quit; every finished grade is already saved",
}
_ALIASES = {"j": "down", "k": "up", " ": "pagedown", "g": "home", "G": "end", "right": "s", "left": "b", "eof": "q"}
_TALL = 30
_SCROLLING = ("up", "down", "pageup", "pagedown", "home", "end")


class GradeScreen:
    """The grading queue on a terminal.

    `queue` always holds the attempts as they stand, and `graded` the places of those graded here.
    """

    def __init__(self, archive: Archive, queue: list[Attempt], by: str | None) -> None:
        self.queue = queue
        self.graded: set[int] = set()
        self._archive = archive
        self._by = by
        self._place = 0
        self._card: Card | None = None
        self._page: Pane | None = None  # covers the card, or stands where there is none
        self._message = Text()
        self._entry: tuple[str, Callable[[str], None]] | None = None  # the label of a line being typed, and its use
        self._typed = ""

    def run(self) -> None:
        """Take over the terminal, and act on keys until the grader quits."""
        self._go(0)
        with FullScreen() as terminal:
            terminal.draw(self._rows(*terminal.size))
            for key in terminal.presses():
                if key != "redraw" and not self._press(key):
                    return
                terminal.draw(self._rows(*terminal.size))

    def _go(self, place: int) -> None:
        self._place, self._card, self._page = max(min(place, len(self.queue)), 0), None, None
        if self._place == len(self.queue):
            self._page = Pane("End of the queue", self._ending())
            return
        known = self.queue[self._place]  # another grader may have been at it since the queue was made
        attempt = self._archive.attempt(self._archive.run(known.run), known.task, known.rep) or known
        self.queue[self._place] = attempt
        try:
            self._card = Card(read_sheet(self._archive, attempt), newest_grade(attempt, "person"))
        except (ArchiveError, SuiteError) as error:
            self._page = Pane("This answer cannot be read", literal(str(error).replace(attempt.run, "RUN")))
        if self._card and any(self.queue[done].task == attempt.task for done in self.graded):
            self._card.follow_rubric()  # its prompt and the rubric's opening have been read

    @property
    def _skipped(self) -> list[int]:
        return [place for place in range(len(self.queue)) if place not in self.graded]

    def _ending(self) -> list[Line]:
        lines = [BLANK, Line(Text(f"You graded {len(self.graded)} of {count(len(self.queue), 'answer')}.", "bold"))]
        return lines + literal(f"Enter returns to the {len(self._skipped)} skipped." if self._skipped else "")

    def _press(self, key: str) -> bool:
        """Act on a key, and say whether to go on."""
        self._message, card = Text(), self._card
        if self._entry:
            self._type(key, self._entry[1])
            return True
        key = _ALIASES.get(key, key)
        pane = self._page or (card.focus if card else None)
        if card and self._page and key in ("q", "escape", "t", "f", "z", "?"):
            self._page = None
        elif key == "q":
            return False
        elif key in ("s", "b"):
            self._go(self._place + (1 if key == "s" else -1))
        elif pane and key in _SCROLLING:
            pane.scroll(key)
        elif pane and key == "/":
            self._entry, self._typed = ("Find", lambda text: self._find(pane, text, onward=False)), ""
        elif pane and key == "enter" and pane.sought and not (card and card.digits):
            self._find(pane, pane.sought, onward=True)
        elif card:
            self._press_on_card(key, card)
        elif key == "enter":
            self._go(self._skipped[0] if self._skipped else self._place)
            return bool(self._skipped)
        return True

    def _press_on_card(self, key: str, card: Card) -> None:
        if (len(key) == 1 and key in "0123456789") or (key == "enter" and card.digits):
            self._score(card, card.digits + key if key != "enter" else card.digits, ended=key == "enter")
        elif key == "backspace":
            if not card.digits and card.scores:
                card.scores.popitem()
            card.digits = ""
            card.follow_rubric()
        elif key == "x":
            self._toggle_fabricated(card)
        elif key == "n":
            self._entry, self._typed = ("Note", lambda text: self._set_note(card, text)), card.note
        elif key in ("tab", "backtab"):
            card.focus = card.panes[(card.panes.index(card.focus) + (1 if key == "tab" else -1)) % len(card.panes)]
            self._page = card.focus if self._page in card.panes else None
        elif key == "z":
            self._page = card.focus
        elif key == "c":
            card.toggle_patch()
        elif key == "t":
            self._page = card.transcript()
        elif key == "f":
            self._page = card.files(self._archive.store)
        elif key == "?":
            rows = [Line(Text.assemble((f"{keys:11}", "bold"), use), " ", 11) for keys, use in KEYS.items()]
            self._page = Pane("Keys", [BLANK, *rows])

    def _score(self, card: Card, digits: str, *, ended: bool) -> None:
        if card.flag_is_inherited:  # or retyping every score would spill the last one onto the next answer
            card.fabricated = card.flag_is_inherited = False
        if card.unscored:
            name, card.digits = card.unscored[0], ""
            points, most = int(digits), card.sheet.rubric.dimensions[name]
            if points > most:
                self._message = safe(f"{name} goes from 0 to {most}.", "bold red")
                return
            if not ended and 0 < points * 10 <= most:
                card.digits, self._message = digits, Text("Type another digit, or enter.", "dim")
                return
            card.scores[name] = points
            card.follow_rubric()
        if not card.unscored:
            self._save(card, card.scores, move_on=True)

    def _toggle_fabricated(self, card: Card) -> None:
        card.fabricated, card.flag_is_inherited = not card.fabricated, False
        if not card.unscored:
            self._save(card, card.scores, move_on=True)
        elif card.fabricated and not card.scores:
            self._amend(card)
        elif card.saved and not card.scores:
            self._message = Text("Score it again to replace the saved grade.", "dim")

    def _set_note(self, card: Card, text: str) -> None:
        card.note = text
        if not card.scores:
            self._amend(card)

    def _amend(self, card: Card) -> None:
        """Save a change to a grade whose scores stand."""
        saved = card.saved
        if saved and not saved.overrule and saved.out_of == card.sheet.rubric.dimensions:
            self._save(card, saved.scores, move_on=False)

    def _save(self, card: Card, scores: dict[str, int], *, move_on: bool) -> None:
        attempt = record_grade(
            self._archive,
            self.queue[self._place],
            scores=scores,
            fabricated=card.fabricated,
            note=card.note,
            by=self._by,
        )
        self.queue[self._place], card.saved = attempt, attempt.grades[-1]
        self.graded.add(self._place)
        message = Text.assemble(f"Saved no. {self._place + 1}: ", _result(card.saved))
        if judged := newest_grade(attempt, "judge"):  # only now, so that it cannot sway the person
            message += Text.assemble(". The judge gave ", _result(judged), " (model-labelled).")
        if move_on:
            later = [place for place in self._skipped if place > self._place]
            self._go(later[0] if later else len(self.queue))
        self._message = message

    def _find(self, pane: Pane, text: str, *, onward: bool) -> None:
        pane.sought = text
        if text and not pane.go_to(lambda line: text.lower() in line.lower(), onward=onward):
            self._message = safe(f"`{text}` is not in this pane.", "bold red")

    def _type(self, key: str, use: Callable[[str], None]) -> None:
        if key in ("enter", "escape"):
            self._entry = None
            if key == "enter":
                use(self._typed.strip())
        elif key in ("backspace", "clear"):
            self._typed = self._typed[:-1] if key == "backspace" else ""
        elif key.startswith(PASTED):
            self._typed += " ".join(key.removeprefix(PASTED).split())
        elif len(key) == 1 and key.isprintable():
            self._typed += key

    def _rows(self, width: int, height: int) -> list[Text]:
        rule = [Text("─" * width, "dim")] if height >= _TALL else []
        card, room = self._card, max(height - 3 - len(rule), 1)
        body: list[Text] = []
        if self._page:
            body = draw_columns([[self._page]], self._page, width, room)
        elif card:
            body = draw_columns(card.columns(width), card.focus, width, room)
        scores, footer = card.score_row(width) if card else Text(), self._footer(width)
        if (spare := width - scores.cell_len - self._message.cell_len) > 0:
            scores = Text.assemble(scores, " " * spare, self._message)
        elif self._message:
            footer = self._message
        rows = [self._header(width), *body, *rule, scores, footer]
        for row in rows:
            row.truncate(width, overflow="ellipsis")
        return rows[:height]

    def _header(self, width: int) -> Text:
        total, task = len(self.queue), self._card.sheet.task if self._card else None
        filled = round(10 * len(self.graded) / total)
        right = Text.assemble(("━" * filled, "green"), ("─" * (10 - filled), "dim"), f" {len(self.graded)} graded")
        left = Text.assemble((f" {min(self._place + 1, total)} of {total} ", "bold reverse"), " ")
        if self._card and self._card.saved:
            left += Text.assemble("saved: ", _result(self._card.saved), " · ")
        if task:
            left += safe(task.id, "bold") + safe(f" · {task.title}" if task.title else "")
        left.truncate(max(width - right.cell_len - 1, 12), overflow="ellipsis", pad=True)
        return Text.assemble(left, " ", right)

    def _footer(self, width: int) -> Text:
        if self._entry:
            label = Text(f"{self._entry[0]}: ", "bold")
            typed = safe(self._typed)
            while typed.cell_len > max(width - len(label) - 1, 1):
                typed = typed[max(len(typed) - width, 1) :]
            hint = "  enter keeps it, esc cancels" if typed.cell_len < width - 40 else ""
            return Text.assemble(label, typed, (" ", "reverse"), (hint, "dim"))
        card = self._card
        if not card:
            hints = ["b back", "q quit"] if self._place == len(self.queue) else ["s skip", "b back", "q quit"]
        elif self._page:
            hints = ["↑↓ scroll", "space page", "/ find", "esc close"]
        else:
            most = card.sheet.rubric.dimensions[card.unscored[0]] if card.unscored else 0
            hints = [f"0-{most} score", "x invented", "n note", "s skip", "b back", "tab pane"]
            if width >= 116:
                hints += ["z zoom", "t transcript", "f files", "/ find"]
            hints += ["? more", "q quit"]
        pairs = (hint.split(" ") for hint in hints)
        return Text(" ") + Text("  ").join(Text.assemble((key, "bold cyan"), (f" {use}", "dim")) for key, use in pairs)


def _result(grade: Grade) -> Text:
    points = f", {sum(grade.scores.values())} of {sum(grade.out_of.values())}" if grade.scores else ""
    return safe(grade.outcome + points, "bold green" if grade.outcome == "pass" else "bold red")
