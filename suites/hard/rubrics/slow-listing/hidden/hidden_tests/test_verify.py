import random
import sys
import tempfile
import tracemalloc

from hidden_tests.rig import Case, fetch, tar_of
from strongroom import Disk, ManualClock, Store
from strongroom.jobs import compact, tarball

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


class Site:
    """A bucket with `size` keys of each kind, opened from a snapshot by a reader and a writer."""

    def __init__(self, folder, size):
        store = Store.create(Disk(folder, durable=False), ManualClock(), segment_records=1000)
        root = store.root
        root.create_bucket("docs", versioned=True)
        patterns = ("big/{:05d}", "dead/{:05d}", "hr/{:05d}/file", "many/{:05d}/file")
        keys = [pattern.format(number) for pattern in patterns for number in range(size)]
        keys += [f"zoo/{number}" for number in range(9)]
        tarball.import_tar(root, "docs", tar_of(dict.fromkeys(keys, b"")))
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
        root.put("docs", "zoo/0", b"")
        self.writer = store
        self.store = Store.open(Disk(folder, durable=False), ManualClock())
        self.writes = 0

    def write(self):
        self.writes += 1
        self.writer.root.put("docs", f"big/new{self.writes}", b"")
        self.writer.root.put("docs", "big/short-lived", b"")
        self.writer.root.delete("docs", "big/short-lived")

    def list(self, user, prefix="", **options):
        return self.store.session(user).list("docs", prefix, limit=5, **options)


class Cost(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.sites = [Site(f"{folder.name}/{size}", size) for size in (SMALL, LARGE)]

    def assert_flat(self, call):
        """The best of three calls, each after a write by another process, may cost thrice as much in 20 times the keys."""
        best = []
        for site in self.sites:
            costs = []
            for _ in range(3):
                site.write()
                costs.append(cost(lambda: call(site)))
            best.append([min(column) for column in zip(*costs)])
        (small_lines, small_memory), (large_lines, large_memory) = best
        self.assertLess(large_lines, 3 * small_lines, "lines run")
        self.assertLess(large_memory, 1.5 * small_memory + 8000, "bytes held")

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
