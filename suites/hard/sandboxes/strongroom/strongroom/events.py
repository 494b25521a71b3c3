"""How each event changes the state. Nothing here looks at a clock or a disk, or refuses anything."""

from strongroom import names
from strongroom.errors import Corrupt
from strongroom.meter import account_of
from strongroom.model import Bucket, Grant, Hook, Upload, User, Version

_HANDLERS = {}


def handles(function):
    _HANDLERS[function.__name__] = function
    return function


def apply(state, record):
    """Bring the state to where it is after a transaction."""
    state.seq = record["seq"]
    state.at = record["at"]
    for event in record["events"]:
        handler = _HANDLERS.get(event["type"])
        if handler is None:
            raise Corrupt(f"transaction {record['seq']} has the unknown event {event['type']!r}")
        handler(state, event)


def _charge(state, bucket, size):
    bucket.used += size
    state.meter.set_level(account_of(bucket), bucket.used, state.at)


def _reindex(state, bucket, key):
    state.tags.update(bucket.name, key, bucket.current(key))


def _drop(mapping, unwanted):
    for name in [name for name, value in mapping.items() if unwanted(value)]:
        del mapping[name]


@handles
def bucket_created(state, event):
    state.buckets[event["bucket"]] = Bucket(
        name=event["bucket"],
        owner=event["owner"],
        created=state.at,
        seq=state.seq,
        versioned=event["versioned"],
    )


@handles
def bucket_configured(state, event):
    bucket = state.buckets[event["bucket"]]
    for name, value in event["settings"].items():
        setattr(bucket, name, value)


@handles
def bucket_transferred(state, event):
    bucket = state.buckets[event["bucket"]]
    state.meter.set_level(account_of(bucket), 0, state.at)
    bucket.owner = event["owner"]
    _charge(state, bucket, 0)


@handles
def bucket_deleted(state, event):
    bucket = state.buckets.pop(event["bucket"])
    _charge(state, bucket, -bucket.used)
    for key in bucket.objects:
        state.tags.update(bucket.name, key, None)
    _drop(state.uploads, lambda upload: upload.bucket == bucket.name)
    _drop(state.grants, lambda grant: names.split_path(grant.resource)[0] == bucket.name)
    _drop(state.hooks, lambda hook: names.split_path(hook.scope)[0] == bucket.name)
    _drop(state.receipts, lambda receipt: receipt["result"]["bucket"] == bucket.name)
    state.rights.clear()


@handles
def version_added(state, event):
    bucket = state.buckets[event["bucket"]]
    version = Version.from_json(event["version"])
    bucket.objects.setdefault(event["key"], []).append(version)
    _charge(state, bucket, version.size)
    _reindex(state, bucket, event["key"])


@handles
def version_removed(state, event):
    bucket = state.buckets[event["bucket"]]
    version = bucket.find(event["key"], event["id"])
    history = bucket.objects[event["key"]]
    history.remove(version)
    if not history:
        del bucket.objects[event["key"]]
    _charge(state, bucket, -version.size)
    _reindex(state, bucket, event["key"])


@handles
def tags_set(state, event):
    bucket = state.buckets[event["bucket"]]
    bucket.find(event["key"], event["id"]).tags = dict(event["tags"])
    _reindex(state, bucket, event["key"])


@handles
def hold_set(state, event):
    state.buckets[event["bucket"]].find(event["key"], event["id"]).held = event["held"]


@handles
def upload_started(state, event):
    state.uploads[event["upload"]] = Upload(
        id=event["upload"],
        bucket=event["bucket"],
        key=event["key"],
        author=event["author"],
        started=state.at,
        content_type=event["content_type"],
        tags=dict(event["tags"]),
    )


@handles
def part_added(state, event):
    upload = state.uploads[event["upload"]]
    before = upload.size
    upload.parts[str(event["number"])] = event["part"]
    _charge(state, state.buckets[upload.bucket], upload.size - before)


@handles
def upload_closed(state, event):
    upload = state.uploads.pop(event["upload"])
    _charge(state, state.buckets[upload.bucket], -upload.size)


@handles
def user_set(state, event):
    state.users[event["name"]] = User(event["name"], event["admin"], event["token_hash"])


@handles
def user_removed(state, event):
    name = event["name"]
    del state.users[name]
    for group, members in state.groups.items():
        state.groups[group] = [member for member in members if member != name]
    _drop(state.grants, lambda grant: grant.subject == name)
    _drop(state.hooks, lambda hook: hook.owner == name)
    state.rights.clear()


@handles
def group_set(state, event):
    before = state.groups.get(event["name"], [])
    state.groups[event["name"]] = list(event["members"])
    for member in {*before, *event["members"]}:
        state.rights.pop(member, None)


@handles
def grant_added(state, event):
    grant = Grant(**event["grant"])
    state.grants[grant.id] = grant
    state.rights.clear()


@handles
def grant_removed(state, event):
    del state.grants[event["id"]]
    state.rights.clear()


@handles
def hook_added(state, event):
    hook = Hook(**event["hook"])
    state.hooks[hook.id] = hook


@handles
def hook_advanced(state, event):
    state.hooks[event["id"]].cursor = event["cursor"]


@handles
def hook_removed(state, event):
    del state.hooks[event["id"]]


@handles
def link_revoked(state, event):
    state.revoked[event["id"]] = event["expires"]


@handles
def receipt_stored(state, event):
    state.receipts[event["id"]] = {"at": state.at, "call": event["call"], "result": event["result"]}


@handles
def leftovers_dropped(state, event):
    _drop(state.receipts, lambda receipt: receipt["at"] < event["receipts_before"])
    _drop(state.revoked, lambda expires: expires < state.at)


@handles
def mark_set(state, event):
    state.marks[event["name"]] = event["value"]
