"""A JSON document on one line, behind its checksum."""

import json
import zlib

from strongroom.errors import Corrupt


def encode(document):
    body = json.dumps(document, separators=(",", ":"), sort_keys=True).encode()
    return b"%08x %s\n" % (zlib.crc32(body), body)


def decode(line, where):
    """Return the document in a line. `where` is for the error."""
    checksum, _, body = line.rstrip(b"\n").partition(b" ")
    if checksum != b"%08x" % zlib.crc32(body) or not body:
        raise Corrupt(f"{where}: the checksum does not match")
    return json.loads(body)
