"""How large the HTML report is for 300 attempts of 50 steps, and how soon it can be used.

    python benchmarks/page.py [FOLDER-OF-PYTHON-SOURCE]

Each tool result is 2 kB from a random place in a random file of that folder, by default the standard library. Real
attempts read the same files again and again, and so make a smaller page. The transcripts are made up.
"""

import random
import shutil
import statistics
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.archives import add_attempt, add_run, conversation

from scorecard.analysis.run_result import RunResult
from scorecard.archive import Archive
from scorecard.report import render

TASKS, REPETITIONS, STEPS, RESULT_SIZE = 60, 5, 50, 2000


def sources(folder):
    paths = [path for path in sorted(folder.rglob("*.py")) if "site-packages" not in path.relative_to(folder).parts]
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in paths)
    return [text for text in texts if len(text) > 2 * RESULT_SIZE]


def fill(archive, texts):
    chance = random.Random(1)
    run = add_run(archive, {f"fix-{number}": "." * REPETITIONS for number in range(TASKS)}).run
    for task in run.tasks:
        for rep in range(1, REPETITIONS + 1):
            events = conversation(task.prompt, steps=STEPS)
            for event in events:
                if event["type"] == "result":
                    text = chance.choice(texts)
                    start = chance.randrange(len(text) - RESULT_SIZE)
                    event["text"] = text[start : start + RESULT_SIZE]
            add_attempt(archive, run, task, rep, chance.choice("PPF"), events=events)
    return RunResult.read(archive, run)


def seconds_to_first_attempt(browser, path):
    page = browser.new_page()
    began = time.monotonic()
    page.goto(path.as_uri())
    page.locator("a.cell").first.click()
    page.locator(".step.call").last.wait_for()
    seconds = time.monotonic() - began
    assert "left out of this page]" not in page.locator("dialog").inner_text()
    page.close()
    return seconds


def main():
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else sysconfig.get_path("stdlib"))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        archive, path = Archive(Path(scratch, "results")), Path(scratch, "report.html")
        result = fill(archive, sources(folder))
        began = time.monotonic()
        path.write_text(render(archive, [result], "html"), encoding="utf-8")
        print(f"{path.stat().st_size / 1e6:.2f} MB, written in {time.monotonic() - began:.1f} s")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking", "--disable-quic"]
        )
        times = [seconds_to_first_attempt(browser, path) for _ in range(5)]
        print(f"From opening the file to reading an attempt: {statistics.median(times):.2f} s (median of 5)")


if __name__ == "__main__":
    main()
