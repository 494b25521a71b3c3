"""What `bubblewrap` and `local` share: sandboxes that are child processes, with folders on this machine."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import termios
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from shlex import join

from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import Layer, Progress, SandboxSpec, Stream
from scorecard.sandbox.backend import BaseBackend
from scorecard.sandbox.blame import Fault, Part
from scorecard.sandbox.control.interactive import converse
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.sandbox.control.streams import PipeStream, SocketStream
from scorecard.sandbox.cores import Cores
from scorecard.sandbox.host.ports import PortTurn, require_unanswered
from scorecard.sandbox.host.programs import Toolchains, find_toolchains
from scorecard.sandbox.host.unpacking import Unpacker
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.owner import remove_folder, remove_orphaned_folders

_INHERITED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class HostBackend(BaseBackend):
    uses_images = False

    def __init__(self, options: BackendOptions) -> None:
        super().__init__(options)
        # The signal for a parent's death comes when the starting *thread* ends, so one lasting thread starts all.
        self.launcher = ThreadPoolExecutor(1, "sandbox-launcher")
        self.unpacker = Unpacker()

    @cached_property
    def toolchains(self) -> Toolchains:
        return find_toolchains()

    def pull(self, image: str, progress: Progress, platform: str | None = None) -> str:
        raise UsageError(f"The {self.name} backend cannot run the image {image}. Use --backend docker.")

    def build(self, context: Layer, dockerfile: str, progress: Progress, platform: str | None = None) -> str:
        raise UsageError(f"The {self.name} backend cannot build {dockerfile}. Use --backend docker.")

    def fingerprint(self) -> str:
        return self.toolchains.fingerprint()

    def local_disk(self) -> Path:
        return self.folder.parent

    def _count_cores(self) -> Cores:
        return Cores.of_this_machine()

    def remove_orphans(self) -> int:
        return remove_orphaned_folders()

    def remove_caches(self) -> int:
        """Remove nothing: what these backends keep lies in the cache folder, which `clean` empties itself."""
        return 0

    def close(self) -> None:
        super().close()
        self.launcher.shutdown()


class HostSandbox(ShellSandbox):
    _backend: HostBackend
    _out_of_reach: tuple[str, ...] = ("pipes",)  # the folders that its own commands do not remove

    def __init__(self, backend: HostBackend, spec: SandboxSpec) -> None:
        super().__init__(backend, spec)
        self._root = backend.folder / os.urandom(6).hex()
        self._pipes_inside = str(self._root / "pipes")
        self._process: subprocess.Popen[bytes] | None = None
        self._port_turn: PortTurn | None = None

    @property
    @abstractmethod
    def _has_network(self) -> bool:
        """Whether it shares this machine's network."""

    @abstractmethod
    def _end(self) -> None:
        """End the sandbox's processes, and wait for that."""

    @abstractmethod
    def _wrap(self, command: Sequence[str], *, on_terminal: bool = False) -> list[str]:
        """The command line that runs a command in this sandbox's folders."""

    def remove(self) -> None:
        try:
            self._end()
        finally:
            if self._port_turn:
                self._port_turn.release()
        remove_folder(self._root)

    def start_services(self) -> None:
        if self.spec.services and self._has_network:
            self._port_turn = PortTurn()
            self._port_turn.wait(self._check)
            require_unanswered(self, self.spec.services)
        super().start_services()

    def _look_around(self, thorough: bool) -> None:
        if not all((self._root / name).exists() for name in self._out_of_reach):
            self._seen_inside.append(Fault(Part.FOLDER, f"Something else removed the sandbox's folder, {self._root}."))

    def _look_at_disk(self, least: int) -> None:
        self._machine.full_disk(least)

    def _environment(self) -> dict[str, str]:
        return self._backend.toolchains.environment()

    def _make_folders(self, *names: str) -> None:
        self._root.parent.mkdir(mode=0o700, exist_ok=True)  # a cleaner of temporary files may have been by
        for name in ("work", "home", "tools", "tmp", "pipes", *names):
            (self._root / name).mkdir(parents=True)

    def _launch(self) -> None:
        ours, theirs = socket.socketpair()
        self._connect(SocketStream(ours))
        with theirs:
            self._process = self._popen(self._wrap(["/bin/sh"]), theirs.fileno())

    def _popen(self, command: list[str], descriptor: int) -> subprocess.Popen[bytes]:
        environment = self._environment()
        # `nohup` and `&` leave signals ignored. A task's tests would inherit that, and no shell can undo it.
        ignored = [each for each in _INHERITED_SIGNALS if signal.getsignal(each) is signal.SIG_IGN]
        return self._backend.launcher.submit(
            lambda: subprocess.Popen(
                command,
                stdin=descriptor,
                stdout=descriptor,
                stderr=descriptor,
                cwd="/",
                env=environment,
                start_new_session=True,  # Ctrl-C is for the runner, which then closes its sandboxes
                preexec_fn=partial(_heed, ignored) if ignored else None,
            )
        ).result()

    def _exit_status(self, patience: float) -> int | None:
        try:
            return self._process.wait(patience) if self._process else None
        except subprocess.TimeoutExpired:
            return None

    def _open_stream(self, script: str) -> Stream:
        names = [f"{len(self._streams)}.{end}" for end in ("in", "out")]
        inward, outward = (self._root / "pipes" / name for name in names)
        os.mkfifo(inward)
        os.mkfifo(outward)
        stand_in = os.open(inward, os.O_RDONLY | os.O_NONBLOCK)  # a pipe opens for writing only while it has a reader
        try:
            stream = PipeStream(os.open(outward, os.O_RDONLY | os.O_NONBLOCK), os.open(inward, os.O_WRONLY))
            self._streams.append(stream)
            status, _ = self._call("sc_spawn " + join([script, *(f"{self._pipes_inside}/{name}" for name in names)]))
        finally:
            os.close(stand_in)
        if status != "0":
            raise SandboxError("The sandbox could not start another process.")
        return stream

    def interact(self) -> int:
        self._check()
        ours, theirs = os.openpty()
        # A session's leader takes the first terminal that it opens by name as its own.
        claim = ["/bin/sh", "-c", 'exec "$@" <>"$0"', os.ttyname(theirs)]
        process = self._popen([*claim, *self._wrap(self._login(), on_terminal=True)], theirs)
        os.close(theirs)
        converse_on(ours)
        return process.wait()


def converse_on(terminal: int) -> None:
    """Join the user's terminal to our end of another, which is closed afterwards."""

    def resize(rows: int, columns: int) -> None:
        termios.tcsetwinsize(terminal, (rows, columns))

    converse(PipeStream(terminal, os.dup(terminal)), resize)


def _heed(signals: Sequence[int]) -> None:
    for number in signals:
        signal.signal(number, signal.SIG_DFL)
