"""A service that is a command inside the sandbox, which every backend can run."""

from __future__ import annotations

from shlex import join

from scorecard.protocols import Output, Sandbox
from scorecard.records import Service
from scorecard.sandbox.services import REPORT_EXIT, Recording, RunningService


class CommandService(RunningService):
    def __init__(self, service: Service, sandbox: Sandbox, shell: str) -> None:
        super().__init__(service)
        self._sandbox = sandbox
        variables = [f"{name}={value}" for name, value in service.env.items()]
        command = join(["env", *variables, shell, "-c", service.command or ""])
        # The last `read` holds the output open for a server that has put itself in the background.
        self._recording = Recording(sandbox.spawn(f"{command} </dev/null 2>&1; {REPORT_EXIT}; read -r _"))

    def ask(self, command: str, timeout: float) -> Output:
        return self._sandbox.exec(command, timeout=timeout, env=self.service.env)

    def ending(self) -> str | None:
        # Status 0 is how `pg_ctl start` and the like end, with their server running.
        if status := self._recording.exit_status():
            return f"exited {status}"
        return "was killed" if self._recording.is_over.is_set() else None

    def log(self) -> str:
        return self._recording.text()
