"""Ordinary projects, set up with their ecosystems' real tools. Most of these need PyPI or npm."""

import json
import os
import re
import subprocess

import pytest
from support.engine import RIG, use_engine
from support.projects import bench_in, run, served, wheel
from support.suite_files import git, write

from scorecard.prepare import SetupFailed
from scorecard.sandbox.stacks import stack_of
from scorecard.suite.toolchain import commands_for
from scorecard.verify.stage import run_checks

slow = pytest.mark.slow
HAS = "python3 -c 'import importlib.util as u, sys; print(*(n for n in sys.argv[1:] if u.find_spec(n)))'"
SOURCE_LAYOUT = {"src/shop/__init__.py": "", "tests/test_shop.py": "import shop\ndef test_it(): pass\n"}
CRATE = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n',
    "src/lib.rs": "pub fn two() -> u8 { 2 }\n",
    "tests/two.rs": "#[test]\nfn two() { assert_eq!(shop::two(), 2); }\n",
}


def drafted(start, *files):
    return commands_for(start.source, start.store, files).near


def made_by(bench, command, files, *outputs):
    """Some files, with those that a command makes of them during a set-up."""
    start = bench.start(files=files, setup=command)
    return files | {name: bench.store.read(start.tree[name].digest).decode() for name in outputs}


@slow
@pytest.mark.parametrize(
    "settings",
    [
        '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'
        '[tool.hatch.version]\nsource = "vcs"\n',
        '[build-system]\nrequires = ["setuptools", "setuptools_scm"]\n[tool.setuptools_scm]\n',
    ],
    ids=["hatch-vcs", "setuptools_scm"],
)
def test_a_version_from_git_tags(bench, settings):
    head = bench.commit(
        SOURCE_LAYOUT | {"pyproject.toml": f'[project]\nname = "shop"\ndynamic = ["version"]\n{settings}'}
    )
    git(bench.repo, "tag", "v2.5.0")
    start = bench.start(repo="repo", commit=head, verify="python3 -m pytest")
    assert "1 passed" in run(start, drafted(start))
    assert run(start, "python3 -c 'import importlib.metadata as m; print(m.version(\"shop\"))'") == "2.5.0"


@slow
@pytest.mark.parametrize("source", ["commit", "sandbox"])
def test_no_release_of_the_project_is_installed_and_only_a_folder_gets_dev_tools(bench, source):
    # This project has the name of a package that pytest depends on.
    manifest = """
        [project]
        name = "iniconfig"
        version = "9"
        optional-dependencies = {tests = ["six"], dev = ["iniconfig[tests]", "pyflakes", "pytest"]}
        [build-system]
        requires = ["flit_core"]
        build-backend = "flit_core.buildapi"
    """
    head = bench.commit({"pyproject.toml": manifest.replace('"9"', '"9"\ndescription = ""'), "src/iniconfig.py": ""})
    keys = {"repo": "repo", "commit": head} if source == "commit" else {"sandbox": "repo"}
    start = bench.start(verify="pytest", **keys)
    assert run(start, f"{HAS} six pyflakes pytest") == ("six pytest" if source == "commit" else "six pyflakes pytest")
    assert run(start, "find . ~ -path '*iniconfig*' -name '*.py'") == "./src/iniconfig.py"


@slow
@pytest.mark.parametrize("source", ["commit", "sandbox"])
def test_a_uv_lock_for_another_python(bench, source):
    manifest = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six==1.15.0"]\n'
    files = {"pyproject.toml": manifest, "test_it.py": "import six\ndef test_it(): pass\n"}
    files = made_by(bench, "pip install -q uv && uv lock", files, "uv.lock")
    head = bench.commit(files | {".python-version": "3.9\n"})
    keys = {"repo": "repo", "commit": head} if source == "commit" else {"sandbox": "repo"}
    start = bench.start(verify="uv run pytest", env={"UV_PYTHON_DOWNLOADS": "never"}, **keys)
    assert "1 passed" in run(start, "uv run pytest")


