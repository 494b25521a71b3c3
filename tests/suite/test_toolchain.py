import subprocess

import pytest
from support.suite_files import STORE

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.records import Task
from scorecard.suite import find_secrets, secret_kinds, toolchain_for

VENV = "python3 -m venv .venv && "
PIP = VENV + ".venv/bin/python -m pip install --quiet "
NEEDS = '{"devDependencies": {"jest": "1"}}'


def source(files):
    return {path: tree.file_entry(text.encode(), STORE) for path, text in files.items()}


def toolchain(verify, files, needs_image=True, **keys):
    return toolchain_for(Task(id="a", verify=verify, **keys), source(files), STORE, needs_image=needs_image)


@pytest.mark.parametrize(
    ("verify", "files", "image", "setup"),
    [
        ("./check.sh", {}, "python:3.12", None),
        ("python3 -m unittest", {"package.json": NEEDS, "requirements.txt": "# none\n"}, "python:3.12", None),
        ("python -m pytest -q", {}, "python:3.12", PIP + "pytest"),
        ("make", {"requirements.txt": "six\n"}, "python:3.12", PIP + "-r requirements.txt"),
        ("make", {"pyproject.toml": "[project]\ndependencies = ['a>=1']"}, "python:3.12", PIP + "'a>=1'"),
        (
            "make",
            {"pyproject.toml": "[build-system]", "src/a.py": ""},
            "python:3.12",
            VENV + "install_project . --no-deps",
        ),
        ("make", {"pyproject.toml": "[project"}, "python:3.12", None),
        ("cd web && CI=1 npm test", {"Cargo.toml": ""}, "node:22", None),
        ("manual", {"package.json": NEEDS, "package-lock.json": "", "go.mod": ""}, "node:22", "npm ci"),
        ("npx jest", {"package.json": NEEDS}, "node:22", "npm install --no-package-lock"),
        ("npm test", {"package.json": "[]", "package-lock.json": ""}, "node:22", None),
        ("cargo test", {"Cargo.toml": "[dependencies]\n"}, "rust:1", None),
        ("cargo test", {"Cargo.toml": "[dev-dependencies]\na = '1'"}, "rust:1", "cargo fetch"),
        ("make", {"Cargo.lock": '[[package]]\nsource = "registry"'}, "rust:1", "cargo fetch"),
        ("/usr/local/go/bin/go test", {"go.mod": "module a\n"}, "golang:1", None),
        ("make", {"go.mod": "module a\nrequire b v1.0.0\n"}, "golang:1", "go mod download"),
    ],
)
def test_the_table(verify, files, image, setup):
    found = toolchain(verify, files)
    assert (found.image, found.setup) == (f"{image}-bookworm", setup)


def test_ambiguity_matters_only_for_choosing_an_image():
    files = {"package.json": "{}", "Cargo.toml": ""}
    with pytest.raises(SuiteError, match=r"`a` could need node or rust.*`image"):
        toolchain("make", files)
    assert toolchain("make", files, needs_image=False).name is None
    assert toolchain("make", files, image="mine").image == "mine"


def test_pytest_is_left_to_an_image_or_a_host_that_the_user_chose():
    assert toolchain("pytest", {}, image="mine").setup is None
    assert toolchain("pytest", {}, needs_image=False).setup is None
    assert toolchain("pytest", {"requirements.txt": "a"}, needs_image=False).setup.endswith(" pytest")


def test_a_written_setup_replaces_the_default():
    assert toolchain("pytest", {}, setup="").setup is None
    assert toolchain("pytest", {}, setup="make deps").setup == "make deps"
    assert toolchain("pytest", {}, setup="pip install a").setup.startswith("python3 -m venv .venv")


def test_the_profile_moves_caches_only_for_a_setup(tmp_path):
    def variables(**keys):
        env = {"HOME": "/a home", "PATH": "/usr/bin:/bin", "CARGO_HOME": "/image"} | keys.get("env", {})
        script = toolchain("cargo test", {}, **keys).profile + 'echo "$CARGO_HOME:${PATH%%:*}"'
        return subprocess.check_output(["sh", "-euc", script], cwd=tmp_path, env=env, encoding="utf-8").strip()

    assert variables() == "/image:/usr/bin"
    assert variables(setup="s") == f"/a home/.cargo:{tmp_path}/.venv/bin"
    assert variables(setup="s", env={"CARGO_HOME": "/mine"}).startswith("/mine:")


FILLER = "a1B2c3D4e5" * 5


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (f"KEY=sk-ant-api03-{FILLER}", ["an Anthropic API key"]),
        (f'"x\\nsk-proj-{FILLER}" ghp_{FILLER}', ["an OpenAI-style API key", "a GitHub token"]),
        ("AKIA" + FILLER[:16].upper(), ["an AWS access key"]),
        ("-----BEGIN RSA PRIVATE " + f"KEY-----\n{FILLER}", ["a private key"]),
        (f"postgres://app:{FILLER}@db.internal/x", ["a password in a URL"]),
        (f"disk-{FILLER} sk-ant-{'x' * 40} https://u:${{PASSWORD}}@a.org https://a.org:80/x@y.org", []),
    ],
)
def test_kinds_of_secret(text, kinds):
    assert secret_kinds(text.encode()) == kinds


def test_a_secret_is_found_across_a_chunk_and_never_quoted():
    files = source({"big.log": " " * (2**20 - 10) + f"ghp_{FILLER}", "clean.py": "x = 1"})
    assert find_secrets(files, STORE) == ["big.log holds what looks like a GitHub token."]
