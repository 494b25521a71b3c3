"""The connection to a Docker or Podman engine."""

from __future__ import annotations

import contextlib
import os
import shlex
import struct
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import docker
import docker.credentials
import docker.errors
import urllib3.exceptions

from scorecard.errors import SandboxError, UsageError
from scorecard.sandbox.control.streams import SocketStream

_FAILURES = (docker.errors.DockerException, docker.credentials.StoreError, OSError, urllib3.exceptions.HTTPError)
# With these settings a container's input ends when the runner dies.
ATTACHED = dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True)
_HEADER = struct.Struct(">BxxxL")


def connect() -> Any:
    """The low-level client for DOCKER_HOST, else the current context, else Podman's usual sockets."""
    try:
        _refuse_ssh()
        return _open(os.environ)
    except (*_FAILURES, ValueError) as error:
        failure = error
    chosen = os.environ.get("DOCKER_HOST") or os.environ.get("DOCKER_CONTEXT")
    for folder in () if chosen else (os.environ.get("XDG_RUNTIME_DIR"), "/run"):
        if folder and os.path.exists(path := f"{folder}/podman/podman.sock"):
            with contextlib.suppress(*_FAILURES):
                return _open({"DOCKER_HOST": f"unix://{path}"})
    place = f" at {chosen}" if chosen else ""
    raise UsageError(f"No Docker engine answers{place} ({_cause(failure)}). {_remedy(failure)}")


def _remedy(failure: Exception) -> str:
    if sys.platform == "darwin":
        return (
            "Start Docker Desktop (`open -a Docker`) or OrbStack, or run `colima start` or `podman machine start`. "
            "If one of them is running, choose it with `docker context use`, or set DOCKER_HOST."
        )
    if "Permission denied" in str(failure):
        remedy = "Join the `docker` group (`sudo usermod -aG docker $USER`) and log in again"
    else:
        remedy = "Start Docker, or Podman's socket (`systemctl --user start podman.socket`), or set DOCKER_HOST"
    return f"{remedy}; or use --backend bubblewrap."


def _refuse_ssh() -> None:
    """The client's own way over SSH cannot carry a container's input and output at once."""
    address = os.environ.get("DOCKER_HOST") or docker.ContextAPI.kwargs_from_context().get("base_url", "")
    if not address.startswith("ssh://"):
        return
    destination = shlex.quote("ssh://" + address.removeprefix("ssh://").partition("/")[0])
    raise UsageError(
        f"scorecard cannot use an engine at an ssh:// address ({address}). Forward its socket, and name that:\n"
        f"    ssh -fNL ~/.docker/remote.sock:/var/run/docker.sock {destination}\n"
        "    export DOCKER_HOST=unix://$HOME/.docker/remote.sock"
    )


def greeting(api: Any) -> Mapping[str, str]:
    """The headers with which an engine answers a ping. They name its builder, and tell Podman from Docker."""
    headers: Mapping[str, str] = api.get(f"{api.base_url}/_ping", timeout=60).headers
    return headers


def _open(environment: Mapping[str, str]) -> Any:
    def client(version: str, timeout: int) -> Any:
        settings: dict[str, Any] = {"timeout": timeout, "max_pool_size": 64, "use_ssh_client": True}
        api = docker.from_env(environment=dict(environment), version=version, **settings).api
        # A proxy cannot carry an attached stream, and REQUESTS_CA_BUNDLE would replace the engine's own certificate.
        api.trust_env = False
        return api

    with contextlib.closing(client("1.41", 20)) as first:
        return client(first.version(api_version=False)["ApiVersion"], 600)


@contextlib.contextmanager
def asking(purpose: str) -> Iterator[None]:
    """Turn the client's errors into a SandboxError that says what the engine could not do."""
    try:
        yield
    except _FAILURES as error:
        raise SandboxError(f"The engine could not {purpose}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, docker.errors.APIError) and error.explanation:
        return str(error.explanation)
    while (inner := error.__cause__ or error.__context__) and not getattr(error, "strerror", None):
        error = inner
    return getattr(error, "strerror", None) or str(error)


def attach(api: Any, container: str) -> EngineStream:
    """The input and output of a container that was created with ATTACHED."""
    return EngineStream(api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}))


class EngineStream(SocketStream):
    """An attached process. Without a terminal, the engine sends its output in frames."""

    def __init__(self, attached: Any, *, framed: bool = True) -> None:
        super().__init__(getattr(attached, "_sock", attached))
        self._attached = attached  # it holds the HTTP response, whose end would close the socket
        self._framed = framed
        self._header = b""
        self._left = 0  # of the current frame

    def receive(self) -> bytes:
        if not self._framed:
            return super().receive()
        parts: list[bytes] = []
        while not parts and (data := super().receive()):
            at = 0
            while at < len(data):
                piece = data[at : at + (self._left or _HEADER.size - len(self._header))]
                at += len(piece)
                if self._left:
                    self._left -= len(piece)
                    parts.append(piece)
                elif len(header := self._header + piece) < _HEADER.size:
                    self._header = header
                else:
                    self._header, self._left = b"", _HEADER.unpack(header)[1]
        return b"".join(parts)

    def close(self) -> None:
        super().close()
        with contextlib.suppress(*_FAILURES, ValueError, AttributeError):
            self._attached._response.close()
