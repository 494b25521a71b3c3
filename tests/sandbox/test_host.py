"""What `bubblewrap` shows of this machine, and what set-up is told of it."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sandbox_kit import Place, eventually, is_running, on, sh, unique_sleep
from support.faults import with_own_mounts

import scorecard
from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.sandbox.host import cgroups
from scorecard.sandbox.owner import Owner
from scorecard.sandbox.packages import package_settings


def write(root, files):
    for name, text in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(0o755)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder with toolchains where their installers put them, among private things."""
    says = "#!/bin/sh\necho {}\n".format
    real_python = tmp_path / ".pyenv/versions/3.99/bin/python3"
    toolchains = {
        ".nvm/versions/node/v99/bin/node": says("nvm"),
        ".nvm/versions/node/v99/lib/node_modules/npm/index.js": "",
        ".cargo/bin/rustup": '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable/name"\n',
        ".rustup/toolchains/stable/name": "rustup\n",
        ".pyenv/shims/python3": says(real_python),
        ".pyenv/versions/3.99/bin/python3": says("pyenv"),
        ".pyenv/versions/3.99/lib/python3.99/os.py": "",
        ".local/bin/uv": says("uv"),
        ".local/share/uv/python/cpython/bin/python3.98": says("uv-python"),
        ".local/share/uv/python/cpython/lib/python3.98/os.py": "",
        "miniconda/bin/go": says("conda"),
        "miniconda/conda-meta/history": "",
    }
    private = (
        *(".ssh/id", ".npmrc", ".cargo/credentials.toml", ".local/bin/deploy", ".local/share/keyring"),
        *("miniconda/.condarc", "miniconda/suite/rubrics/hidden.py", "miniconda/cache/starts/x"),
    )
    write(tmp_path, toolchains | dict.fromkeys(private, "private-matter"))
    (tmp_path / ".cargo/bin/cargo").symlink_to("rustup")
    (tmp_path / ".local/bin/python3.98").symlink_to("../share/uv/python/cpython/bin/python3.98")
    folders = (".nvm/versions/node/v99/bin", ".cargo/bin", ".pyenv/shims", ".local/bin", "miniconda/bin", "gone")
    monkeypatch.setenv("PATH", ":".join([*(str(tmp_path / name) for name in folders), "", ".", "/usr/bin", "/bin"]))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path / "miniconda/cache"))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    return tmp_path


@pytest.mark.parametrize("name", ["bubblewrap", "local"])
def test_toolchains_under_the_home_folder_work(home, name):
    with closing(Place(name, None)) as place, place.start() as box:
        assert sh(box, "node; cargo; python3; uv; python3.98; go") == "nvm\nrustup\npyenv\nuv\nuv-python\nconda"


def test_nothing_else_of_the_home_folder_shows_and_nothing_can_be_written(home):
    with closing(Place("bubblewrap", None, hidden_paths=(home / "miniconda/suite",))) as place, place.start() as box:
        assert sh(box, f"grep -Rl private-matter {home}; true") == ""
        for path in (home / "miniconda/bin/go", home / ".local/bin/uv", "/usr/new", "/proc/sys/kernel/hostname"):
            assert box.exec(f": >>{path}", timeout=60).exit_code != 0
        assert sh(box, "ls /etc/shadow /etc/ssh /etc/ssl/private /run /home /var/lib 2>/dev/null; true") == ""


def test_scorecards_own_package_is_hidden_within_a_toolchain(home, monkeypatch):
    package = home / "miniconda/lib/site-packages/scorecard"
    write(package.parent, {"scorecard/__init__.py": "", "scorecard/builtin/hidden.py": "", "other/x.py": ""})
    monkeypatch.setattr(scorecard, "__file__", str(package / "__init__.py"))
    with closing(Place("bubblewrap", None)) as place, place.start() as box:
        assert sh(box, f"cd {package.parent}; find . -type f") == "./other/x.py"


def test_a_suite_in_the_home_folder_itself_leaves_the_toolchains(home):
    with closing(Place("bubblewrap", None, hidden_paths=(home, Path("/")))) as place, place.start() as box:
        assert sh(box, "node") == "nvm"


def test_the_fingerprint_follows_the_toolchains(home):
    def fingerprint():
        with closing(open_backend("local", BackendOptions())) as backend:
            return backend.fingerprint()

    before = fingerprint()
    assert fingerprint() == before
    write(home, {".nvm/versions/node/v99/bin/node": "a newer one"})
    assert fingerprint() != before


