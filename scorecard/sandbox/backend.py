"""What all backends share: knowing their live sandboxes, removing them in the background, and doing work once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from scorecard.errors import SandboxCrashed, SandboxError
from scorecard.protocols import Layer, Progress, SandboxSpec
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.sandbox.cores import Cores
from scorecard.sandbox.machine import Machine
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.owner import Owner, remove_folder
from scorecard.util.caches import cache_folder, writing_to_cache

_OTHER_PLATFORM = "\nThe image is for another platform. Choose one for this machine, or install emulation with QEMU."


class BaseBackend(ABC):
    name: str
    uses_images: bool
    fixed_paths: bool

    def __init__(self, options: BackendOptions, engine: str = "", ping: Callable[[], None] | None = None) -> None:
        """`engine` and `ping` are as for a Machine, in a backend that has an engine."""
        self.options = options
        self.machine = Machine(engine, ping)
        self._closed = False
        self._changed = threading.Condition()
        self._live: set[ShellSandbox] = set()
        self._busy = 0  # starts and removals under way
        self._removal_slots = threading.Semaphore(16)  # so that removals cannot fall behind without end
        self._folder: Path | None = None
        self._cores: Cores | None = None

    @abstractmethod
    def _sandbox(self, spec: SandboxSpec) -> ShellSandbox: ...

    @abstractmethod
    def pull(self, image: str, progress: Progress, platform: str | None = None) -> str: ...

    def platform_of(self, image: str | None, chosen: str | None) -> str | None:
        """The platform on which an image runs, as far as the backend can tell. `chosen` is the task's `platform`."""
        return chosen if image else None

    def trial_image(self) -> str | None:
        """The id of a small image with which to try the backend, if it uses images."""
        return self.pull(probe_image(), lambda line: None) if self.uses_images else None

    def total_memory(self) -> int | None:
        """The bytes that all sandboxes share, where that is known and matters."""
        return None

    @property
    def cores(self) -> Cores:
        """The cores that all sandboxes share."""
        cores = self._cores or self._count_cores()
        with self._changed:
            self._cores = self._cores or cores  # another thread may have counted them meanwhile
            return self._cores

    def _count_cores(self) -> Cores:
        return Cores.unlimited()

    def local_disk(self) -> Path | None:
        """A folder on the disk that sandboxes write to, if that is on this machine."""
        return None

    def fetch_service_image(self, image: str, progress: Progress) -> None:
        """Get the image of a service ahead of the first sandbox that needs it."""
        self.pull(image, progress)

    @abstractmethod
    def build(self, context: Layer, dockerfile: str, progress: Progress, platform: str | None = None) -> str: ...

    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def warnings(self, spec: SandboxSpec) -> list[str]: ...

    @abstractmethod
    def remove_orphans(self) -> int: ...

    @abstractmethod
    def remove_caches(self) -> int: ...

    @property
    def folder(self) -> Path:
        """Scratch space that bears its owner's name, which is also how `clean` knows that a run is live."""
        with self._changed:
            if not self._folder:
                self._folder = Path(tempfile.mkdtemp(prefix=f"{Owner.current().name}-")).resolve()
            return self._folder

    def start(self, spec: SandboxSpec) -> ShellSandbox:
        return self._boot(self._sandbox(spec))

    def _boot(self, sandbox: ShellSandbox) -> ShellSandbox:
        with self._changed:
            self.check_open()
            self._busy += 1
        try:
            _ = self.folder
            self.machine.watch(self.local_disk())
            sandbox.boot()
            with self._changed:
                self.check_open()
                self._live.add(sandbox)
            return sandbox
        except BaseException as error:
            sandbox.disconnect()
            self._remove(sandbox)
            if isinstance(error, SandboxCrashed | OSError):  # no agent has acted yet
                remedy = _OTHER_PLATFORM if "exec format error" in str(error) else ""
                raise SandboxError(f"The sandbox could not start: {error}{remedy}") from error
            raise
        finally:
            self._done()

    def release(self, sandbox: ShellSandbox) -> None:
        """Disconnect a sandbox, and remove it in the background."""
        with self._changed:
            if sandbox not in self._live:
                return
            self._live.remove(sandbox)
            self._busy += 1

        def remove() -> None:
            try:
                self._remove(sandbox)
            finally:
                self._removal_slots.release()
                self._done()

        try:
            sandbox.disconnect()
            self._removal_slots.acquire()
        finally:
            threading.Thread(target=remove, name="sandbox-removal").start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            live = list(self._live)
        self.machine.close()
        if self._cores:
            self._cores.close()
        for sandbox in live:
            sandbox.disconnect()
        for sandbox in live:
            sandbox.close()
        self.wait_for_removals()
        if self._folder:
            remove_folder(self._folder)

    def wait_for_removals(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)

    def check_open(self) -> None:
        if self._closed:
            raise SandboxError("The run is stopping, so no sandbox can start.")

    def _done(self) -> None:
        with self._changed:
            self._busy -= 1
            self._changed.notify_all()

    @staticmethod
    def _remove(sandbox: ShellSandbox) -> None:
        # What cannot be removed now carries its owner's name, so a later run removes it.
        with contextlib.suppress(SandboxError, OSError):
            sandbox.remove()


def probe_image() -> str:
    """The name of an image that has BusyBox."""
    return os.environ.get("SCORECARD_PROBE_IMAGE") or "busybox:stable"


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@contextlib.contextmanager
def alone(key: str) -> Iterator[None]:
    """Keep out the other threads and processes that want the same key."""
    import filelock

    folder = cache_folder("locks")
    lock = filelock.FileLock(folder / key)
    with writing_to_cache():
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
