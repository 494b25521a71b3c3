"""Times a whole process, on Linux."""

import os
import platform
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

_SAMPLE_EVERY = 0.02


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float  # of the process itself, without its children
    first_line: float | None  # seconds until it wrote to stderr
    machine_cpu: float  # processor seconds of the whole machine, so with the engine and the sandboxes
    stdout: str


def measure(command: Sequence[str | Path], variables: Mapping[str, str], cwd: Path) -> Timing:
    with tempfile.TemporaryFile() as stdout:
        busy, began = _machine_cpu(), time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=variables, cwd=cwd, **streams) as process:
            peak, first_line, last_words = _watch(process)
            seconds, busy = time.perf_counter() - began, _machine_cpu() - busy
        stdout.seek(0)
        text = stdout.read().decode("utf-8", "replace")
    if process.returncode:
        words = last_words.decode("utf-8", "replace")
        sys.exit(f"`{' '.join(map(str, command))}` exited {process.returncode}:\n{text[-1000:]}\n{words}")
    return Timing(seconds, peak / 1024, first_line and first_line - began, busy, text)


def _watch(process: subprocess.Popen[bytes]) -> tuple[int, float | None, bytes]:
    """Waits for the exit. The peak is read from /proc, since `wait4` mixes in those of the parent and children."""
    assert process.stderr
    ended, stderr = os.pidfd_open(process.pid), process.stderr.fileno()
    watched, peak, first_line, last_words = [ended, stderr], 0, None, b""
    while True:
        with suppress(OSError):
            if found := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_bytes()):
                peak = int(found[1])
        ready = select.select(watched, [], [], _SAMPLE_EVERY)[0]
        if stderr in ready:
            if data := os.read(stderr, 1 << 16):
                first_line, last_words = first_line or time.perf_counter(), (last_words + data)[-4000:]
            else:
                watched.remove(stderr)
        elif ready:
            os.close(ended)
            return peak, first_line, last_words


def _machine_cpu() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_bytes().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def describe_machine() -> str:
    """Call it before any work, since it also measures how quiet the machine is."""
    before = _machine_cpu()
    time.sleep(1)
    busy = min(1, (_machine_cpu() - before) / (os.cpu_count() or 1))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    warning = "**The machine was not quiet, so these times mean little.** " if busy > 0.1 else ""
    return (
        f"{warning}{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, {busy:.0%} busy at the start; {platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Linux {platform.release().split('-')[0]}, Python {platform.python_version()}"
    )


def seconds(timings: Iterable[Timing]) -> float:
    return statistics.median(each.seconds for each in timings)


def peak(timings: Iterable[Timing]) -> float:
    return max(each.peak_mib for each in timings)


def met(holds: bool) -> str:
    return "met" if holds else "**not met**"


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print(tabulate(rows, headers, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)