@on("bubblewrap", "local")
def test_this_machines_python_can_make_an_environment(box):
    assert sh(box, "python3 -m venv --without-pip v && v/bin/python -c 'import ssl, sqlite3; print(1)'") == "1"


@on("bubblewrap")
def test_a_sandbox_killed_from_outside_is_not_the_agents_doing(place):
    sleep = unique_sleep()
    with place.start() as box:
        kill = lambda: (eventually(lambda: is_running(sleep)), os.kill(box._process.pid, signal.SIGKILL))  # noqa: E731
        threading.Thread(target=kill).start()
        with pytest.raises(SandboxError, match="from outside") as caught:
            box.exec(sleep, timeout=200)
    assert caught.type is SandboxError


def test_limits_that_cannot_be_had_are_warnings(monkeypatch, tmp_path):
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    with closing(Place("bubblewrap", None)) as place, place.start() as box:
        assert "does not limit memory, processes, CPUs" in place.backend.warnings(SandboxSpec())[0]
        assert sh(box, "echo works") == "works"
    with closing(Place("local", None)) as place:
        assert "cannot cut the network" in " ".join(place.backend.warnings(SandboxSpec()))


def test_a_missing_or_forbidden_bubblewrap_names_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="apt install bubblewrap"):
        open_backend("bubblewrap", BackendOptions())
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
    with pytest.raises(UsageError, match=r"(?s)uid map.*user namespaces"):
        open_backend("bubblewrap", BackendOptions())
    with pytest.raises(UsageError, match="Did you mean `docker`"):
        open_backend("dokcer", BackendOptions())


OPEN_AMID_MOUNTS = """
import ctypes, itertools, os, threading
from contextlib import closing
from scorecard.sandbox import BackendOptions, open_backend

def mount_and_remove():
    libc = ctypes.CDLL(None)
    for name in itertools.cycle(b"%d" % number for number in range(50)):
        if libc.umount(name) == 0:
            os.rmdir(name)
        os.mkdir(name)
        assert libc.mount(name, name, b"tmpfs", 0, None) == 0

threading.Thread(target=mount_and_remove, daemon=True).start()
answers = set()
for _ in range(30):
    with closing(open_backend("bubblewrap", BackendOptions())) as backend:
        answers.add(backend.has_overlays)
print(len(answers))
"""


def test_bubblewrap_opens_while_other_mounts_come_and_go(tmp_path):
    command = with_own_mounts('exec "$@"', sys.executable, "-c", OPEN_AMID_MOUNTS)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_only_a_dead_process_of_this_host_is_a_dead_owner():
    me = Owner.current()
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        pass
    assert Owner.from_labels(me.labels) == me and not me.is_dead()
    assert all(replace(me, **change).is_dead() for change in ({"pid": str(gone.pid)}, {"started": "1"}, {"boot": "x"}))
    assert not replace(me, host="elsewhere", pid=str(gone.pid)).is_dead()
    assert not Owner.from_labels({}).is_dead()


def test_set_up_gets_indexes_proxies_and_certificates_but_no_token_or_key(monkeypatch, tmp_path):
    pem = "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format
    pip = "\ufeff[global]\r\nindex_url = https://pip.invalid/%40\r\nextra-index-url = file:///x\r\n  https://more.invalid\r\n"
    npm = f"@us:registry = https://npm.invalid/\n//npm.invalid/:_authToken=secret\ncafile={tmp_path}/both.pem\n"
    write(
        tmp_path,
        {"pip.conf": pip, ".npmrc": npm, "both.pem": pem("PRIVATE KEY", "secret") + pem("CERTIFICATE", "ours")},
    )
    settings = {"HOME": str(tmp_path), "PIP_CONFIG_FILE": str(tmp_path / "pip.conf"), "https_proxy": "http://p.invalid"}
    monkeypatch.setattr(os, "environ", settings | {"NPM_TOKEN": "secret", "CARGO_REGISTRIES_US_TOKEN": "secret"})
    variables, files = package_settings("/run")
    assert (
        variables.items()
        >= {
            "PIP_INDEX_URL": "https://pip.invalid/%40",
            "PIP_EXTRA_INDEX_URL": "https://more.invalid",
            "https_proxy": "http://p.invalid",
            "NODE_EXTRA_CA_CERTS": "/run/certificates.pem",
        }.items()
    )
    assert files["npmrc"] == b"@us:registry=https://npm.invalid/\n"
    assert b"\nours\n" in files["certificates.pem"]
    assert "secret" not in repr((variables, files))
