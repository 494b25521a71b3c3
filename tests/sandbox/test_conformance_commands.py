"""Commands behave alike on every backend."""

import hashlib
import io
import random
import signal
import threading
import time
import tracemalloc

import pytest
from sandbox_kit import eventually, everywhere, is_running, isolated, on, sh, tar, unique_sleep

from scorecard.errors import SandboxError, TooLarge
from scorecard.protocols import KEPT_OUTPUT, Output


@everywhere
def test_output_is_exact_and_in_order(box):
    output = box.exec(r"printf 'a\377\000'; echo b >&2; printf c >/dev/stdout; exit 3", timeout=60)
    assert output == Output(3, b"a\xff\0b\nc")


@everywhere
def test_each_command_starts_afresh_in_the_task_folder(box):
    sh(box, "cd /; export LEFT=1; umask 077; exec >/dev/null", env={"ONCE": "1"})
    assert sh(box, 'echo "$PWD:$LEFT:$ONCE:$(umask)"') == f"{box.workdir}:::0022"


@everywhere
@pytest.mark.parametrize(
    "command", ["echo 'unclosed", "if then", "cat <<END\nno end", "echo \\", "exec 3>&- 4>&- 5>&-"]
)
def test_broken_syntax_stays_in_its_own_call(box, command):
    assert not box.exec(command, timeout=60).timed_out
    assert sh(box, "echo fine") == "fine"


@everywhere
def test_text_is_not_interpreted_on_the_way(box):
    text = 'it\'s "$HOME" `x` \\n %s é\n\ttwo !'
    assert box.exec('printf %s "$TEXT"', timeout=60, env={"TEXT": text}).head == text.encode()
    assert box.exec(f"cat <<'END'\n{text}\nEND", timeout=60).head == text.encode() + b"\n"


@everywhere
def test_a_background_job_and_a_bare_cat_return_at_once(box):
    assert sh(box, "sleep 600 & echo started") == "started"
    assert sh(box, "cat") == ""


@everywhere
def test_a_large_here_document_runs_and_a_nul_is_refused(box):
    assert sh(box, f"wc -c <<'END'\n{'x' * 200_000}\nEND") == "200001"
    refused = box.exec("touch a\0b", timeout=60)
    assert (refused.exit_code, "NUL" in refused.text(), sh(box, "ls")) == (126, True, "")


@everywhere
def test_input_arrives_whole_and_need_not_be_read(box):
    data = random.Random(1).randbytes(700_000)
    assert sh(box, "sha256sum", stdin=data).split()[0] == hashlib.sha256(data).hexdigest()
    assert sh(box, "echo unread", stdin=b"touch ran\n" * 50_000) == "unread"
    assert sh(box, "ls; cat") == ""


@everywhere
@pytest.mark.parametrize("command", ["false\necho done", "false | tee log", "(exit 4); true"])
def test_strict_commands_fail_at_the_first_failure(box, command):
    assert box.exec(command, timeout=60).exit_code == 0
    assert box.exec(command, timeout=60, strict=True).exit_code != 0


@everywhere
def test_a_time_out_kills_the_command_and_its_children_only(box):
    older, child, regrouped = unique_sleep(), unique_sleep(), unique_sleep()
    sh(box, f"{older} &")
    command = f"trap '' TERM; echo so far; {child} & timeout 999 {regrouped} & while :; do sleep 0.1; done"
    output = box.exec(command, timeout=1)
    assert (output.timed_out, output.head) == (True, b"so far\n")
    eventually(lambda: not is_running(child) and not is_running(regrouped))
    assert is_running(older)


@everywhere
def test_a_kill_that_is_not_ours_is_no_time_out(box):
    assert box.exec("kill -9 $$", timeout=60) == Output(137, b"")
    assert box.exec("sleep 600", timeout=0).timed_out


