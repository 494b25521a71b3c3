"""Node's runner, Jest, Vitest and Mocha, run for real."""

import json

import pytest
from support.runners import kinds, statuses

BODY = """
    const assert = require("assert");
    describe("sums", () => {
      it("adds", () => {});
      it("carries", () => assert.ok(false, "sums are off"));
      it.skip("rounds", () => {});
      describe("of none", () => { it("adds", () => {}); });
    });
"""
NODE = 'const { describe, it } = require("node:test");'
GOOD = 'it("adds", () => {});'
RUNNERS = {
    "node": ("node --test", NODE),
    "jest": ("jest", ""),
    "vitest": ("vitest run --globals", ""),
    "mocha": ("mocha", ""),
}
EXPECTED = {
    "test/a.test.js > sums > adds": "passed",
    "test/a.test.js > sums > carries": "failed",
    "test/a.test.js > sums > rounds": "skipped",
    "test/a.test.js > sums > of none > adds": "passed",
}


def manifest(script, **more):
    return json.dumps({"scripts": {"test": script}, **more})


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_ending_is_told_behind_npm_and_the_scripts_own_node_options(project, runner):
    command, opening = RUNNERS[runner]
    files = {
        "package.json": manifest(f"NODE_OPTIONS=--no-deprecation {command}"),
        "test/a.test.js": opening + BODY,
        "test/b.test.js": opening + GOOD,
    }
    unloadable = {}
    if runner != "mocha":  # which stops before any test
        files["test/c.test.js"] = 'require("./absent");'
        unloadable = {"test/c.test.js": "failed"}
    results = project(files).check("npm test")
    assert statuses(results) == {**EXPECTED, "test/b.test.js > adds": "passed", **unloadable}
    assert kinds(results) == dict.fromkeys(unloadable, "load")
    assert all("absent" in results.tests[name].message for name in unloadable)
    failure = results.tests["test/a.test.js > sums > carries"]
    assert failure.file == "test/a.test.js" and "sums are off" in failure.message
    assert results.output.exit_code == 1 and results.summary.passed == 3 and not results.unfinished


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("node --test --test-reporter=junit > own.txt", {"test/a.test.js": NODE + GOOD}),
        ("node test/a.test.js > own.txt", {"test/a.test.js": NODE + GOOD}),
        ("mocha --reporter json --reporter-option output=own.txt", {}),
        pytest.param("mocha --parallel --jobs 2 > own.txt", {}, marks=pytest.mark.slow),
        pytest.param("jest --json --outputFile=own.txt --reporters=summary", {}, marks=pytest.mark.slow),
        pytest.param(
            "vitest run",
            {"vitest.config.mjs": "export default {test: {globals: true, reporters: 'junit', outputFile: 'own.txt'}}"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_projects_own_reporter_still_writes(project, command, files):
    started = project({"package.json": "{}", "test/a.test.js": GOOD, **files})
    results = started.check(f"{command}; grep -q adds own.txt")
    assert (results.output.exit_code, statuses(results)) == (0, {"test/a.test.js > adds": "passed"})


@pytest.mark.slow
@pytest.mark.parametrize(("command", "mark"), [("jest", "failing"), ("vitest run --globals", "fails")])
def test_a_test_that_is_bound_to_fail_and_passes_is_told_apart(project, command, mark):
    source = f'it.{mark}("mended", () => {{}}); it.{mark}("known", () => {{ throw new Error(); }});'
    results = project({"package.json": "{}", "a.test.js": source}).check(command)
    assert statuses(results) == {"a.test.js > mended": "xpassed", "a.test.js > known": "skipped"}


@pytest.mark.slow
def test_packages_of_a_workspace_stay_apart(project):
    files = {"package.json": "{}", "pnpm-workspace.yaml": "packages: [x, y]"}
    for name in "xy":
        files |= {f"{name}/package.json": manifest("mocha", name=name), f"{name}/test/a.js": GOOD}
    assert set(statuses(project(files).check("pnpm -r test"))) == {"x/test/a.js > adds", "y/test/a.js > adds"}


@pytest.mark.parametrize("runner", ["node", "mocha"])
def test_an_exit_midway_leaves_the_rest_missing_and_a_nested_runner_is_not_heard(project, runner):
    command, opening = RUNNERS[runner]
    source = f"""
        it("nests", function () {{
          if (this.timeout) this.timeout(0);
          require("child_process").spawnSync("{command} inner.js", {{shell: true}});
        }});
        it("exits", async () => {{ await new Promise(setImmediate); process.exit(0); }});
        it("comes last", () => {{}});
    """
    results = project({"test/a.js": opening + source, "inner.js": opening + GOOD}).check(command)
    assert statuses(results) == {"test/a.js > nests": "passed"}
    assert results.unfinished == (runner,)


def test_other_uses_of_node_are_as_without_hooks(project):
    started = project({"own.js": "global.mark = 7;"}, NODE_OPTIONS="--require ./own.js")
    flag = "$(node --help | grep -oE -m1 -e '--(experimental-)?permission')"
    command = f"node -p mark; env -u NODE_OPTIONS node --no-warnings {flag} -p 8; env -i $(command -v node) -p 9"
    assert started.check(command).output == started.plain(command)
    assert started.plain(command).text() == "7\n8\n9\n"
