import contextlib
import errno
import itertools
from pathlib import Path

from hidden_tests.rig import Case, Probe, killed_at, meanwhile, view
from strongroom import Store, errors
from strongroom.jobs import backup, compact, fsck, gc, nightly


class RestoreDrill(Case):
    def setUp(self):
        super().setUp()
        self.store = self.create()
        self.root = self.store.root
        self.root.create_bucket("docs")
        self.root.put("docs", "a", b"CONTENT of a")
        self.vault = Probe(self.place())
        self.views = {}

    def take(self, **options):
        taken = backup.backup(self.store, self.vault, **options)
        self.views[taken.number] = view(self.store)
        return taken

    def restored(self, number=None, vault=None):
        disk = Probe(self.place())
        backup.restore(Probe((vault or self.vault).root), disk, number)
        store = Store.open(disk, self.clock)
        self.assertEqual(fsck.check(store), [])
        return store

    def drill(self, vault=None):
        listed = backup.sets(vault or self.vault)
        for entry in listed:
            self.assertEqual(view(self.restored(entry.number, vault)), self.views[entry.number])
        return [entry.number for entry in listed]

    def collect(self, store):
        for _ in range(8):
            self.clock.advance(days=1)
            gc.collect(self.another(store))

    def in_vault(self, data, vault=None):
        return any(data in path.read_bytes() for path in Path((vault or self.vault).root).rglob("*") if path.is_file())

    def test_nights_without_a_backup(self):
        self.take()
        for number in range(20):
            self.root.put("docs", f"k{number}", b"%d" % number)
            if number % 6 == 5:
                compact.compact(self.store)
        self.take()
        self.root.delete("docs", "k1")
        self.assertFalse(self.take().full)
        self.drill()

    def test_open_uploads(self):
        upload = self.root.start_upload("docs", "big")
        self.root.upload_part(upload, 1, b"one, ")
        self.take()
        self.root.upload_part(upload, 2, b"two")
        self.take()
        self.drill()
        restored = self.restored()
        restored.root.complete_upload(upload)
        self.assertEqual(restored.root.get("docs", "big"), b"one, two")

    def test_nightly_runs_while_an_upload_stays_open_for_weeks(self):
        upload = self.root.start_upload("docs", "big")
        self.root.upload_part(upload, 1, b"one, ")
        self.take()
        self.clock.advance(days=10)
        self.root.upload_part(upload, 2, b"two")
        self.collect(self.store)
        steps = nightly.run(self.another(self.store), self.vault)
        self.assertEqual([step for step in steps if not step.ok], [])
        restored = self.restored()
        restored.root.complete_upload(upload)
        self.assertEqual(restored.root.get("docs", "big"), b"one, two")

    def test_after_a_compaction_that_was_killed_at_each_point(self):
        self.take()
        for number in range(20):
            self.root.put("docs", f"k{number}", b"")
        compact.compact(self.store)
        self.root.put("docs", "last", b"")
        for step in itertools.count():
            store, vault = self.clone(self.store), self.copy_of(self.vault)
            killed = killed_at(store.disk, step, lambda: compact.compact(store))
            backup.backup(self.another(store), vault)
            self.assertEqual(view(self.restored(vault=vault)), view(self.store))
            if not killed:
                break

    def test_after_a_write_that_met_a_full_disk(self):
        def full_disk(operation, path, data):
            if operation == "append":
                raise OSError(errno.ENOSPC, "No space left on device")

        self.store.disk.before = full_disk
        with contextlib.suppress(OSError, errors.StoreError):
            self.root.delete("docs", "a")
        self.store.disk.before = None
        backup.backup(self.store, self.vault)
        other = self.another(self.store)
        self.assertEqual(view(self.restored()), view(other))
        other.root.put("docs", "b", b"CONTENT of b")
        backup.backup(other, self.vault)
        self.assertEqual(view(self.restored()), view(other))

    def test_content_that_went_and_came_back(self):
        self.take()
        self.root.put("docs", "b", b"short-lived")
        self.root.delete("docs", "b")
        self.collect(self.store)
        self.take()
        self.another(self.store).root.put("docs", "b", b"short-lived")
        self.take()
        self.drill()

    def history(self):
        self.root.put("docs", "old", b"ONLY EARLY")
        self.take()
        self.root.put("docs", "b", b"CONTENT of b")
        self.take()
        self.root.delete("docs", "old")
        self.take()
        self.take(full=True)
        self.root.put("docs", "c", b"CONTENT of c")
        self.root.upload_part(self.root.start_upload("docs", "big"), 1, b"a part")
        self.take()
        self.root.delete("docs", "b")
        self.root.delete("docs", "c")
        self.take()

    def test_pruning(self):
        self.history()
        backup.prune(self.vault, 1)
        self.assertIn(self.drill(), ([4, 5, 6], [6]))
        self.assertFalse(self.in_vault(b"ONLY EARLY"))
        self.another(self.store).root.put("docs", "old", b"ONLY EARLY")
        self.take()
        self.drill()

    def test_pruning_that_is_killed_at_each_point(self):
        self.history()
        for step in itertools.count():
            vault = self.copy_of(self.vault)
            killed = killed_at(vault, step, lambda: backup.prune(vault, 2))
            self.assertEqual(self.drill(vault)[-2:], [5, 6])
            backup.prune(vault, 2)
            self.assertIn(self.drill(vault), ([4, 5, 6], [5, 6]))
            self.assertFalse(self.in_vault(b"ONLY EARLY", vault))
            if not killed:
                break

    def test_a_backup_that_is_killed_at_each_point(self):
        for number in (1, 2):
            self.root.put("docs", f"k{number}", b"%040d" % number)
            self.views[number] = self.views[number + 1] = view(self.store)
            for step in itertools.count():
                vault = self.copy_of(self.vault) if number > 1 else Probe(self.place())
                killed = killed_at(vault, step, lambda: backup.backup(self.another(self.store), vault))
                self.drill(vault)
                backup.backup(self.store, vault)
                self.assertEqual(view(self.restored(vault=vault)), view(self.store))
                if not killed:
                    break
            self.take()

    def test_content_that_goes_during_a_backup(self):
        def take_away():
            self.another(store).root.delete("docs", "b")
            self.collect(store)

        self.take()
        self.root.put("docs", "b", b"CONTENT of b, in two chunks")
        for step in itertools.count():
            store, vault = self.clone(self.store), self.copy_of(self.vault)
            with meanwhile(store.disk, step, take_away) as ran, contextlib.suppress(errors.StoreError):
                backup.backup(store, vault)
            for entry in backup.sets(vault):
                self.assertIn(view(self.restored(entry.number, vault)), [self.views[1], view(self.store), view(store)])
            if not ran:
                break
        self.assertEqual(len(backup.sets(vault)), 2)

    def test_a_store_that_has_lost_content_gives_no_set(self):
        self.take()
        self.root.put("docs", "b", b"CONTENT of b")
        for name in self.holders(self.store, b"CONTENT of b"):
            self.store.disk.remove(f"chunks/{name}")
        self.assertRaises(errors.StoreError, backup.backup, self.store, self.vault)
        self.assertEqual(self.drill(), [1])

    def test_a_restored_store_goes_on_with_its_vault(self):
        self.take()
        for writes in (0, 2, 9):
            for number in range(3):
                self.store.root.put("docs", f"lost{number}", b"lost")
            self.take()
            self.store = self.restored(1)
            for number in range(writes):
                self.store.root.put("docs", f"kept{number}", b"kept")
            self.take()
            self.store.root.put("docs", "more", b"more")
            self.assertFalse(self.take().full)
        self.drill()

    def test_little_is_sent_and_nobody_waits(self):
        self.take()
        self.vault.traffic.clear()
        for number in range(4):
            self.root.put("docs", f"k{number}", b"%d" % number)
            compact.compact(self.store)
            self.assertFalse(self.take().full)
        self.assertFalse(self.take().full)
        self.assertTrue(self.take(full=True).full)
        self.assertEqual([data for kind, data, _ in self.vault.traffic if kind == "write" and b"CONTENT" in data], [])
        self.assertEqual([data for _, data, locked in self.store.disk.traffic if locked and b"CONTENT" in data], [])
        self.drill()

    def test_the_next_backup_into_a_vault_with_bad_sets(self):
        for name in ("gap", "pruned", "killed", "forked"):
            with self.subTest(name):
                self.store, self.vault = Store.open(self.old(name)[0], self.clock), self.old(f"{name}-vault")[0]
                self.take()
                self.assertEqual(view(self.restored()), view(self.store))
                self.store.root.put("docs", "next", b"next")
                self.assertFalse(self.take().full)
                backup.prune(self.vault, 1)
                self.assertEqual(view(self.restored()), view(self.store))
