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
from scorecard.records import Json
from scorecard.sandbox.control.sandbox import OWN_FOLDER, RUN_FOLDER, WORKDIR
from scorecard.sandbox.kubernetes.cluster import Cluster, Refusal
from scorecard.sandbox.owner import Owner

NO_NETWORK = {"scorecard.network": "none"}
_LONGEST_WAIT = 6 * 3600
_PULL_PATIENCE = 60  # a registry's hiccup gets a few tries from the kubelet
_CPU_REQUEST = 0.25  # a sandbox mostly waits for the model
_HOPELESS = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")


def labels_for(spec: SandboxSpec) -> dict[str, str]:
    return Owner.current().labels | ({} if spec.network or spec.for_setup else NO_NETWORK)


def manifest(name: str, image: str, spec: SandboxSpec) -> Json:
    # An empty folder is writable for any USER, but would cover what an image keeps at a folder that the task names.
    folders = {"own": OWN_FOLDER, "run": RUN_FOLDER} | ({"work": WORKDIR} if spec.workdir in (None, WORKDIR) else {})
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


def run_pod(cluster: Cluster, pod: Json, on_wait: Callable[[str], None]) -> Json:
    """Create a pod and return its status once it runs. `on_wait` hears why not yet, and may raise to give up."""
    _create(cluster, pod, on_wait)
    image = pod["spec"]["containers"][0]["image"]
    failing_since = math.inf
    why = ""
    for _ in _pauses(0.1):
        status: Json = cluster.ask("GET", f"pods/{pod['metadata']['name']}")["status"]
        state = container_state(status)
        if "running" in state:
            return status
        if "terminated" in state or status["phase"] == "Failed":
            raise SandboxError(f"The pod ended before it could be used: {_words(state.get('terminated', status))}")
        waiting = state.get("waiting", {})
        if waiting.get("reason") in ("ErrImagePull", "ImagePullBackOff", "CreateContainerError"):
            failing_since = min(failing_since, time.monotonic())
        is_unknown = re.search(r"not found|unauthorized|denied|no such host", waiting.get("message", ""))
        if waiting.get("reason") in _HOPELESS or time.monotonic() - failing_since >= _PULL_PATIENCE * (not is_unknown):
            raise SandboxError(f"The cluster cannot start the image {image}: {_words(waiting)}")
        unmet = [condition for condition in status.get("conditions", ()) if condition["status"] == "False"]
        on_wait(why := _words(waiting or (unmet[0] if unmet else {"reason": "Pending"})))
    raise SandboxError(f"The pod did not start within {_LONGEST_WAIT // 3600} hours: {why}")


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
