"""A service in a container of its own, which shares the sandbox's network and so is at localhost."""

from __future__ import annotations

import shlex
from typing import Any

import docker.errors

from scorecard.errors import SandboxError, ServiceError
from scorecard.protocols import Output
from scorecard.records import Json, Service
from scorecard.sandbox.docker.engine import ATTACHED, EngineStream, asking, attach
from scorecard.sandbox.docker.platforms import chosen_platform
from scorecard.sandbox.owner import Owner
from scorecard.sandbox.services import REPORT_EXIT, Recording, RunningService, answer_of, arguments_of

# When the runner dies, this shell's input ends. It then ends the service, and the engine removes the container.
_TETHER = f'exec 3<&0; (read -r _ <&3; kill -9 -1) & "$@" </dev/null 3<&-; {REPORT_EXIT}'


class ContainerService(RunningService):
    def __init__(self, service: Service, api: Any, container: str) -> None:
        super().__init__(service)
        self.container = container
        self._api = api
        self._has_shell = True
        self._stream: EngineStream | None = None
        self._recording: Recording | None = None

    def start(self, image: str, settings: Json, sandbox: str, limits: Json) -> None:
        """Start it beside the container `sandbox`. `settings` are those of the image."""
        program = [*(settings.get("Entrypoint") or ()), *(arguments_of(self.service) or settings.get("Cmd") or ())]
        if not program:
            raise ServiceError(f"The image of the service `{self.service.name}` has no command. Give it a `command`.")
        host = {
            **limits,
            "NetworkMode": f"container:{sandbox}",
            "AutoRemove": True,
            "Init": False,
            "LogConfig": {"Type": "none"},
            "ShmSize": 256 << 20,  # PostgreSQL's parallel queries outgrow the usual 64 MB
        }
        config = {
            **ATTACHED,
            "Image": image,
            "Entrypoint": ["/bin/sh", "-c", _TETHER, "sh"],
            "Cmd": program,
            "Env": [f"{name}={value}" for name, value in self.service.env.items()],
            "Healthcheck": {"Test": ["NONE"]},
            "Labels": Owner.current().labels,
            "HostConfig": host,
        }
        try:
            with asking(f"start the service `{self.service.name}`"):
                self._start(config, sandbox)
        except SandboxError as error:
            raise ServiceError(str(error)) from error

    def _start(self, config: Json, sandbox: str) -> None:
        try:
            self._run(config)
        except docker.errors.APIError as error:
            if "/bin/sh" not in str(error.explanation):
                raise
            # With no shell to tether it, it joins the sandbox's processes, which all end when the sandbox does.
            self._has_shell = False
            self.container += "-bare"
            host = config["HostConfig"] | {"PidMode": f"container:{sandbox}"}
            self._run(config | {"Entrypoint": config["Cmd"][:1], "Cmd": config["Cmd"][1:], "HostConfig": host})

    def _run(self, config: Json) -> None:
        self.disconnect()
        self._api.create_container_from_config(config, self.container, chosen_platform(None))
        self._stream = attach(self._api, self.container)
        self._recording = Recording(self._stream)
        self._api.start(self.container)

    def ask(self, command: str, timeout: float) -> Output:
        # It waits for a line, since output that came with the HTTP headers would be lost in the client's buffer.
        words = ["/bin/sh", "-c", f"read -r _; exec </dev/null\n{command}"] if self._has_shell else shlex.split(command)
        with asking(f"run `ready` in the service `{self.service.name}`"):
            try:
                process = self._api.exec_create(self.container, words, stdin=True)["Id"]
                stream = EngineStream(self._api.exec_start(process, socket=True))
                if self._has_shell:
                    stream.send(b"\n")
                return answer_of(stream, timeout, lambda: self._exit_status(process))
            except (docker.errors.APIError, SandboxError) as error:  # the container has just ended
                return Output(126, str(getattr(error, "explanation", error)).encode())

    def _exit_status(self, process: str) -> int:
        status = self._api.exec_inspect(process)["ExitCode"]
        return 126 if status is None else int(status)

    def ending(self) -> str | None:
        if not self._recording:
            return "did not start"
        if (status := self._recording.exit_status()) is not None:
            return f"exited {status}"
        return "ended" if self._recording.is_over.is_set() else None

    def log(self) -> str:
        return self._recording.text() if self._recording else ""

    def disconnect(self) -> None:
        """Cut its tether, which ends it."""
        if self._stream:
            self._stream.close()
