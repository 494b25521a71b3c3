"""The `services` key: its checks, its record, and its part in the stimulus."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from scorecard.records import Json, Service

# Redis keeps its data where it was started. Among the agent's changes, that would reach the check's fresh server.
_DATA_FILES = ("/dump.rdb", "/temp-*.rdb", "/appendonly.aof", "/appendonlydir")


def service_problems(written: Json) -> Iterator[str]:
    """What the schema cannot say is wrong with some services."""
    for name, keys in written.items():
        if not keys.get("image") and not keys.get("command"):
            yield f"the service `{name}` needs an `image` or a `command`."
        elif keys.get("image") and keys.get("command"):
            try:
                shlex.split(keys["command"])
            except ValueError:
                yield f"the `command` of the service `{name}` has a quotation that is not closed."


def read_services(written: Json) -> tuple[Service, ...]:
    """The services in the order in which they were written."""
    return tuple(Service(name=name, **keys) for name, keys in written.items())


def data_files(services: tuple[Service, ...]) -> tuple[str, ...]:
    """Globs of what services are known to keep in the task's folder, which is no part of the agent's work."""
    if all(service.image for service in services):
        return ()
    return _DATA_FILES
