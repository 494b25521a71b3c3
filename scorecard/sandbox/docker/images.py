"""What an engine keeps between runs: pulled and built images, and volumes of tools."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable
from typing import Any

import docker.errors
import docker.utils

from scorecard.errors import SandboxError, UsageError
from scorecard.files.tar import tar_of
from scorecard.protocols import Layer, Progress, chunks
from scorecard.sandbox.backend import alone, key_of
from scorecard.sandbox.control.sandbox import TOOLS
from scorecard.sandbox.docker.engine import asking
from scorecard.sandbox.docker.logins import Logins
from scorecard.sandbox.docker.platforms import architecture
from scorecard.sandbox.owner import Owner

REPOSITORY = "scorecard-cache"
_VOLUME_LABEL = "scorecard.tools"
_COMPLETE = ".complete"


class Images:
    def __init__(self, api: Any) -> None:
        self._api = api
        self.logins = Logins(api)
        self._settings: dict[str, dict[str, Any]] = {}
        self._filled: set[str] = set()

    def settings(self, image: str) -> dict[str, Any]:
        """An image's USER, VOLUMEs and the like."""
        if image not in self._settings:
            self._settings[image] = self._api.inspect_image(image)["Config"] or {}
        return self._settings[image]

    def find(self, name: str) -> str | None:
        """The id of an image, if the engine has it."""
        with asking(f"look up the image {name}"):
            try:
                return str(self._api.inspect_image(name)["Id"])
            except docker.errors.NotFound:
                return None

    def architecture_of(self, image: str) -> str:
        with asking(f"look up the image {image}"):
            return architecture(self._api.inspect_image(image).get("Architecture", ""))

    def pull(self, image: str, progress: Progress, platform: str | None = None) -> str:
        """The id of an image, which is fetched if the engine lacks it for the platform."""
        try:
            if found := self._find_for(image, platform):
                return found
            with alone(key_of("pull", image)), asking(f"pull {image}"):
                return self._find_for(image, platform) or self._pull(image, progress, platform)
        except SandboxError as error:
            raise UsageError(f"{error}\n{self._remedy(str(error))}") from error

    def pull_for_build(self, image: str, progress: Progress, platform: str | None) -> None:
        """Fetch an image so that its own name leads to it, which is how a Dockerfile asks."""
        try:
            with alone(key_of("pull", image)), asking(f"pull {image}"):
                self._fetch(image, progress, platform)
        except SandboxError as error:
            raise UsageError(f"{error}\n{self._remedy(str(error))}") from error

    def _find_for(self, image: str, platform: str | None) -> str | None:
        found = self.find(image)
        if not platform or (found and self.architecture_of(found) == architecture(platform)):
            return found
        return self.find(f"{REPOSITORY}:{key_of('platform', image, platform)}")

    def _pull(self, image: str, progress: Progress, platform: str | None) -> str:
        before = self.find(image)
        self._fetch(image, progress, platform)
        pulled = str(self._api.inspect_image(image)["Id"])
        if platform and before and "@" not in image:
            # A name leads to one platform's image. It goes back to the user's, and ours gets a name of its own.
            self._api.tag(pulled, REPOSITORY, key_of("platform", image, platform))
            self._api.tag(before, *docker.utils.parse_repository_tag(image))
        return pulled

    def _fetch(self, image: str, progress: Progress, platform: str | None) -> None:
        progress(f"Pulling {image} for {platform}" if platform else f"Pulling {image}")
        repository, tag = docker.utils.parse_repository_tag(image)
        login = self.logins.for_image(repository)
        settings = {"stream": True, "decode": True, "platform": platform, "auth_config": login}
        _follow_pull(image, self._api.pull(repository, tag or "latest", **settings), progress)

    def _remedy(self, complaint: str) -> str:
        if "no matching manifest" in complaint:
            return "The image is not made for this platform. Name one that it has, as with `platform: linux/amd64`."
        remedy = "Check the name, your network and `docker login`, or choose another with `image` or --image."
        return remedy + self.logins.caveat()

    def holding(self, files: dict[str, bytes], platform: str | None) -> str:
        """The name of an image with only these files."""
        name = f"{REPOSITORY}:{key_of('settings', files, platform)}"
        if not self.find(name):
            address = f"{self._api.base_url}/v{self._api.api_version}/images/create"
            query = {"fromSrc": "-", "repo": name, "platform": platform}
            self._api.post(address, params=query, data=tar_of(files).read()).raise_for_status()
        return name

    def tools_volume(self, layer: Layer, image: str, platform: str | None) -> str:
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
            holder = self._api.create_container_from_config(config | {"HostConfig": host}, platform=platform)["Id"]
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
        """Remove our images and volumes, and count them. The engine keeps those that a container is using."""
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
