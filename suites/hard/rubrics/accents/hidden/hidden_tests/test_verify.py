import contextlib
import io
import itertools
import json
import unicodedata

from hidden_tests.rig import Case, Probe, fetch, killed_at, tar_of, view
from strongroom import Store, errors
from strongroom.jobs import backup, compact, folders, fsck, inventory, lifecycle, tarball, webhooks
from strongroom.jobs.mirror import Mirror


def mac(text):
    return unicodedata.normalize("NFD", text)


def keys(session, bucket, prefix=""):
    return [info.key for info in session.walk(bucket, prefix)]


def contents(root, bucket, key):
    return [root.get(bucket, key, info.version) for info in root.history(bucket, key) if not info.marker]


def delivered(store):
    sent = []
    webhooks.deliver(store, lambda url, body, headers: sent.extend(json.loads(body)["changes"]))
    return [change["key"] for change in sent]


class NewKeys(Case):
    def setUp(self):
        super().setUp()
        self.store = self.create()
        self.root = self.store.root
        self.root.create_bucket("docs", versioned=True)
        self.root.create_bucket("plain")

    def test_every_call_takes_either_spelling(self):
        root, key = self.root, mac("été/café")
        first = root.put("docs", "été/café", b"1")
        self.assertEqual(root.put("docs", key, b"2", if_match=first.etag).key, "été/café")
        self.assertEqual((root.head("docs", key).key, root.open("docs", key).info.key), ("été/café", "été/café"))
        self.assertEqual(contents(root, "docs", key), [b"2", b"1"])
        root.set_tags("docs", key, {"n": "2"})
        self.assertEqual([info.key for info in root.search({"n": "2"}, prefix=mac("été/"))], ["été/café"])
        self.assertEqual(self.store.open_link(root.share("docs", key)).info.key, "été/café")
        self.assertEqual(fetch(self.store, root.reset_token("root"), f"/objects/docs/{key}"), (200, b"2"))
        root.set_hold("docs", key, True, first.version)
        self.assertRaises(errors.Held, root.purge, "docs", key, first.version)
        self.assertEqual(root.revert("docs", key, first.version).key, "été/café")
        self.assertEqual(root.move("docs", key, "plain", mac("thé")).key, "thé")
        root.delete("plain", mac("thé"))
        self.assertEqual(keys(root, "docs") + keys(root, "plain"), [])

    def test_prefixes(self):
        root, prefix = self.root, mac("été/")
        for key in ("été/à", "été/é/1", "été/ü"):
            root.put("docs", key, b"1")
        root.start_upload("docs", mac("été/big"))
        page = root.list("docs", prefix, delimiter="/", after=mac("été/à"))
        self.assertEqual(([info.key for info in page.objects], page.folders), (["été/ü"], ["été/é/"]))
        self.assertEqual(root.folder_sizes("docs", prefix), {"été/": (2, 2), "été/é/": (1, 1)})
        self.assertEqual([upload.key for upload in root.uploads("docs", prefix)], ["été/big"])
        self.assertEqual(inventory.write_inventory(root, "docs", io.StringIO(), prefix), 3)
        self.assertEqual(tarball.export_tar(root, "docs", io.BytesIO(), prefix), 3)
        self.assertIn(">ü<".encode(), fetch(self.store, root.reset_token("root"), f"/browse/docs?prefix={prefix}")[1])
        self.assertEqual(root.delete_prefix("docs", prefix), ["été/à", "été/é/1", "été/ü"])

    def test_grants_rules_and_hooks(self):
        root = self.root
        root.add_user("ana")
        root.grant("ana", "read", mac("docs/été/"))
        root.grant("ana", "read", mac("docs/été/privé"), deny=True)
        root.set_rules("docs", [{"prefix": mac("été/"), "expire_days": 1}])
        ana = self.store.session("ana")
        ana.add_hook("http://localhost/in", "docs", mac("été/à"))
        root.put("docs", "été/à", b"1")
        root.put("docs", "été/privé", b"2")
        self.assertEqual((keys(ana, "docs"), delivered(self.store)), (["été/à"], ["été/à"]))
        self.assertRaises(errors.Denied, ana.get, "docs", mac("été/privé"))
        self.clock.advance(days=2)
        self.assertEqual(lifecycle.run(self.store).expired, 2)

    def test_a_move_onto_the_other_spelling_loses_nothing(self):
        self.root.put("plain", "café", b"1")
        self.assertRaises(errors.Invalid, self.root.move, "plain", "café", "plain", mac("café"))
        self.assertEqual(self.another(self.store).root.get("plain", "café"), b"1")

    def test_both_spellings_have_one_length_and_one_request(self):
        first = self.root.put("docs", "é" * 500, b"1", request_id="1")
        self.assertEqual(self.root.put("docs", mac("é" * 500), b"1", request_id="1"), first)

    def test_keys_that_only_look_alike_stay_apart(self):
        for key in ("x²", "x2", "É", "é", "e"):
            self.root.put("docs", key, b"")
        self.assertEqual(len(keys(self.root, "docs")), 5)

    def test_a_tar_file_with_both_spellings(self):
        self.root.put("plain", "à/café", b"old")
        file = tar_of({mac("café"): b"1", "café": b"22", mac("thé"): b"3"})
        self.assertEqual(tarball.import_tar(self.root, "plain", file, mac("à/")), ["à/café", "à/thé"])
        self.assertEqual(contents(self.another(self.store).root, "plain", "à/café"), [b"22"])

    def test_a_macs_folder(self):
        local = self.place()
        path = local / mac("été/café")
        path.parent.mkdir(parents=True)
        path.write_bytes(b"1")
        folders.push(self.root, local, "docs", mac("à/"), delete=True)
        for transfer in (
            folders.push(self.root, local, "docs", mac("à/"), delete=True),
            folders.pull(self.root, local, "docs", mac("à/"), delete=True),
        ):
            self.assertEqual((transfer.copied, transfer.deleted, transfer.unchanged), ([], [], 1))
        self.root.put("docs", "à/été/café", b"2")
        folders.pull(self.root, local, "docs", "à/")
        self.assertEqual([file.read_bytes() for file in local.rglob("*") if file.is_file()], [b"2"])


