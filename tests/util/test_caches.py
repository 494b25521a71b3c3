import os
import subprocess
import sys

import pytest

from scorecard.errors import UsageError
from scorecard.util.caches import cache_limit, cache_size, mark_used, trim_cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path))
    monkeypatch.setenv("SCORECARD_CACHE_LIMIT", "25k")
    (tmp_path / "starts").mkdir()
    for age, letter in enumerate("dcba"):
        for ending, size in (("json", 0), ("files.tar", 10_000)):
            path = tmp_path / "starts" / f"{letter * 64}.{ending}"
            path.write_bytes(bytes(size))
            os.utime(path, (1000 - age, 1000 - age))
    return tmp_path


def left(cache):
    return "".join(sorted(path.name[0] for path in cache.glob("starts/*.tar")))


def test_the_least_recently_used_go_first_and_only_ours(cache):
    theirs = [cache / "notes.txt", cache / "starts" / "notes.txt"]
    for path in theirs:
        path.write_bytes(bytes(50_000))
        os.utime(path, (1, 1))
    program = "import sys, pathlib, scorecard.util.caches as c; c.mark_used(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", program, cache / "starts" / f"{'a' * 64}.json"], check=True)
    trim_cache()
    assert (left(cache), cache_size()) == ("ad", 20_000)
    assert all(path.exists() for path in theirs)


def test_what_a_live_process_uses_is_spared_whatever_the_limit(cache, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE_LIMIT", "0k")
    mark_used(cache / "starts" / f"{'b' * 64}.json")
    trim_cache()
    assert left(cache) == "b"


def test_the_limit_is_read_as_people_type_it(monkeypatch):
    for written in ("2g", " 2 GB", "2048MiB", "2.0G"):
        monkeypatch.setenv("SCORECARD_CACHE_LIMIT", written)
        assert cache_limit() == 2 << 30
    monkeypatch.setenv("SCORECARD_CACHE_LIMIT", "lots")
    with pytest.raises(UsageError, match="SCORECARD_CACHE_LIMIT is `lots`"):
        cache_limit()
