"""Linux namespaces without a daemon: one long-lived bwrap per sandbox, over the host's toolchains, read-only."""

from __future__ import annotations

import fcntl
import os
import shutil
import struct
import subprocess
import sys
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from shlex import join

import scorecard
from scorecard.errors import SandboxCrashed, SandboxError, UsageError
from scorecard.protocols import Layer, SandboxSpec
from scorecard.sandbox.blame import Fault, Part
from scorecard.sandbox.control.sandbox import OWN_FOLDER, RUN_FOLDER, SPARE_HOME, TOOLS, hosts_file
from scorecard.sandbox.host import reaper
from scorecard.sandbox.host.backend import HostBackend, HostSandbox, converse_on
from scorecard.sandbox.host.cgroups import Cgroups, oom_kills
from scorecard.sandbox.host.ports import SHARED_PORTS
from scorecard.sandbox.host.programs import SYSTEM_FOLDERS, is_under
from scorecard.sandbox.host.unpacking import Unpacked
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.owner import remove_folder
from scorecard.sandbox.stacks import stack_of, stacked, up_to_last_large
from scorecard.util.caches import cache_folder

_ISOLATE = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox")
# Binding all of / would fail whenever a mount under it goes meanwhile, as a container's does.
_SYSTEM = tuple(word for folder in SYSTEM_FOLDERS for word in ("--ro-bind-try", str(folder), str(folder)))
_TRY = (*_ISOLATE, *_SYSTEM, "--proc", "/proc")
# Root may write these even without capabilities, and bwrap does not always cover them.
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs")
# The rest of /etc is left out, since it holds keys and passwords.
_FROM_ETC = (
    *("alternatives", "ld.so.cache", "os-release", "protocols", "services", "mime.types", "fonts", "java*", "perl"),
    *("python3*", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "maven/m2.conf", "maven/logging"),
    *("php/*/cli", "php/*/mods-available"),
)
_USER_NAMESPACES = """\
It needs user namespaces, which containers often forbid; there, use --backend docker. On Ubuntu 24.04 and later, run:
    sudo apt install apparmor-profiles
    sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_ORDINARY_USER = 1000
_UNLOCK_TERMINAL, _TERMINAL_NUMBER = 0x40045431, 0x80045430  # TIOCSPTLCK and TIOCGPTN


class BubblewrapBackend(HostBackend):
    name = "bubblewrap"
    fixed_paths = True

    def __init__(self, options: BackendOptions) -> None:
        super().__init__(options)
        if sys.platform != "linux":
            raise UsageError("The bubblewrap backend needs Linux. Install Docker or Podman, and use --backend docker.")
        if not (program := shutil.which("bwrap")):
            raise UsageError("bubblewrap is not installed. Install it, as with `sudo apt install bubblewrap`.")
        self.program = program
        if complaint := self._trial():
            raise UsageError(f"bubblewrap cannot make a sandbox here: {complaint}\n{_USER_NAMESPACES}")
        self.cgroups = Cgroups()
        self.view = cache(self._view)

    def __str__(self) -> str:
        return self.program

    def warnings(self, spec: SandboxSpec) -> list[str]:
        found = []
        if unenforced := self.cgroups.unenforced():
            found.append(f"No cgroup can be made here, so bubblewrap does not limit {', '.join(unenforced)}.")
        if spec.services and spec.network:
            found.append(SHARED_PORTS)
        return found

    def total_memory(self) -> int | None:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def remove_orphans(self) -> int:
        self.cgroups.remove_orphans()
        return super().remove_orphans()

    def _sandbox(self, spec: SandboxSpec) -> BubblewrapSandbox:
        return BubblewrapSandbox(self, spec)

    def _trial(self, *arguments: str) -> str:
        done = subprocess.run([self.program, *_TRY, *arguments, "/bin/sh", "-c", ":"], capture_output=True, check=False)
        return (done.stderr.decode("utf-8", "replace").strip() or "it failed") if done.returncode else ""

    @cached_property
    def has_overlays(self) -> bool:
        """Whether overlays work here. They need bubblewrap 0.11, Linux 5.11 and a disk that supports them."""
        trial = self.folder / os.urandom(6).hex()
        lower, upper, work = (trial / name for name in ("lower", "upper", "work"))
        for folder in (lower / "folder", upper, work):
            folder.mkdir(parents=True)
        overlay = ("--overlay-src", str(lower), "--overlay", str(upper), str(work), "/trial")
        # Making a folder again after removing it is what needs extended attributes.
        complaint = self._trial(*overlay, "/bin/sh", "-ec", "rmdir /trial/folder; mkdir /trial/folder")
        remove_folder(trial)
        return not complaint

    @cached_property
    def has_git(self) -> bool:
        return bool(shutil.which("git", path=self.toolchains.environment()["PATH"]))

    @cached_property
    def _shown(self) -> list[Path]:
        etc = [path for pattern in _FROM_ETC for path in Path("/etc").glob(pattern)]
        return [path for path in (*SYSTEM_FOLDERS, *etc, *sorted(self.toolchains.shown)) if path.exists()]

    def _view(self, workdir: str) -> list[str]:
        """The host's part of a sandbox. Where a shown and a hidden folder nest, the inner one decides."""
        taken = (Path(workdir), Path(OWN_FOLDER))
        own = (Path(scorecard.__file__).parent, cache_folder(), Path.home(), self.folder.parent)
        hidden = {path.resolve() for path in (*self.options.hidden_paths, *own, *self.toolchains.secrets)}
        steps: dict[Path, list[str]] = {}
        for path in self._shown:
            if is_under(path, taken):
                continue
            if path in SYSTEM_FOLDERS and path.is_symlink() and is_under(path.resolve(), (Path("/usr"),)):
                steps[path] = ["--symlink", os.readlink(path)]
                continue
            real = path.resolve()
            steps[path] = ["--ro-bind", str(real)]
            for secret in hidden:
                if secret.is_relative_to(real) and secret.exists():
                    mask = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", str(self.empty_file)]
                    steps[path / secret.relative_to(real)] = mask
        for link, target in self.toolchains.links.items():
            if not is_under(link, (*taken, *self._shown)):
                steps[link] = ["--symlink", str(target)]
        return [word for path in sorted(steps) for word in (*steps[path], str(path))]

    @property
    def empty_file(self) -> Path:
        """What is mounted over a file to hide it."""
        return self.folder / ".empty"


