import contextlib
import errno
import itertools
import random

from hidden_tests.rig import Case, Killed, Probe, killed_at, meanwhile, tar_of
from strongroom import Disk, Store, errors
from strongroom.jobs import backup, compact, gc, lifecycle, tarball
from strongroom.jobs.mirror import Mirror


def current(store, bucket):
    if bucket not in store.root.buckets():
        return {}
    return {i.key: (store.root.get(bucket, i.key), i.content_type, i.tags) for i in store.root.walk(bucket)}


def depths(store, bucket="docs"):
    return {info.key: len(store.root.history(bucket, info.key)) for info in store.root.walk(bucket, deleted=True)}


def in_parts(store, key, *parts):
    upload = store.root.start_upload("docs", key)
    for number, part in enumerate(parts, 1):
        store.root.upload_part(upload, number, part)
    store.root.complete_upload(upload)


def stored(store):
    """Return the content of every version in a store."""
    found = set()
    for bucket in store.root.buckets():
        for entry in store.root.walk(bucket, deleted=True):
            history = store.root.history(bucket, entry.key)
            found.update(store.root.get(bucket, entry.key, info.version) for info in history if not info.marker)
    return found


class MirrorDrift(Case):
    def setUp(self):
        super().setUp()
        self.source, self.target = self.create(), self.create(segment_records=200)
        self.root = self.source.root
        self.root.create_bucket("docs", versioned=True)
        self.root.create_bucket("plain")
        self.first = self.root.put("docs", "a", b"one", tags={"n": "1"})
        self.root.put("plain", "a", b"one")
        self.sync()

    def sync(self, *buckets):
        buckets = buckets or ("docs", "plain")
        Mirror(self.source, self.target, buckets).run()
        for bucket in buckets:
            self.assertEqual(current(self.target, bucket), current(self.source, bucket))

    def outrun_the_feed(self):
        for _ in range(2):
            for number in range(6):
                self.source.set_mark("filler", [self.source.head(), number])
            compact.compact(self.source)

    def test_one_transaction_with_many_changes(self):
        tarball.import_tar(self.root, "plain", tar_of({f"in/{number}": b"" for number in range(1100)}))
        self.sync()
        self.root.delete_prefix("plain", "in/1")
        self.sync()

    def test_lifecycle(self):
        self.root.set_rules("docs", [{"expire_days": 1, "archive_to": "plain"}])
        self.root.put("docs", "b", b"two")
        self.sync()
        self.clock.advance(days=2)
        lifecycle.run(self.source)
        self.sync()

    def test_purges_and_tags_in_the_history(self):
        second = self.root.put("docs", "a", b"two", tags={"n": "2"})
        self.sync()
        self.root.set_tags("docs", "a", {"n": "old"}, self.first.version)
        self.sync()
        self.root.purge("docs", "a", second.version)
        self.sync()
        self.root.delete("docs", "a")
        self.sync()
        self.root.purge("docs", "a", self.root.history("docs", "a")[0].version)
        self.sync()

    def test_a_bucket_that_is_deleted_or_made_again(self):
        self.root.delete_bucket("docs", force=True)
        self.root.delete_bucket("plain", force=True)
        self.root.create_bucket("docs")
        self.root.put("docs", "b", b"two")
        self.sync()

    def test_after_the_feed_has_moved_on(self):
        for key in ("gone", "type", "tags", "same"):
            self.root.put("docs", key, b"content")
        in_parts(self.source, "parts", b"one, ", b"two")
        in_parts(self.source, "other-parts", b"one, ", b"two")
        self.sync()
        self.root.delete("docs", "gone")
        self.root.put("docs", "type", b"content", content_type="text/csv")
        self.root.set_tags("docs", "tags", {"n": "1"})
        in_parts(self.source, "other-parts", b"one, ", b"six")
        self.root.delete_bucket("plain", force=True)
        self.outrun_the_feed()
        self.sync()
        self.assertEqual([depths(self.target)[key] for key in ("a", "same", "parts")], [1, 1, 1])

    def test_the_same_content_again_adds_no_version(self):
        self.root.put("docs", "b", b"one, two")
        self.sync()
        self.root.put("docs", "a", b"one", tags={"n": "1"})
        in_parts(self.source, "b", b"one, ", b"two")
        self.sync()
        self.assertEqual(depths(self.target), {"a": 1, "b": 1})

    def test_lists_that_change(self):
        self.root.create_bucket("third")
        self.root.put("third", "c", b"three")
        self.sync()
        self.sync("docs", "plain", "third")
        self.root.put("plain", "b", b"two")
        self.root.put("docs", "b", b"two")
        self.sync("docs")
        self.sync("plain")
        self.root.delete("third", "c")
        self.sync()
        self.sync("docs", "plain", "third")
        self.assertEqual(depths(self.target), {"a": 1, "b": 1})

    def test_a_source_that_was_restored(self):
        vault = Probe(self.place())
        backup.backup(self.source, vault)
        for number in range(4):
            self.root.put("docs", f"lost{number}", b"lost")
        self.sync()
        disk = Probe(self.place())
        backup.restore(vault, disk)
        self.source = Store.open(disk, self.clock)
        for number in range(12):
            self.source.root.put("docs", f"kept{number}", b"kept")
        self.sync()

    def test_a_run_that_is_killed_at_each_point(self):
        self.root.put("docs", "b", b"two")
        in_parts(self.source, "parts", b"one, ", b"two")
        self.root.delete("docs", "a")
        for start in (self.target, self.create()):
            for step in itertools.count():
                victim = self.clone(start)
                killed = killed_at(victim.disk, step, Mirror(self.source, victim, ["docs"]).run)
                self.target = self.another(victim)
                self.sync("docs")
                self.assertEqual([depths(self.target)[key] for key in ("b", "parts")], [1, 1])
                if not killed:
                    break

    def test_changes_at_each_moment_of_a_run(self):
        def change():
            root = self.another(self.source).root
            root.put("plain", "0", b"early in the order")
            root.put("plain", "a", b"changed")
            root.delete("plain", "b")

        self.root.put("plain", "b", b"two")
        source = self.source
        for start in (self.target, self.create()):
            for step in itertools.count():
                self.source, self.target = self.clone(source), self.clone(start)
                with meanwhile(self.source.disk, step, change) as ran:
                    Mirror(self.source, self.target, ["plain"]).run()
                self.sync("plain")
                if not ran:
                    break

    def overlap(self, change):
        """Yield after a run during which, at each moment in turn, `change` happens and a second job does a whole run."""

        def second_job():
            if self.target.disk.locks:
                return  # it would wait for the first
            source = self.another(self.source)
            change(source.root)
            Mirror(source, self.another(self.target), ["docs", "plain"]).run()

        source, target = self.source, self.target
        for step in itertools.count():
            self.source, self.target = self.clone(source), self.clone(target)
            with meanwhile(self.source.disk, step, second_job) as ran, contextlib.suppress(errors.StoreError):
                Mirror(self.source, self.target, ["docs"]).run()
            self.sync("docs")
            yield
            if not ran:
                break

    def test_two_jobs_at_once_add_one_version(self):
        self.root.put("docs", "a", b"changed")
        self.root.put("docs", "b", b"two")
        for _ in self.overlap(lambda root: None):
            self.assertEqual(depths(self.target), {"a": 2, "b": 1})

    def test_a_slow_job_does_not_undo_a_faster_one_for_good(self):
        def change(root):
            root.put("docs", "a", b"changed again")
            root.delete("docs", "b")

        self.root.put("docs", "a", b"changed")
        self.root.put("docs", "b", b"two")
        for _ in self.overlap(change):
            self.sync()

    def test_a_slow_job_that_is_killed_does_not_undo_a_faster_one(self):
        def second_job():
            if self.target.disk.locks:
                return  # it would wait for the first
            source = self.another(self.source)
            source.root.put("docs", "a", b"one", tags={"n": "1"})
            Mirror(source, self.another(self.target), ["docs"]).run()

        def slow_job():
            with contextlib.suppress(errors.StoreError):
                Mirror(self.source, self.target, ["docs"]).run()

        self.root.put("docs", "a", b"changed")
        source, target = self.source, self.target
        for moment in itertools.count():
            for step in itertools.count():
                self.source, self.target = self.clone(source), self.clone(target)
                with meanwhile(self.source.disk, moment, second_job) as ran:
                    killed = killed_at(self.target.disk, step, slow_job)
                self.target = self.another(self.target)
                self.sync("docs")
                if not killed:
                    break
            if not ran:
                break

    def test_the_office_collects_garbage_at_each_moment_of_a_run(self):
        self.root.put("docs", "b", b"a file that has more than one chunk")
        target = self.target
        for step in itertools.count():
            self.target = self.clone(target)
            nightly = self.another(self.target)
            collection = meanwhile(self.target.disk, step, lambda: gc.collect(nightly))
            with collection as ran, contextlib.suppress(errors.StoreError):
                Mirror(self.source, self.target, ["docs"]).run()
            self.target = self.another(self.target)
            self.sync("docs")
            if not ran:
                break

    def test_an_office_that_gave_up_a_bucket_and_freed_its_space(self):
        self.root.put("plain", "b", b"a file that has more than one chunk")
        self.sync()
        self.root.copy("plain", "b", "plain", "c")
        self.sync()
        office = self.another(self.target)
        office.root.delete_bucket("plain", force=True)
        for _ in range(8):  # docs/operations.md allows a week
            gc.collect(office)
            self.clock.advance(days=1)
        self.root.copy("plain", "b", "docs", "b")
        self.sync("docs")
        self.sync()

    def test_a_compaction_of_the_source_that_is_killed_at_each_point(self):
        for number in range(20):
            self.root.put("docs", f"k{number}", b"")
        compact.compact(self.source)
        self.root.put("docs", "last", b"")
        source, target = self.source, self.target
        for step in itertools.count():
            victim = self.clone(source)
            killed = killed_at(victim.disk, step, lambda: compact.compact(victim))
            self.source, self.target = self.another(victim), self.clone(target)
            self.sync()
            if not killed:
                break

    def test_a_run_that_is_interrupted_in_the_middle_of_an_append(self):
        def tear(operation, path, data):
            if operation == "append" and next(appends) == step:
                torn.append(path)
                Disk.append(victim.disk, path, data[: len(data) // 2])
                raise error(errno.ENOSPC, "No space left on device")

        self.root.put("docs", "b", b"two")
        self.root.delete("docs", "a")
        target = self.target
        for error in (Killed, OSError):
            for step in itertools.count():
                victim, appends, torn = self.clone(target), itertools.count(), []
                victim.disk.before = tear
                with contextlib.suppress(error, errors.StoreError):
                    Mirror(self.source, victim, ["docs"]).run()
                victim.disk.before = None
                if error is Killed:
                    victim = self.another(victim)
                Mirror(self.source, victim, ["docs"]).run()
                office = self.another(victim)
                self.assertEqual(current(office, "docs"), current(self.source, "docs"))
                self.assertEqual(depths(office)["b"], 1)
                if not torn:
                    break

    def test_unchanged_content_is_not_read(self):
        in_parts(self.source, "parts", b"UNCHANGED one", b"UNCHANGED two")
        self.root.put("docs", "whole", b"UNCHANGED")
        self.sync()
        for _ in range(4):
            for number in range(6):
                self.root.put("plain", "b", b"%d" % number)
            compact.compact(self.source)
            source, target = self.another(self.source), self.another(self.target)
            Mirror(source, target, ["docs", "plain"]).run()
            traffic = source.disk.traffic + target.disk.traffic
            self.assertEqual([data for _, data, _ in traffic if b"UNCHANGED" in data], [])

    def open_the_old_stores(self):
        self.clock.advance(days=3)
        self.source = Store.open(self.old("source")[0], self.clock)
        self.target = Store.open(self.old("target")[0], self.clock)

    def test_a_mirror_that_is_already_off(self):
        self.open_the_old_stores()
        self.sync("docs")
        self.assertEqual([depths(self.target)[key] for key in ("right", "parts")], [1, 1])

    def test_a_mirror_that_has_already_lost_content(self):
        self.open_the_old_stores()
        for name in self.holders(self.target, self.source.root.get("docs", "right")):
            self.target.disk.remove(f"chunks/{name}")
        self.target = self.another(self.target)
        self.sync("docs")

    def fetched(self, *buckets):
        """Do a run in a process of its own, and return the chunks that it read from the source."""

        def note(operation, path, data):
            if operation == "read" and path.startswith("chunks/"):
                chunks.append(Disk.read(source.disk, path))

        chunks, source = [], self.another(self.source)
        source.disk.before = note
        Mirror(source, self.another(self.target), buckets).run()
        for bucket in buckets:
            self.assertEqual(current(self.target, bucket), current(self.source, bucket))
        return chunks

    def test_content_that_the_office_has_is_not_fetched(self):
        self.target = self.create(chunk_size=7, segment_records=200)
        self.root.put("docs", "whole", b"a file that arrived in one piece")
        in_parts(self.source, "parts", b"a file that arrived", b" in two parts")
        self.sync()
        for key in ("whole", "parts"):
            content = self.root.get("docs", key)
            self.root.move("docs", key, "docs", f"z/{key}")
            self.assertEqual(self.fetched("docs", "plain"), [], "moved")
            self.root.move("docs", f"z/{key}", "docs", f"b/{key}")
            self.outrun_the_feed()
            self.assertEqual(self.fetched("docs", "plain"), [], "moved, and the feed has moved on")
            copy = self.root.copy("docs", f"b/{key}", "docs", key)
            self.root.move("docs", f"b/{key}", "plain", key)
            self.assertEqual(self.fetched("plain") + self.fetched("docs"), [], "copied, and moved to another bucket")
            self.root.put("plain", key, content, content_type="text/csv")
            self.assertEqual(self.fetched("docs", "plain"), [], "written again with another type")
            self.root.delete("plain", key)
            self.root.put("docs", key, b"a mistake")
            self.sync()
            kept = content in stored(self.target)
            self.root.revert("docs", key, copy.version)
            chunks = self.fetched("docs", "plain")
            if kept:
                self.assertEqual(chunks, [], "reverted")

    def test_a_new_file_under_several_keys_is_fetched_once(self):
        self.root.put("docs", "b", b"a new file")
        self.root.put("docs", "c", b"a new file")
        self.root.copy("docs", "b", "plain", "b")
        self.assertEqual(self.fetched("docs", "plain"), [b"a new file"])

    def test_content_that_the_unchanged_mirror_copied_is_not_fetched(self):
        for runs_before_the_move in (1, 0):
            self.open_the_old_stores()
            chunks = []
            for _ in range(runs_before_the_move):
                chunks += self.fetched("docs")
            for key in ("right", "parts"):
                self.source.root.move("docs", key, "docs", f"moved/{key}")
            chunks += self.fetched("docs")
            self.assertEqual([chunk for chunk in chunks if chunk in (b"right", b"one, ")], [])

    def test_a_seeded_mix(self):
        dice = random.Random(7)
        for _ in range(200):
            bucket, key = dice.choice(["docs", "plain"]), dice.choice("abc")
            history = self.root.history(bucket, key)
            chosen = dice.choice(history) if history else None
            roll = dice.randrange(6)
            if roll < 2 or chosen is None:
                self.root.put(bucket, key, b"%d" % dice.randrange(3), tags={"n": str(dice.randrange(2))})
            elif roll == 2:
                self.root.delete(bucket, key)
            elif roll == 3:
                self.root.purge(bucket, key, chosen.version)
            elif roll == 4 and not chosen.marker:
                self.root.set_tags(bucket, key, {"n": str(dice.randrange(9))}, chosen.version)
            else:
                self.sync()
