"""What only a cluster does: permissions, policies, quotas and evictions."""

import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sandbox_kit import Place, eventually, is_running, layer, sh, unique_sleep
from support.engine import BUSYBOX_IMAGE, in_cluster, use_cluster

from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend

pytestmark = pytest.mark.slow
DOC = Path(__file__).parents[2] / "docs" / "kubernetes.md"


@pytest.fixture
def kubectl(tmp_path, monkeypatch):
    """Administers a new namespace, in which scorecard has only the role that the manual gives."""
    use_cluster()
    namespace = f"test-{os.urandom(4).hex()}"

    def kubectl(command, given=None):
        return in_cluster("kubectl", "--namespace", namespace, *command.split(), input=given)

    kubectl(f"create namespace {namespace}")
    kubectl(f"label namespace {namespace} pod-security.kubernetes.io/enforce=baseline")
    kubectl("apply -f -", re.search(r"(?s)```yaml\n(.*?)```", DOC.read_text(encoding="utf-8"))[1])
    kubectl("create serviceaccount runner")
    kubectl(f"create rolebinding runner --role scorecard --serviceaccount {namespace}:runner")
    config = json.loads(kubectl("config view --raw -o json"))
    config["users"][0]["user"] = {"token": kubectl("create token runner")}
    config["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "config").write_text(json.dumps(config), encoding="utf-8")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    yield kubectl
    kubectl(f"delete namespace {namespace} --wait=false")


@pytest.fixture
def pods(kubectl):
    with closing(Place("kubernetes", BUSYBOX_IMAGE)) as place:
        yield place


def backend(**options):
    return closing(open_backend("kubernetes", BackendOptions(**options)))


def test_the_least_role_is_enough_and_a_pod_has_limits_and_no_token(kubectl, pods):
    spec = {"image": "rig-non-root:1", "files": layer({".": None, "a": b""}), "cpus": 1.5, "lifetime": 500}
    with pods.start(**spec) as box:
        assert sh(box, f"touch a b ~/c {box.tools}/d; id -u; echo $FROM_IMAGE") == "1234\nyes"
        assert box.spawn("echo spawned").receive() == b"spawned\n"
        assert box.exec("ls /var/run/secrets", timeout=60).exit_code != 0
        made = json.loads(kubectl(f"get pod {box.pod} -o json"))["spec"]
        assert pods.backend.remove_orphans() == 0
    assert made["activeDeadlineSeconds"] == 500
    limits = {"limits": {"cpu": "1500m", "memory": "536870912"}, "requests": {"cpu": "250m", "memory": "536870912"}}
    assert made["containers"][0]["resources"] == limits
    pods.close()
    assert kubectl("get pods -o name") == ""


def test_no_permission_is_a_usage_error(kubectl):
    kubectl("delete rolebinding runner")
    with pytest.raises(UsageError, match=r"(?s)forbidden.*your role"):
        backend()


def test_a_cluster_that_ignores_the_policy_is_refused_unless_the_network_is_allowed(kubectl):
    with backend() as strict:
        for use in (strict.warnings, strict.start):
            with pytest.raises(UsageError, match=r"(?s)does not enforce NetworkPolicy.*--allow-network"):
                use(SandboxSpec(image=BUSYBOX_IMAGE))
        assert "network" not in " ".join(strict.warnings(SandboxSpec(network=True)))
    with backend(allow_network=True) as lenient:
        assert "can reach the network" in lenient.warnings(SandboxSpec())[-1]


def test_a_cluster_that_cuts_pods_off_is_accepted_unless_another_policy_lets_them_out(kubectl):
    routing = "echo {} >/proc/sys/net/ipv4/ip_forward"  # of the cluster's own network namespace
    stop = threading.Event()

    def keep_routing_off():  # each new pod turns it on again
        in_cluster("sh", "-c", routing.format(0))
        return stop.is_set()

    with ThreadPoolExecutor(1) as pool, backend() as cut_off:
        pool.submit(eventually, keep_routing_off, 200)
        try:
            assert "network" not in " ".join(cut_off.warnings(SandboxSpec()))
        finally:
            stop.set()
    in_cluster("sh", "-c", routing.format(1))
    rule = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 53}]}]}
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "dns"}, "spec": rule}
    kubectl("apply -f -", json.dumps(policy))
    with backend() as opened, pytest.raises(UsageError, match="NetworkPolicy dns lets them out"):
        opened.warnings(SandboxSpec())


def test_a_quota_slows_starts_and_only_a_pod_that_can_never_fit_is_refused(kubectl, pods):
    kubectl("create quota small --hard pods=1,limits.memory=1Gi")

    def attempt(_):
        with pods.start() as box:
            running = kubectl("get pods -o name --field-selector status.phase=Running")  # an ended one takes no room
            return sh(box, "echo ran"), len(running.split())

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(attempt, range(3))) == [("ran", 1)] * 3
    with pytest.raises(UsageError, match="Lower the task's `memory`"):
        pods.start(memory=2 << 30)


def test_a_pending_pod_is_waited_for_until_the_run_stops(kubectl, pods):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(pods.start, memory=1 << 50)
        eventually(lambda: "Unschedulable" in kubectl("get pods -o json"))
        pods.close()
        with pytest.raises(SandboxError, match="stopping"):
            waiting.result()
    assert kubectl("get pods -o name") == ""


def test_an_eviction_is_not_the_agents_doing(kubectl, pods):
    sleep = unique_sleep()
    with pods.start() as box, ThreadPoolExecutor(1) as pool:
        running = pool.submit(box.exec, sleep, timeout=200)
        eventually(lambda: is_running(sleep))
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": box.pod}}
        path = f"/api/v1/namespaces/{pods.backend.cluster.namespace}/pods/{box.pod}/eviction"
        kubectl(f"create --raw {path} -f -", json.dumps(eviction))
        with pytest.raises(SandboxError, match="evicted") as caught:
            running.result()
    assert caught.type is SandboxError


def test_an_image_that_cannot_be_had_and_a_dockerfile_are_refused(pods):
    with pytest.raises(UsageError, match="InvalidImageName"):
        pods.backend.pull("localhost/NotAnImage", lambda line: None)
    with pytest.raises(UsageError, match="push it"):
        pods.backend.build(layer({}), "Dockerfile", lambda line: None)
