"""The things that the state is made of, and what callers get to see of them."""

from dataclasses import asdict, dataclass, field


@dataclass
class Version:
    """One entry in an object's history: content, or a marker that says it was deleted."""

    id: str
    seq: int
    created: int
    author: str
    size: int = 0
    etag: str = ""
    chunks: list = field(default_factory=list)  # [digest, size] pairs
    content_type: str = ""
    tags: dict = field(default_factory=dict)
    marker: bool = False
    held: bool = False

    def to_json(self):
        return asdict(self)

    @classmethod
    def from_json(cls, data):
        version = cls(**data)
        version.tags = dict(version.tags)
        return version


@dataclass
class Bucket:
    name: str
    owner: str
    created: int
    seq: int
    versioned: bool = False
    quota: int | None = None
    rules: list = field(default_factory=list)
    used: int = 0
    objects: dict = field(default_factory=dict)  # key -> versions, oldest first

    def current(self, key):
        """Return the version that a plain read gets, or None."""
        history = self.objects.get(key)
        if not history or history[-1].marker:
            return None
        return history[-1]

    def find(self, key, version_id):
        """Return the version or marker with this id, or None."""
        for version in self.objects.get(key, ()):
            if version.id == version_id:
                return version
        return None

    def to_json(self):
        return asdict(self)

    @classmethod
    def from_json(cls, data):
        bucket = cls(**{**data, "objects": {}})
        for key, history in data["objects"].items():
            bucket.objects[key] = [Version.from_json(entry) for entry in history]
        return bucket


@dataclass
class Upload:
    """An object that is arriving in parts."""

    id: str
    bucket: str
    key: str
    author: str
    started: int
    content_type: str
    tags: dict
    parts: dict = field(default_factory=dict)  # number, as text -> {size, etag, chunks}

    @property
    def size(self):
        return sum(part["size"] for part in self.parts.values())


@dataclass
class User:
    name: str
    admin: bool = False
    token_hash: str = ""


@dataclass
class Grant:
    id: str
    subject: str  # a user, or @group
    action: str
    resource: str  # bucket/prefix
    deny: bool = False


@dataclass
class Hook:
    id: str
    owner: str
    url: str
    scope: str  # bucket/prefix
    cursor: int


@dataclass(frozen=True)
class ObjectInfo:
    bucket: str
    key: str
    version: str
    size: int
    etag: str
    content_type: str
    tags: dict
    created: int
    author: str
    marker: bool
    held: bool

    @classmethod
    def of(cls, bucket, key, version):
        return cls(
            bucket=bucket,
            key=key,
            version=version.id,
            size=version.size,
            etag=version.etag,
            content_type=version.content_type,
            tags=dict(version.tags),
            created=version.created,
            author=version.author,
            marker=version.marker,
            held=version.held,
        )


@dataclass(frozen=True)
class BucketInfo:
    name: str
    owner: str
    created: int
    versioned: bool
    quota: int | None
    used: int
    objects: int
    rules: list


@dataclass(frozen=True)
class UploadInfo:
    id: str
    bucket: str
    key: str
    author: str
    started: int
    parts: list
    size: int


@dataclass(frozen=True)
class Page:
    """A part of a listing. `next` is the `after` of the following page, or None on the last."""

    objects: list
    folders: list
    next: str | None


@dataclass(frozen=True)
class Change:
    seq: int
    at: int
    by: str
    kind: str
    bucket: str
    key: str | None = None
    version: str | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Changes:
    """A part of the feed. `cursor` is the `after` of the next call."""

    changes: list
    cursor: int
    more: bool
