from contextlib import closing

import pytest
from support.provider import Provider

from scorecard.protocols import SandboxSpec
from scorecard.sandbox import BackendOptions, open_backend


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


@pytest.fixture
def sandbox():
    with closing(open_backend("local", BackendOptions())) as backend:
        yield backend.start(SandboxSpec())
