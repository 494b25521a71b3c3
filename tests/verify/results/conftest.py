from contextlib import closing

import pytest
from support.runners import Project

from scorecard.sandbox import BackendOptions, open_backend


@pytest.fixture(scope="module")
def bubblewrap():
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