class StoredKeys(Case):
    def stores(self):
        """Yield old stores: replayed from the journal or from a snapshot, and then after a write and a compaction."""
        self.clock.advance(days=1)
        for name, compacted in itertools.product(("journal", "snapshot"), (False, True)):
            disk, self.notes = self.old(name)
            store = Store.open(disk, self.clock)
            if compacted:
                store.set_mark("touched", 1)
                compact.compact(store)
                store = self.another(store)
            yield store

    def assert_merged(self, store):
        root = store.root
        expected = ["café", "crème", "gâteau", "première.txt", "privé/a", "privé/b", "reçu/a", "reçu/b", "reçu/c", "thé"]
        self.assertEqual(keys(root, "docs"), [*expected, "éphémère/a"])
        self.assertEqual(contents(root, "docs", "café"), [b"3", b"2", b"1"])
        self.assertEqual(contents(root, "docs", "thé"), [b"2", b"1"])
        self.assertEqual(contents(root, "docs", "pâté"), [b"2", b"1"])
        for key in ("gâteau", "crème"):
            self.assertEqual(root.get("docs", key), b"kept")
            self.assertEqual(sorted(contents(root, "docs", key)), [b"duplicate", b"kept"])
        self.assertEqual(contents(root, "plain", "menü"), [b"22", b"1"])
        self.assertEqual(contents(root, "plain", "brûlé"), [b"kept"])
        self.assertEqual(root.tag_values("n"), {"3": 1})

    def test_spellings_become_one_object(self):
        for store in self.stores():
            self.assert_merged(store)
            self.assertEqual(fsck.check(store), [])

    def test_merged_objects_can_be_changed(self):
        for store in self.stores():
            root, other = store.root, self.another(store)
            root.delete("docs", "gâteau")
            root.delete("docs", mac("thé"))
            root.purge("docs", "café", root.head("docs", "café").version)
            root.put("plain", "menü", b"333")
            self.assertRaises(errors.Held, root.put, "plain", "scellé", b"")
            for each in (store, other, self.another(store)):
                self.assertFalse({"gâteau", "thé"} & set(keys(each.root, "docs")))
                self.assertEqual(each.root.get("docs", "café"), b"2")
                self.assertEqual(contents(each.root, "plain", "menü"), [b"333"])
                self.assertEqual(fsck.check(each), [])

    def test_grants_rules_and_hooks(self):
        for store in self.stores():
            ana = store.session("ana")
            self.assertEqual(keys(ana, "docs", "pri"), [])
            self.assertEqual([c.key for c in ana.changes().changes if c.key and c.key.startswith("pri")], [])
            self.assertEqual(set(delivered(store)), {"reçu/a", "reçu/b", "reçu/c"})
            self.clock.advance(days=31)
            self.assertEqual(lifecycle.run(store).expired, 1)

    def test_the_feed(self):
        for store in self.stores():
            changes = store.root.changes().changes
            shown = [change.key for change in changes if change.key] + [c.origin for c in changes if c.origin]
            self.assertEqual([text for text in shown if not unicodedata.is_normalized("NFC", text)], [])
            self.assertIn("docs/thé", shown)

    def test_links_uploads_and_requests(self):
        for store in self.stores():
            reader = store.open_link(self.notes["link"])
            self.assertEqual((reader.info.key, reader.read()), ("café", b"3"))
            self.assertEqual(store.open_link(self.notes["pinned"]).read(), b"2")
            self.assertEqual([upload.key for upload in store.root.uploads("docs", "dé")], ["déjà"])
            self.assertEqual(store.root.complete_upload(self.notes["upload"]).key, "déjà")
            again = store.root.put("docs", mac("reçu/c"), b"3", request_id="1")
            self.assertEqual((again.key, again.version), ("reçu/c", self.notes["receipt"]))

    def test_a_kill_at_each_point_of_the_first_opening(self):
        for step in itertools.count():
            disk, _ = self.old("journal")
            killed = killed_at(disk, step, lambda: Store.open(disk, self.clock).head())
            self.assert_merged(Store.open(Probe(disk.root), self.clock))
            if not killed:
                break

    def test_backups(self):
        for store in self.stores():
            vault, disk = Probe(self.place()), Probe(self.place())
            backup.backup(store, vault)
            store.root.delete("docs", "gâteau")
            backup.backup(store, vault)
            backup.restore(vault, disk)
            self.assertEqual(view(Store.open(disk, self.clock)), view(store))


