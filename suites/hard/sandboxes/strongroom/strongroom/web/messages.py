"""Requests and responses, over WSGI."""

import dataclasses
import json
import re
from http import HTTPStatus
from urllib.parse import parse_qsl

from strongroom.errors import BadRange, Invalid

MAX_JSON = 1024 * 1024


class Body:
    """A request's body, which must be as long as was declared."""

    def __init__(self, stream, length):
        self._stream = stream
        self._left = length

    def read(self, size=-1):
        if size < 0 or size > self._left:
            size = self._left
        if size == 0:
            return b""
        data = self._stream.read(size)
        if not data:
            raise Invalid("the body ended early")
        self._left -= len(data)
        return data


class Request:
    def __init__(self, environ):
        self.environ = environ
        self.method = environ["REQUEST_METHOD"]
        try:
            self.path = environ.get("PATH_INFO", "/").encode("latin-1").decode()
        except UnicodeError:
            raise Invalid("the path is not UTF-8") from None
        self.query = dict(parse_qsl(environ.get("QUERY_STRING", ""), keep_blank_values=True))
        length = environ.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal():
            raise Invalid("Content-Length is not a number")
        self.length = int(length)
        self.body = Body(environ.get("wsgi.input"), self.length)

    def header(self, name):
        if name == "Content-Type":
            return self.environ.get("CONTENT_TYPE") or None
        return self.environ.get("HTTP_" + name.upper().replace("-", "_"))

    def etag(self, name):
        value = self.header(name)
        if value is None:
            return None
        return value.strip('"')

    def number(self, name, default):
        if name not in self.query:
            return default
        if not self.query[name].isdecimal():
            raise Invalid(f"{name} is a whole number")
        return int(self.query[name])

    def flag(self, name):
        return self.query.get(name, "0") not in ("0", "false")

    def tags(self):
        return dict(parse_qsl(self.header("X-Tags") or ""))

    def json(self, *required):
        if self.length > MAX_JSON:
            raise Invalid("the body is too long")
        try:
            document = json.loads(b"".join(iter(self.body.read, b"")))
        except ValueError:
            raise Invalid("the body is not JSON") from None
        if not isinstance(document, dict):
            raise Invalid("the body is not a JSON object")
        for name in required:
            if name not in document:
                raise Invalid(f"the body has no {name}")
        return document

    def byte_range(self, size):
        """Return the start and end that the Range header asks for, or None."""
        match = re.fullmatch(r"bytes=(\d*)-(\d*)", self.header("Range") or "")
        if not match or not (match[1] or match[2]):
            return None
        if not match[1]:
            start, end = max(0, size - int(match[2])), size
        elif not match[2]:
            start, end = int(match[1]), size
        else:
            start, end = int(match[1]), min(size, int(match[2]) + 1)
        if start >= end:
            raise BadRange(f"the object has {size} bytes")
        return start, end


class Response:
    def __init__(self, status=204, headers=None, body=()):
        self.status = status
        self.headers = dict(headers or {})
        self.body = body

    @property
    def status_line(self):
        return f"{self.status} {HTTPStatus(self.status).phrase}"


def text_response(text, content_type, status=200):
    body = text.encode()
    return Response(status, {"Content-Type": content_type, "Content-Length": str(len(body))}, [body])


def json_response(document, status=200):
    return text_response(json.dumps(document, default=dataclasses.asdict), "application/json", status)


def error_response(error):
    return json_response({"error": error.code, "message": str(error)}, error.status)
