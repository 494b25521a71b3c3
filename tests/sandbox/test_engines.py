"""The engines that people really have: their builders, platforms, logins, limits and addresses."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sandbox_kit import Place, eventually, layer, listening, on, sh, tar
from support.engine import BUSYBOX_IMAGE, RIG, docker, need, use_engine
from support.services import free_port
from support.workspace import TOUCH

from scorecard.errors import UsageError
from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, doctor, open_backend
from scorecard.sandbox.docker.dockerfile import first_heredoc, instructions, with_each_stage_opening

busybox = on("busybox")
HEREDOC = f"FROM {BUSYBOX_IMAGE}\nCOPY <<EOF /note\nfrom a heredoc\nEOF\n"


def quiet(line):
    pass


@pytest.mark.parametrize(
    ("recipe", "line"),
    [
        ("FROM a\nRUN <<EOF\nx\nEOF", 2),
        ("FROM a\r\n\r\nrun cat <<-'END' >/x \\\r\n  && true\r\n\tx\r\n\tEND\r\n", 3),
        ('FROM a\nONBUILD COPY --chmod=755 << "e.sh" /\nx\ne.sh\n', 2),
        ("FROM a\nRUN echo $((1 << 2))\nRUN cat <<<word\n", None),
        ("FROM a\n# RUN <<EOF\nRUN echo ' <<EOF'\nLABEL a <<EOF\nEOF\n", None),
    ],
)
def test_a_heredoc_is_told_from_what_looks_like_one(recipe, line):
    assert first_heredoc(recipe.encode()) == line
    assert b"".join(each.text for each in instructions(recipe.encode())) == recipe.encode()


def test_a_line_of_a_heredoc_is_not_taken_for_a_stage():
    recipe = b"FROM a\nCOPY <<A <<B /\nfrom os import path\nA\nfrom x\nB\n"
    assert with_each_stage_opening(recipe, b"ARG N\n") == recipe.replace(b"a\n", b"a\n\nARG N\n", 1)


@busybox
def test_the_classic_builder_refuses_a_heredoc(place, monkeypatch):
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    with pytest.raises(UsageError, match=r"Dockerfile:2 has a heredoc.*BuildKit"):
        place.backend.build(layer({"Dockerfile": HEREDOC.encode()}), "Dockerfile", quiet)


@pytest.mark.slow
def test_buildkit_builds_heredocs_and_mounts_and_shows_why_a_build_failed(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        docker("save", "--output", f"{folder}/image.tar", BUSYBOX_IMAGE)
        with listening([RIG / "buildkit", folder], f"{folder}/docker.sock", seconds=600, signal=15):
            monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/docker.sock")
            monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.invalid")
            subprocess.run(["docker", "load", "--input", f"{folder}/image.tar"], check=True)
            recipe = f'{HEREDOC}RUN --mount=type=cache,target=/kept <<EOF\necho "$PIP_INDEX_URL" >>/note\nEOF\n'
            with closing(Place("docker", BUSYBOX_IMAGE, setup_network="host")) as place:
                lines = []
                image = place.backend.build(layer({"in/Recipe": recipe.encode()}), "in/Recipe", lines.append)
                with place.start(image=image) as box:
                    assert sh(box, "cat /note") == "from a heredoc\nhttps://mirror.invalid"
                assert "RUN --mount" in " ".join(lines)
                failing = f"FROM {BUSYBOX_IMAGE}\nRUN echo the $((6 * 7)); false\n"
                with pytest.raises(UsageError, match=r"(?s)did not build.*the 42"):
                    place.backend.build(layer({"Dockerfile": failing.encode()}), "Dockerfile", quiet)
            monkeypatch.setenv("DOCKER_CONFIG", folder)
            with _private_image(Path(folder)) as name, closing(open_backend("docker", BackendOptions())) as backend:
                recipe = HEREDOC.replace(BUSYBOX_IMAGE, name)
                assert backend.build(layer({"Dockerfile": recipe.encode()}), "Dockerfile", lines.append)
                assert f"Pulling {name}" in lines


@contextmanager
def _private_image(folder):
    """An image that only a registry has, in the network of the engine in `folder`. The registry asks for a login."""
    need("docker-registry")
    inside = ["nsenter", "--net", "--target", (folder / "pid").read_text(encoding="utf-8").strip()]
    subprocess.run([*inside, "ip", "link", "set", "lo", "up"], check=True)
    hashed = subprocess.check_output(["perl", "-e", "print crypt('dummy', '$2b$04$' . '.' x 22)"], encoding="utf-8")
    (folder / "users").write_text(f"me:{hashed}\n", encoding="utf-8")
    settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:5000"}}
    settings["auth"] = {"htpasswd": {"realm": "test", "path": f"{folder}/users"}}
    (folder / "registry.yml").write_text(json.dumps(settings), encoding="utf-8")
    name, login = "127.0.0.1:5000/private:1", ["docker", "login", "-u", "me", "-p", "dummy", "127.0.0.1:5000"]
    with subprocess.Popen([*inside, "docker-registry", "serve", folder / "registry.yml"]) as registry:
        try:
            eventually(lambda: subprocess.run(login, capture_output=True, check=False).returncode == 0)
            for words in (["tag", BUSYBOX_IMAGE, name], ["push", name], ["rmi", name]):
                subprocess.run(["docker", *words], check=True)
            yield name
        finally:
            registry.kill()


def _load(name, architecture, files):
    """Give the engine an image that claims an architecture, which older engines' `import` cannot do."""
    config = {
        "os": "linux",
        "architecture": architecture,
        "config": {"Env": [f"KIND={architecture}", "PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(files).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["files.tar"]}]
    parts = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    subprocess.run(["docker", "load", "--quiet"], input=tar(parts | {"files.tar": files}).read(), check=True)


@pytest.fixture(scope="module")
def two_platforms(tmp_path_factory):
    """The name of an image for amd64 and arm64 in a registry. Both hold this machine's BusyBox, so both run here."""
    need("docker-registry")
    folder, port = tmp_path_factory.mktemp("registry"), free_port()
    name = f"127.0.0.1:{port}/both"
    settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": f"127.0.0.1:{port}"}}
    (folder / "registry.yml").write_text(json.dumps(settings), encoding="utf-8")
    container = docker("create", BUSYBOX_IMAGE, "true")
    docker("export", "--output", folder / "files.tar", container)
    docker("rm", container)
    with listening(["docker-registry", "serve", folder / "registry.yml"], ("127.0.0.1", port)):
        for kind in ("amd64", "arm64"):
            _load(f"{name}:{kind}", kind, (folder / "files.tar").read_bytes())
            docker("--config", folder, "push", f"{name}:{kind}")
            docker("rmi", f"{name}:{kind}")
        docker("--config", folder, "manifest", "create", "--insecure", name, f"{name}:amd64", f"{name}:arm64")
        docker("--config", folder, "manifest", "push", "--insecure", name)
        yield name
    subprocess.run(["docker", "rmi", "--force", name], capture_output=True, check=False)


@pytest.mark.parametrize("helper", ["absent", "failing"])
def test_a_credential_helper_that_does_not_work_keeps_no_public_image_away(
    two_platforms, helper, tmp_path, monkeypatch
):
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": helper}), encoding="utf-8")
    shutil.copy(shutil.which("false"), tmp_path / "docker-credential-failing")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with closing(open_backend("docker", BackendOptions())) as backend:
        assert backend.pull(f"{two_platforms}:amd64", quiet)
        docker("rmi", f"{two_platforms}:amd64")
        with pytest.raises(UsageError, match=f"docker-credential-{helper}"):
            backend.pull(f"{two_platforms}:private", quiet)
        recipe = f"FROM {BUSYBOX_IMAGE}\nENV MADE={tmp_path}\n"
        docker("rmi", "--force", backend.build(layer({"Dockerfile": recipe.encode()}), "Dockerfile", quiet))


def test_the_platform_is_the_tasks_or_the_users_default_and_the_users_own_image_stays(two_platforms, monkeypatch):
    with closing(Place("docker", two_platforms)) as place:
        own = place.backend.platform_of(place.image, None)
        other = "linux/arm64" if own == "linux/amd64" else "linux/amd64"
        image = place.backend.pull(two_platforms, quiet, other)
        with place.start(image=image, platform=other) as box:
            assert sh(box, "echo linux/$KIND") == other
        assert place.backend.pull(two_platforms, pytest.fail) == place.image
        monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", other)
        assert place.backend.pull(two_platforms, pytest.fail) == image
        assert place.backend.pull(two_platforms, pytest.fail, own) == place.image
        with pytest.raises(UsageError, match="not made for this platform"):
            place.backend.pull(two_platforms, quiet, "linux/s390x")


@pytest.mark.slow
def test_an_agents_program_is_installed_for_each_images_architecture(two_platforms, space):
    kinds = ("amd64", "arm64")
    tasks = [TOUCH | {"id": kind, "image": f"{two_platforms}:{kind}", "verify": f"grep {kind} made"} for kind in kinds]
    tasks.append(TOUCH | {"image": two_platforms, "platform": "linux/arm64", "verify": "grep arm64 made"})
    space.suite(*tasks)
    agent = {
        "install_image": two_platforms,
        "install": "echo $KIND >kind",
        "command": 'cp "$SCORECARD_TOOLS/kind" made',
    }
    space.write({"copier.yml": json.dumps(agent)})
    rows = space.run("--agent", "copier.yml", "--backend", "docker")["attempts"]
    assert [(row["outcome"], row["explanation"]) for row in rows if row["outcome"] != "pass"] == []


def test_rootless_docker_with_no_cpu_controller_gets_no_cpu_limit_and_a_warning():
    use_engine()
    with closing(Place("docker", BUSYBOX_IMAGE)) as place:
        place.backend.info.update(CpuCfsQuota=False, CgroupVersion="2", CgroupDriver="systemd")
        assert place.backend.warnings(SandboxSpec()) == ["This engine cannot limit CPUs."]
        with place.start(cpus=0.5) as box:
            assert docker("inspect", "--format", "{{.HostConfig.NanoCpus}}", box.container) == "0"


def test_an_engine_over_ssh_is_refused_with_the_way_round(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "ssh://me@127.0.0.1:9")
    with pytest.raises(UsageError, match=r"ssh -fNL .* ssh://me@127.0.0.1:9\n +export DOCKER_HOST=unix://"):
        open_backend("docker", BackendOptions())


def test_the_advice_on_macos_names_nothing_of_linux(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    monkeypatch.setattr(sys, "platform", "darwin")
    advice = doctor.examine_backend("docker", None, 1).detail
    assert "Docker Desktop" in advice and "systemctl" not in advice and "bubblewrap" not in advice


def test_bubblewrap_that_apparmor_stops_gets_the_commands_that_allow_it(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "utf-8"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    finding = doctor.examine_backend("bubblewrap", None, 1)
    assert not finding.ok and "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in finding.detail


def test_doctor_starts_a_sandbox_and_compares_memory_with_the_jobs(monkeypatch):
    use_engine()
    assert not any("memory" in each for each in doctor.examine_backend("docker", "host", 1).warnings)
    crowded = doctor.examine_backend("docker", "host", 100_000)
    assert crowded.ok and "can use 200000 GiB" in crowded.warnings[-1]
    broken = docker("build", "--quiet", "-", input=f'FROM {BUSYBOX_IMAGE}\nRUN ["rm", "/bin/sh"]\n')
    monkeypatch.setenv("SCORECARD_PROBE_IMAGE", broken)
    finding = doctor.examine_backend("docker", "host", 1)
    assert not finding.ok and "/bin/sh" in finding.detail
