"""Builds through an engine's BuildKit, which the Python client has no option for.

Only the engine's API is used, so no `docker` command or plugin has to be installed. Its progress comes as protocol
buffers, of which the steps' names and their output are read.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping
from typing import IO, Any

import docker.errors
from docker.utils.json_stream import json_stream

from scorecard.protocols import chunks
from scorecard.records import Json

# Fields of moby.buildkit.v1.StatusResponse, then of its Vertex and its VertexLog.
_STEPS, _LOGS = 1, 3
_NAME, _STARTED = 3, 5
_OUTPUT = 4


def build_with_buildkit(
    api: Any, context: IO[bytes], settings: Mapping[str, str | None], variables: Mapping[str, str]
) -> Iterator[Json]:
    """Build, and give events like the classic builder's: a `stream` of text, or an `error`."""
    query = {**settings, "version": "2", "buildargs": json.dumps(variables)}
    address = f"{api.base_url}/v{api.api_version}/build"
    headers = {"Content-Type": "application/x-tar"}
    with api.post(address, params=query, data=chunks(context), headers=headers, stream=True, timeout=None) as response:
        if not response.ok:
            raise docker.errors.APIError("The build was refused.", response, response.text)
        named: set[bytes] = set()
        events: Iterator[Any] = json_stream(response.iter_content(None))
        for event in events:
            if event.get("id") == "moby.buildkit.trace":
                for text in _trace(base64.b64decode(event.get("aux") or ""), named):
                    yield {"stream": text.decode("utf-8", "replace")}
            elif "error" in event:
                yield event


def _trace(status: bytes, named: set[bytes]) -> Iterator[bytes]:
    """The name of each step when it starts, and what steps print."""
    for number, value in _fields(status):
        if number == _LOGS:
            yield dict(_fields(value)).get(_OUTPUT, b"")
        elif number == _STEPS:
            step = dict(_fields(value))
            name = step.get(_NAME, b"[internal]")
            if _STARTED in step and name not in named and not name.startswith(b"[internal]"):
                named.add(name)
                yield b"Step " + name + b"\n"


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The fields of a protocol buffer that hold bytes, by number. These messages have only those and integers."""
    position = 0
    while position < len(message):
        tag, position = _integer(message, position)
        value, position = _integer(message, position)
        if tag & 7 == 2:
            yield tag >> 3, message[position : position + value]
            position += value


def _integer(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    return 0, len(message)
