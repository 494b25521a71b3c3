"""What an engine keeps between runs: pulled and built images, and volumes of tools."""

from __future__ import annotations

import contextlib
import re
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import docker.errors
import docker.utils

from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import Layer, Progress, chunks
from scorecard.sandbox.backend import alone, key_of
from scorecard.sandbox.box import TOOLS, tar_of
from scorecard.sandbox.engine import asking
from scorecard.sandbox.owner import Owner
from scorecard.sandbox.packages import proxies
from scorecard.text import last_lines

REPOSITORY = "scorecard-cache"
_VOLUME_LABEL = "scorecard.tools"
_COMPLETE = ".complete"


class Images:
    def __init__(self, api: Any) -> None:
        self._api = api
        self._settings: dict[str, dict[str, Any]] = {}
        self._filled: set[str] = set()

    def settings(self, image: str) -> dict[str, Any]:
        """Its USER, VOLUMEs and the like."""
        if image not in self._settings:
            self._settings[image] = self._api.inspect_image(image)["Config"] or {}
        return self._settings[image]

    def find(self, name: str) -> str | None:
        with asking(f"look up the image {name}"):
            try:
                return str(self._api.inspect_image(name)["Id"])
            except docker.errors.NotFound:
                return None

    def pull(self, image: str, progress: Progress) -> str:
        try:
            if found := self.find(image):
                return found
            with alone(key_of("pull", image)), asking(f"pull {image}"):
                if not self.find(image):
                    progress(f"Pulling {image}")
                    repository, tag = docker.utils.parse_repository_tag(image)
                    _follow_pull(image, self._api.pull(repository, tag or "latest", stream=True, decode=True), progress)
                return str(self._api.inspect_image(image)["Id"])
        except SandboxError as error:
            remedy = "Check the name, your network and `docker login`, or choose another image with --image."
            raise UsageError(f"{error}\n{remedy}") from error

    def build(self, context: Layer, dockerfile: str, progress: Progress, *, on_host_network: bool) -> str:
        key = key_of("build", context.key, dockerfile)
        name = f"{REPOSITORY}:{key}"
        with alone(key):
            if found := self.find(name):
                return found
            log: deque[str] = deque(maxlen=50)
            with context.open() as archive, asking(f"build {dockerfile}"):
                try:
                    for event in self._api.build(
                        fileobj=archive,
                        custom_context=True,
                        dockerfile=dockerfile,
                        tag=name,
                        rm=True,
                        forcerm=True,
                        decode=True,
                        network_mode="host" if on_host_network else None,
                        buildargs=proxies() if on_host_network else None,
                    ):
                        log.append(text := event.get("stream") or event.get("error") or "")
                        if text.lower().startswith("step "):
                            progress(f"Building {dockerfile}: {text.strip()}")
                except docker.errors.APIError as error:
                    log.append(str(error.explanation))
            if found := self.find(name):
                return found
        output = re.sub(r"\x1b\[[\d;]*m", "", "".join(log))
        hint = "" if on_host_network else "\nIf it could not reach the network, try --setup-network host."
        raise UsageError(f"{dockerfile} did not build:\n{last_lines(output)}{hint}")

    def tools_volume(self, layer: Layer, image: str) -> str:
        """The name of a volume with the layer's files. Its last file says that it is whole."""
        key = key_of("tools", layer.key)
        name = f"{REPOSITORY}-{key}"
        with alone(key), asking("store the agent's programs"):
            if not self._has(name):
                self._api.create_volume(name, labels={_VOLUME_LABEL: key})
            elif name in self._filled:
                return name
            config = {"Image": image, "Entrypoint": ["/bin/sh"], "Labels": Owner.current().labels}
            host = {"Binds": [f"{name}:{TOOLS}"], "NetworkMode": "none"}
            holder = self._api.create_container_from_config(config | {"HostConfig": host})["Id"]
            try:
                try:
                    list(self._api.get_archive(holder, f"{TOOLS}/{_COMPLETE}")[0])
                except docker.errors.NotFound:
                    with layer.open() as archive:
                        self._api.put_archive(holder, TOOLS, chunks(archive))
                    self._api.put_archive(holder, TOOLS, tar_of({_COMPLETE: b""}))
            finally:
                self._api.remove_container(holder, force=True, v=True)
            self._filled.add(name)
        return name

    def _has(self, volume: str) -> bool:
        try:
            return bool(self._api.inspect_volume(volume))
        except docker.errors.NotFound:
            return False

    def remove_all(self) -> int:
        """The engine refuses to remove what a container is using, and that is left."""
        removed = 0
        with asking("remove cached images and volumes"):
            for image in sorted(self._api.images(), key=lambda image: -image["Created"]):
                for tag in image.get("RepoTags") or ():
                    if tag.rpartition("/")[2].startswith(f"{REPOSITORY}:"):
                        with contextlib.suppress(docker.errors.APIError):
                            self._api.remove_image(tag)
                            removed += 1
            for volume in self._api.volumes(filters={"label": _VOLUME_LABEL})["Volumes"] or ():
                with contextlib.suppress(docker.errors.APIError):
                    self._api.remove_volume(volume["Name"])
                    removed += 1
        return removed


def _follow_pull(image: str, events: Iterable[dict[str, Any]], progress: Progress) -> None:
    sizes: dict[str, tuple[int, int]] = {}
    shown = float("-inf")
    for event in events:
        if "error" in event:
            raise SandboxError(f"The engine could not pull {image}: {event['error']}")
        detail = event.get("progressDetail") or {}
        if event.get("status") == "Downloading" and detail.get("total"):
            sizes[event["id"]] = detail.get("current", 0), detail["total"]
            if time.monotonic() - shown > 2:
                shown = time.monotonic()
                done, total = (sum(column) / 1e6 for column in zip(*sizes.values(), strict=True))
                progress(f"Pulling {image}: {done:,.0f} of {total:,.0f} MB")
