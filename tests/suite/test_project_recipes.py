"""What is worked out from a project's files, with nothing run: its set-up, its test commands and what work adds."""

import json

import pytest
from support.suite_files import STORE

from scorecard.files import tree
from scorecard.records import Commit, Task
from scorecard.suite.toolchain import additions, commands_for, toolchain_for

PYTEST = "python3 -m pytest -q --continue-on-collection-errors"
CASE = "import unittest\nclass A(unittest.TestCase): pass\n"


def source(files):
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return {path: tree.file_entry(text.encode(), STORE) for path, text in texts.items()}


def toolchain(files, verify="pytest", commit=None, needs_image=True, **keys):
    task = Task(id="a", verify=verify, commit=commit, **keys)
    return toolchain_for(task, source(files), STORE, needs_image=needs_image)


@pytest.mark.parametrize(
    ("files", "packages"),
    [
        ({"pyproject.toml": "[dependency-groups]\ntest = [{include-group = 'b'}]\nb = ['x']\ndev = ['y']"}, "x pytest"),
        ({"pyproject.toml": "[dependency-groups]\ndev = ['ruff', 'Sphinx>1', 'hatch', 'x']"}, "x pytest"),
        (
            {
                "pyproject.toml": "[project.optional-dependencies]\ny = ['PyYAML']\nz = ['z']",
                "test_a.py": "import yaml",
            },
            "PyYAML pytest",
        ),
        (
            {"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3'\nx = '^0.2.1'\ny = '~1.2'"},
            "'x>=0.2.1,<0.3' 'y>=1.2,<1.3' pytest",
        ),
        (
            {"setup.py": "NEEDS = ['x']\nsetup(install_requires=NEEDS, tests_require=['y'], version=read())"},
            "x y pytest",
        ),
        (
            {"setup.cfg": "[options]\ninstall_requires =\n  x  # why\n[options.extras_require]\ntesting = y"},
            "x y pytest",
        ),
        ({"tox.ini": "[testenv]\ndeps =\n  x\n  py38: y"}, "x pytest"),
        ({"requirements/tests.txt": "pytest", "requirements/docs.txt": "y"}, "-r requirements/tests.txt"),
        (
            {"requirements.txt": "-e .[a]", "pyproject.toml": "[project.optional-dependencies]\na = ['x']"},
            "-r requirements.txt x pytest",
        ),
    ],
)
def test_a_commit_gets_what_its_python_tests_need(files, packages):
    install = toolchain(files, commit=Commit("0", "DATE")).recipe.install[1]
    assert install.partition(" DATE ")[2] == packages


@pytest.mark.parametrize(
    ("verify", "scripts", "files", "installed"),
    [
        ("npx mocha test/a.js", {"test": "eslint . && mocha"}, {"eslint.config.js": "require('eslint')"}, "mocha"),
        ("npx mocha", {}, {"test/a.js": "require('prettier/x')"}, "mocha prettier"),
        ("npx mocha", {}, {"tsconfig.json": {"extends": "./node_modules/gts/a.json"}}, "gts mocha"),
        (
            "npm run build && npx mocha",
            {"build": "run-s make:*", "make:a": "prettier ."},
            {},
            "eslint gts mocha prettier",
        ),
        ("npx mocha", {"postinstall": "gts fix"}, {}, "eslint gts mocha prettier"),
        ("make check", {}, {}, "eslint gts mocha prettier"),
    ],
)
def test_a_commit_gets_only_the_node_tools_that_it_may_need(verify, scripts, files, installed):
    manifest = {"scripts": scripts, "devDependencies": dict.fromkeys(("eslint", "gts", "mocha", "prettier"), "1")}

    def asked_for(commit):
        recipe = toolchain(files | {"package.json": manifest}, verify, commit).recipe
        return list(json.loads(recipe.stand_ins["package.json"])["devDependencies"])

    assert asked_for(Commit("0")) == installed.split()
    assert asked_for(None) == list(manifest["devDependencies"])


@pytest.mark.parametrize(("commit", "new"), [(Commit("0"), ["chai"]), (None, ["c8", "chai"])])
def test_a_tool_that_a_commits_solution_adds_is_not_installed_either(commit, new):
    after = source({"package.json": {"devDependencies": {"c8": "1", "chai": "1"}}})
    found = additions(toolchain({}, "npx mocha", commit), {}, after, STORE, trusted=True)
    assert sorted(each.name for each in found.new) == new


