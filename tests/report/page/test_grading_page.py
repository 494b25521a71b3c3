"""Grading in a browser, from `grade --output` to `import`."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect
from support.archives import HOSTILE, add_attempt, add_grade, add_run, add_verification, conversation

from scorecard.archive import Archive
from scorecard.util import codec
from scorecard.util.text import printable


def keys(page, typed):
    for key in typed.split():
        page.keyboard.press(key)


def saved(page, name):
    page.get_by_label("Your name").fill(name)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save grades").click()
    path = page.path.with_name(download.value.suggested_filename)
    download.value.save_as(path)
    return path


def attempts(archive):
    return [attempt for run in archive.runs() for attempt in archive.attempts(run)]


def test_a_colleague_grades_blind_with_the_keys_and_the_grades_come_back_once(visit, archive, space):
    answers = {
        "zeta-9": "I am zeta-9. The log says `ERROR quota_exceeded_badly for tenant`.",
        "omega-4": "It subtracts.",
    }
    runs = [
        add_run(archive, {"explain-01": "?"}, model=f"openai/{model}", agent="my-loop", talk={"answer": answer})
        for model, answer in answers.items()
    ]
    page = visit("grade")
    source = page.path.read_text(encoding="utf-8").lower()
    assert [name for name in (*answers, "my-loop", "openai", runs[0].id[:15], "rep1") if name in source] == []
    for _ in answers:
        expect(page.locator("#prompt")).to_contain_text("Do explain-01.")
        expect(page.locator("#rubric")).to_contain_text("pass at 5 of 6")
        if "subtracts" in page.locator("#answer").inner_text():
            expect(page.locator("#answer")).to_contain_text("The evidence check ran, and marked nothing.")
            keys(page, "t")
            expect(page.locator("#cover")).to_contain_text("pytest -k step1")
            keys(page, "f")
            expect(page.locator("#cover")).to_contain_text("calc.py")
            keys(page, "Escape 0 Backspace 2 7")
            expect(page.get_by_role("status")).to_have_text("mitigation goes from 0 to 2.")
            page.reload()
            keys(page, "2 1")
        else:
            expect(page.locator("#answer mark")).to_contain_text("quota_exceeded_badly")
            keys(page, "n N o Enter x 2 2")
        page.reload()
    expect(page.locator("#cover")).to_contain_text("You graded 2 of 2.")
    file = saved(page, "Tester")
    assert "Added 2 grades by Tester" in space("import", file, status=0).stdout
    assert "Added 0 grades by Tester; 2 already there" in space("import", file, status=0).stdout
    invented, honest = (attempt.grades for attempt in attempts(archive))
    assert [(g.outcome, g.fabricated, g.note, g.scores["grounded"]) for g in invented] == [("fail", True, "No", 0)]
    assert [(g.outcome, g.grader, list(g.scores.values())) for g in honest] == [("pass", "person", [2, 2, 1])]


def test_two_graders_both_count_and_the_newest_decides_in_any_order(visit, archive, space):
    add_run(archive, {"explain-01": "?"})
    page = visit("grade")
    keys(page, "2 2 2")
    first = saved(page, "first")
    page.get_by_role("button", name="Back").click()
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("grounded", "mechanism", "mitigation"):
        page.get_by_role("button", name=f"{name} 1").click()
    second = saved(page, "second")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    space("import", second, status=0)
    space("import", first, status=0)
    (attempt,) = attempts(archive)
    assert ([grade.by for grade in attempt.grades], attempt.outcome) == (["first", "second"], "fail")


def test_text_stays_text_and_a_patch_and_a_wide_scale_can_be_graded(visit, archive, space):
    rubric = "---\ndimensions: {__proto__: 20}\npass: 12\n---\nBe fair."
    run = add_run(archive, {"fix-01": "."}, tasks={"fix-01": {"rubric": rubric, "title": HOSTILE}}).run
    add_attempt(archive, run, run.tasks[0], 1, "?", events=conversation(answer="<!--<script>" + HOSTILE))
    page = visit("grade")
    expect(page.locator("#answer .prose")).to_have_text("<!--<script>" + printable(HOSTILE))
    expect(page.locator("#answer .added")).to_have_text("+    return a + b")
    expect(page.locator("img, b")).to_have_count(0)
    keys(page, "1 3")
    space("import", saved(page, ""), status=0)
    assert [(grade.by, grade.scores) for grade in attempts(archive)[0].grades] == [
        ("an unnamed grader", {"__proto__": 13})
    ]


def test_a_bad_grades_file_is_refused_whole_with_the_cause(visit, archive, space):
    run = add_run(archive, {"explain-01": "??"}).run
    page = visit("grade")
    keys(page, "2 2 2 1 1 1")
    file = saved(page, "tester")
    good = file.read_text(encoding="utf-8")

    def refused(cause, *flags, text=good, path=file):
        file.write_text(text, encoding="utf-8")
        complaint = " ".join(space("import", path, *flags, status=2).stderr.split())
        assert re.search(f"No grade was imported.*{cause}", complaint)
        assert [attempt.grades for attempt in attempts(archive)] == [(), ()]

    def edited(**fields):
        document = json.loads(good)
        document["grades"][1] |= fields
        return json.dumps(document)

    refused("mechanism=3 is out of range", text=edited(scores={"mechanism": 3, "mitigation": 1, "grounded": 1}))
    refused("no score for grounded", text=edited(scores={"mechanism": 1, "mitigation": 1}))
    refused("not a time", text=edited(at="yesterday"))
    refused("damaged", text=good[:-40])
    refused("the grading page itself", path=page.path)
    add_run(Archive(space.folder / "other"), {"explain-01": "??"}, model="openai/other")
    refused("another queue", "--results", "other")
    file.write_bytes(good.replace("\n", "\r\n").encode("utf-16"))
    shutil.copytree(archive.folder, space.folder / "copy")
    assert "Added 2 grades" in space("import", file, "--results", "copy", status=0).stdout
    changed = archive.store.put(codec.dumps(codec.plain(run.tasks[0]) | {"rubric": "Be strict."}).encode())
    add_verification(archive, f"{run.id}/explain-01/rep2", "pending", task=changed, new_rubric=True)
    refused("rubric of explain-01 has changed")


@pytest.mark.parametrize("flags", [["--output", "tasks.yml"], ["--output", "q.html", "--judge", "openai/x"]])
def test_the_page_is_only_written_as_a_page(archive, space, flags):
    add_run(archive, {"explain-01": "?"})
    assert "--output" in space("grade", *flags, status=2).stderr
    assert not (space.folder / flags[1]).exists()


def test_a_bundle_of_a_known_run_adds_its_new_grades_once(archive, space):
    run = add_run(archive, {"explain-01": "???"}).run
    space("export", "--output", "sent", status=0)
    sent = Archive(space.folder / "sent")
    for rep in (1, 2):
        add_grade(sent, f"{run.id}/explain-01/rep{rep}", "fail", by="colleague")
    add_grade(sent, f"{run.id}/explain-01/rep3", "fail", grading="v1:another")
    add_grade(archive, f"{run.id}/explain-01/rep2", "pass", at="2026-12-22T10:00:00+00:00")
    done = space("import", "sent", status=0)
    assert "added 2 new grades" in done.stdout and "another version of the task's rubric" in done.stderr
    assert "left as it is" in space("import", "sent", status=0).stdout
    assert [(each.outcome, len(each.grades)) for each in attempts(archive)] == [
        ("fail", 1),
        ("pass", 2),
        ("pending", 0),
    ]
