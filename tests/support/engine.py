"""The Docker engine and images that `scripts/rig/engine` provides."""

import atexit
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

PYTHON_IMAGE = "python:3.12-bookworm"
NODE_IMAGE = "node:22-bookworm"
RUST_IMAGE = "rust:1-bookworm"
BUSYBOX_IMAGE = "busybox:stable"
POSTGRES_IMAGE = "postgres:17"
REDIS_IMAGE = "redis:7"
RIG = Path(__file__).parents[2] / "scripts" / "rig"


@cache
def engine_variables():
    """What to set for the engine, which is started if need be."""
    lines = subprocess.run([RIG / "engine"], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.splitlines()
    return dict(line.removeprefix("export ").split("=", 1) for line in lines)


def use_engine():
    """Point this process and its children at the engine. Returns the `setup_network` that works with it."""
    os.environ.update(engine_variables())
    return os.environ.get("SCORECARD_SETUP_NETWORK")


def docker(*arguments, **settings):
    """The output of a `docker` command."""
    use_engine()
    done = subprocess.run(["docker", *arguments], stdout=subprocess.PIPE, encoding="utf-8", check=True, **settings)
    return done.stdout.strip()


def containers_of(pid):
    """The ids of the sandboxes that a runner process owns."""
    return docker("ps", "--all", "--quiet", "--filter", f"label=scorecard.pid={pid}").split()


@cache
def use_cluster():
    """Point this process and its children at the cluster. If it has to be started, it stops with this process."""
    was_up = subprocess.run([RIG / "cluster", "status"], check=False).returncode == 0
    if not was_up:
        atexit.register(subprocess.run, [RIG / "cluster", "stop"], check=False, capture_output=True)
    line = subprocess.run([RIG / "cluster"], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    os.environ["KUBECONFIG"] = line.strip().partition("=")[2]


def in_cluster(*command, **settings):
    """The output of a command, such as kubectl, run as the cluster's administrator in its network."""
    use_cluster()
    command = [RIG / "cluster", "enter", *command]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True, **settings).stdout.strip()


def need(program):
    """Install the Debian package of that name if the program is missing."""
    if not shutil.which(program):
        subprocess.run([RIG / "engine", "need", program], check=True)
