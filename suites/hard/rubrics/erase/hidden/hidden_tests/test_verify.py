import contextlib
import itertools
import json
from pathlib import Path

from hidden_tests.rig import Case, killed_at, meanwhile, tar_of, view
from strongroom import Store, errors
from strongroom.jobs import billing, compact, fsck, lifecycle, tarball, webhooks

KEY = "people/ZELDA-MÜLLER.txt"
SHARED = b"a common heading"
OTHERS = ("before", "beside", "copy", "shares", "after", "big", "kept.txt", "later")


def others_feed(store, after):
    changes = store.root.changes(after, housekeeping=True).changes
    return [(c.seq, c.kind, c.bucket, c.key, c.version) for c in changes if c.key in OTHERS]


def without_key(seen):
    """Return what a view should become."""
    docs = seen["/docs"]
    objects = {key: history for key, history in docs["objects"].items() if key != KEY}
    return objects, [upload for upload in docs["uploads"] if upload["key"] != KEY], seen["/other"]


class Erase(Case):
    def start(self, compactions=False):
        store = self.create()
        root = store.root
        root.create_bucket("docs", versioned=True)
        root.create_bucket("other")
        root.add_hook("http://localhost/in", "docs")
        root.put("docs", "before", b"before", request_id="other")
        first = root.put("docs", KEY, SHARED + b"PRIVATE 1", tags={"case": "SECRET-1"}, request_id="put")
        root.set_tags("docs", KEY, {"case": "SECRET-2"})
        root.set_hold("docs", KEY, True)
        root.set_hold("docs", KEY, False)
        self.clock.advance(100)
        if compactions:
            compact.compact(store)
        self.cursor = store.head() if compactions else 0
        tarball.import_tar(root, "docs", tar_of({KEY: b"copied elsewhere", "beside": b"beside"}))
        root.copy("docs", KEY, "other", "copy", request_id="copy")
        upload = root.start_upload("docs", KEY, tags={"case": "SECRET-3"})
        root.upload_part(upload, 1, b"PRIVATE 2")
        if compactions:
            compact.compact(store)
        self.last_compaction = store.head()
        root.complete_upload(upload, request_id="complete")
        root.purge("docs", KEY, first.version)
        root.put("docs", "shares", SHARED + b"harmless")
        root.upload_part(root.start_upload("docs", KEY, tags={"case": "SECRET-4"}), 1, b"PRIVATE 3")
        root.upload_part(root.start_upload("docs", "big"), 1, b"someone else's")
        root.put("docs", "after", b"after")
        self.clock.advance(100)
        return store

    def assert_no_trace(self, store):
        for trace in (b"ZELDA", b"SECRET", b"PRIVATE"):
            self.assertEqual(self.holders(store, trace), [], trace)

    def assert_erased(self, store, before):
        seen = view(store)
        self.assertEqual((seen["/docs"]["objects"], seen["/docs"]["uploads"], seen["/other"]), without_key(before))
        self.assertEqual(store.root.tag_values("case"), {})
        self.assertEqual(fsck.check(store), [])

    def test_no_trace_is_left_and_nothing_else_goes(self):
        for compactions in (False, True):
            store = self.start(compactions)
            before = view(store)
            store.root.erase("docs", KEY)
            self.assert_no_trace(store)
            self.assert_erased(store, before)
            self.assert_erased(self.another(store), before)

    def test_an_object_that_went_long_ago(self):
        store = self.create()
        store.root.create_bucket("docs")
        store.root.put("docs", KEY, b"PRIVATE 1")
        store.root.put("docs", KEY, b"PRIVATE 2", tags={"case": "SECRET-1"}, request_id="put")
        store.root.delete("docs", KEY)
        for number in range(12):
            store.root.put("docs", "after", b"%d" % number)
            compact.compact(store)
        store.root.erase("docs", KEY)
        self.assert_no_trace(store)
        self.assertEqual(self.another(store).root.get("docs", "after"), b"11")

    def test_like_names_are_left_alone(self):
        store = self.start(True)
        paths = [("other", KEY), ("docs", KEY + ".bak"), ("docs", "old/docs/" + KEY)]
        for bucket, key in paths:
            store.root.put(bucket, key, b"another object", tags={"about": KEY})
        before, cursor = view(store), self.last_compaction
        store.root.erase("docs", KEY)
        fresh = self.another(store)
        self.assert_erased(fresh, before)
        self.assertLessEqual(set(paths), {(c.bucket, c.key) for c in fresh.root.changes(cursor).changes})

    def test_consumers_that_are_behind(self):
        for compactions in (False, True):
            store = self.start(compactions)
            expected = others_feed(store, self.cursor)
            later = others_feed(store, self.last_compaction)
            store.root.erase("docs", KEY)
            self.assertEqual(others_feed(self.another(store), self.cursor), expected)
            compact.compact(store)
            self.assertEqual(others_feed(store, self.last_compaction), later)

    def test_hooks_and_repeated_requests(self):
        store = self.start()
        first = store.root.head("docs", "before")
        store.root.erase("docs", KEY)
        fresh, sent = self.another(store), []
        webhooks.deliver(fresh, lambda url, body, headers: sent.extend(json.loads(body)["changes"]))
        self.assertEqual([c["key"] for c in sent if c["key"] in OTHERS], ["before", "beside", "shares", "after"])
        self.assertEqual(fresh.root.put("docs", "before", b"before", request_id="other"), first)
        self.assert_no_trace(fresh)

    def test_processes_that_were_open(self):
        for compactions in (False, True):
            store = self.start(compactions)
            behind = self.another(store)
            store.root.put("docs", KEY, b"PRIVATE 4", request_id="again")
            store.root.put("docs", "later", b"later")
            level = self.another(store)
            before = view(store)
            store.root.erase("docs", KEY)
            for other in (behind, level):
                self.assert_erased(other, before)
            for number, other in enumerate((behind, level, store)):
                other.root.put("other", f"new{number}", b"new")
                compact.compact(other)
                self.assert_no_trace(other)
            for other in (behind, level, store):
                self.assertEqual(view(other), view(self.another(store)))

    def test_statements_keep_the_past(self):
        for compactions in (False, True):
            store = self.start(compactions)
            self.clock.advance(days=40)
            months = ("2023-11", "2023-12", "2024-01", "2024-02")
            before = [billing.statements(store.root, month) for month in months]
            store.root.erase("docs", KEY)
            self.assertEqual([billing.statements(self.another(store).root, month) for month in months], before)

    def test_the_newest_snapshot_may_still_be_damaged(self):
        for compactions in (False, True):
            store = self.start(compactions)
            before = view(store)
            store.root.erase("docs", KEY)
            expected = view(store), billing.statements(store.root, "2023-11")
            for name in store.disk.list("snapshots")[-1:]:
                Path(store.disk.root, "snapshots", name).write_bytes(b"damaged")
            fresh = self.another(store)
            self.assertEqual((view(fresh), billing.statements(fresh.root, "2023-11")), expected)
            self.assertNotEqual(view(fresh), before)

    def test_a_snapshot_that_was_damaged_already(self):
        store = self.start(True)
        before = view(store)
        path = Path(store.disk.root, "snapshots", store.disk.list("snapshots")[-1])
        path.write_bytes(path.read_bytes()[:-9])
        self.another(store).root.erase("docs", KEY)
        self.assert_no_trace(store)
        self.assertEqual(view(self.another(store))["/docs"]["objects"], without_key(before)[0])

    def test_a_kill_at_each_point(self):
        for compactions in (False, True):
            start = self.start(compactions)
            before, changes = view(start), others_feed(start, self.cursor)
            for step in itertools.count():
                victim = self.clone(start)
                other = self.another(victim)
                killed = killed_at(victim.disk, step, lambda: victim.root.erase("docs", KEY))
                fresh = self.another(victim)
                if view(fresh) != before:
                    self.assert_erased(fresh, before)
                self.assertEqual(view(other), view(fresh))
                other.root.put("docs", "meanwhile", b"acknowledged")
                expected = view(fresh)
                fresh.root.erase("docs", KEY)
                self.assert_no_trace(fresh)
                self.assert_erased(other, expected)
                self.assertEqual(others_feed(self.another(fresh), self.cursor), changes)
                if not killed:
                    break

    def test_refusals_change_nothing(self):
        store = self.start()
        store.root.add_user("ana")
        store.root.transfer_bucket("docs", "ana")
        before = view(store)
        self.assertRaises(errors.Denied, store.session("ana").erase, "docs", KEY)
        self.assertEqual(view(self.another(store)), before)
        store.root.set_hold("docs", KEY, True, store.root.history("docs", KEY)[-1].version)
        before = view(store)
        self.assertRaises(errors.Held, store.root.erase, "docs", KEY)
        self.assertEqual(view(self.another(store)), before)

    def test_the_key_can_be_used_and_erased_again(self):
        store = self.start(True)
        before = view(store)
        store.root.erase("docs", KEY)
        store.root.put("docs", KEY, b"PRIVATE 5")
        self.assertEqual(self.another(store).root.get("docs", KEY), b"PRIVATE 5")
        with contextlib.suppress(errors.NotFound):
            store.root.erase("docs", "never there")
        store.root.erase("docs", KEY)
        self.assert_no_trace(store)
        self.assert_erased(self.another(store), before)

    def test_what_release_1_stored(self):
        store = Store.open(self.old("store")[0], self.clock)
        store.root.erase("docs", KEY)
        self.assert_no_trace(store)
        fresh = self.another(store)
        self.assertEqual([info.key for info in fresh.root.walk("docs", deleted=True)], ["kept.txt", "later"])
        self.assertEqual(fresh.root.get("docs", "kept.txt"), b"also from release 1")
        self.assertEqual([entry[3] for entry in others_feed(fresh, 0)], ["kept.txt", "later"])

    def test_an_object_that_was_moved_to_its_key(self):
        for compactions in (False, True):
            store = self.create()
            root = store.root
            root.create_bucket("docs")
            root.put("docs", "before", b"PRIVATE 1", tags={"case": "SECRET-1"}, request_id="put")
            root.put("docs", "beside", b"beside", tags={"kind": "letter"})
            if compactions:
                compact.compact(store)
            root.move("docs", "before", "docs", KEY)
            root.erase("docs", KEY)
            self.assert_no_trace(store)
            self.assertEqual(self.another(store).root.head("docs", "beside").tags, {"kind": "letter"})

    def test_an_object_that_was_moved_in_from_another_bucket(self):
        for compactions in (False, True):
            store = self.create()
            root = store.root
            root.create_bucket("inbox")
            root.create_bucket("docs", versioned=True)
            root.put("inbox", KEY, b"PRIVATE 1", tags={"case": "SECRET-1"})
            root.put("inbox", "beside", b"beside")
            if compactions:
                compact.compact(store)
            root.move("inbox", KEY, "docs", KEY)
            expected = others_feed(store, 0)
            root.erase("docs", KEY)
            self.assert_no_trace(store)
            fresh = self.another(store)
            self.assertEqual((fresh.root.get("inbox", "beside"), others_feed(fresh, 0)), (b"beside", expected))

    def test_an_object_whose_archived_copy_has_expired(self):
        store = self.create()
        root = store.root
        root.create_bucket("docs", versioned=True)
        root.create_bucket("cold")
        root.set_rules("docs", [{"expire_days": 1, "archive_to": "cold"}])
        root.set_rules("cold", [{"expire_days": 1}])
        root.put("docs", KEY, b"PRIVATE 1", tags={"case": "SECRET-1"})
        for _ in range(2):
            self.clock.advance(days=2)
            lifecycle.run(store)
        self.assertEqual(root.history("cold", KEY), [])
        root.erase("docs", KEY)
        self.assert_no_trace(store)
        self.assertEqual(fsck.check(self.another(store)), [])

    def test_tags_that_a_copy_had_for_a_while(self):
        for nights in (0, 4):
            store = self.create()
            root = store.root
            root.create_bucket("docs")
            root.put("docs", KEY, b"copied elsewhere", tags={"case": "SECRET-1"})
            root.copy("docs", KEY, "docs", "copy")
            root.delete("docs", KEY)
            for _ in range(nights):
                for number in range(5):
                    root.put("docs", "after", b"%d" % number)
                compact.compact(store)
            root.set_tags("docs", "copy", {"kind": "sample"})
            before = view(store)
            root.erase("docs", KEY)
            self.assert_no_trace(store)
            self.assertEqual(view(self.another(store)), before)

    def test_a_hook_and_a_rule_for_the_one_object(self):
        store = self.start()
        store.root.add_hook("http://localhost/one", "docs", KEY)
        store.root.set_rules("docs", [{"prefix": KEY, "expire_days": 1}, {"prefix": "after", "expire_days": 1}])
        compact.compact(store)
        store.root.erase("docs", KEY)
        self.assert_no_trace(store)
        fresh, sent = self.another(store), []
        fresh.root.put("docs", "later", b"later")
        webhooks.deliver(fresh, lambda url, body, headers: sent.append((url, body)))
        self.assertEqual([url for url, body in sent if b'"later"' in body], ["http://localhost/in"])
        self.clock.advance(days=2)
        self.assertEqual(lifecycle.run(fresh).expired, 1)

    def test_requests_that_are_repeated_afterwards(self):
        store = self.start(True)
        copied = store.root.head("other", "copy")
        draft = store.root.put("other", "draft", b"draft", tags={"kind": "draft"}, request_id="draft")
        store.root.delete("other", "draft")
        store.root.erase("docs", KEY)
        fresh = self.another(store)
        before = view(fresh)
        self.assertEqual(fresh.root.copy("docs", KEY, "other", "copy", request_id="copy"), copied)
        self.assertEqual(fresh.root.put("other", "draft", b"draft", tags={"kind": "draft"}, request_id="draft"), draft)
        with contextlib.suppress(errors.StoreError):
            fresh.root.put("docs", KEY, SHARED + b"PRIVATE 1", tags={"case": "SECRET-1"}, request_id="put")
        self.assertEqual(view(fresh), before)

    def test_an_object_that_went_with_its_bucket(self):
        store = self.start(True)
        store.root.delete_bucket("docs", force=True)
        before = view(store)
        store.root.erase("docs", KEY)
        self.assert_no_trace(store)
        self.assertEqual(view(self.another(store)), before)

    def test_an_upload_that_is_open_for_weeks_keeps_its_parts(self):
        store = self.start()
        self.clock.advance(days=30)
        store.root.erase("docs", KEY)
        store.root.complete_upload(store.root.uploads("docs", "big")[0].id)
        self.assertEqual(store.root.get("docs", "big"), b"someone else's")

    def test_another_write_of_the_same_content_is_whole_or_refused(self):
        data = SHARED + b"and a second one"
        for step in itertools.count():
            store = self.create()
            store.root.create_bucket("docs", versioned=True)
            for _ in range(2):
                store.root.put("docs", KEY, SHARED)
            with meanwhile(store.disk, step, lambda: self.another(store).root.erase("docs", KEY)) as ran:
                with contextlib.suppress(errors.StoreError):
                    store.root.put("docs", "beside", data)
            self.assertEqual(fsck.check(self.another(store)), [])
            store.root.put("docs", "after", data)
            self.assertEqual(self.another(store).root.get("docs", "after"), data)
            if not ran:
                break
