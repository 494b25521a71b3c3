import os
import signal

import pytest
from support.provider import Provider
from support.workspace import Workspace


def pytest_configure():
    # Started in the background, the tests and the runners that they interrupt would ignore SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _no_user_state(tmp_path_factory):
    """Tests neither read the user's keys and settings nor write their cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            ours = name.startswith("SCORECARD_") and name != "SCORECARD_SETUP_NETWORK"
            if ours or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN")):
                patch.delenv(name)
        patch.setenv("SCORECARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


@pytest.fixture
def space(tmp_path, monkeypatch, provider):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCORECARD_BACKEND", "bubblewrap")
    monkeypatch.setenv("SCORECARD_RETRIES", "0")
    return Workspace(tmp_path, provider)
