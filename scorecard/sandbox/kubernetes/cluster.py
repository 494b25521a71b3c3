"""Requests and streams to the Kubernetes API server of the current context, within its namespace."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from scorecard.errors import SandboxError, UsageError
from scorecard.records import Json
from scorecard.sandbox.control.streams import for_two_threads

try:
    import websocket
    from kubernetes import client, config
    from kubernetes.stream.ws_client import create_websocket, get_websocket_url
except ImportError as missing:
    raise UsageError(
        "The kubernetes backend needs the Kubernetes client. Install scorecard with its `kubernetes` extra, "
        "or add the client with `pipx inject scorecard-runner kubernetes`."
    ) from missing

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_GROUPS = {"pods": "api/v1", "networkpolicies": "apis/networking.k8s.io/v1"}
_RETRIES = 5
_STDIN, _STDOUT, _STDERR, _STATUS, _RESIZE = range(5)


class Refusal(SandboxError):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"The cluster refused: {message}")
        self.status = status


class Cluster:
    def __init__(self) -> None:
        self._settings = client.Configuration()
        self._settings.connection_pool_maxsize = 64
        file = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not os.path.exists(file.split(os.pathsep)[0]):
                config.load_incluster_config(self._settings)
                self.namespace = _OWN_NAMESPACE.read_text(encoding="utf-8").strip()
            else:
                config.load_kube_config(file, client_configuration=self._settings, persist_config=False)
                self.namespace = config.list_kube_config_contexts(file)[1]["context"].get("namespace", "default")
        except Exception as error:  # the client lets YAML's and any other errors through
            reason = error if isinstance(error, config.ConfigException) else f"{file} cannot be read"
            raise UsageError(
                f"There is no usable Kubernetes context ({reason}). Set KUBECONFIG, or `kubectl config use-context`."
            ) from error
        # The client's own connections, with plain JSON: its models cost more to build than the requests do.
        self._http = client.rest.RESTClientObject(self._settings).pool_manager

    def ask(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        """Make a request whose answer is JSON."""
        return dict(json.loads(self.request(method, path, body, **query)))

    def request(
        self, method: str, path: str, body: Json | None = None, *, retries: int = _RETRIES, **query: Any
    ) -> bytes:
        """Make a request. A busy or restarting server is asked again, so a POST may be refused as its own repeat."""
        pause = 0.5
        while True:
            failure: SandboxError
            try:
                reply = self._http.request(
                    method,
                    self._url(path, query),
                    body=json.dumps(body) if body else None,
                    headers=self._headers() | {"Content-Type": "application/json"},
                    timeout=urllib3.Timeout(connect=10, read=60),
                    retries=False,
                )
            except (urllib3.exceptions.HTTPError, OSError) as error:
                failure = SandboxError(f"The cluster at {self._settings.host} does not answer: {_cause(error)}")
            else:
                if reply.status < 300:
                    return bytes(reply.data)
                failure = Refusal(reply.status, _message(reply.data))
                if reply.status != 429 and reply.status < 500:
                    raise failure
            if (retries := retries - 1) < 0:
                raise failure
            time.sleep(pause)
            pause *= 2

    def stream(self, pod: str, action: str, **query: Any) -> PodStream:
        """Connect to a process in a pod. `action` is attach or exec."""
        url = get_websocket_url(self._url(f"pods/{pod}/{action}", {"stdin": "true", "stdout": "true", **query}))
        headers = self._headers() | {"sec-websocket-protocol": "v4.channel.k8s.io"}
        try:
            return PodStream(create_websocket(self._settings, url, headers))
        except websocket.WebSocketBadStatusException as error:
            raise Refusal(error.status_code, _message(error.resp_body or b"")) from error
        except (websocket.WebSocketException, OSError) as error:
            raise SandboxError(f"Could not {action} the pod {pod}: {_cause(error)}") from error

    def close(self) -> None:
        self._http.clear()

    def _url(self, path: str, query: Mapping[str, Any]) -> str:
        group = _GROUPS[path.partition("/")[0]]
        address = f"{self._settings.host.rstrip('/')}/{group}/namespaces/{self.namespace}/{path}"
        return f"{address}?{urlencode(query, doseq=True)}" if query else address

    def _headers(self) -> dict[str, str]:
        """Asked for each time, since that is when the client renews a token."""
        return {each["key"]: each["value"] for each in self._settings.auth_settings().values() if each["value"]}


class PodStream:
    """The input and output of a process in a pod. Each message begins with the number of its channel."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._socket = connection.sock = for_two_threads(connection.sock)
        self._status = b""

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), 1 << 16):
            self._write(_STDIN, data[start : start + (1 << 16)])

    def resize(self, rows: int, columns: int) -> None:
        self._write(_RESIZE, json.dumps({"Height": rows, "Width": columns}).encode())

    def receive(self) -> bytes:
        with contextlib.suppress(websocket.WebSocketException, OSError, ValueError):
            while (frame := self._connection.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
                message: bytes = frame[1]
                if len(message) > 1 and message[0] in (_STDOUT, _STDERR):
                    return message[1:]
                if message[:1] == bytes([_STATUS]):
                    self._status += message[1:]
        return b""

    def exit_code(self) -> int:
        """The exit status of a process that has ended."""
        status = json.loads(self._status or b"{}")
        if status.get("status") == "Success":
            return 0
        for cause in status.get("details", {}).get("causes", ()):
            if cause.get("reason") == "ExitCode":
                return int(cause["message"])
        return 1

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _write(self, channel: int, data: bytes) -> None:
        try:
            self._connection.send_binary(bytes([channel]) + data)
        except (websocket.WebSocketException, OSError, ValueError) as error:
            raise SandboxError("The process in the sandbox no longer takes input.") from error


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body[:300].decode("utf-8", "replace")


def _cause(error: BaseException) -> str:
    return getattr(error.__cause__ or error, "strerror", None) or str(error)
