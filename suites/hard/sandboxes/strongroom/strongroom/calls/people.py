"""Users, groups and grants."""

from dataclasses import asdict, replace

from strongroom import access, names, tokens
from strongroom.errors import Conflict, Denied, Invalid, NotFound
from strongroom.model import Grant
from strongroom.state import ROOT


def _check_subject(state, subject):
    if not subject.startswith("@"):
        state.user(subject)
    elif subject[1:] not in state.groups:
        raise NotFound(f"there is no group {subject[1:]}")


class PeopleCalls:
    def add_user(self, name, *, admin=False):
        """Add a user, and return their access token."""
        names.check_user(name)
        token = tokens.new_access_token(name)
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            if name in tx.state.users:
                raise Conflict(f"there is already a user {name}")
            tx.emit("user_set", name=name, admin=bool(admin), token_hash=tokens.hash_access_token(token))
        return token

    def reset_token(self, name):
        """Return a new access token for a user. The old one stops working."""
        token = tokens.new_access_token(name)
        with self._write() as tx:
            if name != self.user and not access.is_admin(tx.state, self.user):
                raise Denied("only an administrator resets someone else's token")
            user = tx.state.user(name)
            tx.emit("user_set", name=name, admin=user.admin, token_hash=tokens.hash_access_token(token))
        return token

    def remove_user(self, name):
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            tx.state.user(name)
            if name == ROOT:
                raise Invalid("root cannot be removed")
            for bucket in tx.state.buckets.values():
                if bucket.owner == name:
                    raise Conflict(f"{name} still owns {bucket.name}")
            tx.emit("user_removed", name=name)

    def users(self):
        with self._read() as state:
            access.require_admin(state, self.user)
            return sorted(state.users)

    def set_group(self, name, members):
        """Make a group, or replace its members: users, and other groups as @name."""
        names.check_user(name)
        with self._write() as tx:
            access.require_admin(tx.state, self.user)
            for member in members:
                _check_subject(tx.state, member)
            tx.emit("group_set", name=name, members=sorted(set(members)))

    def groups(self):
        with self._read() as state:
            access.require_admin(state, self.user)
            return {name: list(members) for name, members in sorted(state.groups.items())}

    def _may_grant(self, state, bucket):
        if bucket == access.EVERY_BUCKET:
            access.require_admin(state, self.user)
        else:
            self._managed(state, bucket)

    def grant(self, subject, action, resource, *, deny=False):
        """Allow or deny an action on `bucket/prefix`. Return the grant's id."""
        if action not in access.ACTIONS:
            raise Invalid(f"an action is one of {', '.join(access.ACTIONS)}")
        bucket, prefix = names.split_path(resource)
        with self._write() as tx:
            self._may_grant(tx.state, bucket)
            _check_subject(tx.state, subject)
            grant = Grant(tx.new_id("g"), subject, action, names.join_path(bucket, prefix), bool(deny))
            tx.emit("grant_added", grant=asdict(grant))
        return grant.id

    def revoke(self, grant_id):
        with self._write() as tx:
            grant = tx.state.grants.get(grant_id)
            if grant is None:
                raise NotFound(f"there is no grant {grant_id}")
            self._may_grant(tx.state, names.split_path(grant.resource)[0])
            tx.emit("grant_removed", id=grant_id)

    def grants(self, bucket):
        """Return the grants that name a bucket."""
        with self._read() as state:
            self._may_grant(state, bucket)
            found = [grant for grant in state.grants.values() if names.split_path(grant.resource)[0] == bucket]
            return [replace(grant) for grant in found]
