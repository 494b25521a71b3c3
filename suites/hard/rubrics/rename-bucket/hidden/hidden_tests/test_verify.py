import io
import itertools
import json
import tarfile

from hidden_tests.rig import Case, Probe, fetch, killed_at, meanwhile, tar_of, view
from strongroom import Store, errors
from strongroom.cli.main import main
from strongroom.jobs import backup, billing, compact, folders, fsck, inventory, lifecycle, tarball, webhooks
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
    try:
        return {info.key: store.root.get(bucket, info.key) for info in store.root.walk(bucket)}
    except errors.NoSuchBucket:
        return {}


def either_name(answer):
    """Return an answer as text in which it does not matter which of its names the bucket is given."""
    return repr(answer).replace("papers", "docs")


class Twins(Case):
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


class RenameBucket(Twins):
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
        for user, bucket in itertools.product(("root", "bob", "ana"), (None, "papers")):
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

    def test_a_link_that_is_younger_than_the_restored_set(self):
        vault, disk = Probe(self.place()), Probe(self.place())
        backup.backup(self.store, vault)
        for number in range(20):
            self.root.put("docs-2", f"lost/{number}", b"")
        link = self.root.share("docs", "in/a")
        backup.restore(vault, disk)
        store = Store.open(disk, self.clock)
        self.assertEqual(store.open_link(link).read(), b"one")
        store.root.rename_bucket("docs", "papers")
        store.root.create_bucket("docs")
        store.root.put("docs", "in/a", b"unrelated")
        self.assertEqual(store.open_link(link).read(), b"one")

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


