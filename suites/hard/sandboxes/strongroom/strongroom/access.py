"""Who may do what: docs/access.md."""

from strongroom import names
from strongroom.errors import Denied

READ = "read"
WRITE = "write"
MANAGE = "manage"
ACTIONS = (READ, WRITE, MANAGE)
EVERY_BUCKET = "*"


def subjects_of(state, user):
    """Return the user, and each group that they are in directly or through another."""
    subjects = {user}
    waiting = [user]
    while waiting:
        member = waiting.pop()
        for group, members in state.groups.items():
            if member in members and f"@{group}" not in subjects:
                subjects.add(f"@{group}")
                waiting.append(f"@{group}")
    return subjects


def grants_of(state, user):
    if user not in state.rights:
        subjects = subjects_of(state, user)
        state.rights[user] = [grant for grant in state.grants.values() if grant.subject in subjects]
    return state.rights[user]


def _covers(grant, bucket, key):
    name, prefix = names.split_path(grant.resource)
    return name in (bucket, EVERY_BUCKET) and key.startswith(prefix)


def is_admin(state, user):
    return user in state.users and state.users[user].admin


def allows(state, user, action, bucket, key=""):
    """Say whether a user may do something to a key, which need not exist."""
    if user not in state.users:
        return False
    if is_admin(state, user):
        return True
    allowed = bucket in state.buckets and state.buckets[bucket].owner == user
    for grant in grants_of(state, user):
        if grant.action == action and _covers(grant, bucket, key):
            if grant.deny:
                return False
            allowed = True
    return allowed


def sees_bucket(state, user, bucket):
    """Say whether a user has any business in a bucket."""
    if user not in state.users:
        return False
    if is_admin(state, user):
        return True
    if bucket in state.buckets and state.buckets[bucket].owner == user:
        return True
    for grant in grants_of(state, user):
        if not grant.deny and names.split_path(grant.resource)[0] in (bucket, EVERY_BUCKET):
            return True
    return False


def require(state, user, action, bucket, key=""):
    if not allows(state, user, action, bucket, key):
        raise Denied(f"{user} may not {action} {names.join_path(bucket, key)}")


def require_bucket(state, user, bucket):
    if not sees_bucket(state, user, bucket):
        raise Denied(f"{user} has no access to {bucket}")


def require_admin(state, user):
    if not is_admin(state, user):
        raise Denied(f"{user} is not an administrator")
