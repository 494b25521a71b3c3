"""What is in a bucket, a page at a time."""

from strongroom import access
from strongroom.errors import Invalid
from strongroom.model import ObjectInfo, Page

MAX_LIMIT = 1000


def folder_of(key, prefix, delimiter):
    """Return the folder that stands for a key in a listing, or None if the key stands for itself."""
    if not delimiter:
        return None
    end = key.find(delimiter, len(prefix))
    if end < 0:
        return None
    return key[: end + len(delimiter)]


class ListingCalls:
    def list(self, bucket, prefix="", *, delimiter=None, after=None, limit=MAX_LIMIT, deleted=False):
        """Return one page of the objects and folders under a prefix."""
        if not 1 <= limit <= MAX_LIMIT:
            raise Invalid(f"limit is from 1 to {MAX_LIMIT}")
        with self._read() as state:
            access.require_bucket(state, self.user, bucket)
            entries = {}
            for key, history in state.bucket(bucket).objects.items():
                if not key.startswith(prefix) or (history[-1].marker and not deleted):
                    continue
                if not access.allows(state, self.user, access.READ, bucket, key):
                    continue
                folder = folder_of(key, prefix, delimiter)
                if folder is None:
                    entries[key] = history[-1]
                else:
                    entries[folder] = None
            found = sorted(name for name in entries if after is None or name > after)
            shown = found[:limit]
            return Page(
                objects=[ObjectInfo.of(bucket, name, entries[name]) for name in shown if entries[name]],
                folders=[name for name in shown if entries[name] is None],
                next=shown[-1] if len(found) > limit else None,
            )

    def walk(self, bucket, prefix="", *, deleted=False):
        """Yield every object under a prefix. The lock is free between pages."""
        after = None
        while True:
            page = self.list(bucket, prefix, after=after, deleted=deleted)
            yield from page.objects
            if page.next is None:
                return
            after = page.next

    def folder_sizes(self, bucket, prefix=""):
        """Return the number and bytes of the current objects in each folder under a prefix."""
        sizes = {}
        for info in self.walk(bucket, prefix):
            folder = folder_of(info.key, prefix, "/") or prefix
            count, size = sizes.get(folder, (0, 0))
            sizes[folder] = (count + 1, size + info.size)
        return sizes