@slow
@pytest.mark.parametrize(("members", "installed"), [([], "six"), (["part"], "mccabe six")])
def test_a_commit_gets_no_locked_tool_nor_outside_a_workspace_what_only_that_needs(bench, members, installed):
    manifest = '[project]\nname = "shop"\nversion = "1"\n[dependency-groups]\ndev = ["flake8", "six"]\n'
    files = {f"{name}/pyproject.toml": f'[project]\nname = "{name}"\nversion = "1"\n' for name in members}
    files["pyproject.toml"] = f"{manifest}[tool.uv.workspace]\nmembers = {members}\n"
    files = made_by(bench, "pip install -q uv && uv lock", files, "uv.lock")
    assert run(bench.start_at(files, verify="python3 -m unittest"), f"{HAS} flake8 mccabe six") == installed


@slow
@pytest.mark.parametrize(
    ("manager", "lock"),
    [("npm@10.8.2", "package-lock.json"), ("pnpm@9.15.9", "pnpm-lock.yaml"), ("yarn@1.22.22", "yarn.lock")],
)
def test_a_node_lock_file_still_gives_the_versions_where_a_tool_is_left_out(bench, manager, lock):
    def manifest(version):
        return json.dumps({"packageManager": manager, "devDependencies": {"ms": version, "husky": "9.1.7"}})

    make_lock = f"npx --yes {manager} install"
    files = made_by(bench, make_lock, {"package.json": manifest("2.1.1")}, lock)
    widened = re.sub(r'(ms@|specifier: |"ms": ")2\.1\.1(?=:\n  version|\n|")', r"\1^2.1.1", files[lock])
    start = bench.start_at({"package.json": manifest("^2.1.1"), lock: widened}, verify="node --test")
    assert run(start, "ls node_modules && node -p 'require(\"ms/package\").version'").split() == ["ms", "2.1.1"]


@slow
@pytest.mark.parametrize("year", [2020, 2024])
def test_a_commit_whose_peer_dependencies_conflict_is_installed(bench, monkeypatch, year):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-06-01T00:00:00Z")
    manifest = {"devDependencies": {"chai": "4.2.0", "chai-as-promised": "5.3.0"}}  # which asks for chai 2 or 3
    start = bench.start_at({"package.json": json.dumps(manifest)}, verify="node --test")
    assert run(start, "node -p 'require(\"chai\").version'") == "4.2.0"


@slow
@pytest.mark.parametrize("version", ["3.5.3", "7.2.0"])
def test_the_mocha_of_an_old_commit_names_its_tests(bench, version):
    test = "describe('a', () => { it('b', () => {}); it('c', () => { throw Error() }) })"
    files = {"package.json": json.dumps({"devDependencies": {"mocha": version}}), "test/a.js": test}
    results = run_checks(bench.start_at(files, verify="npx mocha"), {})["verify"].tests
    assert {name: each.passed for name, each in results.items()} == {
        "test/a.js > a > b": True,
        "test/a.js > a > c": False,
    }


@slow
def test_poetry_with_its_lock(bench):
    files = SOURCE_LAYOUT | {
        "pyproject.toml": """
            [tool.poetry]
            name = "shop"
            version = "1"
            description = ""
            authors = []
            dependencies = {python = "^3.9", six = "^1.10"}
            group.test.dependencies = {pytest = "*"}
            group.lint.dependencies = {pyflakes = "*"}
            [build-system]
            requires = ["poetry-core"]
            build-backend = "poetry.core.masonry.api"
        """,
        "poetry.lock": '[[package]]\nname = "six"\nversion = "1.14.0"\n',
    }
    start = bench.start_at(files, verify="pytest")
    assert run(start, f"pytest -q >&2 && {HAS} pyflakes && python3 -c 'import six; print(six.__version__)'").endswith(
        "\n\n1.14.0"
    )


