"""Set-ups as cached layers: what they hold, who shares them, and what happens when the cache is damaged or full."""

import json
import os
import subprocess
import sys

import pytest
from support.engine import BUSYBOX_IMAGE, docker, use_engine
from support.faults import with_own_mounts
from support.projects import bench_in, npm_package, run
from support.suite_files import write

from scorecard.errors import UsageError
from scorecard.prepare import SetupFailed
from scorecard.util.caches import cache_size

BALLAST = "head -c 5000000 /dev/urandom"  # enough for a layer to be kept unpacked
MESSY = f"""
rm gone; rm -r folder; echo file > folder; rm kept/one; echo more >> edited; chmod +x script
mkdir -p empty node_modules/dep; ln -s edited link; echo x > 'a\\b c'; echo home > ~/note; {BALLAST} > ~/ballast
"""
MESSY_FILES = dict.fromkeys(("gone", "folder/inner", "kept/one", "edited", "script", "same"), "start\n")


@pytest.mark.parametrize("backend", ["bubblewrap", "docker", "local"])
def test_a_start_is_all_that_its_setup_did(tmp_path, cache, backend):
    if backend == "docker":
        use_engine()
    with bench_in(tmp_path, backend) as bench:
        start = bench.start(files=MESSY_FILES, setup=MESSY, image=BUSYBOX_IMAGE)
        assert sorted(start.tree) == ["a\\b c", "edited", "empty", "folder", "kept", "link", "same", "script"]
        assert start.tree["script"].mode & 0o100
        command = "test ! -e gone -a -d node_modules/dep && cat folder link ~/note"
        assert run(start, command).split() == ["file", "start", "more", "home"]


def test_commits_share_an_install_that_holds_none_of_their_code(bench, cache):
    filler = os.urandom(3_000_000).hex()
    manifest = {
        "name": "app",
        "dependencies": {"dep": "file:vendor/dep.tgz"},
        "scripts": {"postinstall": "cp app.js built.js"},
    }
    files = {"package.json": json.dumps(manifest), "vendor/dep.tgz": npm_package("dep", {"index.js": f"// {filler}"})}
    earlier = bench.commit(files | {"app.js": "the bug"})
    later = bench.commit({"app.js": "the mended code"})
    assert run(bench.start(repo="repo", commit=later, verify="npm test"), "cat built.js") == "the mended code"
    before = cache_size()
    start = bench.start(repo="repo", commit=earlier, verify="npm test")
    search = "grep -rl 'mended cod[e]' . ~"
    assert run(start, f"cat built.js && test -s node_modules/dep/index.js && ! {search}") == "the bug"
    assert run(start, "git fsck --no-progress && git status --short") == ""
    assert len(bench.setups("npm install")) == 1
    assert cache_size() - before < 1_000_000 < before / 10


def test_the_same_packages_are_stored_once_whatever_else_the_manifests_say(bench, cache):
    def start_at(version, text):
        manifest = {"name": "app", "version": version, "dependencies": {"dep": "file:dep.tgz"}}
        return bench.start_at({"package.json": json.dumps(manifest), "dep.tgz": packages[text]}, verify="npm test")

    packages = {text: npm_package("dep", {"index.js": text}) for text in ("old", "new")}
    first, second, third = start_at("1.0.0", "old"), start_at("2.0.0", "old"), start_at("2.0.0", "new")
    assert first.built.installed.key == second.built.installed.key
    assert len(list(cache.glob("starts/*.files.tar"))) == 2
    assert run(third, "cat node_modules/dep/index.js") == "new"
    for path in cache.glob("starts/*.files.tar"):
        path.unlink()
    assert run(bench.preparer.start_for(second.task), "cat node_modules/dep/index.js") == "old"


