import pytest
from support.projects import bench_in


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def bench(tmp_path, cache):
    with bench_in(tmp_path) as opened:
        yield opened
