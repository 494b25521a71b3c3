"""Fixtures for the tests of the gateway and of the command agents behind it."""

from contextlib import closing

import pytest

from scorecard.protocols import SandboxSpec
from scorecard.provider import retries
from support.streaming_rig import backend_named, set_keys


@pytest.fixture(autouse=True)
def keys_and_short_waits(monkeypatch):
    set_keys(monkeypatch)
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.01)


@pytest.fixture(scope="module")
def local():
    with backend_named("local") as backend:
        yield backend


@pytest.fixture(scope="module")
def docker():
    with backend_named("docker") as backend:
        yield backend


@pytest.fixture(scope="module")
def sandbox(local):
    with closing(local.start(SandboxSpec())) as started:
        yield started
