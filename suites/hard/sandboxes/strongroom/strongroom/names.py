"""What may be called what."""

import mimetypes
import re

from strongroom.errors import Invalid

MAX_KEY_BYTES = 1024
MAX_TAGS = 20
MAX_TAG_LENGTH = 256
DEFAULT_TYPE = "application/octet-stream"

_BUCKET = re.compile(r"[a-z0-9][a-z0-9-]{1,62}")
_USER = re.compile(r"[a-z][a-z0-9._-]{0,31}")
_TAG = re.compile(r"[a-z][a-z0-9_.-]{0,63}")
_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_TYPES = mimetypes.MimeTypes()


def check_bucket(name):
    if not isinstance(name, str) or not _BUCKET.fullmatch(name):
        raise Invalid(f"{name!r} is not a bucket name: use 2 to 63 lower-case letters, digits and hyphens")


def check_user(name):
    if not isinstance(name, str) or not _USER.fullmatch(name):
        raise Invalid(f"{name!r} is not a name for a user or a group")


def check_key(key):
    if not isinstance(key, str) or not key:
        raise Invalid("a key is text, and not empty")
    if _CONTROL.search(key):
        raise Invalid("a key has no control characters")
    if len(key.encode()) > MAX_KEY_BYTES:
        raise Invalid(f"a key has at most {MAX_KEY_BYTES} bytes")
    for part in key.split("/"):
        if part in ("", ".", ".."):
            raise Invalid("no part of a key is empty, `.` or `..`")


def check_tags(tags):
    """Return a copy of the tags, if they are acceptable."""
    tags = dict(tags or {})
    if len(tags) > MAX_TAGS:
        raise Invalid(f"a version has at most {MAX_TAGS} tags")
    for name, value in tags.items():
        if not isinstance(name, str) or not _TAG.fullmatch(name):
            raise Invalid(f"{name!r} is not a tag name")
        if not isinstance(value, str) or len(value) > MAX_TAG_LENGTH:
            raise Invalid(f"the value of {name} must be text of at most {MAX_TAG_LENGTH} characters")
    return tags


def content_type(key, given):
    """Return the given type, or the one that the key's ending suggests."""
    if given is None:
        return _TYPES.guess_type("/" + key)[0] or DEFAULT_TYPE
    if not _TYPE.fullmatch(given):
        raise Invalid(f"{given!r} is not a content type")
    return given


def split_path(path):
    """Split `bucket/some/key` into the bucket and the rest."""
    bucket, _, rest = path.partition("/")
    return bucket, rest


def join_path(bucket, key):
    return f"{bucket}/{key}"
