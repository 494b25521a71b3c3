"""What the benchmarks install and start: the peers' environments, and an engine that all of them can use."""

import io
import json
import os
import re
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import filelock

ROOT = Path(__file__).parents[2]
RIG = Path("/var/tmp/scorecard-rig/bench")
IMAGE = "python:3.12-bookworm"
OLDEST_ENGINE = (24, 0, 6)  # Inspect AI refuses older ones
DEBIAN_13 = "trixie"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"`{' '.join(map(str, command))}` exited {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout.strip()


def peer_python(name: str, requirements: tuple[str, ...]) -> Path:
    """The Python of a peer's own environment. pip compiles its bytecode."""
    folder = RIG / name
    python, receipt = folder / "bin/python", folder / "installed.txt"
    if not receipt.exists() or receipt.read_text(encoding="utf-8").split() != list(requirements):
        say(f"Installing {' '.join(requirements)} in {folder}.")
        venv.create(folder, with_pip=True, symlinks=True)
        output(python, "-m", "pip", "install", "--quiet", "--compile", *requirements)
        receipt.write_text("\n".join(requirements), encoding="utf-8")
    return python


@dataclass(frozen=True)
class Engine:
    """`image` has a label of this process alone. Containers inherit it, which tells ours from anyone else's."""

    api: docker.APIClient
    variables: dict[str, str]
    client: Path  # the folder of the `docker` command
    image: str
    label: str

    def remove_leftovers(self) -> int:
        found = self._containers()
        while left := self._containers():
            with suppress(docker.errors.APIError):  # its maker may be removing it too
                self.api.remove_container(left[0], force=True, v=True)
            time.sleep(0.05)
        return len(found)

    def _containers(self) -> list[str]:
        return [each["Id"] for each in self.api.containers(all=True, filters={"label": self.label})]

    def close(self) -> None:
        self.remove_leftovers()
        for image in self.api.images(filters={"label": self.label}):  # newest first, so children before parents
            self.api.remove_image(image["Id"], force=True)
        self.api.close()


@contextmanager
def open_engine() -> Iterator[Engine]:
    """The user's engine if Inspect AI accepts it, else a private one."""
    variables = {"DOCKER_HOST": _engine_with_image()}
    os.environ |= variables
    with ExitStack() as stack:
        api = docker.from_env(timeout=600).api
        version = tuple(map(int, re.findall(r"\d+", api.version()["Version"])[:3]))
        client = Path(output("sh", "-c", "command -v docker")).parent
        if version < OLDEST_ENGINE or not _succeeds("docker", "compose", "version"):
            RIG.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(filelock.FileLock(RIG / "docker.lock", timeout=0))
            except filelock.Timeout:
                sys.exit(f"Another benchmark is using the engine in {RIG}. Wait for it to end.")
            programs = _debian_13_docker()
            variables, client = stack.enter_context(_private_engine(programs)), programs / "usr/bin"
            source, api = api, docker.APIClient(variables["DOCKER_HOST"], timeout=600)
            if not api.images(IMAGE):
                say(f"Copying {IMAGE} to it.")
                list(api.load_image(source.get_image(IMAGE)))
        tag = os.urandom(6).hex()
        image, label = f"scorecard-benchmark:{tag}", f"scorecard-benchmark={tag}"
        recipe = io.BytesIO(f"FROM {IMAGE}\nLABEL {label}\n".encode())
        for step in api.build(fileobj=recipe, tag=image, rm=True, network_mode="none", decode=True):
            if "error" in step:
                sys.exit(f"Could not label {IMAGE}: {step['error']}")
        yield stack.enter_context(closing(Engine(api, variables, client, image, label)))


def _succeeds(*command: str | Path) -> bool:
    try:
        return not subprocess.run(command, capture_output=True, check=False).returncode
    except FileNotFoundError:
        return False


def _engine_with_image() -> str:
    if not _succeeds("docker", "image", "inspect", IMAGE):
        exports = output(ROOT / "scripts/rig/engine")
        os.environ |= dict(re.findall(r"(DOCKER_HOST)=(\S+)", exports))
    return os.environ.get("DOCKER_HOST") or output("docker", "context", "inspect", "-f", "{{.Endpoints.docker.Host}}")


def _debian_13_docker() -> Path:
    """Its engine, client and Compose, unpacked and not installed. The machine's own package lists stay as they are."""
    folder = RIG / "docker"
    programs = folder / "programs"
    if programs.exists():
        return programs
    if os.getuid() or not Path("/etc/debian_version").exists():
        sys.exit("This needs Docker 24.0.6 or later with Compose. Install those, or run it as root on Debian.")
    say(f"Unpacking Debian 13's Docker in {folder}.")
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirror:
        sys.exit("apt knows no Debian mirror. Run `apt-get update`.")
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    source = f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror[0]} {DEBIAN_13} main\n"
    (folder / "sources.list").write_text(source, encoding="utf-8")
    places = {"Etc::SourceList": folder / "sources.list", "Etc::SourceParts": "-", "State::Lists": folder / "lists"}
    places |= {"Cache": folder, "State::Status": os.devnull}
    apt = ["apt-get", *(f"-oDir::{name}={place}" for name, place in places.items())]
    output(*apt, "update")
    output(*apt, "download", "docker.io", "docker-cli", "docker-compose", cwd=folder)
    for package in folder.glob("*.deb"):
        output("dpkg", "-x", package, folder / "partial")
    return (folder / "partial").rename(programs)


@contextmanager
def _private_engine(programs: Path) -> Iterator[dict[str, str]]:
    folder = programs.parent
    host = f"unix://{folder}/docker.sock"
    plugins = {"cliPluginsExtraDirs": [str(programs / "usr/libexec/docker/cli-plugins")]}
    settings = {"hosts": [host], "bridge": "none", "iptables": False, "ip-forward": False, "ip-masq": False}
    settings |= {"pidfile": f"{folder}/docker.pid", "data-root": f"{folder}/data", "exec-root": f"{folder}/exec"}
    settings |= {"containerd-namespace": "scorecard-benchmark", "containerd-plugins-namespace": "scorecard-plugins"}
    with (folder / "dockerd.log").open("ab") as log:
        (folder / "config.json").write_text(json.dumps(plugins), encoding="utf-8")
        (folder / "daemon.json").write_text(json.dumps(settings), encoding="utf-8")
        say(f"Starting a private Docker engine in {folder}.")
        # In a network of its own, since an engine with no bridge deletes the bridge of any other.
        command = ["unshare", "--net", programs / "usr/sbin/dockerd", "--config-file", folder / "daemon.json"]
        path = {"PATH": f"{programs}/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin"}
        with subprocess.Popen(command, env=path, stdout=log, stderr=log, start_new_session=True) as daemon:
            try:
                while not _succeeds(programs / "usr/bin/docker", "--host", host, "version"):
                    if daemon.poll() is not None:
                        sys.exit(f"The engine did not start. See {log.name}.")
                    time.sleep(0.2)
                yield {"DOCKER_HOST": host, "DOCKER_CONFIG": str(folder)}
            finally:
                daemon.terminate()
