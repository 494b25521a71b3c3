import io
import itertools
import json
import tarfile

from hidden_tests.rig import Case, Probe, killed_at, tar_of, view
from strongroom import Store, errors
from strongroom.cli.main import main
from strongroom.jobs import backup, billing, compact, folders, fsck, lifecycle, tarball, webhooks
from strongroom.jobs.mirror import Mirror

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


def contents(store, bucket):
    if bucket not in store.root.buckets():
        return {}
    return {info.key: store.root.get(bucket, info.key) for info in store.root.walk(bucket)}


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

    def test_the_feed_of_a_deleted_bucket_is_not_inherited(self):
        eve = self.store.session("eve")
        eve.create_bucket("mine")
        eve.add_hook("http://localhost/3", "mine")
        eve.put("mine", "own", b"")
        self.root.create_bucket("staff")
        self.root.put("staff", "dismissals/smith", b"")
        self.root.delete_bucket("staff", force=True)
        eve.rename_bucket("mine", "staff")
        self.assertEqual([key for _, _, key, _ in feed(eve) if key], ["own"])
        self.assertEqual([key for _, bucket, key, _ in delivered(self.store) if bucket == "staff"], ["own"])

    def test_charges_of_buckets_that_were_deleted_before_the_upgrade(self):
        store = Store.open(self.old("reused")[0], self.clock)
        [(_, _, november), (_, _, december)] = bills(store)
        store.root.rename_bucket("docs", "papers")
        self.assertEqual([bill[2] for bill in bills(store)], [november, {"papers": sum(december.values())}])
        store.root.rename_bucket("papers", "third")
        self.assertEqual([bill[2] for bill in bills(store)], [november, {"papers": december["papers"], "third": 300}])

    def test_mirrors(self):
        office = self.create()

        def mirror(*buckets):
            Mirror(self.store, office, buckets).run()
            for bucket in buckets:
                self.assertEqual(contents(office, bucket), contents(self.store, bucket))

        mirror("docs", "docs-2")
        self.rename()
        mirror("docs", "docs-2")
        mirror("papers", "docs-2")
        for old, new in (("papers", "spare"), ("docs-2", "papers"), ("spare", "docs-2")):
            self.root.rename_bucket(old, new)
        mirror("papers", "docs-2")

    def test_a_store_and_a_link_from_before(self):
        disk, notes = self.old("store")
        store = Store.open(disk, self.clock)
        amount = billing.statement(store.root, "root", "2023-11").byte_seconds["docs"]
        self.assertEqual(main(["--store", disk.root, "bucket", "rename", "docs", "papers"], io.StringIO(), self.clock), 0)
        self.assertEqual(store.open_link(notes["link"]).read(), b"12345")
        self.assertEqual(store.root.get("papers", "old.txt"), b"from release 1")
        self.assertEqual([key for _, _, key, _ in feed(store.root, bucket="papers")], [None, "old.txt", "a", "b", "c"])
        self.assertEqual(billing.statement(store.root, "root", "2023-11").byte_seconds, {"papers": amount})


class WhileRunning(Case):
    """Another process renames docs to papers, and makes a new docs, when the work is plainly under way."""

    FILES = {"a": b"one", "b": b"two", "c": b"three"}

    def setUp(self):
        super().setUp()
        self.store = self.create(segment_records=1000)
        self.root = self.store.root
        self.root.create_bucket("docs")
        for key, data in self.FILES.items():
            self.root.put("docs", key, data)

    def rename(self):
        self.store.disk.before = None
        other = self.another(self.store).root
        other.rename_bucket("docs", "papers")
        other.create_bucket("docs")
        other.put("docs", "c", b"unrelated")

    def rename_at_the_first_chunk(self):
        def before(operation, path, data):
            if operation in ("read", "write") and path.startswith("chunks/"):
                self.rename()

        self.store.disk.before = before

    def assert_holds(self, files):
        self.assertEqual(contents(self.store, "papers"), files)
        self.assertEqual(contents(self.store, "docs"), {"c": b"unrelated"})

    def test_a_put(self):
        self.rename_at_the_first_chunk()
        self.root.put("docs", "d", b"four")
        self.assert_holds({**self.FILES, "d": b"four"})

    def test_an_import(self):
        self.rename_at_the_first_chunk()
        tarball.import_tar(self.root, "docs", tar_of({"d": b"four", "e": b"five"}))
        self.assert_holds({**self.FILES, "d": b"four", "e": b"five"})

    def test_an_export(self):
        file = io.BytesIO()
        self.rename_at_the_first_chunk()
        tarball.export_tar(self.root, "docs", file)
        with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as archive:
            self.assertEqual({member.name: archive.extractfile(member).read() for member in archive}, self.FILES)

    def test_a_push(self):
        folder, files = self.place(), {"a": b"changed", "d": b"four"}
        folder.mkdir()
        for name, data in files.items():
            (folder / name).write_bytes(data)
        self.rename_at_the_first_chunk()
        folders.push(self.root, folder, "docs", delete=True)
        self.assert_holds(files)

    def test_a_pull(self):
        folder = self.place()
        self.rename_at_the_first_chunk()
        folders.pull(self.root, folder, "docs")
        self.assertEqual({path.name: path.read_bytes() for path in folder.iterdir()}, self.FILES)

    def test_a_walk_of_more_than_one_page(self):
        keys = tarball.import_tar(self.root, "docs", tar_of({f"k{number}": b"" for number in range(1001)}))
        walk = self.root.walk("docs")
        first = next(walk)
        self.rename()
        self.assertEqual([info.key for info in (first, *walk)], [*self.FILES, *keys])
