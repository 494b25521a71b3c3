import contextlib
import errno
import itertools
import json
import time
from pathlib import Path
from unittest import mock

from hidden_tests.rig import Case, Probe, killed_at, meanwhile, view
from strongroom import Store, errors
from strongroom.jobs import backup, compact, fsck, gc, nightly, webhooks
from strongroom.jobs.mirror import Mirror


def current(store, bucket):
    """Return a bucket's current objects. One that does not exist has none."""
    if bucket not in store.root.buckets():
        return {}
    root = store.root
    return {info.key: (root.get(bucket, info.key), info.content_type, info.tags) for info in root.walk(bucket)}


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

    def test_a_restore_that_is_killed_at_each_point(self):
        self.take()
        for step in itertools.count():
            disk, vault = Probe(self.place()), self.copy_of(self.vault)
            killed = killed_at(disk, step, lambda: backup.restore(vault, disk))
            if not disk.exists("store.json"):
                backup.restore(vault, disk)
            store = Store.open(disk, self.clock)
            self.assertEqual(view(store), self.views[1])
            store.root.put("docs", "b", b"CONTENT of b")
            self.assertEqual(view(self.another(store)), view(store))
            self.assertEqual(fsck.check(store), [])
            if not killed:
                break

    def lose(self):
        """Put a store from the first set in the place of the present one, a day later by every clock."""
        self.clock.advance(days=1)
        later = time.time() + 86_400
        self.enterContext(mock.patch("time.time", lambda: later))
        self.enterContext(mock.patch("time.time_ns", lambda: int(later * 10**9)))
        self.store = self.restored(1)
        self.root = self.store.root

    def busy(self, writes):
        keys = [f"new{number}" for number in range(writes)]
        for key in keys:
            self.root.put("docs", key, b"new")
        return keys

    def test_mirrors_of_the_lost_store(self):
        for key in ("same", "deleted", "tagged", "typed"):
            self.root.put("docs", key, b"kept")
        self.take()
        office = self.create()
        for writes in (9, 0, 20):
            self.root.put("docs", "a", b"lost")
            self.root.put("docs", "lost", b"lost")
            self.root.delete("docs", "deleted")
            self.root.set_tags("docs", "tagged", {"state": "lost"})
            self.root.put("docs", "typed", b"kept", content_type="text/x-lost")
            self.root.create_bucket("late")
            self.root.put("late", "lost", b"lost")
            Mirror(self.store, office, ["docs", "late"]).run()
            self.lose()
            self.busy(writes)
            for _ in range(2):
                Mirror(self.store, office, ["docs", "late"]).run()
                for bucket in ("docs", "late"):
                    self.assertEqual(current(office, bucket), current(self.store, bucket))
                self.root.put("docs", "next", b"next")
        self.assertEqual(len(office.root.history("docs", "same")), 1)

    def test_feed_cursors_of_the_lost_store(self):
        self.take()
        cursors = []
        for writes in (4, 7, 10):
            before = self.store.head()
            self.root.put("docs", "lost", b"lost")
            self.root.put("docs", "lost too", b"lost")
            cursors.append(self.root.changes(before).cursor)
            self.lose()
            keys = self.busy(writes)
            for cursor in cursors:
                with contextlib.suppress(errors.CursorExpired):
                    self.assertEqual([change.key for change in self.root.changes(cursor).changes], keys)

    def test_hooks_of_the_lost_store(self):
        def deliver():
            messages = []
            webhooks.deliver(self.store, lambda url, body, headers: messages.append(json.loads(body)))
            keys = [change["key"] for message in messages for change in message["changes"]]
            return any(message["gap"] for message in messages), keys

        self.root.add_hook("http://127.0.0.1/hook", "docs")
        self.take()
        self.root.put("docs", "lost", b"lost")
        deliver()
        self.lose()
        keys = self.busy(3)
        gap, delivered = deliver()
        self.assertTrue(gap or delivered == keys)
        self.root.put("docs", "next", b"next")
        self.assertEqual(deliver(), (False, ["next"]))

    def test_ids_that_the_lost_store_gave_out(self):
        self.root.enable_versioning("docs")
        self.root.add_user("ana")
        self.take()
        given = []
        for _ in range(3):
            ids = (
                self.root.put("docs", "a", b"%d" % len(given)).version,
                self.root.start_upload("docs", f"big{len(given)}"),
                self.root.grant("ana", "read", f"docs/{len(given)}"),
                self.root.add_hook("http://127.0.0.1/hook", "docs", f"{len(given)}"),
            )
            for version, upload, grant, hook in given:
                self.assertRaises(errors.StoreError, self.root.get, "docs", "a", version)
                self.assertRaises(errors.StoreError, self.root.upload_part, upload, 1, b"")
                self.assertRaises(errors.StoreError, self.root.revoke, grant)
                self.assertRaises(errors.StoreError, self.root.remove_hook, hook)
            given.append(ids)
            self.lose()

    def try_links(self, kept, content, lost):
        """Reuse the names that the lost links have. Return links to what is stored under them."""
        self.assertEqual(self.store.open_link(kept).read(), content)
        links = [self.root.share("docs", "a", version=self.root.put("docs", "a", b"private").version)]
        self.root.create_bucket("late")
        self.root.put("late", "a", b"private")
        links.append(self.root.share("late", "a"))
        for link in lost:
            self.assertRaises(errors.StoreError, self.store.open_link, link)
        for link in links:
            self.assertEqual(self.store.open_link(link).read(), b"private")
        return links

    def test_links_that_the_lost_store_signed(self):
        self.root.enable_versioning("docs")
        kept = self.root.share("docs", "a", lifetime=30 * 86_400)
        self.take()
        lost = []
        for _ in range(6):
            lost += self.try_links(kept, b"CONTENT of a", lost)
            self.lose()

    def test_links_that_an_earlier_release_signed(self):
        self.vault, links = self.old("linked-vault")
        self.lose()
        self.try_links(links["kept"], b"in the set", links["lost"])
