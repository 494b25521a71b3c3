"""A container per sandbox, on Docker or Podman, here or remote. Nothing of the host is mounted."""

from __future__ import annotations

import contextlib
import os
import socket
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from shlex import quote
from typing import Any

import docker.errors

from scorecard.errors import SandboxCrashed, SandboxError
from scorecard.files.tar import tar_of
from scorecard.protocols import Layer, Progress, SandboxSpec, Stream
from scorecard.sandbox.backend import BaseBackend, alone, key_of, probe_image
from scorecard.sandbox.control.interactive import converse
from scorecard.sandbox.control.sandbox import MAX_PROCESSES, RUN_FOLDER, TOOLS, ShellSandbox, hosts_file
from scorecard.sandbox.cores import Cores
from scorecard.sandbox.docker.builds import ImageBuilder
from scorecard.sandbox.docker.engine import ATTACHED, EngineStream, asking, attach, connect, greeting
from scorecard.sandbox.docker.images import REPOSITORY, Images
from scorecard.sandbox.docker.platforms import chosen_platform
from scorecard.sandbox.docker.services import ContainerService
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.owner import Owner, remove_orphaned_folders
from scorecard.sandbox.stacks import is_large, split_shared, stack_of
from scorecard.util.caches import keep_image, use_image

_CONTROLLERS = {"MemoryLimit": "memory", "PidsLimit": "pids", "CpuCfsQuota": "cpu"}
_ENDS_WITHIN = 1.0  # seconds
_USUAL_IMAGES = ("python:3.12-bookworm", "node:22-bookworm", "rust:1-bookworm")


class DockerBackend(BaseBackend):
    name = "docker"
    uses_images = True
    fixed_paths = True

    def __init__(self, options: BackendOptions) -> None:
        super().__init__(options, "the Docker engine", self._ping)
        self.api = connect()
        self.images = Images(self.api)

    def __str__(self) -> str:
        return f"engine {self.info['ServerVersion']} on {self.fingerprint()}, {self.info['NCPU']} CPUs"

    @cached_property
    def info(self) -> dict[str, Any]:
        with asking("describe itself"):
            return dict(self.api.info())

    def _ping(self) -> None:
        with asking("be reached"):
            self.api.get(f"{self.api.base_url}/_ping", timeout=20).raise_for_status()

    @property
    def _is_on_this_machine(self) -> bool:
        return self.info.get("Name") == socket.gethostname() and self.api.base_url.startswith("http+docker://local")

    def local_disk(self) -> Path | None:
        if self._is_on_this_machine and (folder := self.info.get("DockerRootDir")):
            return Path(folder)
        return None

    def _count_cores(self) -> Cores:
        here = Cores.of_this_machine()
        if self._is_on_this_machine and here.count == self.info["NCPU"]:
            return here
        return Cores(self.info["NCPU"])

    def pull(self, image: str, progress: Progress, platform: str | None = None) -> str:
        return self.images.pull(image, progress, chosen_platform(platform))

    def build(self, context: Layer, dockerfile: str, progress: Progress, platform: str | None = None) -> str:
        on_host_network = self.options.setup_network == "host"
        builder = ImageBuilder(self.api, self.images, progress, chosen_platform(platform), on_host_network)
        return builder.build(context, dockerfile)

    def platform_of(self, image: str | None, chosen: str | None) -> str | None:
        return chosen_platform(chosen) or f"linux/{self.images.architecture_of(image or '')}"

    def trial_image(self) -> str | None:
        """One that the engine has already, if it can be, so that no network is needed."""
        if not os.environ.get("SCORECARD_PROBE_IMAGE") and not chosen_platform(None):
            for name in (probe_image(), *_USUAL_IMAGES):
                if found := self.images.find(name):
                    return found
        return super().trial_image()

    def total_memory(self) -> int | None:
        return self.info.get("MemTotal") or None

    def fingerprint(self) -> str:
        return chosen_platform(None) or f"{self.info['OSType']} {self.info['Architecture']}"

    def warnings(self, spec: SandboxSpec) -> list[str]:
        limits = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "CPUs"}
        found = []
        if unenforced := [word for key, word in limits.items() if not self.enforces(key)]:
            found.append(f"This engine cannot limit {', '.join(unenforced)}.")
        if self.network_of(spec) == "default" and not self._has_bridge:
            remedy = " Try --setup-network host." if spec.for_setup else ""
            found.append(f"This engine has no bridge, so sandboxes that should have a network have none.{remedy}")
        return found

    def enforces(self, limit: str) -> bool:
        """Whether the engine can set a limit, by its name in the engine's description of itself."""
        return bool(self.info.get(limit)) or _CONTROLLERS[limit] in self._podman_controllers

    @cached_property
    def _podman_controllers(self) -> list[str]:
        """The version 2 cgroup controllers that Podman may use, of which it says too little through Docker's API."""
        if self.info.get("CgroupVersion") != "2":
            return []
        with asking("describe itself"):
            if not (version := greeting(self.api).get("Libpod-API-Version")):
                return []
            answer = self.api.get(f"{self.api.base_url}/v{version}/libpod/info", timeout=60)
            return list(answer.json().get("host", {}).get("cgroupControllers") or ())

    def network_of(self, spec: SandboxSpec) -> str:
        if spec.for_setup and self.options.setup_network == "host":
            return "host"
        return "default" if spec.network or spec.for_setup else "none"

    @cached_property
    def _has_bridge(self) -> bool:
        with asking("list its networks"):
            return any(network["Driver"] in ("bridge", "nat") for network in self.api.networks())

    def start(self, spec: SandboxSpec) -> ShellSandbox:
        shared_files, own_files = split_shared(spec.files)
        shared_home, own_home = split_shared(spec.home)
        shared = replace(spec, files=shared_files, home=shared_home, repository=None, for_setup=False)
        if is_large(shared_files, shared_home) and (baked := self._bake(shared)):
            spec = replace(spec, image=baked, files=own_files, home=own_home)
        if is_large(spec.files, spec.home, spec.repository) and not spec.for_setup and (baked := self._bake(spec)):
            spec = replace(spec, image=baked, files=None, home=None, repository=None)
        return super().start(spec)

    def _bake(self, spec: SandboxSpec) -> str | None:
        """An image that already holds the layers, so that a sandbox pays only for what it changes."""
        stacks = [stack_of(top) for top in (spec.files, spec.home, spec.repository)]
        held = [layer for stack in stacks for layer in stack]
        contents = [[(layer.key, layer.removed) for layer in stack] for stack in stacks]
        key = key_of("bake", spec.image, spec.workdir, chosen_platform(spec.platform), *contents)
        name = f"{REPOSITORY}:{key}"
        use_image(key)
        if found := self.images.find(name):
            return found
        with asking("keep a task's files as an image"):
            if self.images.settings(spec.image or "").get("Volumes"):
                return None  # what lands in a volume would be missing from the image
            with alone(key):
                if not self.images.find(name):
                    model = DockerSandbox(self, replace(spec, tools=None, network=False, services=()))
                    with contextlib.closing(self._boot(model)):
                        self.api.commit(model.container, REPOSITORY, key, pause=False)
                    for unused in keep_image(key, sum(layer.size for layer in held)):
                        with contextlib.suppress(docker.errors.APIError):
                            self.api.remove_image(f"{REPOSITORY}:{unused}")
        return self.images.find(name)

    def _sandbox(self, spec: SandboxSpec) -> DockerSandbox:
        return DockerSandbox(self, spec)

    def remove_orphans(self) -> int:
        remove_orphaned_folders()
        with asking("list its containers"):
            found = self.api.containers(all=True, filters={"label": f"scorecard.host={Owner.current().host}"})
        dead = [each for each in found if Owner.from_labels(each["Labels"]).is_dead()]
        dead.sort(key=lambda each: "-service-" not in str(each.get("Names")))  # Podman keeps what a service has joined
        removed = [each for each in dead if self.remove(each["Id"])]
        return len(removed)

    def remove(self, container: str) -> bool:
        """Remove a container with its volumes, and say whether there was one to remove."""
        with asking("remove a container"):
            for pause in (0.1, 0.4, 1.5, 0):
                try:
                    self.api.remove_container(container, force=True, v=True)
                    return True
                except docker.errors.NotFound:
                    break
                except docker.errors.APIError:  # Podman may refuse one that is just exiting
                    time.sleep(pause)
        return False

    def remove_caches(self) -> int:
        return self.images.remove_all()

    def close(self) -> None:
        super().close()
        self.api.close()


