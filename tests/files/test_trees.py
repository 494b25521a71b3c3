"""Whatever a tree becomes in a sandbox, its captured changes rebuild it; and the archive reads what it wrote."""

import gc
import io
import json
import weakref
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.engine import BUSYBOX_IMAGE, use_engine

from scorecard.archive import Archive, AttemptWriter, create_run
from scorecard.errors import ArchiveError, TooLarge
from scorecard.files import transfer, tree
from scorecard.files.store import FolderStore, HashingStore
from scorecard.files.tar import read_tar
from scorecard.files.traces import Traces
from scorecard.protocols import SandboxSpec
from scorecard.records import Attempt, Entry, Run, Task, now
from scorecard.sandbox import BackendOptions, open_backend
from scorecard.util import codec

SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
NAMES = st.sampled_from(["a", "b", "-rf", "a b", "é", "new\nline", "*", "back\\nslash", "\udcff", "x" * 120])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
CONTENTS = st.one_of(
    st.tuples(st.binary(max_size=8), st.sampled_from([0o644, 0o755, 0o600])),
    st.sampled_from(["a", "/etc/passwd", "../out"]),
    st.none(),
)
LAYOUTS = st.dictionaries(PATHS, CONTENTS, max_size=6)


def build(layout, store):
    made = {}
    for path, content in layout.items():
        if isinstance(content, tuple):
            entry = tree.file_entry(content[0], store, content[1])
        else:
            entry = Entry("link", 0o777, target=content) if content else tree.EMPTY_FOLDER
        made = tree.apply(made, {path: entry})
    return made


@given(LAYOUTS, LAYOUTS)
@SEEDED
def test_applying_a_comparison_gives_the_other_tree(first, second):
    store = HashingStore()
    before, after = build(first, store), build(second, store)
    assert tree.apply(before, tree.compare(before, after)) == after
    assert tree.load(tree.save(after, store), store) == after


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("name", ["bubblewrap", "docker"])
def test_capture_sees_exactly_what_changed(tmp_path, monkeypatch, name, small):
    use_engine()
    monkeypatch.setattr(transfer, "_SMALL_FILES", 300 if small else -1)
    store = FolderStore(tmp_path)
    with closing(open_backend(name, BackendOptions())) as backend:
        sandbox = backend.start(SandboxSpec(image=backend.pull(BUSYBOX_IMAGE, print) if backend.uses_images else None))

        @given(LAYOUTS, LAYOUTS)
        @settings(SEEDED, max_examples=20)
        def holds(first, second):
            before, after = build(first, store), build(second, store)
            sandbox.exec("rm -rf ./*", timeout=60)
            transfer.upload(sandbox, {}, before, store, tree.SOURCE_TIME)
            watcher = transfer.Watcher(sandbox, before, ())
            assert watcher.differences(read_all=True) == watcher.differences(read_all=False) == []
            transfer.upload(sandbox, before, after, store, tree.SOURCE_TIME)
            assert tree.apply(before, watcher.changes(store)) == after

        holds()


@pytest.mark.parametrize("name", ["bubblewrap", "docker"])
def test_traces_give_the_order_of_writing_whatever_the_names(tmp_path, name):
    use_engine()
    with closing(open_backend(name, BackendOptions())) as backend:
        sandbox = backend.start(SandboxSpec(image=backend.pull(BUSYBOX_IMAGE, print) if backend.uses_images else None))
        watcher = transfer.Watcher(sandbox, {}, ("*.log",))
        assert watcher.traces({}) == Traces()
        writing = "mkdir d; for name in z .hidden 'd/a b' x.log; do sleep 1.1; touch \"$name\"; done"
        sandbox.exec(writing, timeout=60)
        assert watcher.traces(watcher.changes(FolderStore(tmp_path))) == Traces(("z", ".hidden", "d/a b"), ("x.log",))


