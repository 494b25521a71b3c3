import contextlib
import errno
import io
import itertools
import threading
import tracemalloc
from pathlib import Path

from hidden_tests.rig import Case, killed_at, meanwhile, tar_of
from strongroom import Store, errors
from strongroom.jobs import compact, fsck, gc, tarball

FIRST = b"first 16 bytes.."
DATA = FIRST + b"second 16 bytes."


class Stream:
    """Cannot seek, and calls `between` ahead of each read."""

    def __init__(self, data, between):
        self.file = io.BytesIO(data)
        self.between = between

    def read(self, size=-1):
        self.between()
        return self.file.read(size)


def put(store):
    store.root.put("docs", "new", Stream(DATA, lambda: None))


def upload(store):
    upload_id = store.root.start_upload("docs", "new")
    store.root.upload_part(upload_id, 1, Stream(DATA, lambda: None))
    store.root.complete_upload(upload_id)


def import_(store):
    tarball.import_tar(store.root, "docs", tar_of({"new": DATA, "last": b"other"}))


def fill(disk):
    """Leave a disk no more room than its files take at this moment. What is removed makes room."""

    def taken():
        return sum(path.stat().st_size for path in Path(disk.root).rglob("*") if path.is_file())

    capacity = taken()

    def before(operation, path, data):
        if data and taken() + len(data) > capacity:
            raise OSError(errno.ENOSPC, "No space left on device")

    disk.before = before


class Paused:
    """Runs a call up to its moment number `step` of those when it does not hold the lock."""

    def __init__(self, disk, step, call):
        self.stopped = threading.Event()
        self.go = threading.Event()
        self.reached = False
        self.error = None
        moments = itertools.count()

        def before(operation, path, data):
            if not disk.locks and next(moments) == step:
                self.reached = True
                self.stopped.set()
                self.go.wait()

        def run():
            try:
                call()
            except Exception as error:
                self.error = error
            self.stopped.set()

        disk.before = before
        self.thread = threading.Thread(target=run, daemon=True)
        self.thread.start()
        self.stopped.wait()

    def finish(self):
        self.go.set()
        self.thread.join()
        if self.error:
            raise self.error