class BubblewrapSandbox(HostSandbox):
    _backend: BubblewrapBackend
    _out_of_reach = ("work", "home", "tmp", "pipes")  # they are mounted
    _oom_file: Path | None = None

    def boot(self) -> None:
        self.home, self._pipes_inside = SPARE_HOME, f"{OWN_FOLDER}/pipes"
        self._make_folders("etc")
        self._backend.empty_file.touch()
        self._from_cache: list[Unpacked] = []
        self._overlaid: dict[str, Layer | None] = {}  # by mount point, what is still to be sent there
        self._mounts = [
            *("--proc", "/proc", "--dev", "/dev", "--bind", str(self._root / "tmp"), "/tmp", "--dir", "/var/tmp"),
            *(word for path in _KERNEL_SETTINGS if not os.getuid() for word in ("--ro-bind-try", path, path)),
            *self._identity(),
            *self._backend.view(self.workdir),
            *("--tmpfs", RUN_FOLDER, "--ro-bind", str(self._root / "pipes"), self._pipes_inside),
            *self._writable("work", [self.spec.files, self._repository], self.workdir),
            *self._writable("home", [self.spec.home], self.home),
        ]
        if self.spec.tools:
            self._mounts += ["--ro-bind", self._unpacked(self.spec.tools), TOOLS]
        else:
            self._mounts += self._writable("tools", [], TOOLS)
        if self.spec.services:
            self._mounts += ["--dir", "/var/run/postgresql"]  # where Debian's and Fedora's builds put their socket
        self._limits = self._backend.cgroups.create(self._root.name, self.spec)
        self._launch()
        self._survey()
        assert self._process
        self._oom_file = self._backend.cgroups.oom_file(self._process.pid)
        wanted = [*self._task_files(), (self.spec.home, self.home)]
        unsent = [(layer, place) for layer, place in wanted if place not in self._overlaid]
        self._fill(*unsent, *((layer, place) for place, layer in self._overlaid.items()))

    @property
    def _repository(self) -> Layer | None:
        return self.spec.repository if self._backend.has_git else None

    def interact(self) -> int:
        if not self.spec.services:
            return super().interact()
        # A second bwrap would have a network of its own, so this shell runs in the first, on one of its terminals.
        self._check()
        terminal, number = self._open_terminal()
        stream = self._open_stream(
            f"exec 3>&1 <>/dev/pts/{number} >&0 2>&0; echo >&3; {join(self._login())}; echo $? >&3"
        )
        said = stream.receive()
        converse_on(terminal)
        while said.count(b"\n") < 2 and (more := stream.receive()):
            said += more
        return int(said.strip() or 1)

    def _open_terminal(self) -> tuple[int, int]:
        """Our end of a new terminal of the sandbox, and its number in /dev/pts there."""
        assert self._process
        try:
            inside = min(reaper.descendants({self._process.pid}))
            terminal = os.open(f"/proc/{inside}/root/dev/pts/ptmx", os.O_RDWR | os.O_NOCTTY)
        except (OSError, ValueError) as error:
            raise SandboxError(f"Could not open a terminal in the sandbox: {error}") from error
        fcntl.ioctl(terminal, _UNLOCK_TERMINAL, struct.pack("i", 0))
        (number,) = struct.unpack("I", fcntl.ioctl(terminal, _TERMINAL_NUMBER, bytes(4)))
        return terminal, number

    def _end(self) -> None:
        if self._process and self._exit_status(1) is None:
            self._process.kill()
            self._process.wait()
        self._backend.cgroups.remove(self._root.name)

    def _writable(self, name: str, tops: Sequence[Layer | None], place: str) -> list[str]:
        folder = self._root / name
        layers = [layer for top in tops for layer in stack_of(top)]
        # Only a sandbox can record a removal in an overlay, so such a layer is sent, with all above it.
        mounted = up_to_last_large(list(takewhile(lambda layer: not layer.removed, layers)))
        if not mounted or not self._backend.has_overlays:
            return ["--bind", str(folder), place]
        self._overlaid[place] = stacked(layers[len(mounted) :])
        (scratch := self._root / f"{name}.overlay").mkdir()
        lower = [word for each in mounted for word in ("--overlay-src", self._unpacked(each))]
        return [*lower, "--overlay", str(folder), str(scratch), place]

    def _unpacked(self, layer: Layer) -> str:
        unpacked = self._backend.unpacker.unpack(layer)
        self._from_cache.append(unpacked)
        return str(unpacked.folder)

    def _look_around(self, thorough: bool) -> None:
        super()._look_around(thorough)
        for unpacked in self._from_cache:
            unpacked.look(thorough=thorough)
            if unpacked.is_damaged:
                sentence = f"The cached files in {unpacked.folder} were changed or removed while in use."
                self._seen_inside.append(Fault(Part.CACHE, sentence))

    def _identity(self) -> list[str]:
        """An /etc that names only this sandbox and its user."""
        uid, gid = os.getuid(), os.getgid()
        if self.spec.services and uid == 0:  # PostgreSQL and others refuse to run as root, and `su` cannot work here
            uid = gid = _ORDINARY_USER
        user = "sandbox" if uid else "root"
        files = {
            "passwd": f"{user}:x:{uid}:{gid}::{self.home}:/bin/sh\n",
            "group": f"{user}:x:{gid}:\n",
            "hosts": hosts_file(self.spec),
            "nsswitch.conf": "hosts: files dns\n",
        }
        for name in ("hosts", "resolv.conf"):
            if self._has_network and (host_file := Path("/etc", name)).exists():
                files[name] = files.get(name, "") + host_file.read_text(encoding="utf-8", errors="replace")
        for name, text in files.items():
            (self._root / "etc" / name).write_text(text, encoding="utf-8")
        return ["--uid", str(uid), "--gid", str(gid), "--bind", str(self._root / "etc"), "/etc"]

    @property
    def _has_network(self) -> bool:
        return self.spec.network or self.spec.for_setup

    def _wrap(self, command: Sequence[str], *, on_terminal: bool = False) -> list[str]:
        flags = [*_ISOLATE, "--chdir", "/"]
        flags += ["--unsetenv", "XDG_RUNTIME_DIR", "--unsetenv", "INVOCATION_ID"]  # systemd-run's
        if self._has_network:
            flags.append("--share-net")
        if not on_terminal:
            flags.append("--as-pid-1")
        return [*self._limits, self._backend.program, *flags, *self._mounts, *command]

    def _count_oom_kills(self, seen_inside: int) -> int:
        return oom_kills(self._oom_file)

    def _diagnose(self, silent: bool) -> SandboxError:
        status = self._exit_status(0 if silent else 5)
        if status is None:
            return SandboxCrashed("A command stopped the sandbox from answering.")
        if oom_kills(self._oom_file) > self._oom_kills:
            return SandboxCrashed("The sandbox ran out of memory and died.")
        return self._explain_exit(status)
