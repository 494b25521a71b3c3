"""`clean` in a cache folder that also holds the user's own files."""

from support.workspace import TOUCH

HASH = "0123456789abcdef" * 2
MINE = ("thesis.txt", "agents/mine.yml", f"agents/{HASH}.txt", "starts/data.tar", "unpacked/a/b", "in-use/a", "locks/b")


def test_clean_removes_only_what_scorecard_made(space, monkeypatch, tmp_path_factory):
    disk = space.folder / "disk"
    monkeypatch.setenv("SCORECARD_CACHE", str(disk))
    monkeypatch.setenv("SCORECARD_RESULTS", str(disk / "results"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("temporary")))
    space.write({f"disk/{name}": "mine" for name in MINE})
    space.suite(TOUCH | {"setup": "mkdir node_modules; head -c 5000000 /dev/zero >node_modules/large"})
    space("run", "--agent", "noop", status=0)
    results = set((disk / "results").rglob("*"))

    assert space.json("clean", "--backend", "bubblewrap")["cache_bytes"] > 5_000_000
    left = {path for path in disk.rglob("*") if path.is_file()}
    assert left - results == {disk / name for name in MINE}
    assert set((disk / "results").rglob("*")) == results
