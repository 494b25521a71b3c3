import io
import json
from pathlib import Path

from strongroom import errors
from strongroom.jobs import backup, billing, compact, folders, fsck, gc, lifecycle, tarball, webhooks
from strongroom.jobs.mirror import Mirror
from tests.support import StoreTest, write_release_1


class Jobs(StoreTest):
    def test_a_process_that_slept_through_compactions_catches_up(self):
        other = self.reopen()
        for number in range(24):
            self.root.put("docs", f"k{number}", b"x")
            if number % 8 == 7:
                compact.compact(self.store)
        self.assertEqual(len(self.keys(other.root, "docs")), 24)
        self.assertRaises(errors.CursorExpired, self.root.changes, 0)

    def test_release_1(self):
        self.create("old")
        write_release_1(self.disk("old"), "files", {"a.txt": b"from long ago"})
        old = self.reopen("old")
        gc.collect(old)
        self.assertEqual(old.root.get("files", "a.txt"), b"from long ago")

    def test_gc(self):
        self.root.put("scratch", "a", b"shared..gone....")
        self.root.put("scratch", "b", b"shared..")
        self.root.delete("scratch", "a")
        for _ in range(7):
            self.clock.advance(days=1)
            gc.collect(self.store)
        self.assertEqual(len(self.store.disk.list("chunks")), 1)
        self.assertEqual(fsck.check(self.store), [])

    def test_lifecycle(self):
        self.root.set_rules("docs", [{"expire_days": 2, "archive_to": "scratch"}, {"history_days": 1}])
        self.root.put("docs", "a", b"1")
        self.clock.advance(days=2)
        self.assertEqual(lifecycle.run(self.store).archived, 1)
        self.clock.advance(days=1)
        lifecycle.run(self.store)
        self.assertEqual((self.root.history("docs", "a"), self.root.get("scratch", "a")), ([], b"1"))

    def test_mirror(self):
        target = self.create("office")
        self.root.put("docs", "a", b"1")
        Mirror(self.store, target, ["docs"]).run()
        self.root.move("docs", "a", "docs", "b")
        Mirror(self.store, target, ["docs"]).run()
        self.assertEqual(self.keys(target.root, "docs"), ["b"])

    def test_backup(self):
        vault = self.disk("vault")
        self.root.put("docs", "a", b"1")
        backup.backup(self.store, vault)
        self.root.put("docs", "b", b"2")
        backup.backup(self.store, vault)
        self.assertEqual([entry.full for entry in backup.sets(vault)], [True, False])
        backup.restore(vault, self.disk("back"))
        self.assertEqual(self.reopen("back").root.get("docs", "b"), b"2")

    def test_hooks(self):
        self.root.add_hook("http://localhost/in", "docs", "in/")
        self.root.put("docs", "in/a", b"1")
        self.root.put("docs", "out/b", b"2")
        sent = []
        for _ in range(2):
            webhooks.deliver(self.store, lambda url, body, headers: sent.extend(json.loads(body)["changes"]))
        self.assertEqual([change["key"] for change in sent], ["in/a"])

    def test_statement(self):
        self.root.put("docs", "a", b"12345")
        self.clock.advance(100)
        self.assertEqual(billing.statement(self.root, "root", "2023-11").byte_seconds, {"docs": 500})

    def test_tar(self):
        self.root.put("docs", "a/b", b"twenty bytes of text", tags={"k": "v"})
        file = io.BytesIO()
        tarball.export_tar(self.root, "docs", file)
        self.assertEqual(tarball.import_tar(self.root, "scratch", io.BytesIO(file.getvalue()), "in/"), ["in/a/b"])
        self.assertEqual(self.root.head("scratch", "in/a/b").tags, {"k": "v"})

    def test_folders(self):
        local = Path(self.folder, "local")
        self.root.put("docs", "p/a/b", b"1")
        folders.pull(self.root, local, "docs", "p/")
        (local / "c").write_bytes(b"2")
        transfer = folders.push(self.root, local, "docs", "p/", delete=True)
        self.assertEqual((transfer.copied, transfer.deleted, transfer.unchanged), (["p/c"], [], 1))