@everywhere
def test_endless_output_keeps_its_ends_in_flat_memory(box):
    tracemalloc.start()
    output = box.exec("echo first; head -c 30000000 /dev/zero; echo last", timeout=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (output.head[:6], output.tail[-5:]) == (b"first\n", b"last\n")
    assert (len(output.head + output.tail), output.omitted) == (KEPT_OUTPUT, 30_000_011 - KEPT_OUTPUT)
    assert peak < 10_000_000
    assert box.exec("yes", timeout=0.3).timed_out
    assert sh(box, "echo next") == "next"


@everywhere
def test_a_chatty_background_job_neither_leaks_nor_blocks_nor_dies(box):
    sh(box, "(until [ -e go ]; do echo noise; sleep 0.01; done; head -c 3000000 /dev/zero && touch survived) &")
    assert [sh(box, f"sleep 0.02; echo {n}") for n in range(5)] == list("01234")
    assert sh(box, "touch go; until [ -e survived ]; do sleep 0.02; done; echo ok") == "ok"


@everywhere
def test_signals_that_the_runner_ignores_still_reach_commands(place):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with place.start() as box:
            assert box.exec("sh -c 'kill -HUP $$; echo ignored'", timeout=60).exit_code == 129
    finally:
        signal.signal(signal.SIGHUP, before)


@everywhere
def test_commands_can_be_interrupted_as_in_a_terminal(box):
    assert box.exec("sh -c 'kill -INT $$; echo ignored'", timeout=60) == Output(130, b"")
    assert sh(box, "yes | head -n 1") == "y"
    assert box.spawn("trap 'echo caught' INT; kill -INT $$; echo ignored >/dev/null").receive() == b"caught\n"


@everywhere
def test_many_calls_and_killing_ones_own_group(box):
    assert [sh(box, f"echo {n}") for n in range(70)] == [str(n) for n in range(70)]
    assert box.exec("echo bye; kill 0", timeout=60).head == b"bye\n"
    assert sh(box, "echo here") == "here"


@isolated
@pytest.mark.parametrize(
    "attack",
    [
        "kill -9 -1",
        "kill -9 1; kill 1; kill -INT 1; kill -HUP 1",
        "pkill sh || killall sh",
        "pkill -9 cat || killall -9 cat",
    ],
)
def test_the_sandbox_outlives_a_command_that_kills_everything(box, attack):
    assert sh(box, "echo $PPID") == "1"  # so it has processes of its own, and nothing else can be hit
    assert not box.exec(attack, timeout=20).timed_out
    assert sh(box, "echo alive") == "alive"
    assert box.exec("sleep 600", timeout=0.1).timed_out


@isolated
def test_a_pipe_is_passed_on_only_by_a_call_that_leaves_no_process(box):
    def pipe(command=""):
        return sh(box, f"readlink /proc/self/fd/1; {command}")

    assert pipe() == pipe() == (shared := pipe("sleep 600 &"))
    assert pipe() != shared


@on("bubblewrap", "docker")
def test_a_command_that_made_its_output_non_blocking_does_not_affect_the_next(box):
    sh(box, "python3 -c 'import os; os.set_blocking(1, False)'")
    assert sh(box, "python3 -c 'import os; print(os.get_blocking(1))'") == "True"


@everywhere
def test_no_call_gets_the_output_of_another(box):
    disturbances = [
        "true",
        "echo late &",
        "(sleep 0.002; echo late) &",
        "head -c 300000 /dev/zero &",
        "(echo late &); (echo later &)",
    ]
    for number, command in enumerate(random.Random(0).choices(disturbances, k=40)):
        assert box.exec(command, timeout=60).exit_code == 0
        assert sh(box, f"echo {number}") == str(number)


@isolated
def test_a_call_ends_although_an_orphan_dies_while_its_output_is_held_up(box):
    class SlowToStart(io.RawIOBase):
        delay = 1

        def write(self, data):
            time.sleep(self.delay)
            self.delay = 0

    assert box.get("cat /dev/zero & sleep 0.6 & sleep 0.3; exit 7", SlowToStart(), limit=2 << 30) == 7


@on("docker", "busybox")
def test_the_control_shell_does_not_notice_interrupts(box):
    masks = dict(line.split() for line in sh(box, "grep ^Sig[IC] /proc/1/status").splitlines())
    assert not int(masks["SigCgt:"], 16) & 1 << signal.SIGINT - 1
    sh(box, "(while :; do kill -INT 1; done) &")
    assert [sh(box, "cat", stdin=b"%d" % n) for n in range(10)] == [str(n) for n in range(10)]


@isolated
def test_a_command_may_remove_our_scratch_files(box):
    sh(box, "rm -rf /tmp/* /dev/scorecard/* /work 2>/dev/null; echo hello >/proc/1/fd/1; true")
    assert sh(box, "cat; pwd", stdin=b"in ") == "in /work"


@everywhere
def test_ending_processes_finds_those_that_hid(box):
    sleeps = [unique_sleep() for _ in range(4)]
    sh(box, f"{sleeps[0]} & (setsid env -i {sleeps[1]} >/dev/null 2>&1 &); (trap '' TERM HUP; exec {sleeps[2]}) &")
    stream = box.spawn(sleeps[3])
    eventually(lambda: all(map(is_running, sleeps)))
    box.end_processes()
    assert not any(map(is_running, sleeps))
    assert stream.receive() == b""


@everywhere
def test_put_and_get_keep_bytes_modes_times_and_links(box):
    data = random.Random(2).randbytes(1_500_000)
    box.put(tar({"bin/run": (b"#!/bin/sh\necho ran", 0o750), "a 'b'\né": data, "link": "/nowhere"}), "new/folder")
    assert sh(box, "cd new/folder; bin/run; stat -c '%a %Y' bin/run; readlink link") == "ran\n750 1600000000\n/nowhere"
    assert sh(box, "stat -c %u new/folder/bin/run") == sh(box, "id -u")
    sink = io.BytesIO()
    assert (
        box.get("xargs -0 cat; echo no >&2; exit 7", sink, limit=len(data), stdin="new/folder/a 'b'\né".encode()) == 7
    )
    assert sink.getvalue() == data


@everywhere
def test_a_failed_transfer_leaves_the_sandbox_usable(box):
    class FullDisk(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    with pytest.raises(SandboxError, match="could not unpack"):
        box.put(io.BytesIO(b"touch ran\n" * 100_000), box.workdir)
    sink = io.BytesIO()
    with pytest.raises(TooLarge):
        box.get("yes", sink, limit=1000)
    with pytest.raises(OSError, match="No space"):
        box.get("yes", FullDisk(), limit=1 << 30)
    assert (len(sink.getvalue()) <= 1000, sh(box, "ls")) == (True, "")


@everywhere
def test_a_stream_carries_bytes_both_ways_beside_commands(box):
    data = random.Random(3).randbytes(2_000_000)
    stream = box.spawn("echo dropped >&2; pwd; cat")
    sender = threading.Thread(target=stream.send, args=(data,))
    sender.start()
    assert sh(box, "echo meanwhile") == "meanwhile"
    expected, received = box.workdir.encode() + b"\n" + data, b""
    while len(received) < len(expected) and (more := stream.receive()):
        received += more
    sender.join()
    assert received == expected


@everywhere
def test_closing_a_stream_wakes_its_reader_and_spares_what_it_started(box):
    left = unique_sleep()
    stream = box.spawn(f"{left} >/dev/null & echo ready; cat; touch closed")
    assert stream.receive() == b"ready\n"
    threading.Timer(0.1, stream.close).start()
    assert stream.receive() == b""
    with pytest.raises(SandboxError):
        stream.send(b"late")
    sh(box, "until [ -e closed ]; do sleep 0.02; done")
    assert is_running(left)


@on("local", "bubblewrap", "docker", "kubernetes")
def test_bash_is_used_where_there_is_one(box):
    assert sh(box, "[[ -n $BASH_VERSION ]] && echo {1..3}") == "1 2 3"