class MissingChunks(Case):
    def start(self):
        store = self.create(segment_records=1000)
        store.root.create_bucket("docs")
        return store

    def nights(self, store, count):
        for _ in range(count):
            self.clock.advance(days=1)
            gc.collect(self.another(store))

    def with_garbage(self):
        """Yield stores where DATA was deleted: at once, and ahead of each night on which gc removes a file."""
        store = self.start()
        store.root.put("docs", "old", DATA)
        store.root.delete("docs", "old")
        for night in range(8):
            trial, removed = self.clone(store), []
            trial.disk.before = lambda operation, path, data: removed.append(operation == "remove")
            gc.collect(trial)
            if night == 0 or any(removed):
                yield store
            gc.collect(store)
            if not self.holders(store, FIRST):
                return
            self.clock.advance(days=1)

    def assert_whole(self, store):
        self.assertEqual(self.another(store).root.get("docs", "new"), DATA)

    def test_content_that_another_process_collected_is_stored_again(self):
        for write in (put, upload, import_):
            store = self.start()
            for _ in range(2):
                store.root.put("docs", "old", DATA)
            store.root.delete("docs", "old")
            self.nights(store, 8)
            write(store)
            self.assert_whole(store)

    def test_an_upload_that_is_open_for_weeks(self):
        store = self.start()
        upload_id = store.root.start_upload("docs", "new")
        store.root.upload_part(upload_id, 1, DATA)
        self.nights(store, 30)
        self.assertEqual(fsck.check(self.another(store)), [])
        store.root.complete_upload(upload_id)
        self.assert_whole(store)

    def test_gc_at_each_moment_of_a_write(self):
        for start in itertools.chain([self.start()], self.with_garbage()):
            for write in (put, upload, import_):
                for step in itertools.count():
                    store = self.clone(start)
                    with meanwhile(store.disk, step, lambda: gc.collect(self.another(store))) as ran:
                        write(store)
                    self.assert_whole(store)
                    if not ran:
                        break

    def test_a_write_at_each_moment_of_gc(self):
        for start in self.with_garbage():
            for write in (put, upload, import_):
                for step in itertools.count():
                    store = self.clone(start)
                    with meanwhile(store.disk, step, lambda: write(self.another(store))) as ran:
                        gc.collect(store)
                    if not ran:
                        break
                    self.assert_whole(store)

    def test_a_write_and_gc_that_overlap_in_part(self):
        for start in self.with_garbage():
            for gc_step in itertools.count():
                for put_step in itertools.count():
                    collector = self.clone(start)
                    writer = self.another(collector)
                    collecting = Paused(collector.disk, gc_step, lambda: gc.collect(collector))
                    writing = Paused(writer.disk, put_step, lambda: put(writer))
                    collecting.finish()
                    writing.finish()
                    self.assert_whole(writer)
                    if not writing.reached:
                        break
                if not collecting.reached:
                    break

    def test_a_write_that_takes_most_of_a_day(self):
        for pause in (1, 2, 3):
            store = self.start()
            reads = itertools.count(1)

            def between():
                gc.collect(self.another(store))
                if next(reads) == pause:
                    self.clock.advance(hours=23)
                    gc.collect(self.another(store))

            store.root.put("docs", "new", Stream(DATA, between))
            self.nights(store, 8)
            self.assert_whole(store)

    def test_a_write_that_stalls_for_days_is_whole_or_refused(self):
        for write in (put, upload, import_):
            for step in itertools.count():
                store = self.start()
                with meanwhile(store.disk, step, lambda: self.nights(store, 8)) as ran:
                    with contextlib.suppress(errors.StoreError, OSError):
                        write(store)
                self.assertEqual(fsck.check(self.another(store)), [])
                if not ran:
                    break

    def test_a_copy_whose_source_goes_meanwhile_is_whole_or_refused(self):
        def take_away():
            self.another(store).root.delete("docs", "old")
            self.nights(store, 8)

        for step in itertools.count():
            store = self.start()
            store.root.put("docs", "old", DATA)
            with meanwhile(store.disk, step, take_away) as ran, contextlib.suppress(errors.StoreError):
                store.root.copy("docs", "old", "docs", "new")
            self.assertEqual(fsck.check(self.another(store)), [])
            if not ran:
                break
        self.assert_whole(store)

    def test_what_a_killed_writer_left_goes_although_the_store_is_never_idle(self):
        for step in itertools.count():
            store = self.start()
            if not killed_at(store.disk, step, lambda: put(store)):
                break
            busy = self.another(store)
            busy.root.delete("docs", "new")
            for night in range(8):
                self.clock.advance(days=1)
                reads = itertools.count()

                def between():
                    if next(reads) == 1:
                        gc.collect(self.another(store))

                busy.root.put("docs", "busy", Stream(b"%032d" % night, between))
            self.assertEqual(self.holders(store, FIRST), [])

    def test_what_a_refused_write_left_goes(self):
        store = self.start()
        store.root.set_quota("docs", 1)
        self.assertRaises(errors.QuotaExceeded, put, store)
        self.nights(store, 8)
        self.assertEqual(self.holders(store, FIRST), [])

    def test_content_is_not_handled_under_the_lock(self):
        for step in itertools.count():
            store = self.start()
            stream = Stream(DATA, lambda: self.assertEqual(store.disk.locks, 0))
            with meanwhile(store.disk, step, lambda: gc.collect(self.another(store))) as ran:
                store.root.put("docs", "new", stream)
            store.root.delete("docs", "new")
            for _ in range(8):
                self.clock.advance(days=1)
                gc.collect(store)
            self.assertEqual([kind for kind, data, locked in store.disk.traffic if locked and FIRST in data], [])
            if not ran:
                break

    def test_a_stream_is_not_kept_in_memory(self):
        store = self.create(chunk_size=65536)
        store.root.create_bucket("docs")
        stream = Stream(b"".join(b"%065536d" % number for number in range(200)), store.disk.traffic.clear)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        store.root.put("docs", "new", stream)
        self.assertLess(tracemalloc.get_traced_memory()[1], 65536 * 50)

    def test_what_a_write_that_filled_the_disk_left_goes(self):
        store = self.start()
        reads = itertools.count()

        def between():
            if next(reads) == 2:
                fill(store.disk)

        self.assertRaises((OSError, errors.StoreError), store.root.put, "docs", "new", Stream(DATA + b"more", between))
        for _ in range(8):
            self.clock.advance(days=1)
            with contextlib.suppress(OSError):
                gc.collect(Store.open(store.disk, self.clock))
        self.assertEqual(self.holders(store, FIRST), [])

    def test_a_download_whose_object_is_replaced_meanwhile(self):
        store = self.start()
        store.root.put("docs", "new", DATA)
        self.nights(store, 8)
        reader = store.root.open("docs", "new")
        begun = reader.read(4)
        other = self.another(store)
        other.root.put("docs", "new", b"a later edition")
        compact.compact(other)
        self.clock.advance(60)
        gc.collect(self.another(store))
        self.assertEqual(begun + reader.read(), DATA)
        reader.close()
        self.nights(store, 8)
        self.assertEqual(self.holders(store, FIRST), [])

    def test_an_upload_that_has_already_lost_a_part_is_not_completed(self):
        disk, upload_id = self.old("store")
        store = Store.open(disk, self.clock)
        self.clock.advance(days=10)
        with contextlib.suppress(errors.StoreError):
            store.root.complete_upload(upload_id)
        self.assertEqual(list(store.root.walk("docs")), [])
