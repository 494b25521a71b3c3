import os
import subprocess
from contextlib import closing

import pytest
from support.engine import RIG
from support.runners import Project

from scorecard.sandbox import BackendOptions, open_backend


@pytest.fixture(scope="module")
def bubblewrap():
    """A backend whose sandboxes have every runner."""
    runners = subprocess.run([RIG / "runners"], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.strip()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([runners, os.environ["PATH"]]))
        with closing(open_backend("bubblewrap", BackendOptions())) as backend:
            yield backend


@pytest.fixture
def project(bubblewrap):
    """Starts a sandbox that holds the given files."""
    started = []

    def start(files, **env):
        started.append(Project(bubblewrap, files, env))
        return started[-1]

    yield start
    for each in started:
        each.sandbox.close()
