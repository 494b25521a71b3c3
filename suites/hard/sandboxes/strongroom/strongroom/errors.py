"""Everything that the store raises on purpose."""


class StoreError(Exception):
    """The base of all the store's errors."""

    code = "error"
    status = 500


class Invalid(StoreError):
    """An argument is not acceptable."""

    code = "invalid"
    status = 400


class Denied(StoreError):
    """The user may not do this."""

    code = "denied"
    status = 403


class NotFound(StoreError):
    """Something that the call names does not exist."""

    code = "not_found"
    status = 404


class NoSuchBucket(NotFound):
    code = "no_such_bucket"


class NoSuchKey(NotFound):
    code = "no_such_key"


class NoSuchUpload(NotFound):
    code = "no_such_upload"


class NoSuchUser(NotFound):
    code = "no_such_user"


class Conflict(StoreError):
    """The call cannot be made in the store's present state."""

    code = "conflict"
    status = 409


class BucketExists(Conflict):
    code = "bucket_exists"


class BucketNotEmpty(Conflict):
    code = "bucket_not_empty"


class Held(Conflict):
    """The call would destroy a version that is under a legal hold."""

    code = "held"


class PreconditionFailed(StoreError):
    """The object is not as the caller expected."""

    code = "precondition_failed"
    status = 412


class BadRange(StoreError):
    """The range lies outside the object."""

    code = "bad_range"
    status = 416


class QuotaExceeded(StoreError):
    """The bucket has no room for this."""

    code = "quota_exceeded"
    status = 507


class BadLink(StoreError):
    """The link is forged, expired or revoked."""

    code = "bad_link"
    status = 410


class CursorExpired(StoreError):
    """The feed no longer reaches back to this cursor."""

    code = "cursor_expired"
    status = 410


class Corrupt(StoreError):
    """Stored data is damaged."""

    code = "corrupt"


class MissingChunk(Corrupt):
    """Content that a version refers to is not on the disk."""

    code = "missing_chunk"
