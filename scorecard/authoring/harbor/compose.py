"""A Harbor task's Compose file as `services`. It can come only if the other containers are plain images."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from scorecard.authoring.harbor.settings import Unsupported
from scorecard.errors import SuiteError
from scorecard.records import Json
from scorecard.suite.document import Document

_ALL_TEXT = {"type": ["string", "null"], "items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"}}
_CARRIED = ("image", "environment", "command", "healthcheck")
# Every service is at localhost, is started once, and has the task's limits.
_NO_EFFECT = (
    *("ports", "expose", "depends_on", "restart", "networks", "container_name", "hostname", "labels", "logging"),
    *("pull_policy", "tmpfs", "shm_size", "mem_limit", "cpus", "deploy", "init", "stop_grace_period"),
)
_VARIABLE = re.compile(r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<name>\w+)(?::?-(?P<default>[^}]*)|[^}]*)\})")
_READY_TIMEOUT = "3m"


@dataclass
class Composed:
    """What a Compose file adds to a task. `env` is for the task's own container, which Harbor calls `main`."""

    services: Json = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_compose(text: str) -> Composed:
    """Translate a Compose file, or raise Unsupported with what stands in the way."""
    composed = Composed()
    try:
        containers = dict(Document(text, "the Compose file", _ALL_TEXT).data["services"].items())
        main = containers.pop("main", None) or {}
        composed.env = _variables(main, composed.notes)
        unused = [f"`{key}`" for key in main if key not in ("environment", "depends_on")]
        for name, keys in containers.items():
            composed.services[name] = _service(name, keys or {}, composed.notes)
    except (SuiteError, TypeError, LookupError, AttributeError) as error:
        raise Unsupported("It has a Compose file whose services cannot be read.") from error
    if unused:
        composed.notes.append(f"What its Compose file sets for the container is not applied: {', '.join(unused)}.")
    images = [service["image"] for service in composed.services.values() if "command" not in service]
    if len(set(images)) < len(images):
        raise Unsupported("It runs one image twice beside its own, and two servers cannot share a port of localhost.")
    return composed


def _service(name: str, keys: Json, notes: list[str]) -> Json:
    obstacles = [
        f"`{key}`" for key in keys if key not in (*_CARRIED, *_NO_EFFECT, "volumes") and not key.startswith("x-")
    ]
    if any(_is_shared(volume) for volume in keys.get("volumes") or ()):
        obstacles.append("`volumes`")
    if obstacles or not keys.get("image"):
        why = f"has {', '.join(obstacles)}" if obstacles else "has no `image`"
        raise Unsupported(f"It needs a container beside its own that is more than an image: {name} {why}.")
    service: Json = {"image": _filled(keys["image"], notes)}
    if command := keys.get("command"):
        service["command"] = _command(command, notes)
    if variables := _variables(keys, notes):
        service["env"] = variables
    if ready := _ready(keys.get("healthcheck") or {}, notes):
        service |= {"ready": ready, "timeout": _READY_TIMEOUT}
    else:
        notes.append(f"The service {name} has no health check, so nothing waits for it. Give it a `ready`.")
    if keys.get("volumes"):
        notes.append(f"The service {name} keeps its data to itself: its `volumes` are not shared.")
    return service


def _is_shared(volume: Any) -> bool:
    """Whether a volume brings files from outside, as against being a place for the service's own data."""
    if isinstance(volume, dict):
        return volume.get("type") == "bind"
    return ":" in volume and volume.startswith((".", "/", "~", "$"))


def _command(written: str | list[str], notes: list[str]) -> str:
    """Compose gives a command to no shell, so each word is quoted."""
    if isinstance(written, list):
        return shlex.join(_filled(word, notes) for word in written)
    try:
        return shlex.join(shlex.split(_filled(written, notes)))
    except ValueError as error:
        raise Unsupported(f"Its Compose file has a `command` that cannot be read: {error}.") from error


def _ready(check: Json, notes: list[str]) -> str | None:
    test = check.get("test")
    if not test or check.get("disable") == "true":
        return None
    if isinstance(test, str):
        return _filled(test, notes)
    if test[0] == "CMD-SHELL":
        return _filled(" ".join(test[1:]), notes)
    return _command(test[1:], notes) if test[0] == "CMD" else None


def _variables(keys: Json, notes: list[str]) -> dict[str, str]:
    written = keys.get("environment") or {}
    if isinstance(written, list):
        written = dict(line.split("=", 1) for line in written if "=" in line)
    return {name: _filled(value, notes) for name, value in written.items() if value is not None}


def _filled(text: str, notes: list[str]) -> str:
    """A text with Compose's variables as they are on a host that sets none."""

    def fill(match: re.Match[str]) -> str:
        name = match["bare"] or match["name"]
        if not name:
            return "$"
        if match["default"] is None:
            notes.append(f"Its Compose file asks for the host's {name}, which no sandbox gets. It is left empty.")
        return match["default"] or ""

    return _VARIABLE.sub(fill, text)
