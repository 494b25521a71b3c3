"""Finding objects by their tags or their content."""

from strongroom import access, names
from strongroom.errors import Invalid
from strongroom.model import ObjectInfo


class SearchCalls:
    def search(self, tags, *, bucket=None, prefix="", limit=1000):
        """Describe the current objects that have all these tags, by bucket and key."""
        tags = names.check_tags(tags)
        if not tags:
            raise Invalid("a search needs at least one tag")
        found = []
        with self._read() as state:
            for name, key in state.tags.matching(tags):
                if len(found) == limit:
                    break
                if bucket not in (None, name) or not key.startswith(prefix):
                    continue
                if access.allows(state, self.user, access.READ, name, key):
                    found.append(ObjectInfo.of(name, key, state.buckets[name].current(key)))
        return found

    def tag_values(self, name):
        """Count the current objects that have each value of a tag."""
        counts = {}
        with self._read() as state:
            for value, paths in state.tags.values(name).items():
                count = sum(1 for bucket, _ in paths if access.sees_bucket(state, self.user, bucket))
                if count:
                    counts[value] = count
        return dict(sorted(counts.items()))

    def duplicates(self, bucket, prefix=""):
        """Return the groups of keys whose current versions have the same ETag, the most wasteful first."""
        groups = {}
        for info in self.walk(bucket, prefix):
            groups.setdefault((info.size, info.etag), []).append(info.key)
        ranked = sorted(groups.items(), key=lambda item: -item[0][0] * (len(item[1]) - 1))
        return [keys for _, keys in ranked if len(keys) > 1]
