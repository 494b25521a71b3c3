"""Keeps the keys in the user's environment out of sandboxes and the archive.

Their values are known, so this needs no guess at what a key looks like, and a find is a refusal and not a warning.
"""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import IO
from urllib.parse import quote

from scorecard.errors import UsageError
from scorecard.files.store import sha256
from scorecard.protocols import Store, chunks
from scorecard.records import Run, Tree
from scorecard.util import codec

# Not every name with KEY or PASSWORD in it: GPG_KEY is public, and a test database's password is meant for the task.
_KEY_NAME = re.compile(r"(^|_)(API_?KEY|SECRET_ACCESS_KEY|TOKEN)$|BEARER_TOKEN")
_SHORTEST_KEY = 13
_STAND_IN = re.compile(r"no[-_]?key|not[-_]?(needed|required|used)|placeholder|your[-_]|changeme", re.IGNORECASE)

Keys = tuple[tuple[str, bytes], ...]  # a variable's name, and one way to write its value


def live_keys() -> Keys:
    """List the keys in the environment, each as it would stand in a file, in JSON and in an address."""
    found = []
    for name, written in sorted(os.environ.items()):
        value = written.strip()
        if _KEY_NAME.search(name) and len(value) >= _SHORTEST_KEY and value.isascii() and not _STAND_IN.search(value):
            forms = {value.encode(), json.dumps(value)[1:-1].encode(), quote(value, safe="").encode()}
            forms.add(value.encode("utf-16-le")[:-1])  # as PowerShell saves it; this fits both byte orders
            found += [(name, form) for form in sorted(forms)]
    return tuple(found)


def refuse_keys_in(parts: Mapping[str, object]) -> None:
    """Raise a UsageError if a key is in one of some values, which are given by their names."""
    keys = live_keys()
    if not keys:
        return
    for part, value in parts.items():
        if variable := _key_in(io.BytesIO(codec.dumps(value).encode()), keys):
            raise UsageError(
                f"{part} holds the value of {variable}, which would be stored in the archive. "
                "Take it out: scorecard reads the provider's key from the environment, and sends it itself."
            )


def refuse_keys_in_run(run: Run) -> None:
    """Raise a UsageError if a key is in what the user chose for a run."""
    parts: dict[str, object] = {"The label": run.label, "The agent's definition": run.agent_definition}
    if model := run.model_settings:
        parts["The server's address (--api-base)"] = model.api_base
        parts["A parameter (--param)"] = model.params
        parts["The model's name"] = model.name
    refuse_keys_in(parts)


class KeyGuard:
    """A store in front of another, which passes on nothing that holds a key. `refuse` then names the file."""

    def __init__(self, store: Store, keys: Keys) -> None:
        self.store = store
        self._keys = keys
        self._withheld: dict[str, bytes] = {}
        self._variables: dict[str, str] = {}  # by digest, the variable whose value an object holds

    def put(self, data: bytes | IO[bytes]) -> str:
        if not self._keys:
            return self.store.put(data)
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        variable = _key_in(stream, self._keys)
        stream.seek(0)
        if variable is None:
            return self.store.put(data)
        content = stream.read()
        digest = sha256(content)
        self._withheld[digest] = content
        self._variables[digest] = variable
        return digest

    def open(self, digest: str) -> IO[bytes]:
        if digest in self._withheld:
            return io.BytesIO(self._withheld[digest])
        return self.store.open(digest)

    def read(self, digest: str) -> bytes:
        if digest in self._withheld:
            return self._withheld[digest]
        return self.store.read(digest)

    @property
    def has_withheld(self) -> bool:
        """Whether anything that was put held a key."""
        return bool(self._withheld)

    def refuse(self, where: str, ref: str, files: Tree, remedy: str) -> None:
        """Raise a UsageError if a key is in the object `ref`, or in one of the `files` that it lists."""
        places = {entry.digest: f"`{path}` in {where}" for path, entry in files.items() if entry.digest}
        for digest, place in {ref: where, **places}.items():
            if digest in self._variables:
                variable = self._variables[digest]
                raise UsageError(
                    f"{place} holds the value of {variable}, which would reach a sandbox and the archive. {remedy} "
                    f"If the value is no secret, unset {variable} for this command."
                )


def guarded(store: Store) -> KeyGuard:
    """Put a guard in front of a store. It is the same one each time, since readers cache their work by store."""
    return _guard(store, live_keys())  # type: ignore[arg-type]


@lru_cache(maxsize=4)
def _guard(store: Store, keys: Keys) -> KeyGuard:
    return KeyGuard(store, keys)


def _key_in(stream: IO[bytes], keys: Keys) -> str | None:
    overlap = max(len(form) for _, form in keys)
    tail = b""
    for chunk in chunks(stream):
        data = tail + chunk
        for variable, form in keys:
            if form in data:
                return variable
        tail = data[-overlap:]
    return None
