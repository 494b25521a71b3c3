"""Services in sandboxes that share this machine's network, where a port can have only one server."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable

import filelock

from scorecard.errors import ServiceError
from scorecard.protocols import Sandbox
from scorecard.records import Service
from scorecard.util.caches import cache_folder

SHARED_PORTS = "Services use this machine's ports here, so sandboxes that have any run one at a time."
_ALWAYS_PASSES = re.compile(r"true|:|exit 0|sleep [\d.]+")


class PortTurn:
    """One sandbox's turn at the ports, among all of this user's runs. Any thread may release it."""

    def __init__(self) -> None:
        folder = cache_folder("locks")
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / "ports", thread_local=False)

    def wait(self, check: Callable[[], None]) -> None:
        """Wait for the turn. `check` raises to give up."""
        while True:
            check()
            try:
                self._lock.acquire(blocking=False)
                return
            except filelock.Timeout:
                time.sleep(0.05)

    def release(self) -> None:
        self._lock.release(force=True)


def require_unanswered(sandbox: Sandbox, services: Iterable[Service]) -> None:
    """Refuse to go on if a service seems ready before it has started: the agent would use the user's own server."""
    for service in services:
        if not service.ready or _ALWAYS_PASSES.fullmatch(service.ready.strip()):
            continue
        if sandbox.exec(service.ready, timeout=2, env=service.env).exit_code == 0:
            raise ServiceError(
                f"The `ready` of the service `{service.name}` passes before the service has started, so another "
                "server on this machine answers it. Stop that server, choose another port, or use --backend docker."
            )
