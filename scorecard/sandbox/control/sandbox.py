"""The Sandbox protocol on top of a control shell. A backend adds only what needs its engine."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import tarfile
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from shlex import join, quote
from typing import IO, Protocol

from scorecard.errors import SandboxCrashed, SandboxError, TooLarge
from scorecard.files.tar import tar_of
from scorecard.protocols import KEPT_OUTPUT, Layer, Output, SandboxSpec, Stream
from scorecard.sandbox.blame import Fault, Part
from scorecard.sandbox.control.services import CommandService
from scorecard.sandbox.control.shell import Lost, Shell, Sink
from scorecard.sandbox.cores import Cores
from scorecard.sandbox.machine import FULL, NEARLY_FULL, Machine
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.packages import package_settings
from scorecard.sandbox.services import RunningService, logs_of, wait_until_ready
from scorecard.sandbox.stacks import stack_of
from scorecard.util.head_and_tail import HeadAndTail

WORKDIR = "/work"
OWN_FOLDER = "/scorecard"
TOOLS, SPARE_HOME = f"{OWN_FOLDER}/tools", f"{OWN_FOLDER}/home"
RUN_FOLDER = "/dev/scorecard"  # no image can have a folder there, whose mode the mount would take over
MAX_PROCESSES = 1024  # threads count too
_SMALL_ARCHIVE = 4 << 20
_STALL = 600  # seconds for which one of our own commands may print nothing
_DIE_FIRST = "echo 1000 >/proc/self/oom_score_adj"  # when memory runs out, the control shell must be the last to go
# All was unpacked, but the folder itself, writable yet another user's, keeps its own mode and time.
_FOLDER_NOT_OURS = re.compile(r"(tar: \.: Cannot (utime|change mode).*\n)+tar: Exiting with failure status.*")
_NO_SPACE = (b"o space left on device", b"ENOSPC", b"disk is full")
_ENDED_ALL = b"[The sandbox had run out of processes, so all of its background processes were ended.]\n"


class SandboxKeeper(Protocol):
    """What a sandbox needs of the backend that started it."""

    options: BackendOptions
    machine: Machine

    @property
    def cores(self) -> Cores: ...

    def release(self, sandbox: ShellSandbox) -> None: ...


class ShellSandbox(ABC):
    def __init__(self, backend: SandboxKeeper, spec: SandboxSpec) -> None:
        self.workdir, self.home, self.tools = spec.workdir or WORKDIR, "", TOOLS
        self.spec = spec
        self._backend = backend
        self._run_folder = RUN_FOLDER
        self._shell: Shell | None = None
        self._program = "/bin/sh"
        self._env = dict(spec.env)
        self._has_git = False
        self._streams: list[Stream] = []
        self._services: list[RunningService] = []
        self._spared: list[str] = []  # the processes of services, which `end_processes` leaves alone
        self._oom_kills = 0
        self._closed = False
        self._failure: SandboxError | None = None
        self._machine = backend.machine
        self._born = time.monotonic()
        self._seen_inside: list[Fault] = []
        self.had_time_out = False  # of any command so far

    @property
    def cores(self) -> Cores:
        """The cores that it shares with its backend's other sandboxes."""
        return self._backend.cores

    @abstractmethod
    def boot(self) -> None:
        """Make the sandbox, `_connect` to it and fill it."""

    @abstractmethod
    def remove(self) -> None:
        """Undo `boot`, however far it got."""

    @abstractmethod
    def interact(self) -> int: ...

    @abstractmethod
    def _open_stream(self, script: str) -> Stream: ...

    @abstractmethod
    def _diagnose(self, silent: bool) -> SandboxError:
        """Why the control shell ended or went silent: SandboxCrashed only if a command is to blame."""

    def _explain_exit(self, status: int) -> SandboxError:
        """For a shell that is PID 1, which no command can kill, though one can make it fail."""
        if status < 0 or status in (0, 137, 143, 255):  # its input was closed, it was killed, or the engine restarted
            return SandboxError("The sandbox was stopped from outside.")
        last_words = self._shell.noise.text() if self._shell else ""
        return SandboxCrashed(f"The sandbox's shell ended with status {status}. {last_words}".strip())

    def _count_oom_kills(self, seen_inside: int) -> int:
        return seen_inside

    def _end_as_root(self) -> None:
        raise SandboxCrashed("A command left processes that its own user cannot end.")

    def exec(
        self,
        command: str,
        *,
        timeout: float,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        strict: bool = False,
    ) -> Output:
        prelude = self._prelude(env or {})
        if "\0" in command + prelude:
            return Output(126, b"A command or a variable cannot hold a NUL byte.\n")
        if strict:
            prelude += "command set -o pipefail 2>/dev/null; set -e\n"
        output = HeadAndTail(KEPT_OUTPUT)
        now = self._machine.now
        deadline = now() + timeout
        status, killed, out_of_memory = self._run(
            prelude, command, stdin, output.write, lambda: now() - deadline, note=output.write
        )
        result = Output(status, *output.parts(), timed_out=killed and status == 137, out_of_memory=out_of_memory)
        self.had_time_out |= result.timed_out
        if any(words in result.head or words in result.tail for words in _NO_SPACE):
            self._look_at_disk(NEARLY_FULL)
        else:
            self._machine.full_disk()
        return result

    def faults(self, *, thorough: bool = True) -> list[Fault]:
        """List what has been wrong with the machine in this sandbox's life, for `blame.excuse_for`.

        Where nothing has gone wrong yet, `thorough=False` spares the looks that take long.
        """
        self._look_around(thorough)
        if not self._failure and not self._closed:
            self._look_at_disk(FULL)
            if sentence := self.lost_service():
                self._seen_inside.append(Fault(Part.SERVICE, sentence))
        return [*self._machine.faults_since(self._born), *self._seen_inside]

    def _look_around(self, thorough: bool) -> None:  # noqa: B027
        """Note any fault of what only this kind of sandbox relies on."""

    def _look_at_disk(self, least: int) -> None:
        """Note a disk with under `least` bytes free. It may be on another machine, so this asks inside."""
        _, listing = self._call(f"command eval {quote(f'df -Pk {quote(self.workdir)} </dev/null >&3')}; sc_say 0")
        found = re.search(r"\s[1-9]\d*\s+\d+\s+(\d+)\s+\d+%", listing)
        if found and int(found[1]) * 1024 < least:
            self._seen_inside.append(Fault(Part.DISK, "There was no space left on the disk that holds the sandbox."))

    def get(self, command: str, sink: IO[bytes], *, limit: int, stdin: bytes = b"") -> int:
        if "\0" in command:
            return 126
        now = self._machine.now
        size, heard = 0, now()
        failure: Exception | None = None

        def write(data: bytes) -> None:
            nonlocal size, heard, failure
            size += len(data)
            if size > limit and not failure:
                failure = TooLarge(f"The sandbox's answer is past the limit of {limit:,} bytes.")
            if not failure:
                try:
                    sink.write(data)
                except Exception as error:  # raised once the command is stopped, so the sandbox stays usable
                    failure = error
            heard = now()

        def overdue() -> float:
            return 0 if failure else now() - heard - _STALL

        # No profile and no task variable: a `tar` that the agent put in a venv must not be the one that runs.
        prelude = f"{self._enter()}exec 2>/dev/null\n"
        status, killed, _ = self._run(prelude, command, stdin, write, overdue, is_own=True)
        if failure:
            raise failure
        if killed:
            raise SandboxError(f"The sandbox sent nothing for {_STALL} seconds while it was being read.")
        return status

    def put(self, archive: IO[bytes], folder: str) -> None:
        with contextlib.ExitStack() as stack:
            if not archive.seekable():
                spool = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(archive, spool)
                spool.seek(0)
                archive = spool
            self._deliver(archive, f"sc_unpack {quote(os.path.join(self.workdir, folder))}", f"unpack into {folder}")

    def spawn(self, command: str) -> Stream:
        self._check()
        stream = self._open_stream(f"exec 2>/dev/null\n{_DIE_FIRST}\n{self._prelude({})}{command}")
        self._streams.append(stream)
        return stream

    def end_processes(self) -> None:
        """Kill all that commands and `spawn` left running. The task's services live on."""
        order = join(["sc_end_others", *self._spared]) if self._spared else "sc_end"
        if self._call(order)[0] != "0":
            self._end_as_root()

    def add_repository(self, repository: Layer | None) -> None:
        """Unpack a repository in a sandbox that started without one, unless it has no git or has made its own."""
        if repository and self._has_git and self.get("[ -e .git ]", io.BytesIO(), limit=1):
            self._fill((repository, self.workdir))

    def start_services(self) -> None:
        """Start the services of the spec, and return when all are ready. One that is not raises a ServiceError.

        Those with an image start together. Then the commands start in their order, each once all before it are ready.
        """
        if not self.spec.services:
            return
        self._start_image_services()
        for running in self._services:
            wait_until_ready(running)
        for service in self.spec.services:
            if not service.image:
                self._services.append(CommandService(service, self, self._program))
                wait_until_ready(self._services[-1])
        self._spared = self._list_processes()

    def service_logs(self) -> str:
        """What the services have printed so far, each under its name."""
        return logs_of(self._services)

    def lost_service(self) -> str | None:
        """A sentence about a service in a container of its own that has ended, if one has."""
        for running in self._services:
            if running.service.image and (ending := running.ending()):
                return f"The service `{running.service.name}` {ending}."
        return None

    def _start_image_services(self) -> None:
        """Start each service that has an image, and add it to `_services`."""
        for service in self.spec.services:
            if service.image:
                raise SandboxError(f"This backend cannot run the image of the service `{service.name}`.")

    def _list_processes(self) -> list[str]:
        return self._call('set -- /proc/[0-9]*; sc_say "$*"')[0].split()

    def close(self) -> None:
        self._closed = True
        self._backend.release(self)

    def disconnect(self) -> None:
        """Calls in other threads fail, and the control shell ends the sandbox when it finds its input closed."""
        self._closed = True
        for stream in self._streams:
            stream.close()
        if self._shell:
            self._shell.close()

    def _connect(self, stream: Stream) -> None:
        self._shell = Shell(stream, self._run_folder, self._machine.now)

    def _survey(self, *, own_processes: bool = True) -> list[str]:
        """Learn the shell and $HOME, make the folders, and return those that the sandbox's user cannot write."""
        folders = join([self.workdir] if self.spec.tools else [self.workdir, self.tools])
        spare_home = f'[ "${{HOME:-/}}" != / ] || export HOME={SPARE_HOME}'
        choose_home = f"export HOME={quote(self.home)}" if self.home else spare_home
        pid, answer = self._call(f'{choose_home}; sc_survey {folders} "$HOME"')
        self._program, self.home, *lacking = answer.splitlines()
        self._has_git = "git" not in lacking
        if "ownership" in lacking:  # git refuses to work in another user's folder
            trust = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": self.workdir}
            self._env = trust | self._env
        lacking = [name for name in lacking if name not in ("git", "ownership")]
        if missing := [name for name in lacking if not name.startswith("/")]:
            raise SandboxError(f"The sandbox has no {', '.join(missing)}. Use an image with at least BusyBox's tools.")
        if own_processes and pid != "1":
            raise SandboxError("The sandbox shares its processes with something else. Turn off the engine's `init`.")
        return lacking

    def _task_files(self) -> list[tuple[Layer | None, str]]:
        """What `_fill` is to unpack in the task's folder: its files and, where there is git, its repository."""
        files, repository = self.spec.files, self.spec.repository
        if not repository or not self._has_git:
            return [(files, self.workdir)]
        if files and files.size + repository.size <= _SMALL_ARCHIVE:
            return [(_joined(repository, files), self.workdir)]
        return [(files, self.workdir), (repository, self.workdir)]

    def _fill(self, *layers: tuple[Layer | None, str]) -> None:
        for top, folder in layers:
            for layer in stack_of(top):
                self._lay(layer, folder)
        if self.spec.for_setup and self._backend.options.setup_network == "host":
            variables, files = package_settings(self._run_folder)
            self._env = variables | self._env
            self.put(tar_of(files), self._run_folder)

    def _lay(self, layer: Layer, folder: str) -> None:
        if layer.removed:
            names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in layer.removed)
            if self.get(f"cd {quote(folder)} && xargs -0 rm -rf", io.BytesIO(), limit=1 << 20, stdin=names):
                raise SandboxError(f"The sandbox could not remove from {folder} what its set-up had removed.")
        with layer.open() as archive:
            self.put(archive, folder)

    def _enter(self) -> str:
        folder = quote(self.workdir)
        remake = f"{{ mkdir -p {folder} && cd {folder}; }}"
        return f"export HOME={quote(self.home)}\ncd {folder} 2>/dev/null || {remake} || exit 126\n"

    def _prelude(self, env: Mapping[str, str]) -> str:
        return f"{self._enter()}{_exports(self._env)}{self.spec.profile}\n{_exports(env)}"

    def _login(self) -> list[str]:
        """The command line of an interactive shell."""
        terminal = _exports({"TERM": os.environ.get("TERM", "xterm")})
        return ["/bin/sh", "-c", f"{self._prelude({})}{terminal}exec {quote(self._program)} -i"]

    def _run(
        self,
        prelude: str,
        command: str,
        stdin: bytes,
        sink: Sink,
        overdue: Callable[[], float],
        *,
        note: Sink = len,
        is_own: bool = False,
    ) -> tuple[int, bool, bool]:
        """The exit status, whether we killed it, and whether memory ran out."""
        source = f"{self._run_folder}/input" if stdin else "/dev/null"
        arguments = join([prelude, command, self._launcher(is_own), source, "own" if is_own else ""])
        for is_retry in (False, True):
            if stdin:
                self._deliver(io.BytesIO(stdin), "sc_save", "take a command's input")
            with self._talking() as shell:
                answer, killed = shell.run(arguments, sink, overdue)
            if answer != "unstarted" or is_retry:
                break
            self.end_processes()
            note(_ENDED_ALL)
        if not (numbers := re.fullmatch(r"(\d+) (\d+)", answer)):
            self._failure = SandboxCrashed("A command left the sandbox unable to run anything more.")
            raise self._failure
        before, self._oom_kills = self._oom_kills, self._count_oom_kills(int(numbers[2]))
        return int(numbers[1]), killed, self._oom_kills > before

    def _launcher(self, is_own: bool) -> str:
        """The script that runs the current command.

        It reads it from a file, since an argument holds 128 kB at most and `pkill -f` would find the command there.
        """
        run = quote(self._run_folder)
        if is_own:
            return f"echo $$ >{run}/pid; . {run}/prelude; . {run}/command"
        read = f"<{run}/command" if self._program.endswith("bash") else f"cat {run}/command"
        return f'echo $$ >{run}/pid; sc_text=$({read}); . {run}/prelude; eval "unset sc_text; $sc_text"'

    def _deliver(self, payload: IO[bytes], receiver: str, purpose: str) -> None:
        start = payload.tell()
        size = payload.seek(0, os.SEEK_END) - start
        payload.seek(start)
        if not size:
            return
        status, complaint = self._call(f"sc_receive {size} {receiver}", payload)
        if status != "0" and not _FOLDER_NOT_OURS.fullmatch(complaint):
            raise SandboxError(f"The sandbox could not {purpose}: {complaint}")

    def _call(self, line: str, payload: IO[bytes] | None = None) -> tuple[str, str]:
        output = HeadAndTail(8000)
        with self._talking() as shell:
            return shell.call(line, output.write, payload), output.text()

    def _check(self) -> None:
        if self._closed:
            raise SandboxError("The sandbox was closed.")
        if self._failure:
            raise self._failure

    @contextlib.contextmanager
    def _talking(self) -> Iterator[Shell]:
        self._check()
        assert self._shell
        try:
            yield self._shell
        except Lost as lost:
            self._check()
            self._failure = self._diagnose(lost.silent)
            self._check()
        except BaseException:
            self._failure = SandboxError("An earlier call to the sandbox was cut short.")
            raise


def hosts_file(spec: SandboxSpec) -> str:
    """An /etc/hosts in which the sandbox's own name and those of its services lead to localhost."""
    names = " ".join(["localhost", "sandbox", *(service.name for service in spec.services)])
    return f"127.0.0.1 {names}\n::1 localhost\n"


def _joined(repository: Layer, files: Layer) -> Layer:
    """Two archives as one, since starting `tar` costs more than a small task's files do."""
    with repository.open() as first, files.open() as second:
        members = first.read().rstrip(b"\0")  # its end mark goes; its last file is text
        data = members + bytes(-len(members) % tarfile.BLOCKSIZE) + second.read()
    return replace(files, size=len(data), open=lambda: io.BytesIO(data))


def _exports(variables: Mapping[str, str]) -> str:
    for name in variables:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise SandboxError(f"`{name}` cannot be a variable's name in a sandbox. Use letters, digits and `_`.")
    return "".join(f"export {name}={quote(value)}\n" for name, value in variables.items())
