"""What the sandbox tests share."""

import io
import os
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import closing, contextmanager

import pytest
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE, docker, need, use_cluster, use_engine

from scorecard.protocols import Layer, SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend

PLACES = {
    "local": ("local", None),
    "bubblewrap": ("bubblewrap", None),
    "docker": ("docker", PYTHON_IMAGE),
    "busybox": ("docker", BUSYBOX_IMAGE),
    "kubernetes": ("kubernetes", PYTHON_IMAGE),
}


def on(*names):
    """Run a test in these places, by default all."""
    marks = {"kubernetes": [pytest.mark.slow]}
    places = [pytest.param(name, marks=marks.get(name, [])) for name in names or PLACES]
    return pytest.mark.parametrize("place", places, indirect=True)


everywhere = on()
isolated = on("bubblewrap", "docker", "busybox", "kubernetes")


class Place:
    """A backend and an image."""

    def __init__(self, name, image, **options):
        options.setdefault("allow_network", name == "kubernetes")  # the rig's cluster enforces no NetworkPolicy
        self.name, self.image_name = name, image
        self.backend = open_backend(name, BackendOptions(**options))
        self.image = image and self.backend.pull(image, lambda line: None)

    def start(self, **spec):
        return closing(self.backend.start(SandboxSpec(**{"image": self.image, "memory": 512 << 20, **spec})))

    def again(self, **options):
        return closing(Place(self.name, self.image_name, **options))

    def close(self):
        self.backend.close()

    def runner(self, code, services=(), **settings):
        """Another process, where `box` is a sandbox of this place."""
        return subprocess.Popen([sys.executable, "-c", self.program(code, services)], **settings)

    def program(self, code, services=()):
        return (
            "import sys; from scorecard.sandbox import *; from scorecard.protocols import *\n"
            f"backend = open_backend({self.name!r}, BackendOptions(allow_network=True))\n"
            f"box = backend.start(SandboxSpec(image={self.image!r}, memory=512 << 20, services={tuple(services)!r}))\n"
            f"box.start_services()\n{code}"
        )


def open_place(key):
    name, image = PLACES[key]
    if name == "docker":
        use_engine()
    if name == "kubernetes":
        use_cluster()
    return Place(name, image)


def tar(files):
    """From paths to bytes, to (bytes, mode), to a link's target as text, or to None for a folder."""
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mtime, member.uid = 1_600_000_000, 4321
            if content is None:
                member.type, member.mode, content = tarfile.DIRTYPE, 0o755, b""
            elif isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            elif isinstance(content, tuple):
                content, member.mode = content
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    sink.seek(0)
    return sink


def layer(files, opened=None):
    """With a key of its own, so that nothing is cached for it yet. `opened` gets an item each time that it is read."""
    data = tar(files).read()

    def read():
        if opened is not None:
            opened.append(True)
        return io.BytesIO(data)

    return Layer(os.urandom(16).hex(), len(data), read)


def sh(box, command, **settings):
    """The output of a command that must succeed."""
    output = box.exec(command, **{"timeout": 60, **settings})
    assert output.exit_code == 0, output
    return output.text().strip()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def unique_sleep():
    """A long `sleep` that `is_running` can tell from all others."""
    return f"sleep 600.{int.from_bytes(os.urandom(4))}"


def is_running(command):
    """Seen from the host, which shares its kernel with the rig's sandboxes."""
    return subprocess.run(["pgrep", "-xf", command], stdout=subprocess.DEVNULL, check=False).returncode == 0


@contextmanager
def listening(command, address, seconds=30, signal=9):
    """Yields a function that ends the server and its children early."""

    def answers():
        with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL, process_group=0) as server:
        try:
            eventually(answers, seconds)
            yield lambda: os.killpg(server.pid, 9)
        finally:
            os.killpg(server.pid, signal)


@contextmanager
def podman(root, *images):
    """A Podman of its own under `root`, with some of the rig's images, as DOCKER_HOST."""
    need("podman")
    command = ["podman", "--root", root / "data", "--runroot", f"/tmp/podman-{os.getpid()}", "--tmpdir", root / "tmp"]
    command += ["--storage-driver", "overlay", "--storage-opt", "overlay.skip_mount_home=true"]
    command += ["--runtime", "runc"]  # crun refuses a machine with both versions of cgroups
    # Podman's default limit on open files is above what some test machines allow.
    (root / "settings").write_text('[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]', "utf-8")
    docker("save", "--output", root / "images.tar", *images)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(root / "settings"))
        subprocess.run([*command, "load", "--input", root / "images.tar"], check=True, capture_output=True)
        try:
            with listening([*command, "system", "service", "--time", "0", f"unix://{root}/s"], f"{root}/s"):
                patch.setenv("DOCKER_HOST", f"unix://{root}/s")
                yield
        finally:
            subprocess.run([*command, "rmi", "--all", "--force"], check=True, capture_output=True)
