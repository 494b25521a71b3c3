"""The feed, and the hooks that it is pushed to."""

from dataclasses import asdict, replace
from urllib.parse import urlsplit

from strongroom import access, feed, names
from strongroom.errors import Denied, Invalid, NotFound
from strongroom.model import Hook


class ChangeCalls:
    def changes(self, after=0, *, bucket=None, limit=1000, housekeeping=False):
        """Return what has happened since a cursor."""
        with self._read() as state:

            def wanted(change):
                if bucket not in (None, change.bucket):
                    return False
                if change.key is None:
                    return access.sees_bucket(state, self.user, change.bucket)
                return access.allows(state, self.user, access.READ, change.bucket, change.key)

            return feed.read(self.store.engine.journal, state, after, limit, wanted, housekeeping)

    def add_hook(self, url, bucket, prefix=""):
        """Have later changes under a prefix sent to a URL. Return the hook's id."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise Invalid(f"{url!r} is not an HTTP address")
        with self._write() as tx:
            access.require(tx.state, self.user, access.READ, bucket, prefix)
            tx.state.bucket(bucket)
            hook = Hook(tx.new_id("h"), self.user, url, names.join_path(bucket, prefix), tx.seq)
            tx.emit("hook_added", hook=asdict(hook))
        return hook.id

    def hooks(self):
        """Return this user's hooks, or everyone's for an administrator."""
        with self._read() as state:
            everyone = access.is_admin(state, self.user)
            return [replace(hook) for hook in state.hooks.values() if everyone or hook.owner == self.user]

    def remove_hook(self, hook_id):
        with self._write() as tx:
            hook = tx.state.hooks.get(hook_id)
            if hook is None:
                raise NotFound(f"there is no hook {hook_id}")
            if hook.owner != self.user and not access.is_admin(tx.state, self.user):
                raise Denied(f"hook {hook_id} is someone else's")
            tx.emit("hook_removed", id=hook_id)
