"""Services, on every backend, with a real PostgreSQL and a real Redis."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import pexpect
import pytest
from sandbox_kit import Place, eventually, everywhere, is_running, isolated, on, podman, sh, unique_sleep
from support.engine import BUSYBOX_IMAGE, POSTGRES_IMAGE, REDIS_IMAGE, containers_of, docker
from support.services import ASK_POSTGRES, POSTGRES_COMMAND, ask_redis, free_port

from scorecard.errors import ServiceError
from scorecard.protocols import SandboxSpec
from scorecard.records import Service
from scorecard.sandbox.services import arguments_of

POSTGRES = Service(name="db", image=POSTGRES_IMAGE, env={"POSTGRES_PASSWORD": "test"}, ready="pg_isready -h localhost")
REDIS = Service(name="cache", image=REDIS_IMAGE, ready="redis-cli ping")
with_images = on("docker", "kubernetes")


@contextmanager
def serving(place, *services, **spec):
    with place.start(services=services, **spec) as box:
        box.start_services()
        yield box


@with_images
def test_images_are_at_localhost_and_at_their_names_and_are_fresh_each_time(place):
    for _ in range(2):
        with serving(place, POSTGRES, REDIS) as box:
            assert sh(box, ask_redis("INCR visits")) == ":1"
            box.end_processes()
            assert sh(box, ask_redis("INCR visits", host="cache")) == ":2"
            assert sh(box, f"{ASK_POSTGRES} db 'create table t (n int); select 6 * 7'") == "42"
            assert box.lost_service() is None
            logs = box.service_logs()
            assert "=== service db ===" in logs and "Ready to accept connections" in logs


@on("bubblewrap")
def test_postgresql_and_redis_run_as_commands_whoever_the_user_is(place):
    database = Service(name="db", command=POSTGRES_COMMAND, ready="pg_isready -h localhost")
    cache = Service(name="cache", command="redis-server", ready="redis-cli ping")
    with serving(place, database, cache) as box, serving(place, cache) as other:
        assert sh(box, "redis-cli -h cache incr visits") == sh(other, "redis-cli incr visits") == "1"
        box.end_processes()
        assert sh(box, "psql -h db -U postgres -Atc 'select 6 * 7'") == "42"


@on("bubblewrap", "docker")
def test_a_sandbox_with_services_has_no_other_network(place):
    service = REDIS if place.image else Service(name="cache", command="redis-server", ready="redis-cli ping")
    with socket.create_server(("127.0.0.1", 0)) as ours, serving(place, service) as box:
        assert sh(box, ask_redis("PING")) == "+PONG"
        assert "refused" in box.exec(f"true >/dev/tcp/127.0.0.1/{ours.getsockname()[1]}", timeout=60).text()
        assert sh(box, "sed -n 's/^ *\\([a-z0-9]*\\):.*/\\1/p' /proc/net/dev") == "lo"


@everywhere
def test_commands_start_in_order_in_the_folder_and_outlive_the_agents_processes(place):
    server, helper, stray = unique_sleep(), unique_sleep(), unique_sleep()
    first = Service(name="a", command=f'sleep 0.2; echo "$WORD" | tee a; {server}', env={"WORD": "it's"}, ready="cat a")
    daemon = Service(name="b", command=f"({helper} &); cp a b", ready="cat b")
    with serving(place, first, daemon) as box:
        assert sh(box, f'cat b; echo "${{WORD:-unset}}"; setsid {stray} &') == "it's\nunset"
        eventually(lambda: is_running(stray))
        box.end_processes()
        eventually(lambda: not is_running(stray))
        assert is_running(server) and is_running(helper)
        eventually(lambda: "=== service a ===\nit's" in box.service_logs())
    eventually(lambda: not is_running(server) and not is_running(helper))


@on("local", "bubblewrap", "busybox", "kubernetes")
def test_a_command_that_fails_or_is_never_ready_is_reported_with_its_last_lines(place):
    failing = Service(name="db", command="echo no such folder >&2; exit 3", ready="false", timeout=600)
    with pytest.raises(ServiceError, match=r"(?s)`db` exited 3.*no such folder"), serving(place, failing):
        pass
    slow = Service(name="db", command="echo warming up; sleep 600", ready="echo not yet; false", timeout=1)
    with pytest.raises(ServiceError, match=r"(?s)not ready after.*warming up.*not yet"), serving(place, slow):
        pass


@on("kubernetes")
def test_a_sidecar_that_keeps_ending_keeps_its_log(place):
    with serving(place, Service(name="db", image=BUSYBOX_IMAGE, command="echo why; sleep 6")) as box:
        for _ in range(40):  # through its second end, when the kubelet removes its first container
            time.sleep(0.5)
            assert "why" in box.service_logs()


@with_images
def test_an_image_that_fails_is_reported_with_its_last_lines(place):
    forgetful = Service(name="db", image=POSTGRES_IMAGE, ready="pg_isready -h localhost", timeout=600)
    with pytest.raises(ServiceError, match=r"(?s)`db` exited 1.*POSTGRES_PASSWORD"), serving(place, forgetful):
        pass


@with_images
def test_an_image_takes_another_command_and_its_end_is_noticed(place):
    moved = Service(name="cache", image=REDIS_IMAGE, command="redis-server --port 7000", ready="redis-cli -p 7000 ping")
    with serving(place, moved) as box:
        sh(box, ask_redis("SHUTDOWN NOSAVE", port=7000) + " || true")
        eventually(lambda: box.lost_service() == "The service `cache` exited 0.")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "postgres -c 'log_line_prefix=%m;' -c fsync=off\n",
            ["postgres", "-c", "log_line_prefix=%m;", "-c", "fsync=off"],
        ),
        ("mkdir /x && serve /x", ["sh", "-c", "mkdir /x && serve /x"]),
        ('serve --password "$WORD"', ["sh", "-c", 'serve --password "$WORD"']),
    ],
)
def test_plain_words_reach_an_images_entry_point_as_they_are(command, words):
    assert arguments_of(Service(name="db", image="any", command=command)) == words


@on("docker")
def test_an_image_with_no_shell_serves_and_ends_with_the_sandbox(place):
    recipe = f'FROM {REDIS_IMAGE}\nRUN ["rm", "/bin/sh"]\n'
    image = docker("build", "--quiet", "-", input=recipe)
    with serving(place, Service(name="cache", image=image, ready="redis-cli ping")) as box:
        box.end_processes()
        assert sh(box, ask_redis("PING")) == "+PONG"
        docker("kill", box.container)
        eventually(lambda: not docker("ps", "--all", "--quiet", "--filter", f"ancestor={image}"))


@isolated
def test_no_service_outlives_a_runner_that_is_killed(place):
    inside, beside = unique_sleep(), unique_sleep()
    services = [Service(name="a", command=inside, ready="true")]
    if place.image:
        services.append(Service(name="b", image=BUSYBOX_IMAGE, command=beside, ready="true"))
    with place.runner("print(flush=True); input()", services, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        runner.stdout.readline()
        eventually(lambda: is_running(inside) and (is_running(beside) or not place.image))
        runner.kill()
    eventually(lambda: not is_running(inside) and not is_running(beside), 60)
    place.backend.remove_orphans()
    if place.name == "docker":
        eventually(lambda: not containers_of(runner.pid))


@on("bubblewrap")
def test_the_users_shell_reaches_the_services(place):
    cache = Service(name="cache", command="redis-server", ready="redis-cli ping")
    code = "status = box.interact(); backend.close(); sys.exit(status)"
    terminal = pexpect.spawn(sys.executable, ["-c", place.program(code, [cache])], timeout=60)
    terminal.expect(r"[#$] ")
    terminal.sendline("perl -e '$| = 1; print `redis-cli ping`; sleep 600'")
    terminal.expect("PONG")
    terminal.sendintr()
    terminal.expect(r"[#$] ")
    terminal.sendline("exit 7")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 7


@on("local", "bubblewrap")
def test_on_this_machines_network_sandboxes_take_turns_and_never_use_the_users_own_server(place):
    port = free_port()
    cache = Service(
        name="cache", command=f"redis-server --bind 127.0.0.1 --port {port}", ready=f"redis-cli -p {port} ping"
    )
    assert "one at a time" in " ".join(place.backend.warnings(SandboxSpec(services=(cache,), network=True)))
    counts = []

    def visit():
        with serving(place, cache, network=True) as box:
            counts.append(sh(box, f"redis-cli -p {port} incr visits"))

    visitors = [threading.Thread(target=visit) for _ in range(3)]
    for visitor in visitors:
        visitor.start()
    for visitor in visitors:
        visitor.join()
    assert counts == ["1", "1", "1"]
    place.backend.wait_for_removals()
    own = Service(name="cache", command="sleep 600", ready=f"true >/dev/tcp/127.0.0.1/{port}")
    refused = pytest.raises(ServiceError, match="another server")
    with socket.create_server(("127.0.0.1", port)), refused, serving(place, own, network=True):
        pass


@pytest.mark.slow
def test_podman_runs_services(tmp_path_factory):
    with (
        podman(tmp_path_factory.mktemp("p"), BUSYBOX_IMAGE, POSTGRES_IMAGE, REDIS_IMAGE),
        closing(Place("docker", BUSYBOX_IMAGE)) as place,
    ):
        with serving(place, POSTGRES, REDIS) as box:
            assert "+PONG" in sh(box, "(echo PING; sleep 1) | nc cache 6379")
            assert sh(box, "nc localhost 5432 </dev/null && ls /sys/class/net") == "lo"
            assert "ready to accept connections" in box.service_logs()
        place.backend.wait_for_removals()
        assert not place.backend.api.containers(all=True)
        beside = unique_sleep()
        services = [Service(name="b", image=BUSYBOX_IMAGE, command=beside, ready="true")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with place.runner("print(flush=True); input()", services, **pipes) as runner:
            runner.stdout.readline()
            assert is_running(beside)
            runner.kill()
        eventually(lambda: not is_running(beside))
        place.backend.remove_orphans()
        assert not place.backend.api.containers(all=True)
