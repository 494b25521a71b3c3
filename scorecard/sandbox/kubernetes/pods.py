"""A pod's manifest, and the waits for room, for a node and for its image."""

from __future__ import annotations

import contextlib
import math
import random
import re
import time
from collections.abc import Callable, Iterator

from kubernetes.utils import parse_quantity

from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import SandboxSpec
from scorecard.records import Json, Service
from scorecard.sandbox.control.sandbox import OWN_FOLDER, RUN_FOLDER, WORKDIR
from scorecard.sandbox.kubernetes.cluster import Cluster, Refusal
from scorecard.sandbox.owner import Owner
from scorecard.sandbox.services import arguments_of

NO_NETWORK = {"scorecard.network": "none"}
_LONGEST_WAIT = 6 * 3600
_PULL_PATIENCE = 60  # a registry's hiccup gets a few tries from the kubelet
_CPU_REQUEST = 0.25  # a sandbox mostly waits for the model
_SERVICE_REQUESTS = {"memory": 256 << 20, "cpu": 0.1}
_HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")
_HOPELESS = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")


def labels_for(spec: SandboxSpec) -> dict[str, str]:
    """A pod's labels: its owner, and the mark by which our NetworkPolicy cuts it off."""
    if spec.network or spec.for_setup:
        return Owner.current().labels
    return Owner.current().labels | NO_NETWORK


def sidecars_of(spec: SandboxSpec) -> dict[str, Service]:
    """The services that have an image, by the name of their container."""
    return {f"service-{number}": service for number, service in enumerate(spec.services) if service.image}


def manifest(name: str, image: str, spec: SandboxSpec) -> Json:
    """The pod for a sandbox."""
    # An empty folder is writable for any USER, but would cover what an image keeps at a folder that the task names.
    folders = {"own": OWN_FOLDER, "run": RUN_FOLDER}
    if spec.workdir in (None, WORKDIR):
        folders["work"] = WORKDIR
    container = {
        "name": "sandbox",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/sh", "-s"],
        "stdin": True,
        "stdinOnce": True,  # when the runner dies, the shell's input ends, and the pod with it
        "resources": {
            "limits": {"memory": str(spec.memory), "cpu": _millicores(spec.cpus)},
            "requests": {"memory": str(spec.memory), "cpu": _millicores(min(spec.cpus, _CPU_REQUEST))},
        },
        "volumeMounts": [{"name": volume, "mountPath": path} for volume, path in folders.items()],
    }
    return {
        "metadata": {
            "name": name,
            "labels": labels_for(spec),
            "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
        },
        "spec": {
            "containers": [container],
            "initContainers": [_sidecar(name, service, spec) for name, service in sidecars_of(spec).items()],
            "hostAliases": _aliases(spec),
            "nodeSelector": _nodes_for(spec.platform),
            "volumes": [{"name": volume, "emptyDir": {}} for volume in folders],
            "hostname": "sandbox",
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "activeDeadlineSeconds": math.ceil(spec.lifetime),
            "terminationGracePeriodSeconds": 0,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        },
    }


def _sidecar(name: str, service: Service, spec: SandboxSpec) -> Json:
    """A container that the kubelet ends when the sandbox's has ended, as it does when the runner dies."""
    memory, cpus = min(spec.memory, _SERVICE_REQUESTS["memory"]), min(spec.cpus, _SERVICE_REQUESTS["cpu"])
    return {
        "name": name,
        "image": service.image,
        "imagePullPolicy": "IfNotPresent",
        "restartPolicy": "Always",
        "args": [_literal(word) for word in arguments_of(service)],
        "env": [{"name": key, "value": _literal(value)} for key, value in service.env.items()],
        "resources": {
            "limits": {"memory": str(spec.memory), "cpu": _millicores(spec.cpus)},
            "requests": {"memory": str(memory), "cpu": _millicores(cpus)},
        },
    }


def _literal(text: str) -> str:
    """Kubernetes reads `$(NAME)` and `$$` in arguments and variables."""
    return text.replace("$", "$$")


def _aliases(spec: SandboxSpec) -> list[Json]:
    names = [service.name.lower() for service in spec.services if _HOST_NAME.fullmatch(service.name.lower())]
    return [{"ip": "127.0.0.1", "hostnames": [name]} for name in names]


