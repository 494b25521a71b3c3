"""No isolation: commands run as the user, in temporary folders, with a clean environment."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from scorecard.errors import SandboxCrashed, SandboxError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox.host import reaper
from scorecard.sandbox.host.backend import HostBackend, HostSandbox
from scorecard.sandbox.host.ports import SHARED_PORTS


class LocalBackend(HostBackend):
    name = "local"
    fixed_paths = False

    def __str__(self) -> str:
        return "this machine, as you"

    def warnings(self, spec: SandboxSpec) -> list[str]:
        found = ["The local backend isolates nothing: commands can reach your files and use all memory and CPUs."]
        if not spec.network and not spec.for_setup:
            found.append("The local backend cannot cut the network.")
        if spec.workdir:
            found.append(f"The local backend cannot put the task at {spec.workdir}; it uses a temporary folder.")
        if spec.services:
            found.append(SHARED_PORTS)
        return found

    def _sandbox(self, spec: SandboxSpec) -> LocalSandbox:
        return LocalSandbox(self, spec)


class LocalSandbox(HostSandbox):
    def boot(self) -> None:
        self._make_folders("run")
        self.workdir, self.home, self._run_folder = (str(self._root / name) for name in ("work", "home", "run"))
        self.tools = str(self._root / "tools")
        if self.spec.tools:
            self.tools = str(self._backend.unpacker.unpack(self.spec.tools).folder)
        self._launch()
        self._survey(own_processes=False)
        self._shell_pid = int(self._call("sc_say $$")[0])
        self._fill(*self._task_files(), (self.spec.home, self.home))

    @property
    def _has_network(self) -> bool:
        return True

    def _end(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def end_processes(self) -> None:
        assert self._process
        self._call("sc_say 0")  # the last call's pipe has been let go by now, and the shell starts nothing more
        services = set(map(int, self._spared))
        if not reaper.kill_family(self._process.pid, self._root.name, self._shell_pid, services):
            raise SandboxCrashed("A command left processes that cannot be ended.")

    def _list_processes(self) -> list[str]:
        assert self._process
        return [str(pid) for pid in reaper.descendants({self._process.pid}, self._root.name) - {self._shell_pid}]

    def _wrap(self, command: Sequence[str], *, on_terminal: bool = False) -> list[str]:
        return list(command) if on_terminal else [sys.executable, "-I", "-S", reaper.__file__, *command]

    def _environment(self) -> dict[str, str]:
        return super()._environment() | {"TMPDIR": str(self._root / "tmp"), reaper.MARKER: self._root.name}

    def _diagnose(self, silent: bool) -> SandboxError:
        status = self._exit_status(0 if silent else 5)
        if status is not None and status < 0:
            return SandboxError("The sandbox was killed from outside.")
        return SandboxCrashed("A command killed or stopped the sandbox's shell.")
