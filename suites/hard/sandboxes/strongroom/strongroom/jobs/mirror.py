"""Keeps buckets of another store equal to this one's: docs/mirrors.md."""

from dataclasses import dataclass

from strongroom.errors import CursorExpired, NotFound

BATCH = 100


@dataclass
class Progress:
    copied: int = 0
    deleted: int = 0
    retagged: int = 0


class Mirror:
    def __init__(self, source, target, buckets):
        self.source = source
        self.target = target
        self.buckets = list(buckets)
        self._mark = f"mirror:{source.settings.id}"

    def run(self):
        """Bring the target up to date."""
        progress = Progress()
        for bucket in self.buckets:
            if bucket not in self.target.root.buckets():
                self.target.root.create_bucket(bucket, versioned=True)
        cursor = self.target.mark(self._mark)
        if cursor is None:
            cursor = self._compare(progress)
        while True:
            try:
                page = self.source.root.changes(cursor, limit=BATCH)
            except CursorExpired:
                cursor = self._compare(progress)
                continue
            for change in page.changes:
                if change.bucket in self.buckets:
                    self._replay(change, progress)
            cursor = page.cursor
            self.target.set_mark(self._mark, cursor)
            if not page.more:
                return progress

    def _compare(self, progress):
        for bucket in self.buckets:
            if bucket not in self.source.root.buckets():
                continue
            theirs = {info.key: info.etag for info in self.target.root.walk(bucket)}
            for info in self.source.root.walk(bucket):
                if theirs.get(info.key) != info.etag:
                    self._copy(bucket, info.key, info.version, progress)
        return self.source.head()

    def _replay(self, change, progress):
        if change.kind == "written":
            self._copy(change.bucket, change.key, change.version, progress)
        elif change.kind == "tagged":
            self._retag(change, progress)
        elif change.kind == "deleted":
            self._delete(change, progress)
        elif change.kind == "purged" and not self._in_source(change):
            self._delete(change, progress)

    def _in_source(self, change):
        try:
            self.source.root.head(change.bucket, change.key)
        except NotFound:
            return False
        return True

    def _copy(self, bucket, key, version, progress):
        try:
            reader = self.source.root.open(bucket, key, version)
        except NotFound:
            return
        self.target.root.put(bucket, key, reader, content_type=reader.info.content_type, tags=reader.info.tags)
        progress.copied += 1

    def _retag(self, change, progress):
        try:
            info = self.source.root.head(change.bucket, change.key, change.version)
            self.target.root.set_tags(change.bucket, change.key, info.tags)
        except NotFound:
            return
        progress.retagged += 1

    def _delete(self, change, progress):
        self.target.root.delete(change.bucket, change.key)
        progress.deleted += 1
