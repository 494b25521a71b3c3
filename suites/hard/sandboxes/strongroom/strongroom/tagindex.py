"""Finds current objects by their tags."""


class TagIndex:
    def __init__(self):
        self._paths = {}  # (name, value) -> {(bucket, key)}
        self._pairs = {}  # (bucket, key) -> [(name, value)]

    def update(self, bucket, key, current):
        """Note an object's current version, or None when it has none."""
        path = (bucket, key)
        for pair in self._pairs.pop(path, ()):
            self._paths[pair].discard(path)
            if not self._paths[pair]:
                del self._paths[pair]
        if current is None or not current.tags:
            return
        self._pairs[path] = list(current.tags.items())
        for pair in self._pairs[path]:
            self._paths.setdefault(pair, set()).add(path)

    def matching(self, tags):
        """Return the bucket and key of each object that has all these tags, in order."""
        groups = sorted((self._paths.get(pair, set()) for pair in tags.items()), key=len)
        return sorted(groups[0].intersection(*groups[1:]))

    def values(self, name):
        """Return each value of a tag, with the objects that have it."""
        found = {}
        for (tag, value), paths in self._paths.items():
            if tag == name:
                found[value] = sorted(paths)
        return found
