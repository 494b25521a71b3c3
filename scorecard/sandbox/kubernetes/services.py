"""A service with an image, as a sidecar in the sandbox's pod. The pod's containers share localhost."""

from __future__ import annotations

import contextlib

from scorecard.errors import SandboxError
from scorecard.protocols import Output
from scorecard.records import Json, Service
from scorecard.sandbox.kubernetes.cluster import Cluster, Refusal
from scorecard.sandbox.services import KEPT_LOG, RunningService, answer_of

_LOG_LINES = 2000
# What the kubelet sends as the log of a container that it has removed, as it does once the next one has ended too.
_LOG_IS_GONE = "unable to retrieve container logs for "


class SidecarService(RunningService):
    def __init__(self, service: Service, cluster: Cluster, pod: str, container: str) -> None:
        super().__init__(service)
        self._cluster = cluster
        self._pod = pod
        self._container = container

    def ask(self, command: str, timeout: float) -> Output:
        words = ["/bin/sh", "-c", f"exec </dev/null\n{command}"]
        try:
            stream = self._cluster.stream(self._pod, "exec", container=self._container, command=words, stderr="true")
        except Refusal as refusal:
            if refusal.status in (401, 403):
                raise
            return Output(126, str(refusal).encode())  # the container is not running
        return answer_of(stream, timeout, stream.exit_code)

    def ending(self) -> str | None:
        status = self._status()
        # The kubelet starts a sidecar again, but what the service held is gone.
        ended = status.get("lastState", {}).get("terminated") or status.get("state", {}).get("terminated")
        return f"exited {ended['exitCode']}" if ended else None

    def log(self) -> str:
        query = {"container": self._container, "tailLines": _LOG_LINES}
        try:
            if self._status().get("restartCount"):
                with contextlib.suppress(Refusal):
                    previous = self._read(query | {"previous": "true"})
                    if not previous.startswith(_LOG_IS_GONE):
                        return previous
            return self._read(query)
        except SandboxError as error:
            return f"[Its log could not be read. {error}]"

    def _read(self, query: Json) -> str:
        return Output(0, self._cluster.request("GET", f"pods/{self._pod}/log", **query)).text(KEPT_LOG)

    def _status(self) -> Json:
        statuses = self._cluster.ask("GET", f"pods/{self._pod}")["status"].get("initContainerStatuses", ())
        return next((each for each in statuses if each["name"] == self._container), {})