@pytest.mark.parametrize(
    ("pattern", "spoil"),
    [
        ("starts/*.tar", lambda path: path.write_bytes(b"")),
        ("starts/*.tar", lambda path: path.write_bytes(bytes(path.stat().st_size))),
        ("starts/*.json", lambda path: path.write_text("[]")),
        ("unpacked/*/node_modules/dep", lambda path: path.unlink()),
        ("unpacked/*/node_modules/dep", lambda path: path.write_text("xxxxx\n")),
    ],
    ids=["emptied", "zeroed", "no record", "thinned", "overwritten"],
)
def test_a_damaged_entry_is_made_again(bench, cache, pattern, spoil):
    setup = f"mkdir node_modules; echo sound > node_modules/dep; {BALLAST} > node_modules/ballast"
    run(bench.start(files={"a": "a\n"}, setup=setup), "true")
    for path in list(cache.glob(pattern)):
        spoil(path)
    bench.reopen()
    assert run(bench.start(files={"a": "a\n"}, setup=setup), "cat a node_modules/dep").split() == ["a", "sound"]


def test_a_written_setup_keeps_its_managers_downloads(bench):
    start = bench.start(files={"a": ""}, setup='echo "${npm_config_cache:-}${UV_CACHE_DIR:-}${scratch:-}" > seen')
    assert run(start, "cat seen") == ""


def test_a_sound_entry_is_not_made_again(bench):
    first = run(bench.start(files={"a": ""}, setup="date +%N > made"), "cat made")
    bench.reopen()
    assert run(bench.start(files={"a": ""}, setup="date +%N > made"), "cat made") == first


def test_docker_drops_the_image_that_was_used_least_recently(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE_LIMIT", "8m")
    old = os.urandom(16).hex()
    docker("tag", BUSYBOX_IMAGE, f"scorecard-cache:{old}")
    write(cache, {f"images/{old}.5000000": ""})
    with bench_in(tmp_path, "docker") as bench:
        run(bench.start(files={"a": ""}, setup=f"{BALLAST} > ~/ballast", image=BUSYBOX_IMAGE), "test -s ~/ballast")
    (kept,) = [path.stem for path in cache.glob("images/*")]
    assert docker("images", "-q", f"scorecard-cache:{old}") == ""
    docker("rmi", f"scorecard-cache:{kept}")


def test_a_cache_that_cannot_be_written_is_named_with_the_remedy(bench, cache):
    cache.mkdir(exist_ok=True)
    (cache / "starts").write_text("a file is in the way")
    with pytest.raises(UsageError, match=f"Cannot write to the cache, {cache}: .*SCORECARD_CACHE"):
        bench.start(files={"a": ""})


def test_a_full_cache_is_named_with_the_remedy(cache):
    program = "from scorecard.prepare import layers; layers.cached_layer('a' * 64, lambda f: f.write(bytes(99999)))"
    cache.mkdir()
    small_disk = 'mount -t tmpfs -o size=64k small "$SCORECARD_CACHE" && exec "$@"'
    command = with_own_mounts(small_disk, sys.executable, "-c", program)
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"{cache}: No space left on device. Free some space" in said


@pytest.mark.parametrize(
    ("setup", "reason", "cause"),
    [
        ("no-such-tool install", "missing_tool", "the sandbox has no `no-such-tool`"),
        ("echo 'ERROR: No matching distribution found for x'; false", "dependency", "a dependency cannot be installed"),
        ("echo 'npm error code EAI_AGAIN'; false", "network", "the package index could not be reached"),
        ("echo start; echo 'error: the schema is broken'; echo bye; exit 3", "setup", "error: the schema is broken"),
    ],
)
def test_a_failed_setup_names_its_cause_first(bench, setup, reason, cause):
    with pytest.raises(SetupFailed) as caught:
        bench.start(files={"a": ""}, setup=setup)
    assert caught.value.reason == reason
    assert str(caught.value).splitlines()[0].endswith(f": {cause}.")
    assert ("route" in str(caught.value)) == (reason == "network")
