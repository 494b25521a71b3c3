"""Images, users, and other ways to reach an engine."""

import json
import os
import random
import subprocess
import threading
from contextlib import closing

import pytest
from sandbox_kit import Place, eventually, is_running, layer, listening, on, podman, sh, unique_sleep
from support.engine import BUSYBOX_IMAGE, PYTHON_IMAGE, docker, need, use_engine
from support.services import free_port

from scorecard.errors import SandboxError, UsageError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend

busybox = on("busybox")


@pytest.fixture
def build(place):
    made = []

    def build(recipe, base=BUSYBOX_IMAGE, files=None, progress=lambda line: None):
        context = layer({"in/Recipe": f"FROM {base}\n{recipe}\n".encode(), **(files or {})})
        made.append(place.backend.build(context, "in/Recipe", progress))
        return made[-1], context

    yield build
    place.backend.wait_for_removals()
    for image in made:
        subprocess.run(["docker", "rmi", "--force", image], capture_output=True, check=False)


@busybox
@pytest.mark.parametrize(
    ("recipe", "home", "size"),
    [
        ("USER 1234:99", "/scorecard/home", 0),
        ("RUN echo me:x:1234:99::/home/me:/bin/sh >>/etc/passwd\nUSER me", "/home/me", 5 << 20),
    ],
)
def test_an_images_user_and_variables_hold_and_its_entry_point_does_not(place, build, recipe, home, size):
    image, _ = build(f'{recipe}\nENV FROM_IMAGE="a b"\nENTRYPOINT ["false"]\nWORKDIR /etc')
    with place.start(image=image, files=layer({".": None, "a": bytes(size)}), home=layer({"b": b""})) as box:
        assert box.home == home
        assert sh(box, f"touch new ~/new {box.tools}/new; stat -c %u:%g a ~/b; echo $FROM_IMAGE $PWD") == (
            "1234:99\n1234:99\na b /work"
        )
        assert "localhost sandbox" in " ".join(sh(box, "awk '/^127/ {print $2}' /etc/hosts").split())


@on("docker")
@pytest.mark.parametrize("change", ["ln -sf bash /bin/sh", "rm /usr/bin/setsid"])
def test_images_with_another_shell_or_without_setsid_work(place, build, change):
    sleep = unique_sleep()
    with place.start(image=build(f"RUN {change}", PYTHON_IMAGE)[0]) as box:
        output = box.exec(f"cat; {sleep} & {sleep}", timeout=0.5, stdin=b"so far")
        assert (output.timed_out, output.head[:6]) == (True, b"so far")
        eventually(lambda: not is_running(sleep))
        # bash 5.2 loops for ever on a SIGINT that comes just as it begins to wait for a child.
        once_it_waits = "until grep -q '^State:.S' /proc/1/status; do :; done"
        assert sh(box, f"{once_it_waits}; kill -INT 1; sleep 600 & echo started") == "started"
        assert box.exec("sh -c 'kill -INT $$; echo ignored'", timeout=60).exit_code == 130
        box.end_processes()
        assert box.exec("false | true", timeout=60, strict=True).exit_code == 1


@on("docker")
def test_processes_that_became_root_are_ended_too(place, build):
    sleep = unique_sleep()
    with place.start(image=build("RUN chmod u+s /usr/bin/setpriv\nUSER 1234", PYTHON_IMAGE)[0]) as box:
        sh(box, f"setpriv --reuid 0 {sleep} &")
        eventually(lambda: is_running(sleep))
        box.end_processes()
        assert not is_running(sleep)


@on("docker")
def test_an_image_without_the_least_tools_is_named(place, build):
    with pytest.raises(SandboxError, match="has no tar"):
        place.start(image=build("RUN rm /usr/bin/tar || rm /bin/tar", PYTHON_IMAGE)[0])


@busybox
def test_a_build_is_cached_until_a_file_that_it_copies_changes(place, build):
    lines = []
    first, context = build("COPY data /data", files={"data": b"one"}, progress=lines.append)
    assert "COPY data" in lines[-1]
    assert place.backend.build(context, "in/Recipe", pytest.fail) == first  # a build would report its steps
    with place.start(image=build("COPY data /data", files={"data": b"two"})[0]) as box:
        assert sh(box, "cat /data") == "two"