class StoredRules(Case):
    """The unchanged code wrote 1 to each key 100 days ago, and 2 to its other spelling a day later."""

    def setUp(self):
        super().setUp()
        self.store = Store.open(self.old("rules")[0], self.clock)

    def pass_days(self, days):
        """Run the jobs every other night, each time in a new process, and return the last one's session."""
        for _ in range(days // 2):
            self.clock.advance(days=2)
            self.store = self.another(self.store)
            lifecycle.run(self.store)
            compact.compact(self.store)
        return self.store.root

    def test_a_spelling_that_was_current_is_not_purged_as_old_history(self):
        root = self.pass_days(20)
        self.assertEqual(contents(root, "docs", "café"), [b"2", b"1"])
        self.assertEqual(contents(root, "plain", "menü"), [b"2", b"1"])

    def test_a_version_that_was_replaced_lately_keeps_its_days(self):
        # History is kept for 30 days. Five days ago, thé got a 3 over its 1, and both spellings of pâté were deleted.
        root = self.pass_days(20)
        self.assertEqual(contents(root, "docs", "thé"), [b"3", b"2", b"1"])
        self.assertEqual(contents(root, "docs", "pâté"), [b"2", b"1"])

    def test_history_is_still_purged(self):
        root = self.pass_days(36)
        self.assertEqual((contents(root, "docs", "crème"), contents(root, "docs", "pâté")), ([b"2"], []))

    def test_expiry_in_an_unversioned_bucket_loses_no_spelling(self):
        # Objects expire at 110 days: in scans to the archive, and in drafts only with a tag that the 1 does not have.
        root = self.pass_days(20)
        self.assertEqual({*contents(root, "scans", "reçu"), *contents(root, "cold", "reçu")}, {b"1", b"2"})
        self.assertIn(b"1", contents(root, "drafts", "idée"))

    def test_archiving_into_an_unversioned_bucket_loses_no_spelling(self):
        # The archive has both spellings of reçu and relevé, as 1 and 2. In four days, a 3 for one spelling of each is
        # due to follow, and so are both spellings of thé. The unchanged code then has these in the archive.
        self.store = Store.open(self.old("archive")[0], self.clock)
        root = self.pass_days(10)
        for key, kept in (("reçu", {b"1", b"3"}), ("relevé", {b"2", b"3"}), ("thé", {b"1", b"2"})):
            self.assertLessEqual(kept, {*contents(root, "scans", key), *contents(root, "cold", key)}, key)


class StoredDenials(Case):
    """Under the unchanged code, ana could read nothing that says `secret`."""

    def setUp(self):
        super().setUp()
        self.clock.advance(days=1)
        disk, self.notes = self.old("grants")
        self.store = Store.open(disk, self.clock)

    def test_a_denied_prefix_that_ends_ahead_of_an_accent(self):
        # She is denied docs/staff/jose, and a Mac stored staff/josé.pdf.
        for _ in range(2):
            ana = self.another(self.store).session("ana")
            self.assertRaises(errors.Denied, ana.get, "docs", mac("staff/josé.pdf"))
            self.assertRaises(errors.Denied, ana.delete, "docs", "staff/josé.pdf")
            self.assertEqual(keys(ana, "docs", "staff/"), ["staff/maria.pdf"])
            self.assertEqual([info.key for info in ana.search({"kind": "review"})], ["staff/maria.pdf"])
            self.assertNotIn("staff/josé.pdf", [change.key for change in ana.changes().changes])
            self.store.set_mark("touched", 1)
            compact.compact(self.store)

    def test_a_link_does_not_reach_a_spelling_that_its_maker_was_denied(self):
        with contextlib.suppress(errors.BadLink):
            self.assertEqual(self.store.open_link(self.notes["link"]).read(), b"open")


class StoredCopies(Case):
    """The unchanged code made a store, its mirrors and its vault."""

    def setUp(self):
        super().setUp()
        self.clock.advance(days=1)
        self.source = Store.open(self.old("source")[0], self.clock)

    def current(self, store):
        return {info.key: (store.root.get("docs", info.key), info.tags) for info in store.root.walk("docs")}

    def assert_mirrored(self, name):
        target = Store.open(self.old(name)[0], self.clock)
        expected = {"café": (b"later", {}), "gâteau": (b"kept", {}), "same": (b"same", {}), "thé": (b"alike", {"n": "2"})}
        for _ in range(2):
            Mirror(self.source, target, ["docs"]).run()
            self.assertEqual(self.current(self.source), expected)
            self.assertEqual(self.current(target), expected)
            self.assertEqual(len(target.root.history("docs", "same")), 1)

    def test_a_mirror_that_got_the_spellings_in_another_order(self):
        self.assert_mirrored("level")

    def test_a_mirror_that_has_yet_to_hear_of_a_deleted_spelling(self):
        self.assert_mirrored("behind")

    def test_a_mirror_of_what_came_in_parts_or_in_one_tar_file(self):
        source, target = (Store.open(self.old(name)[0], self.clock) for name in ("bulk", "bulk-mirror"))
        Mirror(source, target, ["docs"]).run()
        for store in (source, target):
            self.assertEqual(self.current(store), {"café": (b"2", {}), "thé": (b"2", {}), "vidéo": (b"12", {})})
        self.assertEqual(len(target.root.history("docs", "vidéo")), 1)

    def test_the_next_set_in_an_old_vault(self):
        vault, disk = self.old("vault")[0], Probe(self.place())
        self.source.root.set_tags("docs", "gâteau", {"n": "1"})
        self.source.root.purge("docs", "café", self.source.root.head("docs", "café").version)
        backup.backup(self.source, vault)
        backup.restore(vault, disk)
        self.assertEqual(view(Store.open(disk, self.clock)), view(self.source))
