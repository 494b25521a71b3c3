"""The page in real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.archives import HOSTILE, add_attempt, add_grade, add_run, conversation

from scorecard.report.page.attempts import attempt_data
from scorecard.report.page.texts import LongText
from scorecard.util.text import printable

GRID = {"fix-01": "PPFR", "feature-02": "PPE.", "explain-03": "????"}


def cell(page, attempt):
    return page.locator(f'a.cell[data-id$="{attempt}"]')


def test_a_cell_opens_its_attempt_and_the_link_can_be_shared(visit, archive):
    run = add_run(archive, GRID)
    add_grade(archive, f"{run.id}/explain-03/rep1", "fail", grader="judge", note="No cause is named.")
    page = visit("report")
    dialog = page.locator("dialog")
    expect(page.locator(".step")).to_have_count(0)
    cell(page, "fix-01/rep3").click()
    for text in ("verify exited 1.", "Do fix-01.", "pytest -k step1", "1 passed", "$ pytest", "2,850", "$0.030"):
        expect(dialog).to_contain_text(text)
    added, removed = page.locator(".diff .added"), page.locator(".diff .removed")
    expect(added).to_have_text("+    return a + b")
    assert len({each.evaluate("line => getComputedStyle(line).backgroundColor") for each in (added, removed)}) == 2
    assert page.url.endswith(f"#{run.id}/fix-01/rep3")
    page.go_back()
    expect(dialog).to_be_hidden()
    shared = visit("report", f"#{run.id}/explain-03/rep1")
    for text in ("(model-labelled)", "mechanism 1/2", "No cause is named.", "decides the outcome"):
        expect(shared.locator("dialog")).to_contain_text(text)
    shared.get_by_role("button", name="Close").click()
    shared.evaluate("location.hash = '%zz'")
    expect(shared.locator("dialog")).to_be_hidden()


def test_the_keyboard_is_enough(visit, archive):
    add_run(archive, GRID)
    page = visit("report")
    for key in ("/", "Tab", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(cell(page, "feature-02/rep2")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#attempt-title")).to_have_text("feature-02 rep2")
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog")).to_contain_text("The provider answered 500")
    page.keyboard.press("4")
    expect(page.get_by_role("heading", name="Verify log")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(cell(page, "feature-02/rep3")).to_be_focused()
    assert "#" not in page.url


def test_filters_narrow_the_grid_and_the_walk_through_it(visit, archive):
    add_run(archive, GRID | {"fix-04": "PPPF"})
    page = visit("report")
    rows = page.locator("#grid tbody tr:visible")
    page.locator('.chip[data-outcome="fail"]').click()
    expect(rows).to_have_count(2)
    cell(page, "fix-01/rep3").click()
    page.get_by_role("button", name="Next attempt").click()
    expect(page.locator("#attempt-title")).to_have_text("fix-04 rep4")
    page.mouse.click(10, 300)
    page.get_by_label("Area", exact=True).select_option("analysis")
    expect(page.get_by_text("No attempt fits")).to_be_visible()
    page.locator('.chip[data-outcome="fail"]').click()
    page.get_by_label("Area", exact=True).select_option("")
    page.get_by_label("Find a task").fill("FEAT")
    expect(rows).to_have_text([re.compile("feature-02")])


def test_a_comparison_sets_two_attempts_side_by_side(visit, archive):
    old = add_run(archive, {"fix-01": "FF"}, model="openai/old", talk={"answer": "I gave up."})
    new = add_run(archive, {"fix-01": "FP"}, model="openai/new", talk={"answer": "I mended it."})
    page = visit("compare")
    expect(page.locator(".conclusion")).to_contain_text("Can't tell")
    expect(page.get_by_role("img", name="Fix rate against cost").locator("circle")).to_have_count(2)
    cell(page, f"{old.id}/fix-01/rep1").click()
    page.get_by_role("button", name="Side by side").click()
    left, right = (page.get_by_text(text).bounding_box() for text in ("I gave up.", "I mended it."))
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
    assert page.url.endswith(f"#{old.id}/fix-01/rep1,{new.id}/fix-01/rep2")
    page.locator("#beside").select_option(label="Beside new, rep1: fail")
    page.reload()
    expect(page.locator(".verdict strong")).to_have_text(["fail", "fail"])


def test_three_runs_get_charts_over_time(visit, archive):
    for letters in ("FP", "PP", "PF", "FF"):
        add_run(archive, {"fix-01": letters})
    page = visit("compare --last 3")
    points = page.get_by_role("img", name="Fix rate over time").locator("circle").all()
    first, second, third = (point.bounding_box() for point in points)
    assert first["x"] < second["x"] < third["x"]
    assert first["y"] < second["y"] < third["y"]
    expect(page.get_by_role("img", name="Cost of an attempt over time").locator(".link")).to_have_count(2)


def test_a_month_of_nightly_runs_fits_the_page(visit, archive):
    for _ in range(30):
        add_run(archive, {"fix-01": "P"}, talk={"steps": 0})
    page = visit("compare --last 30")
    expect(page.get_by_role("img", name="Fix rate over time").locator("circle")).to_have_count(30)
    expect(page.locator(".tall tbody tr")).to_have_count(30)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_hostile_text_is_shown_literally(visit, archive):
    tasks = {"fix-01": {"title": HOSTILE, "area": HOSTILE, "prompt": HOSTILE}}
    run = add_run(archive, {"fix-01": ".E"}, tasks=tasks, label=HOSTILE, attempt={"explanation": HOSTILE}).run
    odd_calls = [{"id": "x", "name": HOSTILE, "arguments": "{broken"}, {"id": "x", "name": "edit", "arguments": "null"}]
    events = conversation(HOSTILE, answer=HOSTILE, output="<!--<script>" + HOSTILE)
    events += [{"type": "reply", "text": "", "calls": odd_calls, "thread": "sub"}, {"type": "from-a-later-release"}]
    add_attempt(archive, run, run.tasks[0], 1, "P", events=events, patch=b"@@ -0,0 +1 @@\n+<b>\xff\x00", log=HOSTILE)
    (archive.folder / run.id / "notes.md").write_text("<h1>mine</h1>", encoding="utf-8")
    page = visit("report")
    cell(page, "fix-01/rep1").click()
    literal = printable(HOSTILE)
    expect(page.locator(".task-title")).to_have_text(literal)
    expect(page.locator(".step.reply p")).to_have_text(literal)
    expect(page.locator(".log")).to_have_text(literal.replace(r"\x1b[31m", ""))
    expect(page.locator(".diff .added")).to_have_text(r"+<b>\xff\x00")
    expect(page.locator(".step.side").first).to_contain_text("{broken")
    expect(page.locator(".notes")).to_have_text("<h1>mine</h1>")
    expect(page.locator("img, b")).to_have_count(0)
    page.evaluate("document.head.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in page.problems.pop()


@pytest.mark.parametrize("command", ["report", "compare"])
def test_dark_light_and_narrow(visit, archive, command):
    for name in ("one", "two"):
        run = add_run(archive, GRID, model=f"openai/{name}-with-a-long-name", talk={"output": "x" * 500})
    page = visit(command)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_role("button", name="Light or dark").click()
    assert background() == light
    assert set(page.locator(".cell").all_inner_texts()) == set("✓✗▼!?·")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    cell(page, f"{run.id}/fix-01/rep1").click()
    expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
    assert page.locator("#attempt-body").evaluate("body => body.scrollWidth <= body.clientWidth")


def test_long_output_is_folded(visit, archive):
    output = "\n".join(f"line {number}." for number in range(100))
    run = add_run(archive, {"fix-01": "P"}, talk={"steps": 1, "output": output})
    page = visit("report", f"#{run.id}/fix-01/rep1")
    expect(page.locator(".printed")).to_contain_text("line 99.")
    expect(page.locator(".printed")).not_to_contain_text("line 50.")
    page.get_by_role("button", name="Show all 100 lines").click()
    expect(page.locator(".printed")).to_contain_text("line 50.")


@pytest.mark.parametrize("room", [8_000, 100_000])
def test_an_attempt_keeps_to_its_room_and_says_what_it_leaves_out(archive, room):
    result = add_run(archive, {"fix-01": "P"}, talk={"steps": 50, "output": "head" + "x" * 30_000 + "tail"})
    data = attempt_data(archive, result.run.tasks[0], result.attempts[0], room)
    assert len(json.dumps(data, default=LongText.shown)) < room * 1.2
    head, left_out, tail = re.split(r"\n\[(.*) characters left out of this page]\n", data["steps"][3]["text"].shown())
    assert (head[:4], tail[-4:], len(head + tail) + int(left_out.replace(",", ""))) == ("head", "tail", 30_008)
    assert data["steps"][-1]["text"].shown() == "Fixed."
