"""A pod per sandbox, in the current context's namespace. Keys and the archive stay with the runner."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from scorecard.errors import SandboxCrashed, SandboxError, UsageError
from scorecard.files.tar import tar_of
from scorecard.protocols import Layer, Progress, SandboxSpec, Stream
from scorecard.records import Json
from scorecard.sandbox.backend import BaseBackend, probe_image
from scorecard.sandbox.control.interactive import converse
from scorecard.sandbox.control.sandbox import RUN_FOLDER, SPARE_HOME, ShellSandbox
from scorecard.sandbox.control.shell import encode
from scorecard.sandbox.kubernetes.cluster import Cluster, Refusal
from scorecard.sandbox.kubernetes.pods import (
    NO_NETWORK,
    container_state,
    container_status,
    delete_pod,
    labels_for,
    manifest,
    run_pod,
    sidecars_of,
)
from scorecard.sandbox.kubernetes.services import SidecarService
from scorecard.sandbox.options import BackendOptions
from scorecard.sandbox.owner import Owner, remove_orphaned_folders
from scorecard.sandbox.services import require_alive

_POLICY = {
    "metadata": {"name": "scorecard-no-network"},
    "spec": {"podSelector": {"matchLabels": NO_NETWORK}, "policyTypes": ["Ingress", "Egress"]},
}
_SMALL = SandboxSpec(memory=64 << 20, cpus=0.25, lifetime=3600)


class KubernetesBackend(BaseBackend):
    name = "kubernetes"
    uses_images = True
    fixed_paths = True

    def __init__(self, options: BackendOptions) -> None:
        super().__init__(options, "the cluster", self._ping)
        self.cluster = Cluster()
        self._probing = threading.Lock()
        self._leak: str | None = None
        try:
            self.cluster.ask("GET", "pods", retries=0, limit=1)
        except SandboxError as error:
            remedy = "Check `kubectl get pods`, and that your role may create, get, list, delete and attach to pods."
            raise UsageError(f"{error}\n{remedy}") from error

    def __str__(self) -> str:
        return f"namespace {self.cluster.namespace}"

    def _ping(self) -> None:
        try:
            self.cluster.request("GET", "pods/scorecard-ping", retries=0)
        except Refusal as refusal:  # there is no such pod, and to say so is an answer
            if refusal.status >= 500:
                raise

    def pull(self, image: str, progress: Progress, platform: str | None = None) -> str:
        """Start an image once, which shows that the cluster can, and which bytes the name stands for."""
        try:
            with self._trial(
                replace(_SMALL, image=image, platform=platform), lambda why: progress(f"Starting {image}: {why}")
            ) as pod:
                found: str = container_status(pod.status)["imageID"]
        except SandboxError as error:
            raise UsageError(f"{error}\nCheck the name, and that the cluster's nodes can pull it.") from error
        repository, _, digest = found.rpartition("://")[2].rpartition("@")
        # By a registry's digest all nodes get the same bytes. An image loaded onto the nodes has only its name.
        name = image.partition("@")[0].rpartition("/")[2].partition(":")[0]
        return f"{repository}@{digest}" if repository.rpartition("/")[2] == name else f"{image}#{digest}"

    def fetch_service_image(self, image: str, progress: Progress) -> None:
        """Do nothing, since each node pulls for itself."""

    def build(self, context: Layer, dockerfile: str, progress: Progress, platform: str | None = None) -> str:
        raise UsageError(
            f"The kubernetes backend cannot build {dockerfile}. Build it, push it to a registry that the cluster "
            "can reach, and name it in `image` or with --image."
        )

    def fingerprint(self) -> str:
        return "kubernetes"

    def warnings(self, spec: SandboxSpec) -> list[str]:
        found = ["On Kubernetes the number of processes is limited only by each node's `podPidsLimit`."]
        if not spec.network and not spec.for_setup and (leak := self._network_leak()):
            if not self.options.allow_network:
                remedy = "Pass --allow-network to go on with the network open, or set `network: true` on the task."
                raise UsageError(f"Sandboxes on this cluster cannot be cut off from the network: {leak}\n{remedy}")
            found.append(f"Sandboxes can reach the network: {leak}")
        return found

    def _sandbox(self, spec: SandboxSpec) -> PodSandbox:
        if not self.options.allow_network:
            self.warnings(spec)  # which refuses an open network
        return PodSandbox(self, spec, lambda why: None)

    def _network_leak(self) -> str:
        """Why a pod under our policy is not cut off, or nothing."""
        with self._probing:
            if self._leak is None:
                try:
                    self._leak = self._policy_gap() or self._probe()
                except SandboxError as error:
                    self.check_open()
                    self._leak = f"that could not be set up or tested. {error}"
            return self._leak

    def _policy_gap(self) -> str:
        def ours() -> list[Json]:
            policies = self.cluster.ask("GET", "networkpolicies")["items"]
            return [each for each in policies if _selects(each["spec"].get("podSelector", {}), labels_for(_SMALL))]

        if not any(each["spec"] == _POLICY["spec"] for each in ours()):
            try:
                self.cluster.ask("POST", "networkpolicies", _POLICY)
            except Refusal as refusal:
                if refusal.status != 409:
                    raise
        # Policies add up, so any that lets something out undoes ours.
        closing = [each for each in ours() if "Egress" in each["spec"]["policyTypes"]]
        if opening := [each["metadata"]["name"] for each in closing if each["spec"].get("egress")]:
            return f"the NetworkPolicy {opening[0]} lets them out. Use a namespace without it."
        return "" if closing else "the NetworkPolicy scorecard-no-network was altered. Delete it."

    def _probe(self) -> str:
        """One pod serves a page; another, under the policy, must fail to fetch it."""
        spec = replace(_SMALL, image=probe_image())
        with self._trial(replace(spec, network=True)) as server, self._trial(spec) as client:
            serve = "echo reached >page && httpd -p 8080 && "
            fetch = "timeout 3 wget -Y off -qO- http://{}:8080/page"
            address = server.status["podIP"]
            remote = fetch.format(f"[{address}]" if ":" in address else address)
            # Each first fetches its own page, so that a failure can only be the network's doing.
            for pod, command in ((server, remote), (client, fetch.format("localhost"))):
                if "reached" not in (output := pod.exec(serve + command, timeout=30).text()):
                    raise SandboxError(f"SCORECARD_PROBE_IMAGE must have BusyBox's httpd and wget: {output}")
            if "reached" in client.exec(remote, timeout=30).text():
                return "the cluster does not enforce NetworkPolicy, as one of our pods reached another."
        return ""

    @contextlib.contextmanager
    def _trial(self, spec: SandboxSpec, progress: Progress = lambda why: None) -> Iterator[PodSandbox]:
        pod = PodSandbox(self, spec, progress)
        with contextlib.closing(self._boot(pod)):
            yield pod

    def remove_orphans(self) -> int:
        remove_orphaned_folders()
        pods = self.cluster.ask("GET", "pods", labelSelector=f"scorecard.host={Owner.current().host}")["items"]
        dead = [pod["metadata"]["name"] for pod in pods if Owner.from_labels(pod["metadata"]["labels"]).is_dead()]
        return sum(delete_pod(self.cluster, name) for name in dead)

    def remove_caches(self) -> int:
        return 0  # images are the nodes' to collect, and other people's runs rely on the policy

    def close(self) -> None:
        super().close()
        self.cluster.close()


class PodSandbox(ShellSandbox):
    _backend: KubernetesBackend

    def __init__(self, backend: KubernetesBackend, spec: SandboxSpec, progress: Progress) -> None:
        super().__init__(backend, spec)
        self.pod = f"scorecard-{os.urandom(8).hex()}"
        self.status: Json = {}
        self._cluster = backend.cluster
        self._progress = progress
        self._last_reason = ""
        self._sidecars = [
            SidecarService(each, self._cluster, self.pod, name) for name, each in sidecars_of(spec).items()
        ]

    def boot(self) -> None:
        if not self.spec.image:
            raise SandboxError("The kubernetes backend needs an image. Set `image`, or pass --image.")
        pod = manifest(self.pod, self.spec.image.partition("#")[0], self.spec)
        self.status = run_pod(self._cluster, pod, self._on_wait, self._watch_sidecars)
        self._connect(self._cluster.stream(self.pod, "attach", container="sandbox", stderr="true"))
        unwritable = self._survey()
        if self.home in unwritable:
            self.home = SPARE_HOME
            unwritable = self._survey()
        if unwritable:
            raise SandboxError(f"The image's user cannot write {', '.join(unwritable)}. Make it writable in the image.")
        self._fill(*self._task_files(), (self.spec.home, self.home), (self.spec.tools, self.tools))

    def remove(self) -> None:
        delete_pod(self._cluster, self.pod)

    def _start_image_services(self) -> None:
        self._services += self._sidecars  # they started with the pod

    def _watch_sidecars(self, status: Json) -> None:
        """A sidecar that keeps failing holds up the containers after it."""
        if any(each.get("lastState") for each in status.get("initContainerStatuses", ())):
            for sidecar in self._sidecars:
                require_alive(sidecar)

    def _on_wait(self, reason: str) -> None:
        self._backend.check_open()
        if reason != self._last_reason:
            self._progress(reason)
        self._last_reason = reason

    def _open_stream(self, script: str) -> Stream:
        # Through a file, since a command line is part of the URL, which the cluster's audit log keeps.
        name = f"spawn-{len(self._streams)}"
        hold_open = "exec 9>&2\n"  # containerd closes a process's input as soon as its standard error is closed
        self.put(tar_of({name: encode(hold_open + script)}), RUN_FOLDER)
        command = [self._program, f"{RUN_FOLDER}/{name}"]
        return self._cluster.stream(self.pod, "exec", container="sandbox", command=command)

    def interact(self) -> int:
        self._check()
        stream = self._cluster.stream(self.pod, "exec", container="sandbox", tty="true", command=self._login())
        converse(stream, stream.resize)
        return stream.exit_code()

    def _diagnose(self, silent: bool) -> SandboxError:
        for _ in range(1 if silent else 20):  # the kubelet reports an end a moment after it
            try:
                pod = self._cluster.ask("GET", f"pods/{self.pod}")
            except SandboxError as error:
                is_gone = isinstance(error, Refusal) and error.status == 404
                return SandboxError("The pod was deleted or evicted.") if is_gone else error
            if failure := self._explain(pod):
                return failure
            time.sleep(0.5)
        # Silence is not blamed on the command, as a node or a connection that was lost looks the same.
        return SandboxError("The connection to the pod was lost.")

    def _explain(self, pod: Json) -> SandboxError | None:
        status = pod["status"]
        conditions = {each["type"]: each["status"] for each in status.get("conditions", ())}
        if pod["metadata"].get("deletionTimestamp") or conditions.get("DisruptionTarget") == "True":
            return SandboxError(f"The pod was deleted or evicted. {status.get('message', '')}".strip())
        if status.get("reason"):
            return SandboxError(f"The cluster ended the pod: {status['reason']}. {status.get('message', '')}".strip())
        if not (ended := container_state(status).get("terminated")):
            return None
        if ended.get("reason") == "OOMKilled" and not self._oom_kills:
            return SandboxCrashed("The sandbox ran out of memory and died.")
        return self._explain_exit(ended["exitCode"])


def _selects(selector: Json, labels: dict[str, str]) -> bool:
    def holds(rule: Json) -> bool:
        found = labels.get(rule["key"]) in rule["values"] if rule.get("values") else rule["key"] in labels
        return found == (rule["operator"] in ("In", "Exists"))

    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        map(holds, selector.get("matchExpressions", ()))
    )
