import csv
import io
import json
import random
import shutil
import sys
import tarfile
import tempfile
import tracemalloc

from hidden_tests.rig import Case, fetch
from strongroom import Disk, ManualClock, Store
from strongroom.jobs import compact, inventory, tarball

SMALL, LARGE = 100, 2000
TOP = "\U0010ffff"


def cost(call):
    """Return the lines of Python that a call runs, and the most memory that it holds."""
    lines = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    previous = sys.gettrace()
    tracemalloc.start()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return lines, memory


def tar_with_tags(keys):
    """Every file is a scan. Those in big/ also have a number of their own, and those in zoo/ are animals."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for key in keys:
            tags = {"kind": "scan"}
            if key.startswith("big/"):
                tags["number"] = key[4:]
            if key.startswith("zoo/"):
                tags["animal"] = "yes"
            member = tarfile.TarInfo(key)
            member.pax_headers = {"STRONGROOM.tags": json.dumps(tags)}
            archive.addfile(member)
    return io.BytesIO(file.getvalue())


class Site:
    """A bucket with `size` keys of each kind, opened from a snapshot by a reader and a writer."""

    def __init__(self, folder, size):
        store = Store.create(Disk(folder, durable=False), ManualClock(), segment_records=1000)
        root = store.root
        root.create_bucket("docs", versioned=True)
        patterns = ("big/{:05d}", "dead/{:05d}", "hr/{:05d}/file", "many/{:05d}/file")
        keys = [pattern.format(number) for pattern in patterns for number in range(size)]
        keys += [f"zoo/{number}" for number in range(9)]
        tarball.import_tar(root, "docs", tar_with_tags(keys))
        root.create_bucket("small")
        root.put("small", "a", b"", tags={"kind": "scan"})
        root.delete_prefix("docs", "dead/")
        self.token = root.add_user("staff")
        root.add_user("guest")
        root.set_group("guests", ["guest"])
        root.grant("staff", "read", "docs/")
        root.grant("staff", "read", "*/hr/", deny=True)
        root.grant("@guests", "read", "docs/zoo/")
        root.grant("@guests", "read", "docs/dead/")
        root.grant("@guests", "write", "docs/")
        compact.compact(store)
        self.quiet_copy = shutil.copytree(folder, f"{folder}-quiet")
        root.put("docs", "zoo/0", b"")
        self.writer = store
        self.store = Store.open(Disk(folder, durable=False), ManualClock())
        self.writes = 0

    def write(self):
        self.writes += 1
        self.writer.root.put("docs", f"big/new{self.writes}", b"", tags={"kind": "scan"})
        self.writer.root.put("docs", "big/short-lived", b"", tags={"kind": "scan"})
        self.writer.root.delete("docs", "big/short-lived")

    def list(self, user, prefix="", **options):
        return self.store.session(user).list("docs", prefix, limit=5, **options)

    def search(self, user, tags, **options):
        return self.store.session(user).search(tags, limit=5, **options)


class BusySite:
    """A bucket with `size` open uploads, and a file that was written `size` times."""

    def __init__(self, folder, size):
        self.writer = Store.create(Disk(folder, durable=False), ManualClock())
        root = self.writer.root
        root.create_bucket("docs", versioned=True)
        self.versions = [root.put("docs", "status", b"").version for _ in range(size)]
        for number in range(size):
            root.start_upload("docs", f"incoming/{number:05d}")
        root.start_upload("docs", "zoo/film")
        root.put("docs", "zoo/0", b"")
        self.store = Store.open(Disk(folder, durable=False), ManualClock())
        self.writes = 0

    def write(self):
        self.writes += 1
        self.writer.root.start_upload("docs", f"incoming/new{self.writes}")

    def tag_and_purge(self):
        self.writes += 1
        self.writer.root.set_tags("docs", "status", {"checked": str(self.writes)})
        for place in (0, len(self.versions) // 2, -1):
            self.writer.root.purge("docs", "status", self.versions.pop(place))


class Measured(Case):
    kind = Site

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.sites = [cls.kind(f"{folder.name}/{size}", size) for size in (SMALL, LARGE)]

    def assert_flat(self, call, before=lambda site: site.write()):
        """The best of three calls, each after a write by another process, may cost thrice as much in 20 times the keys."""
        best = []
        for site in self.sites:
            costs = []
            for _ in range(3):
                before(site)
                costs.append(cost(lambda: call(site)))
            best.append([min(column) for column in zip(*costs)])
        (small_lines, small_memory), (large_lines, large_memory) = best
        self.assertLess(large_lines, 3 * small_lines, "lines run")
        self.assertLess(large_memory, 1.5 * small_memory + 8000, "bytes held")


class Cost(Measured):
    def test_plain_pages(self):
        self.assert_flat(lambda site: site.list("root"))
        self.assert_flat(lambda site: site.list("root", after="many/00050"))
        self.assert_flat(lambda site: site.list("root", "zoo/"))
        self.assert_flat(lambda site: site.list("root", "big/0001", after="big/00016"))

    def test_folders(self):
        self.assert_flat(lambda site: site.list("root", delimiter="/"))
        self.assert_flat(lambda site: site.list("root", delimiter="/", after="big/00003"))
        self.assert_flat(lambda site: site.list("root", "many/", delimiter="/"))
        self.assert_flat(lambda site: site.list("root", delimiter="/0"))

    def test_deleted_keys(self):
        self.assert_flat(lambda site: site.list("root", after="c"))
        self.assert_flat(lambda site: site.list("root", "dead/"))
        self.assert_flat(lambda site: site.list("root", after="c", deleted=True))
        self.assert_flat(lambda site: site.list("root", delimiter="/", deleted=True))

    def test_a_user_who_is_denied_a_part(self):
        self.assert_flat(lambda site: site.list("staff", after="e"))
        self.assert_flat(lambda site: site.list("staff", delimiter="/"))
        self.assert_flat(lambda site: site.list("staff", "hr/", delimiter="/"))

    def test_a_user_who_is_allowed_a_part(self):
        self.assert_flat(lambda site: site.list("guest"))
        self.assert_flat(lambda site: site.list("guest", delimiter="/"))

    def test_the_web_interface(self):
        self.assert_flat(lambda site: fetch(site.store, site.token, "/objects/docs?limit=5"))
        self.assert_flat(lambda site: fetch(site.store, site.token, "/browse/docs"))

    def test_writes(self):
        self.assert_flat(Site.write)

    def test_a_quiet_store_after_the_nightly_compaction(self):
        workers = {site: Store.open(Disk(site.quiet_copy, durable=False), ManualClock()) for site in self.sites}
        self.assert_flat(lambda site: workers[site].root.list("docs", limit=5), before=lambda site: None)

    def test_a_search_with_few_matches(self):
        self.assert_flat(lambda site: site.search("root", {"animal": "yes"}))
        self.assert_flat(lambda site: site.search("root", {"kind": "scan", "animal": "yes"}))
        self.assert_flat(lambda site: site.search("root", {"kind": "scan"}, bucket="docs", prefix="zoo/"))
        self.assert_flat(lambda site: site.search("root", {"kind": "scan"}, bucket="small"))

    def test_the_first_matches_of_a_search(self):
        self.assert_flat(lambda site: site.search("root", {"kind": "scan"}))
        self.assert_flat(lambda site: site.search("guest", {"kind": "scan"}))
        self.assert_flat(lambda site: site.search("staff", {"kind": "scan"}, prefix="h"))

    def test_the_values_of_a_rare_tag(self):
        self.assert_flat(lambda site: site.store.root.tag_values("animal"))

    def test_reports_on_a_small_folder(self):
        self.assert_flat(lambda site: site.store.root.folder_sizes("docs", "zoo/"))
        self.assert_flat(lambda site: site.store.root.duplicates("docs", "zoo/"))
        self.assert_flat(lambda site: inventory.write_inventory(site.store.root, "docs", io.StringIO(), "zoo/"))

    def test_deleting_a_small_folder(self):
        def fill(site):
            site.writer.root.put("docs", "big/drafts/a", b"")

        self.assert_flat(lambda site: site.store.root.delete_prefix("docs", "big/drafts/"), before=fill)


class CostOfVersionsAndUploads(Measured):
    kind = BusySite

    def test_the_uploads_of_a_small_folder(self):
        self.assert_flat(lambda site: site.store.root.uploads("docs", "zoo/"))

    def test_a_page_while_a_file_with_many_versions_is_changed(self):
        self.assert_flat(lambda site: site.store.root.list("docs", "zoo/"), before=BusySite.tag_and_purge)


class Results(Case):
    def expected(self, keys, prefix, delimiter, after, limit):
        entries = set()
        for key in keys:
            if key.startswith(prefix):
                end = key.find(delimiter, len(prefix)) if delimiter else -1
                entries.add((key, "object") if end < 0 else (key[: end + len(delimiter)], "folder"))
        found = sorted(entry for entry in entries if after is None or entry[0] > after)
        shown = found[:limit]
        following = shown[-1][0] if len(found) > limit else None
        return [n for n, kind in shown if kind == "object"], [n for n, kind in shown if kind == "folder"], following

    def test_a_seeded_mix(self):
        dice = random.Random(3)

        def text(most):
            return "".join(dice.choice(["a", "a", "b", "/", "-", "\uffff", TOP]) for _ in range(dice.randint(0, most)))

        store = self.create(segment_records=50)
        root, reader = store.root, self.another(store)
        root.add_user("ana")
        for round_number in range(12):
            root.create_bucket("docs", versioned=round_number % 3 > 0)
            allowed, denied = [text(1) for _ in range(3)], [text(2) + "a" for _ in range(2)] + [text(2) + TOP]
            owner = round_number % 4 == 0
            if owner:
                root.transfer_bucket("docs", "ana")
            for prefix in allowed:
                root.grant("ana", "read", f"docs/{prefix}")
            for prefix in denied:
                root.grant("ana", "read", f"docs/{prefix}", deny=True)
            root.grant("root", "read", "docs/a", deny=True)
            known = set()
            for turn in range(120):
                key = "/".join(part or "b" for part in text(4).split("/"))
                if dice.random() < 0.4 and known:
                    key = dice.choice(sorted(known))
                    history = root.history("docs", key)
                    if history and dice.random() < 0.5:
                        root.purge("docs", key, history[0].version)
                    else:
                        root.delete("docs", key)
                else:
                    root.put("docs", key, b"")
                    known.add(key)
                if turn == 70:
                    compact.compact(store)
                    reader = self.another(store)
                if turn % 20 != 19:
                    continue
                histories = {key: root.history("docs", key) for key in known}
                live = {key for key, history in histories.items() if history and not history[0].marker}
                self.assertEqual(reader.root.bucket_info("docs").objects, len(live))
                for _ in range(30):
                    user, deleted = dice.choice(["root", "ana", "ana"]), dice.random() < 0.3
                    keys = {key for key, history in histories.items() if history} if deleted else live
                    if user == "ana":
                        keys = {key for key in keys if owner or key.startswith(tuple(allowed))}
                        keys = {key for key in keys if not key.startswith(tuple(denied))}
                    prefix, delimiter = text(dice.randint(0, 2)), dice.choice([None, "/", "/", "-", "a/", "aa", TOP])
                    after, limit = dice.choice([None, text(3)]), dice.randint(1, 8)
                    session = reader.session(user)
                    page = session.list("docs", prefix, delimiter=delimiter, after=after, limit=limit, deleted=deleted)
                    found = [info.key for info in page.objects], page.folders, page.next
                    self.assertEqual(found, self.expected(keys, prefix, delimiter, after, limit))
            root.delete_bucket("docs", force=True)

    def test_a_seeded_mix_of_the_other_requests(self):
        dice = random.Random(5)
        prefixes = ["", "a", "a/", "ab", "b", "b/a"]
        store = self.create(segment_records=7)
        root, reader = store.root, self.another(store)
        root.add_user("ana")
        root.grant("ana", "read", "*/a")
        root.grant("ana", "read", "*/b/")
        root.grant("ana", "read", "*/a/b", deny=True)
        keys = [f"{folder}{name}" for folder in ("a/", "ab/", "b/", "c/") for name in "abc"]
        readable = {key for key in keys if key.startswith(("a", "b/")) and key != "a/b"}
        buckets, uploads = ("docs", "docs-2"), {}
        for bucket in buckets:
            root.create_bucket(bucket, versioned=bucket == "docs")

        def some_tags():
            return {name: dice.choice("12") for name in dice.sample("xy", dice.randint(1, 2))}

        def live():
            newest = {(bucket, key): root.history(bucket, key)[:1] for bucket in buckets for key in keys}
            return {path: found[0].tags for path, found in sorted(newest.items()) if found and not found[0].marker}

        for turn in range(240):
            self.clock.advance(days=1)
            bucket, key, prefix = dice.choice(buckets), dice.choice(keys), dice.choice(prefixes)
            history, cursor, roll = root.history(bucket, key), store.head(), dice.randrange(12)
            chosen = dice.choice(history) if history else None
            if turn % 100 == 99:
                root.delete_bucket(bucket, force=True)
                root.create_bucket(bucket, versioned=bucket == "docs")
                uploads = {upload: path for upload, path in uploads.items() if path[0] != bucket}
            elif turn % 50 == 40:
                compact.compact(store)
                reader = self.another(store)
            elif roll == 0:
                doomed = [path[1] for path in live() if path[0] == bucket and path[1].startswith(prefix + "a")]
                self.assertEqual(reader.root.delete_prefix(bucket, prefix + "a"), doomed)
            elif roll < 3:
                uploads[root.start_upload(bucket, key, tags=some_tags())] = (bucket, key)
            elif roll == 3 and uploads:
                upload = dice.choice(list(uploads))
                root.upload_part(upload, 1, b"")
                dice.choice([root.abort_upload, root.complete_upload])(upload)
                del uploads[upload]
            elif roll < 6 and chosen:
                root.purge(bucket, key, chosen.version)
                self.assertEqual(reader.root.history(bucket, key), [info for info in history if info != chosen])
            elif roll == 6 and chosen and not chosen.marker:
                root.set_tags(bucket, key, some_tags(), chosen.version)
            else:
                written = root.put(bucket, key, b"", tags=some_tags())
                changes = reader.root.changes(cursor).changes
                self.assertEqual([change.version for change in changes if change.kind == "written"], [written.version])
            if turn % 4:
                continue
            objects = live()
            for user in ("root", "ana"):
                tags, only, limit = some_tags(), dice.choice([None, bucket]), dice.choice([1, 3, 1000])
                paths = [path for path in objects if tags.items() <= objects[path].items()]
                paths = [path for path in paths if only in (None, path[0]) and path[1].startswith(prefix)]
                paths = [path for path in paths if user == "root" or path[1] in readable]
                found = reader.session(user).search(tags, bucket=only, prefix=prefix, limit=limit)
                self.assertEqual([(info.bucket, info.key) for info in found], paths[:limit])
            values = [tags["x"] for tags in objects.values() if "x" in tags]
            self.assertEqual(reader.root.tag_values("x"), {value: values.count(value) for value in values})
            under = [upload for upload, path in uploads.items() if path[0] == bucket and path[1].startswith(prefix)]
            self.assertEqual([info.id for info in reader.root.uploads(bucket, prefix)], sorted(under, key=uploads.get))
            file = io.StringIO()
            inventory.write_inventory(reader.root, bucket, file, prefix)
            rows = [row["version"] for row in csv.DictReader(file.getvalue().splitlines())]
            histories = [root.history(bucket, key) for key in keys if key.startswith(prefix)]
            self.assertEqual(rows, [info.version for history in histories for info in reversed(history)])
