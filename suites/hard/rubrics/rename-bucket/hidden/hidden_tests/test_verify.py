import io
import itertools
import json

from hidden_tests.rig import Case, Probe, killed_at, view
from strongroom import Store, errors
from strongroom.cli.main import main
from strongroom.jobs import backup, billing, compact, fsck, lifecycle, webhooks

KINDS = ("written", "deleted", "purged", "tagged", "bucket_created", "bucket_deleted")


def feed(session, **options):
    changes = session.changes(**options).changes
    return [(c.kind, c.bucket, c.key, c.origin) for c in changes if c.kind in KINDS]


def delivered(store):
    sent = []
    webhooks.deliver(store, lambda url, body, headers: sent.extend(json.loads(body)["changes"]))
    return [(change["kind"], change["bucket"], change["key"], change["origin"]) for change in sent]


def bills(store):
    found = [*billing.statements(store.root, "2023-11"), *billing.statements(store.root, "2023-12")]
    return [(entry.owner, entry.month, entry.byte_seconds) for entry in found]


class RenameBucket(Case):
    """`self.store` has a bucket that is renamed from docs to papers. In `self.twin` it was always papers."""

    def setUp(self):
        super().setUp()
        self.store, self.twin = self.create(segment_records=1000), self.create(segment_records=1000)
        self.root = self.store.root
        self.both(self.fill, "docs")
        self.clock.advance(days=20)
        self.both(lambda root, name: root.transfer_bucket(name, "ana"), "docs")
        self.clock.advance(days=1)
        self.link = self.root.share("docs", "in/a")
        self.bob = self.store.session("bob")
        self.bob.get("docs", "in/a")

    def both(self, action, name):
        return action(self.root, name), action(self.twin.root, "papers")

    def fill(self, root, name):
        for user in ("ana", "bob", "eve"):
            root.add_user(user)
        root.create_bucket(name, versioned=True)
        root.create_bucket("docs-2")
        root.set_quota(name, 1000)
        root.grant("bob", "read", f"{name}/in/")
        root.grant("bob", "read", f"{name}/in/docs/", deny=True)
        root.grant("bob", "read", "docs-2/docs/")
        root.set_rules("docs-2", [{"prefix": "old/", "expire_days": 30, "archive_to": name}])
        root.add_hook("http://localhost/1", name, "in/")
        root.add_hook("http://localhost/2", "docs-2")
        root.put(name, "in/a", b"one", tags={"k": "v"}, request_id="put")
        root.put(name, "in/docs/b", b"two")
        root.set_hold(name, "in/docs/b", True)
        root.copy(name, "in/a", "docs-2", "docs/a", request_id="copy")
        root.put("docs-2", "old/c", b"three")
        root.upload_part(root.start_upload(name, "big"), 1, b"a part")

    def rename(self):
        self.store.session("ana").rename_bucket("docs", "papers")

    def assert_like_twin(self, store):
        self.assertEqual(view(store), view(self.twin))
        self.assertEqual(bills(store), bills(self.twin))
        self.assertEqual(store.root.search({"k": "v"}), self.twin.root.search({"k": "v"}))
        self.assertEqual(store.open_link(self.link).read(), b"one")
        self.assertEqual(fsck.check(store), [])

    def test_in_every_process_and_after_a_compaction(self):
        other = self.another(self.store)
        self.rename()
        for store in (self.store, other, self.another(self.store)):
            self.assert_like_twin(store)
        compact.compact(self.store)
        fresh = self.another(self.store)
        self.assert_like_twin(fresh)
        self.assertEqual(feed(fresh.root), feed(self.twin.root))

    def test_rights(self):
        self.rename()
        self.assertEqual(self.bob.get("papers", "in/a"), b"one")
        self.assertRaises(errors.Denied, self.bob.get, "papers", "in/docs/b")

    def test_the_feed_and_hooks_that_are_behind(self):
        self.rename()
        for user, bucket in itertools.product(("root", "bob", "ana"), (None, "papers", "docs")):
            found, expected = (feed(store.session(user), bucket=bucket) for store in (self.store, self.twin))
            self.assertEqual(found, expected)
        self.assertEqual(delivered(self.store), delivered(self.twin))

    def test_work_that_was_under_way(self):
        def finish(root, name):
            root.complete_upload(root.uploads(name)[0].id)
            lifecycle.run(root.store)
            put = root.put(name, "in/a", b"one", tags={"k": "v"}, request_id="put")
            copy = root.copy(name, "in/a", "docs-2", "docs/a", request_id="copy")
            return put, copy, [(info.key, info.size) for info in root.walk(name)], root.bucket_info(name).used

        self.rename()
        self.clock.advance(days=10)
        self.assertEqual(*self.both(finish, "papers"))
        self.assertEqual(bills(self.store), bills(self.twin))

    def test_a_new_bucket_with_the_old_name_inherits_nothing(self):
        self.rename()
        for store in (self.store, self.twin):
            store.session("eve").create_bucket("docs")
            store.session("eve").put("docs", "in/a", b"eve's")
        self.clock.advance(days=1)
        eve = self.store.session("eve")
        self.assertEqual(feed(eve), feed(self.twin.session("eve")))
        self.assertEqual(bills(self.store), bills(self.twin))
        self.assertRaises(errors.Denied, self.bob.get, "docs", "in/a")
        self.assertEqual(self.store.open_link(eve.share("docs", "in/a")).read(), b"eve's")
        self.assertRaises(errors.Denied, eve.revoke_link, self.link)
        self.assertEqual(self.store.open_link(self.link).read(), b"one")
        self.store.session("ana").revoke_link(self.link)
        self.assertRaises(errors.BadLink, self.store.open_link, self.link)

    def test_two_buckets_swap_names_and_swap_back(self):
        other = self.root.share("docs-2", "old/c")
        before = view(self.store), feed(self.root), bills(self.store)
        for _ in range(2):
            for old, new in (("docs", "spare"), ("docs-2", "docs"), ("spare", "docs-2")):
                self.root.rename_bucket(old, new)
                self.assertEqual(self.store.open_link(self.link).read(), b"one")
                self.assertEqual(self.store.open_link(other).read(), b"three")
        self.assertEqual((view(self.store), feed(self.root), bills(self.store)), before)

    def test_links_of_a_deleted_bucket_stay_dead_when_its_name_is_taken(self):
        self.root.create_bucket("papers")
        self.root.put("papers", "in/a", b"gone")
        dead = self.root.share("papers", "in/a")
        self.root.delete_bucket("papers", force=True)
        for old, new in (("docs", "papers"), ("papers", "third")):
            self.root.rename_bucket(old, new)
            self.assertRaises(errors.BadLink, self.store.open_link, dead)
            self.assertEqual(self.store.open_link(self.link).read(), b"one")

    def test_an_earlier_bucket_with_the_old_name_keeps_its_past(self):
        def earlier(root, name):
            root.create_bucket("drafts")
            root.put("drafts", "first", b"1234567")

        def later(root, name):
            root.delete_bucket("drafts", force=True)
            root.create_bucket(name)
            root.put(name, "second", b"123")

        self.both(earlier, None)
        self.clock.advance(100)
        later(self.root, "drafts")
        later(self.twin.root, "final")
        self.clock.advance(100)
        self.rename()
        self.root.rename_bucket("drafts", "final")
        self.assertEqual(feed(self.root), feed(self.twin.root))
        self.assertEqual(bills(self.store), bills(self.twin))
        charged = billing.statement(self.root, "root", "2023-12").byte_seconds
        self.assertEqual((charged["drafts"], charged["final"]), (700, 300))

    def test_a_renamed_bucket_that_is_deleted(self):
        def delete(root, name):
            root.set_rules("docs-2", [])
            root.set_hold(name, "in/docs/b", False)
            root.delete_bucket(name, force=True)

        self.rename()
        self.both(delete, "papers")
        self.assertEqual(feed(self.root), feed(self.twin.root))
        self.assertRaises(errors.BadLink, self.store.open_link, self.link)

    def test_refusals_change_nothing(self):
        before = view(self.store)
        self.assertRaises(errors.Denied, self.bob.rename_bucket, "docs", "papers")
        self.assertRaises(errors.BucketExists, self.root.rename_bucket, "docs", "docs-2")
        self.assertRaises(errors.Invalid, self.root.rename_bucket, "docs", "Not/A Name")
        self.assertRaises(errors.NoSuchBucket, self.root.rename_bucket, "nothing", "papers")
        self.assertEqual(view(self.another(self.store)), before)

    def test_a_kill_at_each_point(self):
        for step in itertools.count():
            victim = self.clone(self.store)
            killed = killed_at(victim.disk, step, lambda: victim.root.rename_bucket("docs", "papers"))
            fresh = self.another(victim)
            self.assertIn((view(fresh), feed(fresh.root)), [(view(s), feed(s.root)) for s in (self.store, self.twin)])
            if not killed:
                break

    def test_backups_across_a_rename(self):
        vault, disk = Probe(self.place()), Probe(self.place())
        self.both(lambda root, name: root.abort_upload(root.uploads(name)[0].id), "docs")
        backup.backup(self.store, vault)
        self.rename()
        backup.backup(self.store, vault)
        backup.restore(vault, disk)
        self.assert_like_twin(Store.open(disk, self.clock))

    def test_a_store_and_a_link_from_before(self):
        disk, notes = self.old("store")
        store = Store.open(disk, self.clock)
        amount = billing.statement(store.root, "root", "2023-11").byte_seconds["docs"]
        self.assertEqual(main(["--store", disk.root, "bucket", "rename", "docs", "papers"], io.StringIO(), self.clock), 0)
        self.assertEqual(store.open_link(notes["link"]).read(), b"12345")
        self.assertEqual(store.root.get("papers", "old.txt"), b"from release 1")
        self.assertEqual([key for _, _, key, _ in feed(store.root, bucket="papers")], [None, "old.txt", "a", "b", "c"])
        self.assertEqual(billing.statement(store.root, "root", "2023-11").byte_seconds, {"papers": amount})