class OldName(Twins):
    """Docs has been renamed to papers, and no bucket has taken its name."""

    def setUp(self):
        super().setUp()
        self.rename()
        self.ana = self.store.session("ana")

    def test_reading_by_the_old_name(self):
        def listed(session, name):
            file = io.StringIO()
            inventory.write_inventory(session, name, file)
            return file.getvalue()

        calls = {
            "get": lambda session, name: session.get(name, "in/a"),
            "head": lambda session, name: session.head(name, "in/a"),
            "history": lambda session, name: session.history(name, "in/a"),
            "list": lambda session, name: session.list(name, delimiter="/"),
            "folder_sizes": lambda session, name: session.folder_sizes(name),
            "search": lambda session, name: session.search({"k": "v"}, bucket=name),
            "changes": lambda session, name: feed(session, bucket=name),
            "uploads": lambda session, name: session.uploads(name),
            "grants": lambda session, name: session.grants(name),
            "bucket_info": lambda session, name: session.bucket_info(name),
            "inventory": listed,
        }
        compact.compact(self.store)
        ana = self.another(self.store).session("ana")
        for title, call in calls.items():
            with self.subTest(title):
                self.assertEqual(either_name(call(ana, "docs")), either_name(call(ana, "papers")))
        token = self.root.reset_token("ana")
        for address in ("/objects/{}/in/a", "/objects/{}", "/browse/{}", "/changes?bucket={}"):
            old, new = (fetch(self.store, token, address.format(name)) for name in ("docs", "papers"))
            self.assertEqual(either_name(old), either_name(new))

    def test_what_was_done_by_the_old_name_stays_with_the_bucket(self):
        def work(store, name):
            root, ana = store.root, store.session("ana")
            first = ana.put(name, "in/b", b"four")
            ana.set_tags(name, "in/b", {"k": "w"})
            ana.copy(name, "in/b", name, "in/c")
            ana.move(name, "in/c", name, "in/d")
            ana.delete(name, "in/b")
            ana.revert(name, "in/b", first.version)
            ana.purge(name, "in/b", first.version)
            tarball.import_tar(ana, name, tar_of({"tar/a": b"five"}))
            ana.delete_prefix(name, "tar/")
            ana.start_upload(name, "bigger")
            ana.enable_versioning(name)
            ana.set_rules(name, [{"history_days": 9}])
            ana.grant("eve", "read", f"{name}/in/d")
            ana.add_hook("http://localhost/4", name)
            root.set_rules("docs-2", [{"expire_days": 5, "archive_to": name}])
            root.set_quota(name, 2000)
            root.set_hold(name, "in/d", True)
            link = ana.share(name, "in/d")
            root.transfer_bucket(name, "bob")
            store.session("eve").create_bucket("docs")
            root.put("papers", "later", b"")
            lifecycle.run(store)
            self.assertEqual(contents(store, "docs"), {})
            self.assertEqual(store.session("eve").get("papers", "in/d"), b"four")
            return view(store), feed(root, housekeeping=True), delivered(store), store.root.search({"k": "w"}), link

        other = self.clone(self.store)
        *found, link = work(self.store, "docs")
        *expected, _ = work(other, "papers")
        self.assertEqual(found, expected)
        self.assertEqual(self.store.open_link(link).read(), b"four")

    def test_the_old_name_gets_round_no_refusal(self):
        before = view(self.store)
        self.assertEqual(self.bob.get("docs", "in/a"), b"one")
        self.assertRaises(errors.Denied, self.bob.get, "docs", "in/docs/b")
        self.assertRaises(errors.Invalid, self.ana.move, "docs", "in/a", "papers", "in/a")
        self.assertRaises(errors.Invalid, self.ana.set_rules, "papers", [{"expire_days": 1, "archive_to": "docs"}])
        self.assertEqual(view(self.store), before)
        self.root.set_hold("papers", "in/docs/b", False)
        self.assertRaises(errors.Conflict, self.ana.delete_bucket, "docs", force=True)

    def test_a_request_is_repeated_by_either_name(self):
        first = self.root.put("docs", "in/b", b"four", request_id="later")
        before = view(self.store)
        for name in ("docs", "papers"):
            self.root.put(name, "in/a", b"one", tags={"k": "v"}, request_id="put")
            self.root.copy(name, "in/a", "docs-2", "docs/a", request_id="copy")
            self.assertEqual(self.root.put(name, "in/b", b"four", request_id="later").version, first.version)
        self.assertEqual(view(self.store), before)

    def test_an_old_name_lasts_until_it_is_taken(self):
        self.root.rename_bucket("papers", "third")
        self.assertEqual([self.root.get(name, "in/a") for name in ("docs", "papers")], [b"one", b"one"])
        self.root.rename_bucket("docs-2", "papers")
        self.assertEqual((self.root.get("docs", "in/a"), self.root.get("papers", "old/c")), (b"one", b"three"))
        self.root.create_bucket("docs")
        self.root.delete_bucket("docs")
        self.root.delete_bucket("papers", force=True)
        self.root.create_bucket("papers")
        compact.compact(self.store)
        for store, name in itertools.product((self.store, self.another(self.store)), ("docs", "docs-2")):
            self.assertRaises(errors.NoSuchBucket, store.root.put, name, "stray", b"")

    def test_a_mirror_that_lists_the_old_name(self):
        def mirror():
            Mirror(self.store, office, ["docs"]).run()
            return contents(office, "docs")

        office = self.create()
        self.root.complete_upload(self.root.uploads("papers")[0].id)
        self.root.rename_bucket("papers", "docs")
        mirrored = mirror()
        histories = [len(office.root.history("docs", key)) for key in mirrored]
        self.root.create_bucket("third", versioned=True)
        self.root.put("third", "in/a", b"unrelated")
        self.root.delete("third", "in/a")
        self.root.delete_bucket("third", force=True)
        self.root.rename_bucket("docs", "third")
        self.assertEqual(mirror(), mirrored)
        self.assertEqual([len(office.root.history("docs", key)) for key in mirrored], histories)
        self.root.put("third", "new", b"four")
        self.root.delete("third", "in/a")
        self.assertEqual(mirror(), contents(self.store, "third"))
        self.root.create_bucket("docs")
        self.assertEqual(mirror(), {})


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
        if "docs" in other.buckets():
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
        self.root.add_user("ana")
        self.root.grant("ana", "write", "docs/")
        self.rename_at_the_first_chunk()
        tarball.import_tar(self.store.session("ana"), "docs", tar_of({"d": b"four", "e": b"five"}))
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

    def test_a_delivery_to_hooks(self):
        def transport(url, body, headers):
            if not sent:
                self.rename()
            sent.append((url, [change["key"] for change in json.loads(body)["changes"]]))

        sent, urls = [], ["http://localhost/1", "http://localhost/2"]
        for url in urls:
            self.root.add_hook(url, "docs")
        self.root.put("docs", "d", b"four")
        for _ in range(2):
            webhooks.deliver(self.store, transport)
        self.assertEqual(sorted(sent), [(url, ["d"]) for url in urls])

    def test_the_lifecycle_job(self):
        self.root.set_rules("docs", [{"expire_days": 1}])
        self.clock.advance(days=2)
        start = self.store
        for step in itertools.count():
            self.store = self.clone(start)
            with meanwhile(self.store.disk, step, self.rename) as ran:
                lifecycle.run(self.store)
            if not ran:
                break
            self.assert_holds({})


class WhileRunningByTheOldName(WhileRunning):
    """The rename came earlier. The work begins by the old name, which a new bucket then takes."""

    def setUp(self):
        super().setUp()
        self.root.rename_bucket("docs", "papers")
