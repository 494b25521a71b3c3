"""Runs a `local` sandbox's shell, adopts whatever detaches from it, and kills all of it when the shell ends.

It runs as a script, so it imports only the standard library. Usage: reaper.py COMMAND...
"""

import contextlib
import os
import signal
import sys
import time

MARKER = "SCORECARD_SANDBOX"
_SET_CHILD_SUBREAPER = 36


def descendants(ancestors: set[int], marker: str | None = None) -> set[int]:
    """The live descendants of some processes. Where orphans cannot be adopted, a marker in their environment tells."""
    parents, found = {}, set(ancestors)
    if sys.platform == "linux":
        for name in filter(str.isdecimal, os.listdir("/proc")):
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                state, parent = file.read().rpartition(b")")[2].split()[:2]
                if state != b"Z":
                    parents[int(name)] = int(parent)
    else:
        with os.popen(f"exec env -u {MARKER} ps -axEww -o pid=,ppid=,state=,command=") as listing:
            for line in listing:
                pid, parent, state, command = line.split(None, 3)
                if not state.startswith("Z") and not command.startswith("ps -axEww"):
                    parents[int(pid)] = int(parent)
                    if marker and f"{MARKER}={marker}" in command:
                        found.add(int(pid))
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - ancestors


def kill_family(ancestor: int, marker: str, shell: int = 0, services: set[int] | None = None) -> bool:
    """Kill a process's descendants, but for the shell and the services with theirs. Returns whether all are dead."""
    for _ in range(500):
        alive = descendants({ancestor}, marker) - {shell}
        if services:
            alive -= services | descendants(services)
        if not alive:
            return True
        for pid in alive:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)
    return False


def main() -> int:
    """Run the command, end what it left, and return its status."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    shell = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    os.closerange(0, 3)

    def end_shell(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):  # it may have just ended, and the rest must still be killed
            os.kill(shell, signal.SIGKILL)

    signal.signal(signal.SIGTERM, end_shell)
    while (ended := os.wait())[0] != shell:
        pass
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    kill_family(os.getpid(), os.environ[MARKER])
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
