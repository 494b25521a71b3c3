import contextlib
import errno
import itertools
from pathlib import Path

from hidden_tests.rig import CHANGING, Case, Killed, Probe, killed_at, tar_of, view
from strongroom import Disk, Store, errors
from strongroom.jobs import backup, compact, fsck, tarball
from strongroom.jobs.mirror import Mirror

CALLS = {
    "put": lambda root: root.put("docs", "a", b"replaced", request_id="1"),
    "move": lambda root: root.move("docs", "a", "docs", "moved"),
    "import": lambda root: tarball.import_tar(root, "docs", tar_of({"x": b"1", "y": b"2"})),
    "complete": lambda root: root.complete_upload(root.uploads("docs")[0].id),
}
DAMAGED = ("short", "half", "nearly", "twice", "first-in-file", "torn-again", "compacted")
FILLED = ("full", "full-torn", "full-last-in-file", "full-first-in-file", "full-for-a-while")
BUILT_ON = ("full-retried", "full-two-workers", "full-deleted", "full-bucket")


def interrupt(disk, step, keep, error, call):
    """Fail change number `step` and all later ones. An append leaves `keep` of its bytes. Say whether it was reached."""
    changes = itertools.count()
    failed = []

    def before(operation, path, data):
        if failed and (error is Killed or operation in CHANGING):
            raise error(errno.ENOSPC, "No space left on device")
        if operation in CHANGING and next(changes) == step:
            failed.append(operation)
            if operation == "append":
                Disk.append(disk, path, data[:keep])
            raise error(errno.ENOSPC, "No space left on device")

    disk.before = before
    with contextlib.suppress(error, errors.StoreError):
        call()
    disk.before = None
    return failed


def written(store, after=0):
    return [change.key for change in store.root.changes(after).changes if change.kind == "written"]


def contents(store):
    root = store.root
    found = [info for bucket in root.buckets() for info in root.walk(bucket)]
    return {f"{info.bucket}/{info.key}": root.get(info.bucket, info.key).decode() for info in found}