def test_an_image_or_a_machine_keeps_its_own_packages_unless_a_usual_file_asks_for_others():
    assert toolchain({"test-requirements.txt": "x"}, needs_image=False).setup is None
    assert "-r test-requirements.txt" in toolchain({"test-requirements.txt": "x"}).setup


def test_an_extra_that_names_the_project_stands_for_its_contents():
    manifest = (
        "[project]\nname = 'My.App'\n[project.optional-dependencies]\ndev = ['my-app[a]']\na = ['x', 'my_app[dev]']"
    )
    assert toolchain({"pyproject.toml": manifest}).recipe.install[1].endswith("--quiet x pytest")


@pytest.mark.parametrize(
    ("files", "manager"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8"),
        (
            {"pnpm-lock.yaml": "", "package.json": {"packageManager": "pnpm@9.1.0+sha512.ab", "workspaces": ["a"]}},
            "pnpm@9.1.0",
        ),
        ({"yarn.lock": "__metadata:\n  version: 8\n"}, "@yarnpkg/cli-dist@4"),
    ],
)
def test_nodes_manager_is_the_pinned_one_or_the_lock_files(files, manager):
    found = toolchain({"package.json": {"dependencies": {"a": "1"}}} | files, "npm test")
    assert found.recipe.install[0] == f"get_manager {manager}"


@pytest.mark.parametrize(
    ("marker", "verify", "image"),
    [
        ("pom.xml", "./mvnw test", "maven:"),
        ("build.gradle.kts", "sh ./gradlew test", "gradle:"),
        ("Gemfile", "bundle exec rspec", "ruby:"),
        ("composer.json", "vendor/bin/phpunit", "composer:"),
    ],
)
def test_java_ruby_and_php_have_rows_that_give_way(marker, verify, image):
    for found in (toolchain({}, verify), toolchain({marker: ""}, "make")):
        assert found.image.startswith(image)
    assert toolchain({marker: ""}, verify).setup
    assert toolchain({marker: ""}, verify, needs_image=False).setup.endswith("|| true")
    with_node = {marker: "", "package.json": {"dependencies": {"a": "1"}}}
    assert toolchain(with_node, "make").name == "node"
    assert toolchain(with_node, verify, image="mine").setup == "npm install --no-package-lock"


