"""Pages in real Chromium. Every test also fails on a console error or a request."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "These tests need Chromium on PATH. scripts/test installs it."
    expect.set_options(timeout=30_000)  # a busy machine is slow, not wrong
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-component-update"])


@pytest.fixture
def visit(browser, space):
    path = space.folder / "page.html"
    context = browser.new_context()
    problems = []

    def visit(command, fragment=""):
        space(*command.split(), "--output", path, status=0)
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url))
        page.goto(path.as_uri() + fragment)
        page.problems, page.path = problems, path
        return page

    yield visit
    context.close()
    assert problems == []