def _nodes_for(platform: str | None) -> Json:
    return {"kubernetes.io/arch": platform.split("/")[1]} if platform else {}


def run_pod(cluster: Cluster, pod: Json, on_wait: Callable[[str], None], watch: Callable[[Json], None]) -> Json:
    """Create a pod and return its status once it runs.

    `on_wait` hears why it does not run yet, and `watch` sees each status. Either may raise to give up.
    """
    _create(cluster, pod, on_wait)
    failing_since = math.inf
    why = ""
    for _ in _pauses(0.1):
        current = cluster.ask("GET", f"pods/{pod['metadata']['name']}")
        status: Json = current["status"]
        if any("restartPolicy" not in each for each in current["spec"].get("initContainers", ())):
            raise UsageError("Services with an image need Kubernetes 1.29 or later. Give them a `command` instead.")
        watch(status)
        state = container_state(status)
        if "running" in state:
            return status
        if "terminated" in state or status["phase"] == "Failed":
            raise SandboxError(f"The pod ended before it could be used: {_words(state.get('terminated', status))}")
        image, waiting = _first_waiting(status)
        if waiting.get("reason") in ("ErrImagePull", "ImagePullBackOff", "CreateContainerError"):
            failing_since = min(failing_since, time.monotonic())
        is_unknown = re.search(r"not found|unauthorized|denied|no such host", waiting.get("message", ""))
        patience = 0 if is_unknown else _PULL_PATIENCE
        if waiting.get("reason") in _HOPELESS or time.monotonic() - failing_since >= patience:
            raise SandboxError(f"The cluster cannot start the image {image}: {_words(waiting)}")
        unmet = [condition for condition in status.get("conditions", ()) if condition["status"] == "False"]
        why = _words(waiting or next(iter(unmet), {"reason": "Pending"}))
        on_wait(why)
    raise SandboxError(f"The pod did not start within {_LONGEST_WAIT // 3600} hours: {why}")


def _first_waiting(status: Json) -> tuple[str, Json]:
    """The image and the state of the container that the pod is waiting for."""
    for container in (*status.get("initContainerStatuses", ()), container_status(status)):
        if waiting := container.get("state", {}).get("waiting"):
            return container["image"], waiting
    return "", {}


def delete_pod(cluster: Cluster, name: str) -> bool:
    with contextlib.suppress(Refusal):
        cluster.ask("DELETE", f"pods/{name}", retries=2, gracePeriodSeconds=0)
        return True
    return False


def container_state(status: Json) -> Json:
    return dict(container_status(status).get("state", {}))


def container_status(status: Json) -> Json:
    return next((each for each in status.get("containerStatuses", ()) if each["name"] == "sandbox"), {})


def _create(cluster: Cluster, pod: Json, on_wait: Callable[[str], None]) -> None:
    for _ in _pauses(0.5):
        try:
            cluster.ask("POST", "pods", pod)
            return
        except Refusal as refusal:
            if "already exists" in str(refusal):
                return
            if refusal.status != 409 and not re.search("exceeded quota|status unknown for quota", str(refusal)):
                raise
            if _never_fits(str(refusal)):
                raise UsageError(f"{refusal}\nLower the task's `memory` or `cpus`, or raise the quota.") from refusal
            on_wait("waiting for room in the namespace's quota")
    raise SandboxError(f"The namespace's quota had no room for {_LONGEST_WAIT // 3600} hours.")


def _never_fits(complaint: str) -> bool:
    if not (found := re.search(r"requested: (\S+), used: \S+, limited: (\S+)", complaint)):
        return False
    requested, limited = (dict(pair.split("=") for pair in part.split(",")) for part in found.groups())
    return any(parse_quantity(requested[key]) > parse_quantity(limited[key]) for key in requested.keys() & limited)


def _pauses(shortest: float) -> Iterator[None]:
    """Ever further apart, and out of step, so that many waiting pods do not flood the server."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _LONGEST_WAIT:
        yield
        time.sleep(min(max(shortest, waited / 10), 4) * random.uniform(0.75, 1.25))


def _words(state: Json) -> str:
    return ": ".join(filter(None, (state.get("reason"), state.get("message"))))


def _millicores(cpus: float) -> str:
    return f"{max(1, round(cpus * 1000))}m"