def test_in_a_large_tree_only_changed_files_are_fetched(tmp_path):
    store = FolderStore(tmp_path)
    start = {f"d/{n}": tree.file_entry(b"%03d" % n, store) for n in range(400)}
    with closing(open_backend("bubblewrap", BackendOptions())) as backend:
        sandbox = backend.start(SandboxSpec())
        transfer.upload(sandbox, {}, start, store, tree.SOURCE_TIME)
        sandbox.exec("sleep 1.1", timeout=60)
        watcher = transfer.Watcher(sandbox, start, ("node_modules",))
        sandbox.exec("cp -p d/1 d/2; ln d/3 twin; rm d/4; mkdir node_modules; touch node_modules/x", timeout=60)
        fetched = FolderStore(tmp_path / "fetched")
        assert watcher.changes(fetched) == {"d/2": start["d/1"], "d/4": None, "twin": start["d/3"]}
        assert len(list(fetched.folder.glob("*/*"))) == 2
        sandbox.exec("echo longer > d/5", timeout=60)
        assert "d/5" in transfer.Watcher(sandbox, start, ()).differences(read_all=False)


def test_a_watchers_lists_of_files_go_with_its_attempt(request):
    gc.disable()  # a full collection is rare in a run
    request.addfinalizer(gc.enable)
    with closing(open_backend("bubblewrap", BackendOptions())) as backend:
        watcher = weakref.ref(transfer.Watcher(backend.start(SandboxSpec()), {}, (tree.CARGO_TARGET,)))
        assert watcher() is None


def test_a_large_start_is_checked_by_its_bytes_and_modes(tmp_path):
    store = FolderStore(tmp_path)
    start = {f"d/{n}": tree.file_entry(b"%03d" % n, store) for n in range(400)}
    start |= {"odd\n\\name": start["d/0"], "link": Entry("link", 0o777, target="d/1")}
    with closing(open_backend("bubblewrap", BackendOptions())) as backend:
        sandbox = backend.start(SandboxSpec())
        transfer.upload(sandbox, {}, start, store, tree.SOURCE_TIME)
        assert transfer.Watcher(sandbox, start, ()).differences(read_all=True) == []
        sandbox.exec("cp -p d/1 d/2; chmod +x d/3; ln -sf d/2 link", timeout=60)
        assert transfer.Watcher(sandbox, start, ()).differences(read_all=True) == ["d/2", "d/3", "link"]


def test_a_source_past_the_limit_is_refused_before_it_is_read(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(tree.MAX_BYTES + 1)
    with pytest.raises(TooLarge, match="2 GiB"):
        tree.scan(tmp_path, FolderStore(tmp_path / "objects"))
    assert not (tmp_path / "objects").exists()


def test_a_stored_tree_cannot_lead_outside(tmp_path):
    store = HashingStore()
    with pytest.raises(ArchiveError, match="outside"):
        tree.load(tree.save({"../out": tree.EMPTY_FOLDER}, store), store)
    through_a_link = {"a": Entry("link", 0o777, target=str(tmp_path)), "a/out": tree.file_entry(b"", store)}
    tree.write_folder(through_a_link, store, tmp_path / "in")
    assert not (tmp_path / "out").exists()
    assert read_tar(io.BytesIO(), store) == {}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "input", "x"]), inner),
    max_leaves=4,
)


@given(st.sampled_from([*Attempt.__dataclass_fields__, "unheard_of"]), JSON, st.binary(max_size=30))
@SEEDED
def test_the_reader_survives_any_field_and_any_torn_line(tmp_path_factory, field, value, torn):
    warnings = []
    archive = Archive(tmp_path_factory.mktemp("results"), warnings.append)
    run = create_run(archive, Run(id="m", created=now(), model="m", agent="a", repeat=1, tasks=(Task(id="t"),)))
    writer = AttemptWriter(archive, f"{run.id}/t/rep1")
    writer.event({"type": "note", "text": value})
    row = codec.plain(Attempt(id=writer.id, run=run.id, task="t", rep=1, model="m", agent="a", outcome="pass"))
    (archive.folder / writer.id / "result.json").write_text(json.dumps(row | {field: value}), encoding="utf-8")
    with open(archive.transcript_path(writer.id), "ab") as file:
        file.write(b'{"type": "' + torn)
    attempts = archive.attempts(run)
    assert [attempt.id for attempt in attempts] == ([] if warnings else [writer.id])
    assert field != "unheard_of" or not warnings
    assert [event["type"] for event in archive.events(writer.id)] == ["note"]


def test_run_ids_never_clash(tmp_path):
    run = Run(id="Model/X", created="2026-01-02T03:04:05+00:00", model="m", agent="a", repeat=1)
    ids = [create_run(Archive(tmp_path), run).id for _ in range(2)]
    assert ids == ["20260102-030405-model-x", "20260102-030405-model-x-2"]
