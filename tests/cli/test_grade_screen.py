import signal
import termios

import pytest
from support.archives import HOSTILE, add_attempt, add_grade, add_run
from support.terminal import Screen

from scorecard.archive import Archive
from scorecard.records import Answer

LONG = "\n\n".join(f"Paragraph {n} of a long answer." for n in range(1, 41))


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Archive(tmp_path / "results")


def add(archive, cells="?", answer="The queue never drains.", model="openai/zeta-9", **task):
    reference = Answer("solution.md", "text", archive.store.put(b"Retries keep it full."))
    tasks = {"explain-02": {"prompt": "Why is it slow?", "solution": reference, **task}}
    return add_run(archive, {"explain-02": cells}, model=model, tasks=tasks, talk={"answer": answer, "cost": 0.777})


def grades(archive):
    return [grade for run in archive.runs() for attempt in archive.attempts(run) for grade in attempt.grades]


def test_a_whole_queue_blind_with_skip_back_and_regrading(archive):
    add(archive, "??", "I am zeta-9. It never drains.")
    add(archive, "?", "I am omega-3. It never drains.", model="other/omega-3")
    with Screen("grade") as screen:
        screen.wait_for(
            "1 of 3", "Why is it slow?", "It never drains.", "pass at 5 of 6", "Retries keep it full.", "q quit"
        )
        screen.press("t", "Transcript", "$ pytest -k step0", "1 passed")
        screen.press("\x1b", "Rubric")
        screen.press("f", "calc.py", "return a - b")
        screen.press("q27", "mechanism 2/2", "mitigation goes from 0 to 2", "## mitigation")
        screen.press("1\x7f", ">mitigation _/2")
        assert grades(archive) == []
        screen.press("21", "2 of 3", "pass, 5 of 6", "q quit")
        assert [grade.scores for grade in grades(archive)] == [{"mechanism": 2, "mitigation": 2, "grounded": 1}]
        screen.press("s", "3 of 3")
        screen.press("nmade 2 upp\x7f\r22x", "End of the queue", "You graded 2 of 3", "1 skipped")
        screen.press("\r", "2 of 3")
        screen.press("b", "1 of 3", "saved: pass, 5 of 6", "grounded 1/2")
        screen.press("000", "2 of 3", "fail, 0 of 6")
        assert screen.finish("q") == 0
    assert b"Saved 2 grades (2 fail). 1 still pending" in screen.raw
    stored = sorted((sum(grade.scores.values()), grade.fabricated, grade.note) for grade in grades(archive))
    assert stored == [(0, False, None), (4, True, "made 2 up"), (5, False, None)]
    for secret in (b"zeta", b"omega", b"openai", b"20261", b"0.777", b"rep1", b"careful programmer"):
        assert secret not in screen.raw


def test_long_text_scrolls_and_the_layout_follows_the_size(archive):
    add(archive, answer=LONG)
    with Screen("grade") as screen:
        screen.wait_for("Paragraph 1 of", "more")
        screen.press("\x1b[B\x1b[B", "↑ 2", gone="Paragraph 1 of")
        screen.press("G", "Paragraph 40 of")
        screen.press("/paragraph 17\r", "Paragraph 17 of")
        screen.press("z", "Paragraph 25 of", gone="Rubric")
        screen.press("z", "Rubric")
        screen.resize(160, 40)
        rows = screen.wait_for("t transcript", "Paragraph 17 of").splitlines()
        assert "Prompt" in rows[1] and "Rubric" in rows[1] and "q quit" in rows[39]
        screen.resize(30, 8)
        screen.wait_for("1 of 1", "Answer", ">mechanism", gone="Rubric")
        screen.press("222", "End of the queue")
        assert screen.finish("\r") == 0


def test_hostile_text_is_shown_and_a_paste_scores_nothing(archive):
    add(archive, answer=f"{HOSTILE}\x1b]0;title\x07\n\nThe `made_up` setting is off.")
    with Screen("grade", size=(200, 40)) as screen:
        screen.wait_for("[/x] <img src=x", r"\x1b[31m", "1 not found", "! - made_up")
        screen.press("\x1b[200~222\x1b[201~n\x1b[200~two\nlines\x1b[201~\r", "note: two lines", ">mechanism")
        assert screen.finish("q") == 0
    assert grades(archive) == []
    assert b"\x1b]0;" not in screen.raw


def test_a_scale_past_nine_takes_two_digits_on_an_ascii_terminal(archive):
    add(archive, answer="Caf\xe9.", rubric="---\ndimensions: {cause: 10, depth: 10, style: 10}\npass: 15\n---\nJudge.")
    with Screen("grade", env={"PYTHONIOENCODING": "ascii"}) as screen:
        screen.wait_for("== Answer ==", "Caf?.")
        screen.press("101\r7", "pass, 18 of 30")
    assert grades(archive)[0].scores == {"cause": 10, "depth": 1, "style": 7}


def test_a_review_hides_the_judges_grade_until_yours_is_saved(archive):
    add(archive, "??")
    add_grade(archive, "explain-02/1", "pass", grader="judge", note="the judge's reasons")
    with Screen("grade", "--review") as screen:
        assert "judge" not in screen.wait_for("1 of 1", ">mechanism _/2   mitigation -/2")
        screen.press("211", "The judge gave pass, 6 of 6 (model-labelled)")
        assert screen.finish("q") == 0
    assert b"agree on 0 of 1 outcome, and on 1 of 3 scores" in screen.raw
    assert archive.find_attempt("explain-02/1").outcome == "fail"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_grades_and_gives_the_terminal_back(archive, number):
    add(archive, "??")
    with Screen("grade") as screen:
        screen.wait_for("1 of 2")
        screen.press("2222", "2 of 2", "mechanism 2/2")
        screen.child.kill(number)
        screen.child.expect("Saved 1 grade")
        assert termios.tcgetattr(screen.child.child_fd)[3] & termios.ECHO
        assert b"\x1b[?25h\x1b[?1049l" in screen.child.before
        assert screen.finish() == 130
    assert len(grades(archive)) == 1


def test_retyped_scores_replace_the_mark_of_invented_evidence_too(archive):
    add(archive, "??")
    with Screen("grade") as screen:
        screen.wait_for("1 of 2")
        screen.press("x22", "2 of 2")
        screen.press("b", "1 of 2", "invented evidence")
        screen.press("222", "2 of 2", "pass, 6 of 6", ">mechanism _/2")
        assert screen.finish("q") == 0
    assert [grade.fabricated for grade in grades(archive)] == [True, False]


def test_a_long_patch_lists_its_files_and_folds_and_the_evidence_check_says_that_it_ran(archive):
    added = "".join(f"+line {number}.\n" for number in range(200))
    patch = "".join(f"diff --git a/{name} b/{name}\n@@ -0,0 +1,200 @@\n{added}" for name in ("a.py", "b.py"))
    run = add_run(archive, {"fix-01": "."}, tasks={"fix-01": {"rubric": "Be fair."}}).run
    add_attempt(archive, run, run.tasks[0], 1, "?", patch=patch.encode())
    with Screen("grade") as screen:
        screen.wait_for("The evidence check ran, and marked nothing.", "a.py  +200 -0", "b.py  +200 -0")
        screen.press("zG", "161 lines folded")
        screen.press("cG", "+line 199.")
        screen.press("q", "Rubric")
        assert screen.finish("q") == 0