@pytest.mark.parametrize(
    ("files", "changed", "whole", "near"),
    [
        (
            {"tests/test_a.py": "def test_a(): pass"},
            ["tests/test_a.py", "tests/conftest.py"],
            PYTEST,
            f"{PYTEST} tests/test_a.py",
        ),
        ({"test_a.py": CASE}, ["data.json"], "python3 -m unittest -v", "python3 -m unittest -v"),
        ({"tests/test_a.py": CASE}, [], PYTEST, PYTEST),
        (
            {"go.mod": "", "a_test.go": "", "b/b_test.go": "", "c/c_test.go": ""},
            ["a_test.go", "b/testdata/x"],
            "go test ./...",
            "go test ./ ./b",
        ),
        ({"go.mod": "", "a_test.go": ""}, ["a_test.go"], "go test ./...", "go test ./..."),
        (
            {"go.mod": "", "a_test.go": "", "v2/go.mod": "", "v2/b/b_test.go": ""},
            ["v2/b/b_test.go"],
            None,
            "(cd ./v2 && go test ./b)",
        ),
        (
            {
                "package.json": {
                    "scripts": {
                        "pretest": "rimraf build && tsc -p tsconfig.test.json && NODE_ENV=test npm run build:cjs",
                        "test": "mocha",
                    }
                },
                "test/a.js": "",
            },
            [],
            None,
            "npx rimraf build && npx tsc -p tsconfig.test.json && NODE_ENV=test npm run build:cjs && npx mocha",
        ),
        (
            {"package.json": {"scripts": {"test": "mocha test/*.js"}}, "test/types.ts": ""},
            ["test/types.ts"],
            None,
            "npx mocha test/*.js",
        ),
        (
            {
                "package.json": {"scripts": {"test": "mocha 'test/**/*.{js,cjs}' spec"}},
                "test/a.cjs": "",
                "spec/b.js": "",
            },
            ["test/a.cjs", "spec/b.js"],
            None,
            "npx mocha test/a.cjs spec/b.js",
        ),
        ({"package.json": {"scripts": {"test": "jest && tsc -p types.json"}}, "a.test.js": ""}, [], None, "npx jest"),
        ({"package.json": {"scripts": {"test": "rm -r build; mocha"}}, "test/a.js": ""}, [], None, "npx mocha"),
        (
            {"Cargo.toml": "[workspace]", "c/Cargo.toml": ""},
            ["c/tests/a.rs"],
            "cargo test --no-fail-fast --workspace",
            "cargo test --no-fail-fast --test a --manifest-path c/Cargo.toml",
        ),
        (
            {
                "package.json": {
                    "scripts": {"test": "xo && npm run unit", "unit": "TZ=UTC c8 mocha -r test/setup.js 'test/*.js'"}
                },
                "test/a.js": "",
                "test/setup.js": "",
            },
            ["test/a.js", "test/setup.js"],
            "TZ=UTC npx mocha -r test/setup.js 'test/*.js'",
            "TZ=UTC npx mocha -r test/setup.js test/a.js",
        ),
        (
            {
                "package.json": {"workspaces": ["p/*"], "scripts": {"pretest": "npm run build"}},
                "p/a/package.json": {"devDependencies": {"vitest": "3"}},
                "p/a/a.test.ts": "",
            },
            ["p/a/__snapshots__/a.test.ts.snap"],
            "npm run build && (cd ./p/a && npx vitest run)",
            "npm run build && (cd ./p/a && npx vitest run a.test.ts)",
        ),
        (
            {"package.json": {"scripts": {"test": "./run"}}, "test/a.js": ""},
            ["test/a.js"],
            "npm run test",
            "npm run test",
        ),
        (
            {"package.json": {}, "a b.test.js": ""},
            ["a b.test.js"],
            "node --test 'a b.test.js'",
            "node --test 'a b.test.js'",
        ),
        (
            {"Gemfile": "gem 'rspec'", "spec/a_spec.rb": ""},
            ["spec/a_spec.rb"],
            "bundle exec rspec",
            "bundle exec rspec spec/a_spec.rb",
        ),
        ({"composer.json": {}, "tests/ATest.php": ""}, ["tests/ATest.php"], "phpunit tests", "phpunit tests/ATest.php"),
        (
            {"build.gradle": ""},
            ["app/src/test/java/ATest.java"],
            None,
            "gradle --offline --no-daemon --continue :app:test --tests ATest",
        ),
    ],
)
def test_the_commands_that_run_the_tests(files, changed, whole, near):
    found = commands_for(source(files), STORE, changed)
    assert (found.whole, found.near) == (whole or found.whole, near)


def test_a_project_without_tests_has_no_commands():
    assert commands_for(source({"README": "", "a.py": ""}), STORE, ["README"]) is None


@pytest.mark.parametrize(
    ("verify", "name", "before", "after", "new", "refused"),
    [
        (
            "pytest",
            "requirements.txt",
            "a",
            "a\nb>1\n-e .\n-i http://x\nc @ http://x/c.whl\npytest-x",
            "b c pytest-x",
            "c pytest-x",
        ),
        (
            "npm test",
            "package.json",
            {},
            {"dependencies": {"b": "1", "c": "npm:jest", "d": "file:.", "-g": "1", "mocha": "1"}},
            "b c mocha",
            "c mocha",
        ),
        (
            "go test",
            "go.mod",
            "require a.io/a v1.0.0",
            "require (\n\ta.io/a v1.0.0\n\tb.io/b v1.0.0 // indirect\n)",
            "b.io/b",
            "",
        ),
        ("cargo test", "Cargo.toml", "", "[dependencies]\nb = '1'\nc = {git = 'x'}\nd = {path = 'd'}", "b c", "c"),
    ],
)
def test_what_work_adds_and_what_of_it_is_refused(verify, name, before, after, new, refused):
    found = additions(
        toolchain({name: before}, verify), source({name: before}), source({name: after}), STORE, trusted=False
    )
    assert sorted(each.name for each in found.new) == new.split()
    assert sorted(each.name for each in found.refused) == refused.split()
    assert len(found.recipes) == 1
