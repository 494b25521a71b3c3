"""What a sandbox starts with, what it cannot reach, and how it ends, on every backend."""

import io
import random
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest
from sandbox_kit import eventually, everywhere, is_running, isolated, layer, on, sh, unique_sleep
from support.engine import containers_of, in_cluster

from scorecard.errors import SandboxCrashed, SandboxError
from scorecard.protocols import SandboxSpec

each_backend = on("local", "bubblewrap", "docker", "kubernetes")
limited = on("bubblewrap", "docker")


@everywhere
def test_it_starts_with_its_layers_and_variables_and_nothing_of_the_host(place, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "host-secret")
    spec = {
        "files": layer({".": None, "a": b"file ", "own/cat": (b"#!/bin/sh\necho impostor", 0o755)}),
        "home": layer({".": None, ".rc": b"home "}),
        "tools": layer({"bin/tool": (b"#!/bin/sh\necho tool", 0o755)}),
        "env": {"A": "spec", "B": "spec"},
        "profile": 'export B="$A-profile" C=profile PATH="$PWD/own:$PATH"',
    }
    with place.again() as fresh, fresh.start(**spec) as box:
        assert sh(box, f'head -qc 9 a "$HOME/.rc"; {box.tools}/bin/tool; echo "$HOME"') == f"file home tool\n{box.home}"
        assert sh(box, "echo $A $B $C", env={"C": "call"}) == "spec spec-profile call"
        assert box.spawn("echo $A $B $C").receive() == b"spec spec-profile profile\n"
        assert "host-secret" not in sh(box, "env; head -c 99999 /proc/$PPID/environ 2>&1; true")
        sink = io.BytesIO()
        box.get("cat a", sink, limit=100)
        assert sink.getvalue() == b"file "


@each_backend
def test_sandboxes_with_the_same_large_layers_share_no_change(place):
    opened = []
    big = random.Random(4).randbytes(5 << 20)
    spec = {
        "files": layer({"big": big, "folder": None, "folder/a": b"start"}, opened),
        "home": layer({"b": b"start"}),
        "tools": layer({"big": big}, opened),
    }

    def attempt(_):
        with place.start(**spec) as box:
            seen = sh(box, f"cat folder/a ~/b; stat -c ' %Y' big; cmp big {box.tools}/big")
            sh(box, "rm -r big folder; mkdir folder; echo changed >folder/a; echo changed >~/b")
            return seen

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(attempt, range(3))) == ["startstart 1600000000"] * 3
    assert len(opened) <= {"docker": 2, "bubblewrap": 4, "local": 4, "kubernetes": 6}[place.name]


@on("bubblewrap", "docker")
def test_shared_tools_cannot_be_changed(place):
    with place.start(tools=layer({"tool": b"original"})) as box:
        assert box.exec(f"echo changed >{box.tools}/tool", timeout=60).exit_code != 0


@isolated
def test_a_link_cannot_reach_the_host(place, tmp_path):
    (marker := tmp_path / "marker").write_text("host-secret", encoding="utf-8")
    with place.start(files=layer({"given": str(marker)}), workdir="/app/src") as box:
        output = box.exec(f"pwd; touch {box.tools}/x && ln -s {marker} made && cat given made", timeout=60)
        assert output.text().startswith("/app/src\ncat: ")
        assert "host-secret" not in output.text()