class PowerCut(Case):
    def start(self, padding=0):
        store = self.create()
        store.root.create_bucket("docs", versioned=True)
        store.root.put("docs", "a", b"first")
        store.root.upload_part(store.root.start_upload("docs", "big"), 1, b"a part")
        for number in range(padding):
            store.root.put("docs", f"pad{number}", b"")
        return store

    def interruptions(self, error):
        """Yield the interrupted process, one that was open all along, and the views that the call may leave."""
        for padding, call in itertools.product((0, 1), CALLS.values()):
            start = self.start(padding)
            done = self.clone(start)
            call(done.root)
            allowed = [view(start), view(done)]
            for step in itertools.count():
                for keep in (0, 5, 70, -1, None):
                    victim = self.clone(start)
                    other = self.another(victim)
                    failed = interrupt(victim.disk, step, keep, error, lambda: call(victim.root))
                    if failed:
                        yield victim, other, allowed
                    if failed != ["append"]:
                        break
                if not failed:
                    break

    def write_on(self, stores):
        for number, store in enumerate(stores):
            store.root.put("docs", f"later{number}", b"acknowledged")
        fresh = self.another(stores[0])
        for number, store in enumerate(stores):
            self.assertEqual(fresh.root.get("docs", f"later{number}"), b"acknowledged")
            self.assertEqual(view(store), view(fresh))
        self.assertEqual(written(fresh)[-len(stores) :], [f"later{number}" for number in range(len(stores))])

    def carry_on(self, stores):
        self.write_on(stores)
        self.assertEqual(fsck.check(self.another(stores[0])), [])

    def test_a_kill_at_each_point_of_a_call(self):
        for victim, other, allowed in self.interruptions(Killed):
            restarted = self.clone(victim)
            seen = view(restarted)
            self.assertIn(seen, allowed)
            self.assertEqual(view(other), seen)
            self.carry_on([other, self.another(other)])
            self.carry_on([restarted])

    def test_a_full_disk_at_each_point_of_a_call(self):
        for victim, other, allowed in self.interruptions(OSError):
            seen = view(other)
            self.assertIn(seen, allowed)
            self.assertEqual(view(victim), seen)
            self.carry_on([victim, other])

    def test_the_process_that_met_a_full_disk_writes_or_compacts_first(self):
        for number, (victim, other, _) in enumerate(self.interruptions(OSError)):
            if number % 2:
                compact.compact(victim)
            self.carry_on([victim, other])

    def test_a_kill_in_one_append_after_another(self):
        def tear(operation, path, data):
            if operation == "append":
                Disk.append(victim.disk, path, data[:keep])
                raise Killed

        store = self.start()
        for keep in (-1, 1, 70):
            victim = self.another(store)
            victim.disk.before = tear
            with contextlib.suppress(Killed):
                victim.root.put("docs", "torn", b"")
        self.carry_on([self.another(store), store])

    def test_a_kill_at_each_point_of_a_compaction(self):
        for step in itertools.count():
            store = self.start()
            sleeper = self.another(store)
            for number in range(20):
                store.root.put("docs", f"k{number}", b"")
            compact.compact(store)
            store.root.put("docs", "last", b"")
            expected = view(store)
            feeds = [written(store, cursor) for cursor in range(store.head())]
            killed = killed_at(store.disk, step, lambda: compact.compact(store))
            fresh = self.another(store)
            self.assertEqual(view(sleeper), expected)
            self.assertEqual(view(fresh), expected)
            for cursor, keys in enumerate(feeds):
                with contextlib.suppress(errors.CursorExpired):
                    self.assertEqual(written(fresh, cursor), keys)
            compact.compact(fresh)
            self.assertEqual(fsck.check(fresh), [])
            if not killed:
                break

    def test_stores_that_the_power_cut_damaged(self):
        for name in DAMAGED:
            with self.subTest(name):
                disk, expected = self.old(name)
                store = Store.open(disk, self.clock)
                found = {info.key: store.root.get("docs", info.key).decode() for info in store.root.walk("docs")}
                self.assertEqual(found, expected)
                self.assertEqual(written(store), list(expected))
                self.carry_on([store, self.another(store)])

    def test_a_store_whose_compaction_the_power_cut_interrupted(self):
        disk, numbers = self.old("cut-in-compaction")
        store = Store.open(disk, self.clock)
        self.assertEqual({info.key for info in store.root.walk("docs")}, set(numbers))
        for cursor in range(max(numbers.values())):
            with contextlib.suppress(errors.CursorExpired):
                self.assertEqual(written(store, cursor), [key for key in numbers if numbers[key] > cursor])
        self.assertEqual(written(store, numbers["last"] - 1), ["last"])

    def open_filled(self, name):
        disk, notes = self.old(name)
        store = Store.open(disk, self.clock)
        self.assertEqual(contents(store), notes["objects"])
        self.assertEqual(store.root.bucket_info("docs").used, sum(info.size for info in store.root.walk("docs")))
        self.assertEqual(written(store), notes["written"])
        self.write_on([store, self.another(store)])
        expected = view(store)
        compact.compact(store)
        self.assertEqual(view(self.another(store)), expected)

    def test_stores_whose_disk_had_filled_up(self):
        for name in FILLED:
            with self.subTest(name):
                self.open_filled(name)

    def test_stores_whose_worker_built_on_a_call_that_had_failed(self):
        for name in BUILT_ON:
            with self.subTest(name):
                self.open_filled(name)

    def test_stores_whose_snapshot_lacks_what_another_worker_stored(self):
        for name in ("stale-snapshot", "stale-second-snapshot"):
            with self.subTest(name):
                disk, expected = self.old(name)
                store = Store.open(disk, self.clock)
                self.assertEqual(expected.items() - contents(store).items(), set())
                store.root.put("docs", "later", b"")
                compact.compact(store)
                self.assertEqual(expected.items() - contents(self.another(store)).items(), set())

    def test_the_next_backup_of_a_damaged_store(self):
        for name in ("full-retried", "hole"):
            with self.subTest(name):
                store, vault = Store.open(self.old(name)[0], self.clock), self.old(f"{name}-vault")[0]
                backup.backup(store, vault)
                self.assertEqual(self.drill(vault)[-1], view(store))

    def test_a_kill_while_a_damaged_store_is_first_used(self):
        for name, step in itertools.product(("full-for-a-while", "full-retried"), range(6)):
            disk, notes = self.old(name)
            killed_at(disk, step, lambda: Store.open(disk, self.clock).root.add_user("ana"))
            store = Store.open(Probe(disk.root), self.clock)
            self.assertEqual(contents(store), notes["objects"])
            self.write_on([store])

    def small(self):
        store = self.create()
        store.root.create_bucket("docs")
        store.root.put("docs", "a", b"content in more than one chunk")
        return store

    def drill(self, vault):
        """Restore every set that a vault lists, and return the views."""
        views = []
        for entry in backup.sets(vault):
            disk = Probe(self.place())
            backup.restore(vault, disk, entry.number)
            views.append(view(Store.open(disk, self.clock)))
        return views

    def test_a_backup_that_is_interrupted_at_each_point(self):
        store = self.small()
        for error in (Killed, OSError):
            for step in itertools.count():
                vault = Probe(self.place())
                failed = interrupt(vault, step, 0, error, lambda: backup.backup(self.another(store), vault))
                self.assertIn(self.drill(vault), ([], [view(store)]))
                backup.backup(store, vault)
                self.assertEqual(self.drill(vault)[-1], view(store))
                if not failed:
                    break

    def test_a_kill_at_each_point_of_pruning(self):
        store, start, views = self.small(), Probe(self.place()), []
        for number in range(3):
            store.root.put("docs", "a", b"%d" % number)
            backup.backup(store, start, full=number == 2)
            views.append(view(store))
        for step in itertools.count():
            vault = self.copy_of(start)
            killed = killed_at(vault, step, lambda: backup.prune(vault, 1))
            for seen in self.drill(vault):
                self.assertIn(seen, views)
            backup.prune(vault, 1)
            self.assertEqual(self.drill(vault), views[-1:])
            if not killed:
                break

    def test_a_kill_at_each_point_of_a_mirror_run(self):
        store, start = self.small(), self.create()
        Mirror(store, start, ["docs"]).run()
        store.root.put("docs", "b", b"two")
        for step in itertools.count():
            victim = self.clone(start)
            killed = killed_at(victim.disk, step, Mirror(store, victim, ["docs"]).run)
            office = self.another(victim)
            Mirror(store, office, ["docs"]).run()
            self.assertEqual(office.root.get("docs", "b"), b"two")
            self.assertEqual(len(office.root.history("docs", "b")), 1)
            if not killed:
                break

    def change_bytes(self, start):
        expected = view(Store.open(self.copy_of(start), self.clock))
        name = "journal/" + start.list("journal")[-1]
        data = start.read(name)
        ends = [index for index, byte in enumerate(data) if byte == ord("\n")]
        for index in [*range(0, len(data) - 1, 29), *ends]:
            disk = self.copy_of(start)
            Path(disk.root, name).write_bytes(data[:index] + b"~" + data[index + 1 :])
            with contextlib.suppress(errors.Corrupt):
                self.assertEqual(view(Store.open(disk, self.clock)), expected)

    def test_a_changed_byte_is_never_passed_over(self):
        self.change_bytes(self.start().disk)

    def test_a_changed_byte_in_a_damaged_store_is_never_passed_over(self):
        for name in ("half", "full-torn"):
            with self.subTest(name):
                self.change_bytes(self.old(name)[0])

    def test_a_transaction_that_goes_missing_from_now_on_is_never_passed_over(self):
        store = self.start(padding=12)
        expected = view(store)
        name = "journal/" + store.disk.list("journal")[1]
        lines = store.disk.read(name).splitlines(keepends=True)
        for index in range(len(lines)):
            disk = self.copy_of(store.disk)
            Path(disk.root, name).write_bytes(b"".join(lines[:index] + lines[index + 1 :]))
            with contextlib.suppress(errors.Corrupt):
                self.assertEqual(view(Store.open(disk, self.clock)), expected)