@busybox
def test_a_build_on_the_hosts_network_has_its_package_settings_and_the_sandbox_does_not(place, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.invalid")
    recipe = (
        f"# from here \\\nfrom \\\r\n {BUSYBOX_IMAGE}\nCOPY . /context\n"
        'RUN grep -q BEGIN "$PIP_CERT" && echo \\\n# a remark\nfrom $PIP_INDEX_URL >/seen'
    )
    with place.again(setup_network="host") as fresh:
        image = fresh.backend.build(layer({"Dockerfile": recipe.encode()}), "Dockerfile", lambda line: None)
        with fresh.start(image=image) as box:
            seen = sh(box, "cat /seen; ls -A /context; echo $PIP_INDEX_URL")
    docker("rmi", "--force", image)
    assert seen == "from https://mirror.invalid\nDockerfile"


@busybox
@pytest.mark.parametrize(("recipe", "said"), [("RUN echo the $((6 * 7)); false", "the 42"), ("RNU x", "RNU")])
def test_a_failed_build_shows_why(build, recipe, said):
    with pytest.raises(UsageError, match=f"(?s)in/Recipe did not build.*{said}"):
        build(recipe)


@busybox
def test_large_files_reach_a_folder_that_the_image_declares_a_volume(place, build):
    with place.start(image=build("VOLUME /work")[0], files=layer({"big": bytes(5 << 20)})) as box:
        assert sh(box, "wc -c <big") == str(5 << 20)


@busybox
@pytest.mark.parametrize("act", [("rm", "--force"), ("kill",)])
def test_a_container_ended_from_outside_is_not_the_agents_doing(place, act):
    sleep = unique_sleep()
    with place.start() as box:
        outsider = threading.Thread(target=lambda: (eventually(lambda: is_running(sleep)), docker(*act, box.container)))
        outsider.start()
        with pytest.raises(SandboxError, match="from outside") as caught:
            box.exec(sleep, timeout=200)
        outsider.join()
        assert caught.type is SandboxError


@busybox
def test_a_quiet_command_outlasts_the_clients_time_limit(place):
    with place.again() as fresh, fresh.start() as box:
        fresh.backend.api.timeout = 2
        stream = box.spawn("sleep 2.5; echo awake")  # the same kind of connection that carries commands
        fresh.backend.api.timeout = 600
        assert stream.receive() == b"awake\n"


@busybox
def test_a_missing_image_is_pulled_with_progress(place, build, tmp_path):
    need("docker-registry")
    port = free_port()
    name = f"127.0.0.1:{port}/made-by-test"
    settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": f"127.0.0.1:{port}"}}
    (tmp_path / "registry.yml").write_text(json.dumps(settings), encoding="utf-8")
    with listening(["docker-registry", "serve", tmp_path / "registry.yml"], ("127.0.0.1", port)):
        image, _ = build("COPY data /data", files={"data": os.urandom(2_000_000)})
        docker("tag", image, name)
        docker("push", name)
        docker("rmi", "--force", image)
        lines = []
        assert place.backend.pull(name, lines.append) == image
        assert lines[0] == f"Pulling {name}" and lines[1].endswith(" of 2 MB")
        assert place.backend.pull(name, pytest.fail) == image
        with pytest.raises(UsageError, match=r"(?s)could not pull .*:absent.*--image"):
            place.backend.pull(f"{name}:absent", lines.append)


def test_no_engine_is_a_usage_error_with_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(UsageError, match=r"none.sock \(No such file or directory\). Start Docker.*bubblewrap"):
        open_backend("docker", BackendOptions())


def test_the_current_context_is_followed(monkeypatch, tmp_path):
    address = _engine_address()
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    for command in (["create", "mine", "--docker", f"host={address}"], ["use", "mine"]):
        subprocess.run(["docker", "context", *command], check=True, capture_output=True)
    with closing(Place("docker", BUSYBOX_IMAGE)) as place, place.start() as box:
        assert sh(box, "echo reached") == "reached"


@pytest.mark.parametrize("secure", [False, True])
def test_an_engine_over_tcp_works_and_losing_it_is_not_the_agents_doing(monkeypatch, tmp_path, secure):
    need("socat")
    port, address = free_port(), _engine_address()
    listen = f"TCP-LISTEN:{port}"
    if secure:
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem"
        names = "-out cert.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *request.split(), *names.split()], cwd=tmp_path, check=True, capture_output=True)
        (tmp_path / "ca.pem").symlink_to("cert.pem")
        listen = f"OPENSSL-LISTEN:{port},cert={tmp_path}/cert.pem,key={tmp_path}/key.pem,cafile={tmp_path}/ca.pem"
    forward = ["socat", f"{listen},bind=127.0.0.1,fork", f"UNIX:{address.removeprefix('unix://')}"]
    data, sleep = random.Random(5).randbytes(2_000_000), unique_sleep()
    with monkeypatch.context() as patch, listening(forward, ("127.0.0.1", port)) as cut:
        patch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{port}")
        for name, value in {"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(tmp_path)}.items() if secure else ():
            patch.setenv(name, value)
        with closing(Place("docker", BUSYBOX_IMAGE)) as place, place.start() as box:
            _use_everything(box, data)
            threading.Thread(target=lambda: (eventually(lambda: is_running(sleep)), cut())).start()
            with pytest.raises(SandboxError, match="engine could not") as caught:
                box.exec(sleep, timeout=200)
    docker("rm", "--force", box.container)
    assert caught.type is SandboxError


@pytest.mark.slow
def test_podman_runs_sandboxes_and_its_caches_can_be_removed(tmp_path_factory):
    data = random.Random(6).randbytes(5 << 20)
    with (
        podman(tmp_path_factory.mktemp("p"), BUSYBOX_IMAGE),
        closing(Place("docker", BUSYBOX_IMAGE, setup_network="host")) as place,
    ):
        context = layer({"Dockerfile": f"FROM {BUSYBOX_IMAGE}\nUSER 1234\n".encode()})
        for image in (place.image, place.backend.build(context, "Dockerfile", lambda line: None)):
            with place.start(image=image, files=layer({"a": data}), tools=layer({"b": data})) as box:
                assert sh(box, f"cmp a {box.tools}/b && touch c ~/c && ls /sys/class/net") == "lo"
                _use_everything(box, data)
        assert not place.backend.warnings(SandboxSpec())
        place.backend.wait_for_removals()
        assert [place.backend.remove_caches(), place.backend.remove_caches()] == [6, 0]


def _use_everything(box, data):
    assert sh(box, "wc -c", stdin=data) == str(len(data))
    assert box.exec("sleep 600", timeout=0.1).timed_out
    stream, received = box.spawn("cat"), b""
    threading.Thread(target=stream.send, args=(data,)).start()
    while len(received) < len(data) and (more := stream.receive()):
        received += more
    assert received == data
    box.end_processes()


def _engine_address():
    use_engine()
    return os.environ.get("DOCKER_HOST") or docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
