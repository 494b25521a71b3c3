"""The page at the size that mined suites have, and on a phone."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from support.archives import AFTER, add_attempt, add_run, conversation

from scorecard.archive import add_verdict
from scorecard.files import tree
from scorecard.records import Answer, Flag, ModelSettings, NamedResults, Review
from scorecard.report.page import report

PHONE = {"width": 390, "height": 800}
LONG_ID = "fix-handle_empty_option_values_in_nested_group"


def cell(page, attempt):
    return page.locator(f'a.cell[data-id$="{attempt}"]')


def file_diff(name, lines):
    added = "".join(f"+{name} line {number}\n" for number in range(lines))
    return f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -0,0 +1,{lines} @@\n{added}"


def one_attempt(archive, letter="F", task=None, **fields):
    run = add_run(archive, {"fix-01": "."}, tasks={"fix-01": task or {}}).run
    return "#" + add_attempt(archive, run, run.tasks[0], 1, letter, **fields).id


def test_a_patch_is_cut_file_by_file_and_folds(visit, archive, monkeypatch):
    monkeypatch.setattr(report, "_ROOM", 40_000)
    names = ["a.py", "b.py", "c.py"]
    page = visit("report", one_attempt(archive, patch="".join(file_diff(name, 3000) for name in names).encode()))
    expect(page.locator(".file-list > div button")).to_have_text(names)
    expect(page.locator(".diff .added")).to_have_count(0)
    page.keyboard.press("c")
    for name, part in zip(names, page.locator(".diff > details").all(), strict=True):
        expect(part.locator("summary")).to_have_text(f"{name}+3,000 -0")
        expect(part).to_contain_text("characters left out of this page")
        assert {line.split()[0] for line in part.locator(".added").all_inner_texts()} == {f"+{name}"}


def test_the_prompt_and_the_answer_are_cut_last(visit, archive, monkeypatch):
    monkeypatch.setattr(report, "_ROOM", 30_000)
    prompt, answer = ("\n".join(f"{word} {number}." for number in range(300)) for word in ("Ask", "Say"))
    page = visit(
        "report", one_attempt(archive, events=conversation(prompt, steps=30, answer=answer, output="x\n" * 999))
    )
    expect(page.locator(".step.user .prose")).to_have_text(prompt)
    expect(page.locator(".step.reply .prose")).to_have_text(answer)
    page.get_by_role("button", name="Show more").first.click()
    expect(page.locator(".printed").first).to_contain_text("left out of this page")


@pytest.mark.parametrize("command", ["report", "compare"])
def test_on_a_phone_the_answer_comes_first_and_long_ids_wrap(visit, archive, command):
    for name in ("one", "two"):
        run = add_run(archive, {f"{LONG_ID}{number}": "PFPPF" for number in range(14)}, model=f"openai/{name}")
    page = visit(command)
    page.set_viewport_size(PHONE)
    expect(page.locator(".conclusion" if command == "compare" else ".totals")).to_be_in_viewport()
    last = cell(page, f"{run.id}/{LONG_ID}13/rep5")
    last.evaluate("cell => scrollTo(0, cell.getBoundingClientRect().y + scrollY - 150)")
    expect(last).to_be_in_viewport(ratio=1)
    expect(page.locator("#grid thead th").last).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_on_a_phone_two_conversations_lead_to_each_other(visit, archive):
    run = add_run(archive, {"fix-01": "PF"}, talk={"steps": 30})
    page = visit("report", f"#{run.id}/fix-01/rep1,{run.id}/fix-01/rep2")
    page.set_viewport_size(PHONE)
    first, second = (page.locator("#attempt-body > section").nth(1).locator(".pane").nth(n) for n in (0, 1))
    first.get_by_role("button", name="↓ rep2").click()
    expect(second.locator(".call").first).to_be_in_viewport()


def test_back_leaves_after_attempts_were_opened_and_closed_and_choices_are_kept(visit, archive):
    add_run(archive, {"fix-01": "PFFFF", "fix-02": "PPPPP"})
    page = visit("report")
    page.locator('.chip[data-outcome="fail"]').click()
    page.get_by_label("Find a task").fill("fix")
    page.get_by_role("button", name="Light or dark").click()
    for rep in range(1, 6):
        cell(page, f"fix-01/rep{rep}").click()
        expect(page.locator("#attempt-title")).to_have_text(f"fix-01 rep{rep}")
        page.keyboard.press("Escape") if rep % 2 else page.get_by_role("button", name="Close").click()
        expect(page.locator("dialog")).to_be_hidden()
    page.go_back()
    assert page.url == "about:blank"
    for come_again in (page.go_forward, page.reload):
        come_again()
        expect(page.locator("#grid tbody tr:visible")).to_have_text([re.compile("fix-01")])
        expect(page.get_by_label("Find a task")).to_have_value("fix")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_link_opens_an_attempt_by_any_of_its_names_or_says_that_it_is_not_here(visit, archive):
    add_run(archive, {"fix-01": "PP"}, model="openai/old", label="before")
    add_run(archive, {"fix-01": "FF"}, model="openai/new")
    page = visit("compare", "#latest/fix-01/rep2")
    expect(page.locator(".verdict strong")).to_have_text("fail")
    for name, outcome in [("before/fix-01/1", "pass"), ("fix-01/rep1", "fail"), ("old/FIX-01/rep2", "pass")]:
        page.evaluate("name => location.hash = name", name)
        expect(page.locator(".verdict strong")).to_have_text(outcome)
    page.evaluate("location.hash = 'latest/fix-01/rep9'")
    expect(page.get_by_role("alert")).to_contain_text("no attempt latest/fix-01/rep9")
    expect(page.locator("dialog")).to_be_hidden()


def test_the_page_has_the_sentences_that_show_has(visit, archive, space):
    events = conversation(steps=2, answer="Look:\n```py\nx = 1\n```")
    events[-2]["finish"] = "length"
    missed = {"tests": NamedResults(0, 1, 3, 3, ("t.py::test_sum",)), "test_messages": {"t.py::test_sum": "1 != 5"}}
    log = "== verify\n$ pytest\n\x1b[31mFAILED\x1b[0m t.py\n== exit 1\n"
    link = one_attempt(archive, events=events, patch=b"", log=log, stop="max_steps", **missed)
    page, shown = visit("report", link), space("show", link[1:], status=0).stdout
    for sentence in (
        "The agent stopped early (max_steps): it used all its steps.",
        "cut off at the output limit",
        "No file changed.",
        "3 steps · 2 tool calls (bash 2)",
        "0 of 1 to fix passed, and 3 of 3 to keep",
        "t.py::test_sum",
        "1 != 5",
        "FAILED t.py",
    ):
        expect(page.locator("dialog")).to_contain_text(sentence)
        assert sentence in shown
    assert "monospace" in page.locator(".fenced").evaluate("code => getComputedStyle(code).fontFamily")


def test_a_change_of_line_ends_shows_and_the_solution_stands_beside_the_patch(visit, archive):
    folder = tree.save({"calc.py": tree.file_entry(AFTER, archive.store)}, archive.store)
    patch = b"diff --git a/calc.py b/calc.py\n--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-x = 1\r\n+x = 1\n"
    page = visit("report", one_attempt(archive, task={"solution": Answer("solution", "folder", folder)}, patch=patch))
    own, solution = page.locator(".against .diff").first, page.locator(".against .diff").last
    expect(own.locator(".removed")).to_have_text("-x = 1^M")
    expect(own).to_contain_text("line ends differ")
    expect(solution.locator(".added")).to_have_text("+    return a + b")
    assert own.bounding_box()["y"] == solution.bounding_box()["y"]


def test_a_comparison_opens_on_the_answer_and_filters_by_difference_and_by_why(visit, archive):
    grid = {f"fix-{number}": "PP" for number in range(6)}
    add_run(archive, grid | {"fix-1": "FF"}, model="openai/old", talk={"cost": 0.04})
    new = add_run(archive, grid | {"fix-1": "FF", "fix-2": "P.", "fix-3": "P."}, model="openai/new").run
    missed = NamedResults(1, 2, 0, 0, ("t.py::test_sum",))
    add_attempt(archive, new, new.tasks[2], 2, "F", tests=missed, cause="partial")
    flagged = add_attempt(archive, new, new.tasks[3], 2, "F")
    add_verdict(archive, flagged, Review(at="2026-12-20", by="openai/scripted", flags=(Flag("false_claim", "Fixed."),)))
    page = visit("compare")
    gap, cost, _ = page.locator(".answers .card").all()
    expect(gap).to_contain_text(
        re.compile(r"new against old\s*−17 points\s*95% interval −\d+ to \+\d+; 67% against 83%")
    )
    expect(cost).to_contain_text("0.25 times")
    assert page.locator(".conclusion").bounding_box()["y"] < gap.bounding_box()["y"] < 400
    rows = page.locator("#grid tbody tr:visible code")
    page.get_by_role("button", name="Runs differ").click()
    expect(rows).to_have_text(["fix-2", "fix-3"])
    page.get_by_role("button", name="Runs differ").click()
    for label, task in [("partial (1)", "fix-2"), ("false_claim (1)", "fix-3"), ("t.py::test_sum (1)", "fix-2")]:
        page.locator("#why").select_option(label=label)
        expect(rows).to_have_text([task])
    cell(page, flagged.id).evaluate("cell => cell.click()")
    expect(page.locator("dialog")).to_contain_text("Flagged false_claim (model-labelled).")


def test_each_set_up_has_its_own_line_and_no_run_hides_another(visit, archive):
    settings = ModelSettings(name="openai/scripted")
    for effort in ("low", "high", "low", "high"):
        add_run(archive, {"fix-01": "PF"}, model_settings=replace(settings, params={"reasoning_effort": effort}))
    page = visit("compare --last 4")
    expect(page.get_by_role("img", name="Fix rate over time").locator(".link")).to_have_count(2)
    marks = page.get_by_role("img", name="Fix rate against cost").locator("circle").all()
    lefts = sorted(mark.bounding_box()["x"] for mark in marks)
    assert len(lefts) == 4
    assert min(right - left for left, right in pairwise(lefts)) >= 20
