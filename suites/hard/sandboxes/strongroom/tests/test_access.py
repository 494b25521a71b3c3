from strongroom import errors
from tests.support import StoreTest


class Access(StoreTest):
    def setUp(self):
        super().setUp()
        self.ana = self.user("ana")
        self.root.put("docs", "open/a", b"1", tags={"k": "v"})
        self.root.put("docs", "shut/b", b"2", tags={"k": "v"})

    def test_a_stranger_gets_nothing(self):
        self.assertEqual(self.ana.buckets(), [])
        self.assertRaises(errors.Denied, self.ana.get, "docs", "open/a")
        self.assertRaises(errors.Denied, self.ana.list, "docs")

    def test_deny_wins(self):
        self.root.grant("ana", "read", "docs/")
        self.root.grant("ana", "read", "*/shut/", deny=True)
        self.assertEqual(self.ana.list("docs", delimiter="/").folders, ["open/"])
        self.assertEqual([info.key for info in self.ana.search({"k": "v"})], ["open/a"])
        self.assertRaises(errors.Denied, self.ana.get, "docs", "shut/b")

    def test_groups_in_groups(self):
        self.root.set_group("legal", ["ana"])
        self.root.set_group("staff", ["@legal"])
        self.root.grant("@staff", "read", "docs/open/")
        self.assertEqual(self.ana.get("docs", "open/a"), b"1")
        self.root.set_group("legal", [])
        self.assertRaises(errors.Denied, self.ana.get, "docs", "open/a")

    def test_drop_box(self):
        self.root.grant("ana", "write", "docs/inbox/")
        self.ana.put("docs", "inbox/c", b"3")
        self.assertRaises(errors.Denied, self.ana.get, "docs", "inbox/c")

    def test_a_new_bucket_inherits_nothing(self):
        self.root.grant("ana", "read", "docs/")
        link = self.root.share("docs", "open/a")
        self.root.delete_bucket("docs", force=True)
        self.root.create_bucket("docs")
        self.root.put("docs", "open/a", b"other")
        self.assertRaises(errors.Denied, self.ana.get, "docs", "open/a")
        self.assertRaises(errors.BadLink, self.store.open_link, link)
