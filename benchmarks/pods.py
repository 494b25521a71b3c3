"""What each concurrent attempt costs the runner on Kubernetes. docs/kubernetes.md has the method."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from timing.bench import SCORECARD
from timing.measure import describe_machine, print_table
from timing.rig import ROOT, say

sys.path.insert(0, str(ROOT / "tests"))
from support.engine import BUSYBOX_IMAGE, use_cluster
from support.provider import Provider, bash

SIZES = (4, 44)
WATCHED = 10  # seconds
# So little CPU is asked for that all the pods fit on one small node.
TASK = {
    "id": "touch",
    "files": {"a": ""},
    "prompt": "Touch it.",
    "verify": "test -e done",
    "memory": "64m",
    "cpus": 0.03,
}


def processor_seconds(process: Path) -> float:
    user, system = (process / "stat").read_bytes().rpartition(b")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(jobs: int) -> list[float]:
    """The endpoint holds its first replies until every pod is up. All are then watched in the middle of a command."""
    all_up = threading.Barrier(jobs + 1, timeout=600)

    def reply(request):
        if request.turn:
            return "Done."
        all_up.wait()
        return bash(f"sleep {WATCHED + 8}; touch done")

    with tempfile.TemporaryDirectory() as folder, Provider(reply) as provider:
        Path(folder, "tasks.yml").write_text(json.dumps([TASK]), encoding="utf-8")
        command = [SCORECARD, "run", "--json", "--backend", "kubernetes", "--allow-network", "--image", BUSYBOX_IMAGE]
        command += [*provider.flags(), "--repeat", str(jobs), "--jobs", str(jobs)]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as runner:
            process = Path(f"/proc/{runner.pid}")
            all_up.wait()
            time.sleep(4)
            before = processor_seconds(process)
            time.sleep(WATCHED)
            waiting = (processor_seconds(process) - before) / WATCHED
            resident = int((process / "statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE") / (1 << 20)
            threads, descriptors = (len(list((process / name).iterdir())) for name in ("task", "fd"))
            counts = json.load(runner.stdout)["runs"][0]["counts"]
            os.waitid(os.P_PID, runner.pid, os.WEXITED | os.WNOWAIT)
            total = processor_seconds(process)
    if counts["pass"] != jobs:
        sys.exit(f"Not every attempt passed: {counts}")
    return [resident, threads, descriptors, 1000 * waiting, total]


def main() -> None:
    print(describe_machine(), end="\n\n")
    use_cluster()
    say("Warming up.")
    measure(1)
    few, many = map(measure, SIZES)
    names = ("MiB", "threads", "open files", "CPU ms each second, during a command", "CPU seconds in all")
    rows = [
        [name, f"{low:.0f}", f"{high:.0f}", f"{(high - low) / (SIZES[1] - SIZES[0]):.2f}"]
        for name, low, high in zip(names, few, many, strict=True)
    ]
    print_table(["the runner's", *(f"{size} at once" for size in SIZES), "each further one"], rows)


if __name__ == "__main__":
    main()