@slow
def test_dependencies_are_as_of_the_commit_but_pytest_still_runs(bench, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-02-01T00:00:00Z")
    files = {"requirements.txt": "six\n", "test_it.py": "import six\ndef test_it(): assert six.__version__ == '1.14.0'"}
    assert "1 passed" in run(bench.start_at(files, verify="pytest"), "pytest")


@slow
def test_a_dependency_that_is_gone_is_named_as_the_cause(bench):
    with pytest.raises(SetupFailed) as caught:
        bench.start_at({"requirements.txt": "six==0.0.404\n"})
    assert caught.value.reason == "dependency"
    assert "six==0.0.404" in str(caught.value) and "network" not in str(caught.value)


BROKEN_BUILDS = {
    "python": {
        "requirements.txt": "./inner\n",
        "inner/setup.py": "raise RuntimeError('the frobnicator is missing')",
    },
    "node": {
        "package.json": '{"dependencies": {"inner": "file:inner"}}',
        "inner/package.json": '{"name": "inner", "version": "1.0.0", "scripts": {"postinstall": "node build.js"}}',
        "inner/build.js": "throw new Error('the frobnicator is missing')",
    },
}


@pytest.mark.parametrize("language", [pytest.param("python", marks=slow), "node"])
def test_a_build_that_fails_is_named_by_its_own_error_and_not_the_installers(bench, language):
    with pytest.raises(SetupFailed) as caught:
        bench.start(files=BROKEN_BUILDS[language])
    assert "Error: the frobnicator is missing" in str(caught.value).splitlines()[0]


@slow
def test_an_install_that_needs_the_source_gets_it(bench):
    name, data = wheel("part", "1", "NAME = 'a part'")
    setup_py = "from setuptools import setup\nsetup(name='inner', py_modules=['inner'])"
    files = {"requirements.txt": f"./inner\n./wheels/{name}\n", f"wheels/{name}": data}
    start = bench.start_at(files | {"inner/setup.py": setup_py, "inner/inner.py": ""})
    assert run(start, f"cd / && {HAS} inner part") == "inner part"


def workspace(manager):
    """Two packages. The tests of one import the build of the other, which esbuild makes."""
    build = "esbuild src.js --outfile=dist/index.js --format=cjs"
    core = {"name": "core", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": build}}
    link = "*" if manager.startswith(("npm", "yarn@1")) else "workspace:*"
    app = {"name": "app", "version": "1.0.0", "dependencies": {"core": link}, "scripts": {"test": "node --test"}}
    return {
        "package.json": json.dumps({"private": True, "packageManager": manager, "workspaces": ["packages/*"]}),
        "pnpm-workspace.yaml": "packages: ['packages/*']\n",
        "packages/core/package.json": json.dumps(core | {"devDependencies": {"esbuild": "0.21.5"}}),
        "packages/core/src.js": "export const two = 1\n",
        "packages/app/package.json": json.dumps(app),
        "packages/app/two.test.js": "require('node:assert').equal(require('core').two, 2)\n",
    }


@slow
@pytest.mark.parametrize("manager", ["pnpm@9.15.9", "pnpm@10.33.0", "yarn@4.9.2", "npm@10.8.2"])
def test_a_workspace_with_its_pinned_manager_and_a_build(bench, manager):
    name, version = manager.split("@")
    start = bench.start_at(workspace(manager), verify=f"{name} test")
    assert len(bench.setups("")) == 1
    assert name == "npm" or run(start, f"{name} --version") == version
    command = drafted(start, "packages/app/two.test.js")
    assert "AssertionError" in run(start, command, status=1)
    run(start, command, bench.changes({"packages/core/src.js": "export const two = 2\n"}))


@slow
def test_a_shared_install_is_one_image_on_docker(tmp_path, cache):
    use_engine()
    with bench_in(tmp_path, "docker") as bench:
        for number in (1, 2):
            files = {"requirements.txt": "six\n", "test_it.py": f"import six\ndef test_{number}(): pass\n"}
            assert f"test_{number} PASSED" in run(bench.start_at(files, verify="pytest"), "pytest -v")
        assert len(bench.setups("")) == 1


@pytest.mark.parametrize("setup", [None, "true"])
def test_a_rust_toolchain_file_needs_no_network(bench, setup):
    named = {"rust-toolchain.toml": '[toolchain]\nchannel = "stable"\ncomponents = ["llvm-tools"]\n'}
    start = bench.start(files=CRATE | named, verify="cargo test", setup=setup)
    assert run(start, "cargo --version").startswith("cargo 1.")


@slow
def test_a_rust_toolchain_that_cannot_be_had_is_refused(bench):
    files = CRATE | {"rust-toolchain": "1.61.0\n"}
    with pytest.raises(SetupFailed, match="Rust toolchain"):
        bench.start(files=files, verify="cargo test", env={"RUSTUP_DIST_SERVER": "file:///nowhere"})


@slow
def test_rust_builds_its_dependencies_once_and_the_project_each_time(tmp_path, cache):
    crate = {"Cargo.toml": '[package]\nname = "part"\nversion = "1.0.0"\n', "src/lib.rs": ""}
    write(tmp_path / "part", crate)
    git(tmp_path / "part", "init", "-q")
    git(tmp_path / "part", "add", "-A")
    git(tmp_path / "part", "commit", "-qm", "Start")
    git(tmp_path / "part", "update-server-info")
    with served(tmp_path) as address, bench_in(tmp_path) as bench:
        manifest = CRATE["Cargo.toml"] + f'[dependencies]\npart = {{git = "{address}/part/.git"}}\n'
        keys = {"verify": "cargo test", "env": {"CARGO_NET_GIT_FETCH_WITH_CLI": "true"}}
        start = bench.start_at(CRATE | {"Cargo.toml": manifest}, **keys)
    with bench_in(tmp_path) as bench:
        start = bench.preparer.start_for(start.task)
        said = run(start, drafted(start, "tests/two.rs"))
    assert "1 passed" in said and "Compiling shop" in said and "Compiling part" not in said


@slow
def test_go_finds_the_standard_library_compiled_and_the_project_not(tmp_path, cache, monkeypatch):
    runners = subprocess.run([RIG / "runners"], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.strip()
    monkeypatch.setenv("PATH", os.pathsep.join([runners, os.environ["PATH"]]))
    test = 'package shop\nimport (\n"encoding/hex"\n"testing"\n)\nfunc TestIt(t *testing.T) { hex.Dump(nil) }\n'
    with bench_in(tmp_path) as bench:
        bench.start_at({"go.mod": "module shop\ngo 1.20\n", "shop_test.go": test}, verify="go test")
        start = bench.start_at({"shop.go": "package shop\n"}, verify="go test")
        compiled = run(start, "go test -x ./... 2>&1 | grep '/compile ' | grep -o ' -p [^ ]*' | sort -u")
        assert compiled.split() == ["-p", "main", "-p", "shop"]
        assert len(bench.setups("")) == 2

        # Neither another go.mod nor the lack of one has the standard library compiled again.
        (bench.repo / "go.mod").unlink()
        bench.commit({"unvetted.go": 'package shop\nimport "fmt"\nfunc Say() { fmt.Println("a\\n") }\n'})
        start = bench.start_at(
            {"cmd/main.go": 'package main\nimport _ "a.test/shop"\nfunc main() {}\n'}, verify="go test"
        )
        assert "ok  \ta.test/shop" in run(start, "go test ./...")
        assert len(bench.setups("warm_go")) == 1
        assert stack_of(start.spec.home)[-1].size < stack_of(start.spec.home)[0].size / 10
