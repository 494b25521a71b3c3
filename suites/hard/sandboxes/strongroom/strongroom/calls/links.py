"""Links that let someone without an account read one object."""

import secrets

from strongroom import access, tokens
from strongroom.clock import DAY
from strongroom.errors import Invalid

MAX_LIFETIME = 366 * DAY


class LinkCalls:
    def share(self, bucket, key, *, version=None, lifetime=7 * DAY):
        """Return a token for `Store.open_link`. Without a version it follows the current one."""
        if not 1 <= lifetime <= MAX_LIFETIME:
            raise Invalid("a link lasts from a second to a year")
        with self._read() as state:
            self._readable(state, bucket, key, version)
            link = tokens.Link(
                id=secrets.token_hex(8),
                bucket=bucket,
                key=key,
                version=version,
                by=self.user,
                seq=state.seq,
                expires=self.store.clock.now() + lifetime,
            )
        return tokens.sign(self.store.settings.secret, link)

    def revoke_link(self, token):
        """End a link. Its maker may, and so may whoever manages the object."""
        link = tokens.verify(self.store.settings.secret, token)
        with self._write() as tx:
            if link.by != self.user:
                access.require(tx.state, self.user, access.MANAGE, link.bucket, link.key)
            if link.id not in tx.state.revoked:
                tx.emit("link_revoked", id=link.id, expires=link.expires)
