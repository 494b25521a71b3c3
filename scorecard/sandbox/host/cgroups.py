"""Limits for a process tree: version 1 cgroups made directly, or a systemd scope on version 2."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from scorecard.protocols import SandboxSpec
from scorecard.sandbox.control.sandbox import MAX_PROCESSES
from scorecard.sandbox.owner import Owner, owned_folders

_ROOT = Path("/sys/fs/cgroup")
_LIMITS = {"memory": "memory", "pids": "processes", "cpu": "CPUs"}
_PERIOD = 100_000


class Cgroups:
    """New groups lie inside the runner's own, so that any limit on the runner still holds."""

    def __init__(self) -> None:
        own = _groups_of("self")
        self._parents = {name: own[name] for name in _LIMITS if name in own and os.access(own[name], os.W_OK)}
        self._by_systemd = set() if self._parents else _systemd_controllers()

    def unenforced(self) -> list[str]:
        return [word for name, word in _LIMITS.items() if name not in {*self._parents, *self._by_systemd}]

    def create(self, name: str, spec: SandboxSpec) -> list[str]:
        """Make the groups for a sandbox, and return what to put before a command so that it joins them."""
        if self._by_systemd:
            return _scope(spec)
        quota = max(1000, int(spec.cpus * _PERIOD))
        settings = {
            "memory": {"limit_in_bytes": spec.memory, "memsw.limit_in_bytes": spec.memory},
            "pids": {"max": MAX_PROCESSES},
            "cpu": {"cfs_quota_us": quota} if spec.cpus < (os.cpu_count() or 1) else {},
        }
        joins = []
        for controller, group in self._groups(name).items():
            if settings[controller]:
                group.mkdir(exist_ok=True)
                joins.append(str(group / "tasks"))
            for key, value in settings[controller].items():
                _set(group / f"{controller}.{key}", value)
        if not joins:
            return []
        join = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"'
        return ["/bin/sh", "-c", join, "sh", *joins, "--"]

    def oom_file(self, pid: int) -> Path | None:
        groups = _groups_of(str(pid))
        if "memory" in self._parents and "memory" in groups:
            return groups["memory"] / "memory.oom_control"
        return groups[""] / "memory.events" if "memory" in self._by_systemd and "" in groups else None

    def remove(self, name: str) -> None:
        for group in self._groups(name).values():
            _remove(group)

    def remove_orphans(self) -> None:
        for parent in self._parents.values():
            for group, owner in owned_folders(parent):
                if owner.is_dead():
                    _remove(group)

    def _groups(self, name: str) -> dict[str, Path]:
        return {key: parent / f"{Owner.current().name}-{name}" for key, parent in self._parents.items()}


def oom_kills(file: Path | None) -> int:
    with contextlib.suppress(OSError):
        if file and (found := re.search(r"oom_kill (\d+)", file.read_text(encoding="utf-8"))):
            return int(found[1])
    return 0


def _set(setting: Path, value: int) -> None:
    try:
        setting.write_text(str(value), encoding="utf-8")
    except OSError:
        # Swap may not be accounted, and a quota above the runner's own is refused, that one being in force.
        if not setting.name.startswith(("memory.memsw", "cpu.cfs")):
            raise


def _remove(group: Path) -> None:
    for _ in range(100):  # its last processes may still be dying
        with contextlib.suppress(OSError):
            group.rmdir()
        if not group.exists():
            return
        time.sleep(0.02)


def _groups_of(pid: str) -> dict[str, Path]:
    """A process's groups by controller; version 2 has the empty name."""
    try:
        rows = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text(encoding="utf-8").splitlines()]
    except OSError:
        return {}
    return {name: _ROOT / name / path.lstrip("/") for _, names, path in rows for name in names.split(",")}


def _scope(spec: SandboxSpec) -> list[str]:
    bus = [f"{name}={os.environ[name]}" for name in ("XDG_RUNTIME_DIR",) if name in os.environ]
    limits = (f"MemoryMax={spec.memory}", "MemorySwapMax=0", f"TasksMax={MAX_PROCESSES}", f"CPUQuota={spec.cpus:.0%}")
    scope = ["systemd-run", "--scope", "--quiet", "--collect"]
    if os.getuid():
        scope.append("--user")
    return ["env", *bus, *scope, *(f"--property={limit}" for limit in (*limits, "OOMPolicy=continue")), "--"]


def _systemd_controllers() -> set[str]:
    """The controllers that a trial scope really gets, since systemd skips the others without a word."""
    if not shutil.which("systemd-run") or not (_ROOT / "cgroup.controllers").exists():
        return set()
    show = f'cat "{_ROOT}$(sed -n s/^0:://p /proc/self/cgroup)/cgroup.controllers"'
    try:
        trial = subprocess.run([*_scope(SandboxSpec()), "sh", "-c", show], capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return set()
    return set(trial.stdout.decode().split()) & set(_LIMITS)
