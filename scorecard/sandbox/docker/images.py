"""What an engine keeps between runs: pulled and built images, and volumes of tools."""

from __future__ import annotations

import contextlib
import io
import posixpath
import re
import tarfile
import tempfile
import time
from collections import deque
from collections.abc import Iterable
from typing import IO, Any

import docker.errors
import docker.utils

from scorecard.errors import SandboxError, UsageError
from scorecard.files.tar import tar_of
from scorecard.protocols import Layer, Progress, chunks
from scorecard.sandbox.backend import alone, key_of
from scorecard.sandbox.control.sandbox import OWN_FOLDER, TOOLS
from scorecard.sandbox.docker.engine import asking
from scorecard.sandbox.owner import Owner
from scorecard.sandbox.packages import package_settings, proxies
from scorecard.util.text import last_lines, without_colours

REPOSITORY = "scorecard-cache"
_VOLUME_LABEL = "scorecard.tools"
_BUILD_SETTINGS = f"{OWN_FOLDER}/build"
# A comment, or a line with those that its backslashes join to it, among which may be comments and empty ones.
_INSTRUCTION = re.compile(rb"[ \t]*#.*\n?|(?:.*\\[ \t\r]*\n(?:[ \t\r]*(?:#.*)?\n)*)*.*\n?")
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
            with context.open() as archive, asking(f"build {dockerfile}"), contextlib.ExitStack() as stack:
                variables: dict[str, str] = {}
                if on_host_network:
                    variables, files = package_settings(_BUILD_SETTINGS)
                    lines = f"COPY --from={self._holding(files)} / {_BUILD_SETTINGS}/\n" if files else ""
                    lines += "".join(f"ARG {name}\n" for name in variables if name not in proxies())
                    archive = _amended(archive, dockerfile, lines, stack.enter_context(tempfile.TemporaryFile()))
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
                        buildargs=variables,
                    ):
                        log.append(text := event.get("stream") or event.get("error") or "")
                        if text.lower().startswith("step "):
                            progress(f"Building {dockerfile}: {text.strip()}")
                except docker.errors.APIError as error:
                    log.append(str(error.explanation))
            if found := self.find(name):
                return found
        output = without_colours("".join(log))
        hint = "" if on_host_network else "\nIf it could not reach the network, try --setup-network host."
        raise UsageError(f"{dockerfile} did not build:\n{last_lines(output)}{hint}")

    def _holding(self, files: dict[str, bytes]) -> str:
        """The id of an image with only these files. In the context, `COPY . .` would pick them up."""
        name = f"{REPOSITORY}:{key_of('settings', files)}"
        if not self.find(name):
            self._api.import_image_from_data(tar_of(files).read(), name)
        return str(self._api.inspect_image(name)["Id"])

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


def _amended(context: IO[bytes], dockerfile: str, lines: str, sink: IO[bytes]) -> IO[bytes]:
    """A copy of a build's context in which each stage of the Dockerfile begins with some more lines."""

    def amend(instruction: re.Match[bytes]) -> bytes:
        is_stage = re.match(rb"(?i)(\xef\xbb\xbf)?\s*FROM\s", instruction[0])
        return instruction[0] + (b"\n" + lines.encode() if is_stage else b"")

    with tarfile.open(fileobj=context, mode="r|") as old, tarfile.open(fileobj=sink, mode="w") as new:
        for member in old:
            content = old.extractfile(member) if member.isfile() else None
            if content and posixpath.normpath(member.name) == posixpath.normpath(dockerfile):
                text = _INSTRUCTION.sub(amend, content.read())
                member.size, content = len(text), io.BytesIO(text)
            new.addfile(member, content)
    sink.seek(0)
    return sink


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
