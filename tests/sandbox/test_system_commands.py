"""`doctor` and `clean`, on a temporary folder, a cache and an engine address of their own."""

import json
import os
import subprocess
import sys

import pytest
from sandbox_kit import on
from support.engine import use_engine

LAYER = f"cache/starts/{'a' * 64}.tree.tar"


@pytest.fixture
def env(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "cache/starts").mkdir(parents=True)
    (tmp_path / LAYER).write_bytes(bytes(1000))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SCORECARD_")}
    own = {"TMPDIR": f"{tmp_path}/tmp", "SCORECARD_CACHE": f"{tmp_path}/cache", "KUBECONFIG": f"{tmp_path}/none"}
    return kept | own | {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}


def scorecard(env, *arguments):
    command = [sys.executable, "-m", "scorecard", *arguments]
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=False)


def test_doctor_says_what_is_missing_and_names_keys_without_showing_them(env):
    done = scorecard(env | {"MISTRAL_API_KEY": "sk-very-secret", "OPENAI_API_KEY": " "}, "doctor", "--json")
    report = json.loads(done.stdout)
    found = {each["name"]: each for section in ("backends", "programs", "keys") for each in report[section]}
    assert (done.returncode, report["ready"], report["backend"]) == (0, True, "bubblewrap")
    states = {"docker": False, "kubernetes": None, "git": True, "MISTRAL_API_KEY": True, "OPENAI_API_KEY": False}
    assert {name: found[name]["ok"] for name in states} == states
    assert "Start Docker" in found["docker"]["detail"]
    assert "very-secret" not in done.stdout + done.stderr


def test_doctor_fails_when_nothing_isolates_or_the_named_backend_is_broken(env, tmp_path):
    bare = scorecard(env | {"PATH": str(tmp_path)}, "doctor")
    assert bare.returncode == 1
    assert all(words in bare.stdout for words in ("Not ready", "bubblewrap is not installed", "rustup.rs"))
    cluster = scorecard(env, "doctor", "--backend", "kubernetes")
    assert (cluster.returncode, "no usable Kubernetes context" in cluster.stdout) == (1, True)


def test_doctor_finds_the_engine():
    use_engine()
    done = scorecard(os.environ, "doctor", "--backend", "docker")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Ready: sandboxes will run on docker.")


@on("bubblewrap")
def test_clean_spares_a_live_run_and_then_removes_its_remains(place, env, tmp_path):
    code = "print(flush=True); input(); print(box.exec('echo alive', timeout=60).text(), flush=True); input()"
    with place.runner(code, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as runner:
        runner.stdout.readline()
        assert f"Kept the caches for 1 live run (pid {runner.pid})" in scorecard(env, "clean").stdout
        runner.stdin.write(b"\n")
        assert runner.stdout.readline() == b"alive\n"
        runner.kill()
    done = json.loads(scorecard(env, "clean", "--json").stdout)
    assert (done["sandboxes"], done["cache_bytes"], list(done["unreachable"])) == (1, 1000, ["docker"])
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


def test_clean_refuses_a_cache_that_holds_the_home_folder_and_a_named_engine_that_is_down(env, tmp_path):
    done = scorecard(env | {"HOME": f"{tmp_path}/cache/starts"}, "clean")
    assert (done.returncode, "SCORECARD_CACHE" in done.stderr) == (2, True)
    assert scorecard(env, "clean", "--backend", "docker").returncode == 2
    assert (tmp_path / LAYER).exists()
