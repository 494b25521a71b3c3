"""Dependencies that a solution or an agent adds, from an index on loopback."""

import json

import pytest
from support.projects import npm_package, run, served, wheel
from support.suite_files import write

from scorecard.errors import SandboxError
from scorecard.verify.proof import prove
from scorecard.verify.trial import try_changes

USES = {"app.js": "module.exports = require('doubler')\n"}
OWN = {"app.js": "module.exports = n => n + n\n"}
CHECK = "node -e 'process.exit(require(\"./app\")(2) === 4 ? 0 : 1)'"


def declaring(*names):
    return {"package.json": json.dumps({"name": "app", "dependencies": dict.fromkeys(names, "^1.0.0")})}


@pytest.fixture
def index(tmp_path):
    """An index of packages for npm and pip, as the variables that lead to it."""
    with served(tmp_path / "index") as address:
        for name in ("doubler", "other", "jest", "app"):
            scripts = {"postinstall": "echo > ran"}
            archive = npm_package(name, {"index.js": "module.exports = n => 2 * n"}, scripts=scripts)
            release = {
                "name": name,
                "version": "1.0.0",
                "scripts": scripts,
                "dist": {"tarball": f"{address}/{name}.tgz"},
            }
            listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
            write(tmp_path / "index", {name: json.dumps(listing), f"{name}.tgz": archive})
        for name, requires in (("doubler", ["app"]), ("app", [])):
            file, data = wheel(name, "1", requires=requires)
            write(tmp_path / "index", {f"simple/{name}/{file}": data})
        yield {"npm_config_registry": address, "PIP_INDEX_URL": f"{address}/simple"}


def judge_of(bench, index, *, network):
    write(bench.folder / "rubrics/a/solution", USES | declaring("doubler"))
    files = {"app.js": "module.exports = n => n\n"} | declaring()
    proven = prove(bench.start(files=files, verify=CHECK, env=index, network=network))
    return proven.start, lambda work: try_changes(proven.start, proven.proof, bench.changes(work)).verdict


def test_without_a_network_only_the_solutions_dependency_can_be_used_and_must_be_declared(bench, index):
    start, judge = judge_of(bench, index, network=False)
    run(start, "test -e node_modules/doubler/ran")
    assert judge(USES | declaring("doubler")).outcome == "pass"
    assert judge(OWN).outcome == "pass"
    assert judge(USES).outcome == "fail"
    verdict = judge({"app.js": "module.exports = require('other')\n"} | declaring("other"))
    assert "The new dependency `other` could not be installed: the task has no network." in verdict.explanation


def test_with_a_network_what_the_agent_declared_is_installed_without_scripts(bench, index):
    start, judge = judge_of(bench, index, network=True)
    run(start, "test ! -e node_modules/doubler")
    assert judge(USES).outcome == "fail"
    assert judge({"app.js": "module.exports = require('other')\n"} | declaring("other")).outcome == "pass"
    work = bench.changes(declaring("other", "jest", "app") | {".npmrc": "ignore-scripts=false\n"})
    assert run(start, "ls node_modules; ls node_modules/other/", work).split() == ["other", "index.js", "package.json"]
    assert "`missing` could not be installed" in judge(declaring("missing")).explanation


def test_an_index_that_is_down_is_not_the_agents_fault(bench, tmp_path):
    with served(tmp_path) as address:
        env = {"npm_config_registry": address, "npm_config_fetch_retry_mintimeout": "1"}
    start = bench.start(files=declaring(), verify=CHECK, env=env, network=True)
    with pytest.raises(SandboxError, match="could not be reached"):
        run(start, "true", bench.changes(declaring("doubler")))


def test_a_commits_start_holds_what_the_solution_declares(bench, index):
    write(bench.folder / "rubrics/a/solution", declaring("doubler"))
    start = bench.start_at(USES | declaring(), verify=CHECK, env=index)
    run(start, f"{CHECK} && ! grep doubler package.json", {})


@pytest.mark.slow
def test_python_gets_a_declared_wheel_and_keeps_its_runner_but_never_the_project(bench, index):
    manifest = '[project]\nname = "app"\nversion = "1"\ndependencies = [{}]\n'
    start = bench.start(
        files={"pyproject.toml": manifest.format("")}, verify="python3 -m pytest", env=index, network=True
    )
    work = bench.changes({"pyproject.toml": manifest.format('"doubler", "app", "pytest-planted"')})
    run(start, "python3 -c 'import doubler, pytest' && ! python3 -c 'import app'", work)
    run(start, "pytest -p doubler --version", work)
    run(start, "python3 -c 'import doubler'", {}, status=1)
