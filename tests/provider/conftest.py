import os

import pytest
from support.provider import Provider

from scorecard.provider import retries
from scorecard.util import holds

_SETTINGS = ("SCORECARD_RETRIES", "SCORECARD_WAIT", "AWS_")
_MADE_UP_AWS = {
    "AWS_ACCESS_KEY_ID": "AKIAMADEUP",
    "AWS_SECRET_ACCESS_KEY": "made-up",
    "AWS_SESSION_TOKEN": "",  # as CI leaves a secret that is not set
    "AWS_BEARER_TOKEN_BEDROCK": "",
    "AWS_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


@pytest.fixture(autouse=True)
def short_waits_and_no_keys(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(holds, "FIRST_INTERVAL", 0.01)
    monkeypatch.setattr(retries, "_cooldowns", {})
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_TOKEN")) or name.startswith(_SETTINGS):
            monkeypatch.delenv(name)
    # With these, Amazon's library looks for no credentials anywhere else.
    for name, value in _MADE_UP_AWS.items():
        monkeypatch.setenv(name, value)