@limited
def test_only_set_up_reaches_the_hosts_network_and_package_settings(place, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.invalid/simple")
    with socket.create_server(("127.0.0.1", 0)) as listener, place.again(setup_network="host") as fresh:
        probe = f"exec 2>/dev/null; : </dev/tcp/127.0.0.1/{listener.getsockname()[1]}; echo $? $PIP_INDEX_URL"
        with fresh.start(for_setup=True) as box:
            assert sh(box, probe) == "0 https://mirror.invalid/simple"
            assert sh(box, 'grep -c BEGIN "$SSL_CERT_FILE"') != "0"
            assert "mirror.invalid" not in sh(box, "grep -r mirror.invalid ~ .; true")
        with fresh.start() as box:
            assert sh(box, probe) == "1"


@on("bubblewrap", "docker", "kubernetes")
def test_a_server_of_its_own_can_be_reached_as_localhost(box):
    code = "import socket as s; l = s.create_server(('localhost', 0)); s.create_connection(l.getsockname())"
    sh(box, f'python3 -c "{code}; s.gethostbyname(s.gethostname())"')


@on("bubblewrap", "docker", "kubernetes")
def test_a_command_that_exhausts_memory_is_told(place):
    assert not [warning for warning in place.backend.warnings(SandboxSpec()) if "memory" in warning]
    with place.start(memory=64 << 20) as box:
        output = box.exec("python3 -c 'b = b\"x\" * (300 << 20)'; echo went on", timeout=60)
        assert (output.out_of_memory, output.timed_out, output.text().endswith("went on\n")) == (True, False, True)
        assert not box.exec("true", timeout=60).out_of_memory


@limited
def test_a_command_that_exhausts_processes_is_told(place):
    assert not place.backend.warnings(SandboxSpec())
    # It leaves no slot free, even one that opens later, and it stops by itself should the limit not hold.
    hog = (
        "use POSIX; if (fork) { select undef, undef, undef, .02 until -e 'full'; exit } for ($n = 0; $n < 1500;) "
        "{ $p = fork; if (!defined $p) { open F, '>full'; select undef, undef, undef, .001 } "
        "elsif ($p) { $n++ } else { sleep 100; _exit 0 } }"
    )
    with place.start() as box:
        sh(box, 'perl -e "$HOG"', env={"HOG": hog})
        told = ""
        for _ in range(5):
            if told := box.exec("sleep 0.1; sleep 0.1 | cat | cat | cat | cat | cat | cat", timeout=1).text():
                break
        assert "run out of processes" in told or "fork" in told
        box.end_processes()
        assert sh(box, "echo well | cat") == "well"


@on("docker", "busybox", "kubernetes")
def test_a_command_that_wrecks_the_system_crashed_it(place):
    with place.start() as box, pytest.raises(SandboxCrashed):
        box.exec("rm -rf /bin /usr/bin", timeout=60)
        box.exec("ls", timeout=60)


@on("local")
def test_a_command_that_kills_its_shell_crashed_it(place):
    with place.start() as box, pytest.raises(SandboxCrashed):
        box.exec("kill -9 $PPID; sleep 600", timeout=60)


@each_backend
def test_closing_the_backend_fails_calls_in_other_threads_and_leaves_nothing(place):
    sleep = unique_sleep()
    with place.again() as fresh, fresh.start() as box:
        closer = threading.Thread(target=lambda: (eventually(lambda: is_running(sleep)), fresh.close()))
        closer.start()
        with pytest.raises(SandboxError, match="closed"):
            box.exec(sleep, timeout=200)
        closer.join()
        eventually(lambda: not is_running(sleep))
        assert not fresh.backend.folder.exists()
        with pytest.raises(SandboxError, match="stopping"):
            fresh.start()


@each_backend
def test_a_sandbox_outlives_the_thread_that_started_it(place):
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(place.start).result()
    with started as box:
        assert sh(box, "sleep 0.1; echo alive") == "alive"


@each_backend
def test_a_killed_runner_leaves_nothing_running_and_only_its_remains_are_removed(place, box):
    sleeps = [unique_sleep(), unique_sleep()]
    code = f"print(backend.folder, flush=True); box.exec('setsid {sleeps[0]} & {sleeps[1]}', timeout=200)"
    with place.runner(code, stdout=subprocess.PIPE, encoding="utf-8") as runner:
        folder = runner.stdout.readline().strip()
        eventually(lambda: all(map(is_running, sleeps)))
        place.backend.remove_orphans()
        assert all(map(is_running, sleeps)) and _remains(place, runner.pid, folder)
        runner.kill()
    eventually(lambda: not any(map(is_running, sleeps)))
    place.backend.remove_orphans()
    eventually(lambda: not _remains(place, runner.pid, folder))
    assert sh(box, "echo spared") == "spared"


@each_backend
def test_the_user_gets_a_shell_on_a_terminal(place):
    code = "box.exec('echo content >file', timeout=60); status = box.interact(); backend.close(); sys.exit(status)"
    terminal = pexpect.spawn(sys.executable, ["-c", place.program(code)], dimensions=(31, 97), timeout=30)
    terminal.expect(r"[#$] ")
    terminal.sendline(
        "until [ \"$(stty size)\" = '31 97' ]; do sleep 0.1; done; perl -e '$| = 1; print <>; sleep 600' file"
    )
    terminal.expect("content")
    terminal.sendintr()
    terminal.expect(r"[#$] ")
    terminal.sendline("exit 7")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 7


@on("bubblewrap", "docker")
def test_the_shell_takes_piped_commands_and_ends_with_them(place):
    code = "box.interact(); backend.close()"
    with place.runner(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        assert b"42" in runner.communicate(b"echo $((6 * 7))\n", timeout=60)[0]


def _remains(place, pid, folder):
    if place.name == "docker":
        return containers_of(pid)
    if place.name == "kubernetes":
        return in_cluster("kubectl", "get", "pods", "-o", "name", "-l", f"scorecard.pid={pid}")
    return Path(folder).exists()
