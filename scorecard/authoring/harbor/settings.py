"""A Harbor task.toml as task keys. Every setting is carried over, named in a note, or refuses the task."""

from __future__ import annotations

import math
import posixpath
import re
from typing import Any

from scorecard.records import Json

MAX_STEPS = 500  # Harbor limits time alone, so the usual 50 would end its long tasks early
_HOST_VARIABLE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}", re.DOTALL)
_NO_EFFECT = ("schema_version", "version", "task", "metadata", "source", "environment.build_timeout_sec")
_REFUSALS = {
    "steps": "It has several steps, and a task here has one prompt.",
    "environment.gpus": "It needs a GPU.",
    "environment.tpu": "It needs a TPU.",
    "environment.mcp_servers": "It needs MCP servers.",
}


def _one_line(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _whole_if_possible(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Unsupported(Exception):
    """The task cannot be imported, or would not be the same task."""


class Settings:
    """Turns a task.toml into task keys.

    Each method takes the settings that it carries over. `finish` names the rest.
    """

    def __init__(self, config: Json) -> None:
        self.notes: list[str] = []
        self._left: Json = {}
        for name, value in config.items():
            if name in ("agent", "verifier", "environment", "solution") and isinstance(value, dict):
                self._left |= {f"{name}.{key}": each for key, each in value.items()}
            else:
                self._left[name] = value
        for key, reason in _REFUSALS.items():
            if self._left.pop(key, None):
                raise Unsupported(reason)
        if self._take("environment.os", str, "linux").lower() != "linux":
            raise Unsupported("It needs a container that is not Linux.")

    def _take(self, key: str, kind: Any, default: Any = None) -> Any:
        value = self._left.pop(key, default)
        unusable = isinstance(value, int | float) and not (abs(value) < 10**12 and math.isfinite(value))
        if value is not default and (not isinstance(value, kind) or unusable):
            raise Unsupported(f"task.toml: `{key}` cannot be {value!r:.60}.")
        return value

    def labels(self) -> Json:
        """The keys `area` and `title`."""
        category = self._take("metadata", dict, {}).get("category")
        description = self._take("task", dict, {}).get("description")
        return {"area": _one_line(category) or "general", "title": _one_line(description)[:200] or None}

    def image(self) -> str | None:
        return str(self._take("environment.docker_image", str, "")) or None

    def separate_verifier(self) -> bool:
        mode, own = self._take("verifier.environment_mode", str), self._take("verifier.environment", dict)
        return mode == "separate" or own is not None

    def workdir(self, dockerfile: str) -> str:
        """The folder that task.toml names, or else the last stage of the Dockerfile."""
        folder = ""
        stages: dict[str, str] = {}
        stage = ""
        for word, rest in re.findall(r"(?im)^[ \t]*(FROM|WORKDIR)[ \t]+(\S.*)$", dockerfile):
            if word.upper() == "FROM":
                base, *alias = [each for each in rest.lower().split() if not each.startswith("--")] or [""]
                folder, stage = stages.get(base, ""), "".join(alias[1:])
            else:
                folder = posixpath.join(folder or "/", rest.strip().strip("\"'"))
            stages[stage] = folder
        folder = posixpath.normpath(self._take("environment.workdir", str) or folder or "/")
        if folder.strip("/") and "$" not in folder:
            return str(folder)
        self.notes.append("It names no usable working folder, so /app is used. Set `workdir` if that is wrong.")
        return "/app"

    def variables(self, section: str) -> dict[str, str]:
        """The `env` of a section, as it is on a host that sets no variable."""
        variables = {}
        for name, value in self._take(f"{section}.env", dict, {}).items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not isinstance(value, str) or "\0" in value:
                raise Unsupported(f"task.toml: `{section}.env` cannot set {name!r:.60} to {value!r:.60}.")
            if host := _HOST_VARIABLE.fullmatch(value):
                instead = "It is left unset." if host[2] is None else "Its default is used."
                self.notes.append(
                    f"`{section}.env.{name}` asks for the host's {host[1]}, which no sandbox gets. {instead}"
                )
                value = host[2]
            if value is not None:
                variables[name] = value
        return variables

    def limits(self) -> Json:
        """The keys for the network, the variables, the resources and the times."""
        timeout, megabytes = self._take("agent.timeout_sec", int | float), self._take("environment.memory_mb", int)
        older_memory = self._take("environment.memory", str)
        if timeout is None:
            self.notes.append("It gives the agent unlimited time. Here it has the default `timeout`.")
        keys = {
            "network": self._network(),
            "env": self.variables("environment") or None,
            "cpus": self._take("environment.cpus", int | float),
            "memory": f"{megabytes}m" if megabytes else older_memory,
            "timeout": timeout,
            "command_timeout": min(timeout or 600, 600),
            "verify_timeout": self._take("verifier.timeout_sec", int | float, 600),
            "max_steps": MAX_STEPS,
        }
        return {key: _whole_if_possible(value) for key, value in keys.items()}

    def _network(self) -> bool:
        usual = "public" if self._take("environment.allow_internet", bool, True) else "no-network"
        usual = self._take("environment.network_mode", str, usual)
        agent, verifier = (self._take(f"{phase}.network_mode", str, usual) for phase in ("agent", "verifier"))
        if agent == "public":
            self.notes.append("Its sandbox has the network, as in Harbor.")
        elif agent != "no-network":
            self.notes.append(f"The network mode `{agent}` has no equivalent, so the sandbox has no network.")
        if verifier != agent:
            self.notes.append(f"Its tests get the agent's network, where Harbor gives them `{verifier}`.")
        return bool(agent == "public")

    def finish(self) -> list[str]:
        """Return all the notes, with one for the settings that nothing took."""
        if left := [f"`{key}`" for key, value in self._left.items() if key not in _NO_EFFECT and value not in ([], {})]:
            self.notes.append(f"Not carried over from task.toml: {', '.join(left)}.")
        self._left.clear()
        return self.notes
