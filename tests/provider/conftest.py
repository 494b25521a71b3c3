import os

import pytest
from support.provider import Provider

from scorecard.provider import retries


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


@pytest.fixture(autouse=True)
def short_waits_and_no_keys(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(retries, "_cooldowns", {})
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN")) or name == "SCORECARD_RETRIES":
            monkeypatch.delenv(name)
