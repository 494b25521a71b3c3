import io
import json

from hidden_tests.rig import Case, Probe, fetch, view
from strongroom import Store, errors
from strongroom.jobs import backup, compact, inventory, webhooks

SECRET = "hr/HIDDEN.txt"


def outcome(call, *arguments, **options):
    """Return all that a caller gets to see."""
    try:
        return repr(call(*arguments, **options))
    except errors.StoreError as error:
        return f"{type(error).__name__}: {error}"


class Leaks(Case):
    """Eve may read and write docs, except hr/."""

    def setUp(self):
        super().setUp()
        self.store = self.create(segment_records=1000)
        self.root = self.store.root
        self.root.create_bucket("docs", versioned=True)
        self.token = self.root.add_user("eve")
        self.root.add_user("ana")
        self.eve, self.ana = self.store.session("eve"), self.store.session("ana")
        for action in ("read", "write"):
            self.root.grant("eve", action, "docs/")
            self.root.grant("eve", action, "docs/hr/", deny=True)
            self.root.grant("ana", action, "docs/")
        self.secret = self.ana.put("docs", SECRET, b"HIDDEN", tags={"case": "HIDDEN", "kind": "letter"})
        self.ana.put("docs", "open/a", b"open", tags={"kind": "letter"})

    def delivered(self):
        sent = []
        webhooks.deliver(self.store, lambda url, body, headers: sent.extend(json.loads(body)["changes"]))
        return [(change["key"], change["origin"]) for change in sent]

    def test_a_missing_key_is_refused_like_one_that_is_there(self):
        for key in (SECRET, "hr/nothing"):
            for call in (self.eve.head, self.eve.get, self.eve.share, self.eve.history):
                self.assertRaises(errors.Denied, call, "docs", key)
            self.assertRaises(errors.Denied, self.eve.get, "docs", key, "v0-0")
            self.assertRaises(errors.Denied, self.eve.copy, "docs", key, "docs", "open/b")
            self.assertEqual(fetch(self.store, self.token, f"/objects/docs/{key}")[0], 403)
        self.assertRaises(errors.NoSuchKey, self.eve.get, "docs", "open/nothing")

    def test_nothing_is_moved_out_of_a_drop_box(self):
        self.root.grant("eve", "read", "docs/inbox/", deny=True)
        self.ana.put("docs", "inbox/a", b"HIDDEN")
        before = view(self.store)
        self.assertRaises(errors.Denied, self.eve.move, "docs", "inbox/a", "docs", "open/b")
        self.assertEqual(view(self.store), before)
        self.eve.delete("docs", "inbox/a")
        self.eve.move("docs", "open/a", "docs", "inbox/b")

    def test_deleting_a_prefix(self):
        self.assertNotIn("HIDDEN", outcome(self.eve.delete_prefix, "docs", "hr/"))
        self.assertEqual(self.eve.delete_prefix("docs", ""), ["open/a"])
        self.assertEqual(self.root.get("docs", SECRET), b"HIDDEN")
        self.root.put("docs", "fixed/a", b"")
        self.root.grant("eve", "write", "docs/fixed/", deny=True)
        self.assertRaises(errors.Denied, self.eve.delete_prefix, "docs", "fixed/")

    def test_tag_values(self):
        self.assertEqual((self.eve.tag_values("case"), self.eve.tag_values("kind")), ({}, {"letter": 1}))
        self.assertEqual(self.ana.tag_values("kind"), {"letter": 2})

    def test_uploads(self):
        hidden = self.ana.start_upload("docs", SECRET)
        self.ana.start_upload("docs", "open/b")
        self.root.grant("eve", "read", "docs/inbox/", deny=True)
        self.eve.start_upload("docs", "inbox/mine")
        self.assertEqual([upload.key for upload in self.eve.uploads("docs")], ["inbox/mine", "open/b"])
        self.assertNotIn("HIDDEN", outcome(self.eve.upload_part, hidden, 1, b""))
        self.assertNotIn("HIDDEN", outcome(self.eve.complete_upload, hidden))
        self.assertNotIn("HIDDEN", outcome(self.eve.abort_upload, hidden))
        self.assertEqual(len(self.ana.uploads("docs")), 3)

    def test_where_a_copy_came_from(self):
        cursor = self.store.head()
        self.ana.copy("docs", SECRET, "docs", "open/b")
        self.ana.copy("docs", "open/a", "docs", "open/c")
        changes = self.eve.changes(cursor).changes
        self.assertNotIn("HIDDEN", repr(changes))
        self.assertEqual([change.key for change in changes], ["open/b", "open/c"])
        self.assertEqual(changes[1].origin, "docs/open/a")
        self.assertEqual(self.ana.changes(cursor).changes[0].origin, "docs/" + SECRET)

    def test_taking_the_name_of_a_deleted_bucket(self):
        self.root.create_bucket("board")
        self.root.put("board", "HIDDEN", b"")
        self.root.copy("board", "HIDDEN", "docs", "open/b")
        self.root.delete_bucket("board", force=True)
        self.eve.create_bucket("board")
        self.eve.put("board", "mine", b"")
        changes = self.eve.changes().changes
        self.assertNotIn("HIDDEN", repr(changes))
        self.assertEqual([change.key for change in changes if change.key], ["open/a", "open/b", "mine"])
        self.assertIn("HIDDEN", [change.key for change in self.root.changes().changes])

    def test_hooks(self):
        self.eve.add_hook("http://localhost/in", "docs")
        self.ana.put("docs", "hr/HIDDEN-2", b"")
        self.ana.copy("docs", SECRET, "docs", "open/b")
        sent = self.delivered()
        self.assertNotIn("HIDDEN", repr(sent))
        self.assertEqual([key for key, _ in sent], ["open/b"])
        self.ana.put("docs", "open/c", b"")
        self.root.grant("eve", "read", "docs/open/", deny=True)
        self.assertEqual(self.delivered(), [])

    def test_links_end_with_their_makers_rights(self):
        following, pinned = self.eve.share("docs", "open/a"), self.ana.share("docs", SECRET, version=self.secret.version)
        self.root.grant("eve", "read", "docs/open/", deny=True)
        self.assertRaises(errors.BadLink, self.store.open_link, following)
        self.root.delete("docs", "open/a")
        self.assertRaises(errors.BadLink, self.store.open_link, following)
        self.assertEqual(self.store.open_link(pinned).read(), b"HIDDEN")

    def test_request_ids_are_each_users_own(self):
        put = self.ana.put("docs", SECRET, b"HIDDEN", request_id="1")
        self.ana.copy("docs", SECRET, "docs", "hr/copy", request_id="2")
        upload = self.ana.start_upload("docs", SECRET)
        self.ana.upload_part(upload, 1, b"HIDDEN")
        done = self.ana.complete_upload(upload, request_id="3")
        self.assertRaises(errors.Denied, self.eve.copy, "docs", SECRET, "docs", "hr/copy", request_id="2")
        self.assertNotIn("HIDDEN", outcome(self.eve.complete_upload, upload, request_id="3"))
        mine = self.eve.put("docs", "open/b", b"mine", request_id="1")
        compact.compact(self.store)
        fresh = self.another(self.store)
        self.assertEqual(fresh.session("eve").put("docs", "open/b", b"mine", request_id="1"), mine)
        self.assertEqual(fresh.session("ana").put("docs", SECRET, b"HIDDEN", request_id="1"), put)
        self.assertEqual(fresh.session("ana").complete_upload(upload, request_id="3"), done)

    def test_request_ids_from_before(self):
        disk, versions = self.old("store")
        store = Store.open(disk, self.clock)
        for number, version in versions.items():
            self.assertEqual(store.session("eve").put("docs", "open/a", b"", request_id=number).key, "open/a")
            again = store.session("ana").put("docs", f"hr/HIDDEN-{number}", number.encode(), request_id=number)
            self.assertEqual(again.version, version)

    def test_groups_in_groups_change_at_once(self):
        self.root.add_user("tom")
        self.root.set_group("temps", ["tom"])
        self.root.set_group("staff", ["@temps"])
        self.root.set_group("barred", [])
        self.root.grant("@staff", "read", "docs/")
        self.root.grant("@barred", "read", "docs/hr/", deny=True)
        tom = self.another(self.store).session("tom")
        tom.get("docs", SECRET)
        self.root.set_group("barred", ["@temps"])
        self.assertRaises(errors.Denied, tom.get, "docs", SECRET)
        tom.get("docs", "open/a")
        self.root.set_group("staff", [])
        self.assertRaises(errors.Denied, tom.get, "docs", "open/a")

    def test_inventory(self):
        file = io.StringIO()
        self.assertEqual(inventory.write_inventory(self.eve, "docs", file), 1)
        self.assertNotIn("HIDDEN", file.getvalue())

    def test_a_refused_removal_of_the_bucket(self):
        self.root.grant("eve", "manage", "docs/")
        self.root.set_hold("docs", SECRET, True)
        self.assertNotIn("HIDDEN", outcome(self.eve.delete_bucket, "docs", force=True))
        self.assertEqual(self.root.get("docs", SECRET), b"HIDDEN")

    def test_a_denial_outlasts_its_bucket(self):
        self.root.grant("eve", "read", "*/")
        self.root.create_bucket("press")
        self.ana.copy("docs", SECRET, "docs", "hr/HIDDEN-2")
        self.root.copy("docs", SECRET, "press", "release")
        self.root.delete_bucket("docs", force=True)
        compact.compact(self.store)
        changes = self.another(self.store).session("eve").changes().changes
        self.assertNotIn("HIDDEN", repr(changes))
        self.assertIn("release", [change.key for change in changes])

    def test_taking_the_name_of_a_removed_user(self):
        self.ana.put("docs", SECRET, b"HIDDEN", request_id="1")
        done, still_open = self.ana.start_upload("docs", SECRET), self.ana.start_upload("docs", SECRET)
        self.ana.upload_part(done, 1, b"HIDDEN")
        self.ana.complete_upload(done, request_id="2")
        self.root.remove_user("ana")
        self.root.add_user("ana")
        self.root.grant("ana", "write", "docs/open/")
        self.assertNotIn("HIDDEN", outcome(self.ana.put, "docs", "open/b", b"", request_id="1"))
        self.assertNotIn("HIDDEN", outcome(self.ana.complete_upload, done, request_id="2"))
        self.assertNotIn("HIDDEN", outcome(self.ana.abort_upload, still_open))
        self.assertNotIn("HIDDEN", outcome(self.ana.uploads, "docs"))

    def test_a_removed_users_links_stay_ended(self):
        ended, kept = self.ana.share("docs", SECRET), self.eve.share("docs", "open/a")
        self.root.remove_user("ana")
        self.root.add_user("ana")
        self.root.grant("ana", "read", "docs/")
        self.eve.reset_token("eve")
        compact.compact(self.store)
        fresh = self.another(self.store)
        self.assertRaises(errors.BadLink, fresh.open_link, ended)
        self.assertEqual(fresh.open_link(kept).read(), b"open")
        self.assertEqual(fresh.open_link(self.ana.share("docs", SECRET)).read(), b"HIDDEN")

    def test_a_rule_that_names_a_key(self):
        self.root.set_rules("docs", [{"prefix": SECRET, "expire_days": 30}])
        self.assertNotIn("HIDDEN", outcome(self.eve.bucket_info, "docs"))
        self.assertNotIn(b"HIDDEN", fetch(self.store, self.token, "/buckets/docs")[1])
        self.assertEqual(self.eve.bucket_info("docs").objects, 2)
        self.assertEqual([rule["prefix"] for rule in self.root.bucket_info("docs").rules], [SECRET])

    def test_a_repeat_is_still_answered_for_keys_that_the_user_may_read(self):
        upload = self.eve.start_upload("docs", "open/c")
        self.eve.upload_part(upload, 1, b"mine")
        copied = self.eve.copy("docs", "open/a", "docs", "open/b", request_id="1")
        completed = self.eve.complete_upload(upload, request_id="2")
        self.root.grant("eve", "write", "docs/open/", deny=True)
        self.assertEqual(self.eve.copy("docs", "open/a", "docs", "open/b", request_id="1"), copied)
        self.assertEqual(self.eve.complete_upload(upload, request_id="2"), completed)

    def test_a_refused_purge(self):
        self.root.grant("eve", "manage", "docs/hr/")
        self.root.set_hold("docs", SECRET, True)
        there, missing = (outcome(self.eve.purge, "docs", key, self.secret.version) for key in (SECRET, "hr/nothing"))
        self.assertEqual(there.replace(SECRET, "hr/nothing"), missing)
        self.root.grant("eve", "manage", "docs/open/")
        self.eve.purge("docs", "open/a", self.eve.head("docs", "open/a").version)

    def test_a_user_who_was_removed_before_the_upgrade(self):
        disk, left = self.old("left")
        store = Store.open(disk, self.clock)
        store.root.add_user("ana")
        store.root.grant("ana", "write", "docs/inbox/")
        newcomer = store.session("ana")
        self.assertNotIn("HIDDEN", outcome(newcomer.complete_upload, left["upload"]))
        self.assertNotIn("HIDDEN", outcome(newcomer.put, "docs", "inbox/a", b"mine", request_id="1"))
        store.root.grant("ana", "read", "docs/")
        self.assertRaises(errors.BadLink, store.open_link, left["link"])

    def test_a_removed_users_links_stay_ended_in_a_restored_store(self):
        vault, disk = Probe(self.place()), Probe(self.place())
        kept = self.eve.share("docs", "open/a")
        backup.backup(self.store, vault)
        for number in range(20):
            self.ana.put("docs", f"open/{number}", b"")
        ended = self.ana.share("docs", SECRET)
        backup.restore(vault, disk)
        store = Store.open(disk, self.clock)
        store.root.remove_user("ana")
        store.root.add_user("ana")
        store.root.grant("ana", "read", "docs/")
        self.assertRaises(errors.BadLink, store.open_link, ended)
        self.assertEqual(store.open_link(kept).read(), b"open")
        self.assertEqual(store.open_link(store.session("ana").share("docs", SECRET)).read(), b"HIDDEN")
