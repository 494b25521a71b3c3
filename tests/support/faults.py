"""Faults of a machine that a test owns: a relay in front of the engine, and a small disk that only one runner sees."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from support.engine import engine_variables


class EngineRelay:
    """Passes bytes between `address` and the engine. `freeze` holds them back, and `stop` cuts every connection."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self._path = f"{self._folder.name}/engine.sock"
        self.address = f"unix://{self._path}"
        self._engine = engine_variables().get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
        self._thawed = threading.Event()
        self._sockets = []
        self.thaw()
        self.start()

    def freeze(self):
        self._thawed.clear()

    def thaw(self):
        self._thawed.set()

    def start(self):
        door = socket.socket(socket.AF_UNIX)
        door.bind(self._path)
        door.listen(64)
        self._sockets.append(door)
        threading.Thread(target=self._accept, args=(door,), daemon=True).start()

    def stop(self):
        Path(self._path).unlink(missing_ok=True)
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.thaw()
        self.stop()
        self._folder.cleanup()

    def _accept(self, door):
        with suppress(OSError):
            while True:
                near, _ = door.accept()
                far = socket.socket(socket.AF_UNIX)
                self._sockets += [near, far]
                far.connect(self._engine)
                threading.Thread(target=self._join, args=(near, far), daemon=True).start()

    def _join(self, near, far):
        back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
        back.start()
        self._carry(near, far)
        back.join()
        near.close()
        far.close()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self._thawed.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def with_own_mounts(script, *arguments):
    """The command line that runs a shell script in a mount namespace of its own, where it may mount."""
    as_root = [] if os.getuid() == 0 else ["--map-root-user"]
    return ["unshare", "--mount", *as_root, "sh", "-c", script, "sh", *map(str, arguments)]


class SmallDisk:
    """A tmpfs under the sandboxes of one runner, in a mount namespace of that runner's own."""

    def __init__(self, folder, megabytes):
        self._folder = folder
        self._megabytes = megabytes
        folder.mkdir()

    def spawn(self, *words, **settings):
        mount = f'mount -t tmpfs -o size={self._megabytes}m small "$TMPDIR" && exec "$@"'
        command = with_own_mounts(mount, sys.executable, "-m", "scorecard", *words)
        self._runner = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(self._folder)}, **settings)
        return self._runner

    @property
    def path(self):
        """Where this process finds the disk."""
        return Path(f"/proc/{self._runner.pid}/root{self._folder}")

    def fill(self):
        # Without the runner's mount, this path would lead to the machine's own disk.
        assert os.statvfs(self.path).f_blocks * os.statvfs(self.path).f_frsize == self._megabytes << 20
        with suppress(OSError), open(self.path / "filler", "wb", buffering=0) as file:
            for _ in range(self._megabytes + 1):
                file.write(bytes(1 << 20))

    def free(self):
        (self.path / "filler").unlink(missing_ok=True)
