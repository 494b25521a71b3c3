import io

from strongroom import errors
from tests.support import StoreTest


class Objects(StoreTest):
    def test_round_trip(self):
        info = self.root.put("docs", "a/b.txt", io.BytesIO(b"twenty bytes of text"), tags={"k": "v"})
        self.assertEqual((info.size, info.content_type, info.tags), (20, "text/plain", {"k": "v"}))
        self.assertEqual(self.root.get("docs", "a/b.txt"), b"twenty bytes of text")
        self.assertEqual(self.root.open("docs", "a/b.txt", start=7, end=18).read(), b"bytes of te")

    def test_bad_keys(self):
        for key in ("", "/a", "a//b", "a/../b", "a\n", "x" * 1025):
            with self.assertRaises(errors.Invalid):
                self.root.put("docs", key, b"")

    def test_purging_a_marker_brings_the_object_back(self):
        first = self.root.put("docs", "a", b"1")
        self.root.put("docs", "a", b"2")
        self.root.delete("docs", "a")
        self.assertRaises(errors.NoSuchKey, self.root.get, "docs", "a")
        self.assertEqual(self.root.get("docs", "a", first.version), b"1")
        self.root.purge("docs", "a", self.root.history("docs", "a")[0].version)
        self.assertEqual(self.root.get("docs", "a"), b"2")

    def test_quota_counts_what_an_overwrite_frees(self):
        self.root.set_quota("scratch", 10)
        self.root.put("scratch", "a", b"x" * 8)
        self.root.put("scratch", "a", b"y" * 10)
        self.assertRaises(errors.QuotaExceeded, self.root.put, "scratch", "b", b"z")

    def test_conditions(self):
        info = self.root.put("docs", "a", b"1", if_absent=True)
        self.assertRaises(errors.PreconditionFailed, self.root.put, "docs", "a", b"2", if_absent=True)
        self.root.put("docs", "a", b"2", if_match=info.etag)
        self.assertRaises(errors.PreconditionFailed, self.root.delete, "docs", "a", if_match=info.etag)

    def test_holds(self):
        self.root.put("scratch", "a", b"1")
        self.root.set_hold("scratch", "a", True)
        self.assertRaises(errors.Held, self.root.put, "scratch", "a", b"2")
        self.assertRaises(errors.Held, self.root.move, "scratch", "a", "docs", "a")
        self.assertRaises(errors.Held, self.root.delete_bucket, "scratch", force=True)
        self.assertEqual(self.keys(self.root, "docs"), [])

    def test_copy_and_move(self):
        self.root.put("docs", "a", b"1", tags={"k": "v"})
        self.root.copy("docs", "a", "scratch", "b")
        self.root.move("scratch", "b", "docs", "c")
        self.assertEqual([info.key for info in self.root.search({"k": "v"})], ["a", "c"])

    def test_repeated_request(self):
        first = self.root.put("docs", "a", b"1", request_id="1")
        self.assertEqual(self.reopen().root.put("docs", "a", b"1", request_id="1"), first)
        self.assertRaises(errors.Conflict, self.root.put, "docs", "b", b"1", request_id="1")

    def test_upload(self):
        upload = self.root.start_upload("docs", "big")
        self.root.upload_part(upload, 2, b"world")
        self.assertRaises(errors.Invalid, self.root.complete_upload, upload)
        self.root.upload_part(upload, 1, b"hello ")
        self.root.complete_upload(upload)
        self.assertEqual(self.root.get("docs", "big"), b"hello world")
        self.assertEqual((self.root.uploads("docs"), self.root.bucket_info("docs").used), ([], 11))

    def test_listing(self):
        for key in ("a", "b/1", "b/2", "c/1", "d"):
            self.root.put("docs", key, b"")
        self.root.delete("docs", "c/1")
        page = self.root.list("docs", delimiter="/", limit=2)
        self.assertEqual(([info.key for info in page.objects], page.folders, page.next), (["a"], ["b/"], "b/"))
        page = self.root.list("docs", delimiter="/", after=page.next)
        self.assertEqual(([info.key for info in page.objects], page.folders, page.next), (["d"], [], None))

    def test_links(self):
        self.root.put("docs", "a", b"1")
        lasting, short = self.root.share("docs", "a"), self.root.share("docs", "a", lifetime=5)
        self.clock.advance(5)
        self.assertEqual(self.store.open_link(lasting).read(), b"1")
        self.assertRaises(errors.BadLink, self.store.open_link, short)
        self.root.revoke_link(lasting)
        self.assertRaises(errors.BadLink, self.store.open_link, lasting)

    def test_feed(self):
        cursor = self.store.head()
        self.root.put("docs", "a", b"1")
        self.root.move("docs", "a", "docs", "b")
        found = [(change.kind, change.key, change.origin) for change in self.root.changes(cursor).changes]
        self.assertEqual(found, [("written", "a", None), ("written", "b", "docs/a"), ("deleted", "a", None)])
