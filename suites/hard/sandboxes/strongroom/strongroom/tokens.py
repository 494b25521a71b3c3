"""Signed links, and users' access tokens."""

import base64
import hashlib
import hmac
import json
import secrets
from dataclasses import asdict, dataclass

from strongroom.errors import BadLink


@dataclass(frozen=True)
class Link:
    id: str
    bucket: str
    key: str
    version: str | None
    by: str
    seq: int
    expires: int


def signature(secret, data):
    return hmac.new(secret.encode(), data, hashlib.sha256).hexdigest()[:40]


def sign(secret, link):
    body = base64.urlsafe_b64encode(json.dumps(asdict(link)).encode()).rstrip(b"=")
    return f"{body.decode()}.{signature(secret, body)}"


def verify(secret, token):
    """Return the link in a token, if this store signed it."""
    body, _, given = token.encode().partition(b".")
    if not hmac.compare_digest(given, signature(secret, body).encode()):
        raise BadLink("this link is not valid")
    return Link(**json.loads(base64.urlsafe_b64decode(body + b"=" * (-len(body) % 4))))


def new_access_token(user):
    return f"{user}:{secrets.token_urlsafe(24)}"


def hash_access_token(token):
    return hashlib.sha256(token.encode()).hexdigest()
