"""store.json: what is fixed when a store is made."""

import json
import secrets
from dataclasses import asdict, dataclass, field

from strongroom.errors import Conflict, Corrupt, Invalid, NotFound

PATH = "store.json"
FORMAT = 2


def new_token():
    return secrets.token_hex(8)


@dataclass
class Settings:
    format: int = FORMAT
    id: str = field(default_factory=new_token)
    epoch: str = field(default_factory=new_token)
    secret: str = field(default_factory=lambda: secrets.token_hex(32))
    chunk_size: int = 4 * 1024 * 1024
    segment_records: int = 5000

    def to_json(self):
        return asdict(self)


def create(disk, **values):
    """Write the settings of a new store."""
    settings = Settings(**values)
    if settings.chunk_size < 1 or settings.segment_records < 1:
        raise Invalid("chunk_size and segment_records are at least 1")
    with disk.lock():
        if disk.exists(PATH):
            raise Conflict(f"{disk.root} already holds a store")
        disk.write(PATH, json.dumps(settings.to_json(), indent=2).encode())
    return settings


def load(disk):
    try:
        data = json.loads(disk.read(PATH))
    except FileNotFoundError:
        raise NotFound(f"{disk.root} holds no store") from None
    except ValueError as error:
        raise Corrupt(f"{PATH}: {error}") from None
    if data["format"] > FORMAT:
        raise Invalid(f"{disk.root} was made by a later release")
    data.setdefault("epoch", "first")
    return Settings(**data)