class DockerSandbox(ShellSandbox):
    _backend: DockerBackend

    def __init__(self, backend: DockerBackend, spec: SandboxSpec) -> None:
        super().__init__(backend, spec)
        self._api = backend.api
        self.container = f"scorecard-{os.urandom(8).hex()}"  # named first, so that a create cut short can be undone
        self._platform = chosen_platform(spec.platform)
        self._containers: list[ContainerService] = []

    def boot(self) -> None:
        if not self.spec.image:
            raise SandboxError("The docker backend needs an image. Set `image`, or pass --image.")
        with asking("start a container"):
            self._api.create_container_from_config(self._config(self.spec.image), self.container, self._platform)
            self._connect(attach(self._api, self.container))
            self._api.start(self.container)
            self._call(f"[ -s /etc/hosts ] || printf %s {quote(hosts_file(self.spec))} >/etc/hosts; sc_say 0")
            if unwritable := self._survey():
                self._hand_over(unwritable)
        self._fill(*self._task_files(), (self.spec.home, self.home))

    def remove(self) -> None:
        for service in self._containers:
            self._backend.remove(service.container)
            service.disconnect()
        # With its input closed it ends by itself, which costs the engine less than killing it does.
        with contextlib.suppress(SandboxError), asking("wait for a container"):
            self._api.wait(self.container, timeout=_ENDS_WITHIN)
        self._backend.remove(self.container)

    def _start_image_services(self) -> None:
        images = self._backend.images
        for number, service in enumerate(self.spec.services):
            if service.image:
                image = self._backend.pull(service.image, lambda line: None)
                with asking(f"describe the image {service.image}"):
                    settings = images.settings(image)
                running = ContainerService(service, self._api, f"{self.container}-service-{number}")
                self._containers.append(running)
                self._services.append(running)
                running.start(image, settings, self.container, self._limits())
        if self._closed:  # by another thread, whose removal may have missed the newest container
            self.remove()

    def _limits(self) -> dict[str, Any]:
        backend, spec = self._backend, self.spec
        limits: dict[str, Any] = {}
        if backend.enforces("MemoryLimit"):
            limits |= {"Memory": spec.memory, "MemorySwap": spec.memory}
        if backend.enforces("PidsLimit"):
            limits["PidsLimit"] = MAX_PROCESSES
        if backend.enforces("CpuCfsQuota") and spec.cpus < backend.info["NCPU"]:
            limits["NanoCpus"] = int(spec.cpus * 1e9)
        return limits

    def _config(self, image: str) -> dict[str, Any]:
        backend, spec = self._backend, self.spec
        is_root = backend.images.settings(image).get("User", "").partition(":")[0] in ("", "0", "root")
        host: dict[str, Any] = {
            **self._limits(),
            "NetworkMode": backend.network_of(spec),
            "Init": False,
            "LogConfig": {"Type": "none"},
            "Tmpfs": {RUN_FOLDER: "mode=1777"},
        }
        if spec.tools:
            host["Binds"] = [f"{backend.images.tools_volume(spec.tools, image, self._platform)}:{TOOLS}:ro"]
        names = [service.name for service in spec.services]
        if host["NetworkMode"] == "none":
            names.append("sandbox")  # many programs look up their own host's name
        host["ExtraHosts"] = [f"{name}:127.0.0.1" for name in names]
        return {
            **ATTACHED,
            "Image": image,
            "Entrypoint": ["/bin/sh"],
            "Cmd": ["-s"],
            "Hostname": "" if host["NetworkMode"] == "host" else "sandbox",
            # This skips the engine's network set-up, which is most of a start, and leaves /etc/hosts for root to write.
            "NetworkDisabled": host["NetworkMode"] == "none" and is_root and not spec.services,
            "Healthcheck": {"Test": ["NONE"]},
            "Labels": Owner.current().labels,
            "HostConfig": host,
        }

    def _hand_over(self, folders: list[str]) -> None:
        """Give the image's USER the folders that it cannot write."""
        uid, gid = map(int, self._call('sc_say "$(id -u) $(id -g)"')[0].split())
        entries = dict.fromkeys(str(PurePosixPath(folder)) for folder in folders)
        self._api.put_archive(self.container, "/", tar_of(entries, uid, gid))
        if still := self._survey():
            raise SandboxError(f"The image's user cannot write {', '.join(still)}. Make it writable in the image.")

    def _execute(self, command: list[str], *, tty: bool = False, user: str = "") -> tuple[str, Stream]:
        with asking("start a process"):
            process = self._api.exec_create(self.container, command, stdin=True, tty=tty, user=user)["Id"]
            return process, EngineStream(self._api.exec_start(process, tty=tty, socket=True), framed=not tty)

    def _open_stream(self, script: str) -> Stream:
        # It waits for a line, since output that came with the HTTP headers would be lost in the client's buffer.
        _, stream = self._execute([self._program, "-c", f"read -r _\n{script}"])
        stream.send(b"\n")
        return stream

    def _end_as_root(self) -> None:
        _, stream = self._execute(["/bin/sh", "-c", "kill -9 -1"], user="0")
        with contextlib.closing(stream):
            stream.receive()
        if self._call("sc_end")[0] != "0":
            super()._end_as_root()

    def interact(self) -> int:
        self._check()
        process, stream = self._execute(self._login(), tty=True)

        def resize(rows: int, columns: int) -> None:
            with contextlib.suppress(docker.errors.APIError):
                self._api.exec_resize(process, height=rows, width=columns)

        converse(stream, resize)
        with asking("report how the shell ended"):
            return int(self._api.exec_inspect(process)["ExitCode"] or 0)

    def _diagnose(self, silent: bool) -> SandboxError:
        try:
            state = self._state(wait_for_exit=not silent)
        except SandboxError as error:
            return error
        if not state or state["Status"] in ("removing", "dead"):
            return SandboxError("The container was removed from outside.")
        if state["Status"] == "paused":
            return SandboxError("The container was paused from outside.")
        if state["Running"]:
            if silent:
                return SandboxCrashed("A command stopped the sandbox from answering.")
            return SandboxError("The connection to the container was lost.")
        if state["OOMKilled"] and not self._oom_kills:  # the flag stays up after a command that merely lost a process
            return SandboxCrashed("The sandbox ran out of memory and died.")
        return self._explain_exit(state["ExitCode"])

    def _state(self, *, wait_for_exit: bool) -> dict[str, Any]:
        with asking("say what became of the container"), contextlib.suppress(docker.errors.NotFound):
            for _ in range(30):
                state: dict[str, Any] = self._api.inspect_container(self.container)["State"]
                if not (wait_for_exit and state["Running"]):
                    break
                time.sleep(0.1)
            return state
        return {}
