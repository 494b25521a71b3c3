"""Builds a task's Dockerfile: with BuildKit where the engine has it, and otherwise with the classic builder."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath
import re
import tarfile
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import docker.errors

from scorecard.errors import UsageError
from scorecard.protocols import Layer, Progress
from scorecard.records import Json
from scorecard.sandbox.backend import alone, key_of
from scorecard.sandbox.control.sandbox import OWN_FOLDER
from scorecard.sandbox.docker.buildkit import build_with_buildkit
from scorecard.sandbox.docker.dockerfile import first_heredoc, with_each_stage_opening
from scorecard.sandbox.docker.engine import asking, greeting
from scorecard.sandbox.docker.images import REPOSITORY, Images
from scorecard.sandbox.packages import package_settings, proxies
from scorecard.util.text import last_lines, without_colours

_SETTINGS_FOLDER = f"{OWN_FOLDER}/build"
_HEREDOC_BUILDAH = (1, 33)  # in Podman 4.8
# BuildKit fetches images only for a client that keeps a session with it. It names the one that it lacks.
_NO_SESSION = "no active sessions"
_LACKED_IMAGE = re.compile(rf"(?:^|metadata for )(\S+): {_NO_SESSION}", re.MULTILINE)


@dataclass(frozen=True)
class ImageBuilder:
    api: Any
    images: Images
    progress: Progress
    platform: str | None
    on_host_network: bool

    def build(self, context: Layer, dockerfile: str) -> str:
        """The id of the image, which is built only if these files have not been built before."""
        name = self._name(context, dockerfile)
        with alone(name.partition(":")[2]):
            if found := self.images.find(name):
                return found
            with asking(f"build {dockerfile}"):
                log = self._build(context, dockerfile, name)
            if found := self.images.find(name):
                return found
        hint = "" if self.on_host_network else "\nIf it could not reach the network, try --setup-network host."
        raise UsageError(f"{dockerfile} did not build:\n{last_lines(without_colours(log))}{hint}")

    def _name(self, context: Layer, dockerfile: str) -> str:
        parts = ["build", context.key, dockerfile]
        if self.platform:
            parts.append(self.platform)
        if first_heredoc(_read(context, dockerfile)):  # the first release may have kept an image with empty files
            parts.append("heredocs")
        return f"{REPOSITORY}:{key_of(*parts)}"

    def _build(self, context: Layer, dockerfile: str, name: str) -> str:
        """Try to make the image `name`, and return the end of the builder's output."""
        headers = greeting(self.api)
        if headers.get("Builder-Version") == "2" and os.environ.get("DOCKER_BUILDKIT") != "0":
            log = self._run(context, dockerfile, name, with_buildkit=True)
            pulled = set()
            while (lacked := _LACKED_IMAGE.search(log)) and lacked[1] not in pulled:
                pulled.add(lacked[1])
                self.images.pull_for_build(lacked[1], self.progress, self.platform)
                log = self._run(context, dockerfile, name, with_buildkit=True)
            if _NO_SESSION not in log:
                return log
        buildah = tuple(map(int, re.findall(r"\d+", headers.get("Libpod-Buildah-Version", ""))))
        if buildah < _HEREDOC_BUILDAH and (line := first_heredoc(_read(context, dockerfile))):
            raise UsageError(
                f"{dockerfile}:{line} has a heredoc, which this engine's builder cannot read and may leave empty. "
                "Use Docker 23 or later with BuildKit, or Podman 4.8 or later; or COPY a file in its place; or build "
                "the image yourself and name it in `image`."
            )
        return self._run(context, dockerfile, name, with_buildkit=False)

    def _run(self, context: Layer, dockerfile: str, name: str, *, with_buildkit: bool) -> str:
        log: deque[str] = deque(maxlen=50)
        with contextlib.ExitStack() as stack:
            archive = stack.enter_context(context.open())
            variables: dict[str, str] = {}
            if self.on_host_network:
                variables, lines = self._host_settings()
                archive = _amended(archive, dockerfile, lines, stack.enter_context(tempfile.TemporaryFile()))
            try:
                for event in self._events(archive, dockerfile, name, variables, with_buildkit):
                    text = event.get("stream") or event.get("error") or ""
                    log.append(text)
                    if text.lower().startswith("step "):
                        self.progress(f"Building {dockerfile}: {text.strip().splitlines()[0]}")
            except docker.errors.APIError as error:
                log.append(str(error.explanation))
        return "".join(log)

    def _events(
        self, archive: IO[bytes], dockerfile: str, name: str, variables: dict[str, str], with_buildkit: bool
    ) -> Iterator[Json]:
        network = "host" if self.on_host_network else None
        if with_buildkit:
            settings = {"t": name, "dockerfile": dockerfile, "networkmode": network, "platform": self.platform}
            return build_with_buildkit(self.api, archive, settings, variables)
        self.images.logins.drop_failing_helpers()
        events: Iterator[Json] = self.api.build(
            fileobj=archive,
            custom_context=True,
            dockerfile=dockerfile,
            tag=name,
            rm=True,
            forcerm=True,
            decode=True,
            network_mode=network,
            buildargs=variables,
            platform=self.platform,
        )
        return events

    def _host_settings(self) -> tuple[dict[str, str], str]:
        """This machine's package settings as a build's variables, and the lines that give them to a stage."""
        variables, files = package_settings(_SETTINGS_FOLDER)
        lines = []
        if files:  # from an image of their own, since `COPY . .` would pick them up from the context
            lines.append(f"COPY --from={self.images.holding(files, self.platform)} / {_SETTINGS_FOLDER}/\n")
        lines += [f"ARG {name}\n" for name in variables if name not in proxies()]
        return variables, "".join(lines)


def _is_named(member: tarfile.TarInfo, name: str) -> bool:
    return member.isfile() and posixpath.normpath(member.name) == posixpath.normpath(name)


def _read(context: Layer, dockerfile: str) -> bytes:
    with context.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if _is_named(member, dockerfile) and (content := archive.extractfile(member)):
                return content.read()
    return b""


def _amended(context: IO[bytes], dockerfile: str, lines: str, sink: IO[bytes]) -> IO[bytes]:
    """A copy of a build's context in which each stage of the Dockerfile begins with some more lines."""
    with tarfile.open(fileobj=context, mode="r|") as old, tarfile.open(fileobj=sink, mode="w") as new:
        for member in old:
            content = old.extractfile(member) if member.isfile() else None
            if content and _is_named(member, dockerfile):
                text = with_each_stage_opening(content.read(), lines.encode())
                member.size = len(text)
                content = io.BytesIO(text)
            new.addfile(member, content)
    sink.seek(0)
    return sink
