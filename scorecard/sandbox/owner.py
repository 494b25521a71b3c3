"""Who made a sandbox, and whether that process still lives."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, fields
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Owner:
    host: str
    boot: str
    pid: str
    started: str  # tells the owner from a later process with the same id

    @staticmethod
    def current() -> Owner:
        return _owner(os.getpid())

    @staticmethod
    def from_labels(labels: Mapping[str, str]) -> Owner:
        return Owner(*(labels.get(f"scorecard.{field.name}", "") for field in fields(Owner)))

    @property
    def labels(self) -> dict[str, str]:
        return {f"scorecard.{name}": value for name, value in asdict(self).items()}

    @property
    def name(self) -> str:
        return "-".join(("scorecard", *astuple(self)))

    def is_dead(self) -> bool:
        """Whether the owner has ended, which can be known only of a process on this host."""
        me = Owner.current()
        if self.host != me.host or not self.pid.isdecimal():
            return False
        if self.boot != me.boot:
            return True
        try:
            os.kill(int(self.pid), 0)
        except ProcessLookupError:
            return True
        except PermissionError:
            return False
        return _start_time(int(self.pid)) != self.started


def owned_folders(parent: Path | None = None) -> Iterator[tuple[Path, Owner]]:
    """List this user's folders that are named after an owner, by default among the temporary ones."""
    for path in (parent or Path(tempfile.gettempdir())).glob(f"scorecard-{Owner.current().host}-*-[0-9]*-*-*"):
        with contextlib.suppress(FileNotFoundError):
            if path.lstat().st_uid == os.getuid() and not path.is_symlink():
                yield path, Owner(*path.name.split("-")[1:5])


def remove_orphaned_folders() -> int:
    """Remove the temporary folders of dead owners, and return how many sandboxes they held."""
    removed = 0
    for path, owner in owned_folders():
        if owner.is_dead():
            removed += len(list(path.glob("*/work")))
            remove_folder(path)
    return removed


def remove_folder(folder: Path) -> None:
    """Remove a folder, even one that a command made read-only or nested without end. Links are not followed."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, str(folder)], stderr=subprocess.DEVNULL, check=False)


@cache
def _owner(pid: int) -> Owner:
    # Runners in two containers may share a host name and an engine, yet not see each other's processes.
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    host = _short(socket.gethostname() + _read("/etc/machine-id") + namespace)
    return Owner(host, _short(_read("/proc/sys/kernel/random/boot_id")), str(pid), _start_time(pid))


def _start_time(pid: int) -> str:
    if os.path.exists("/proc/self/stat"):
        status = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
        return status[19] if status and status[0] != "Z" else ""
    fixed = {"PATH": os.defpath, "TZ": "UTC"}
    listed = subprocess.run(["ps", "-o", "lstart=", "-p", str(pid)], capture_output=True, env=fixed, check=False)
    return _short(listed.stdout.hex())


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
