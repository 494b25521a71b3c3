"""The cached tar archives that fill a sandbox."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock

from scorecard.files import tree
from scorecard.files.store import sha256
from scorecard.files.tar import write_tar
from scorecard.protocols import Layer, Store
from scorecard.util import codec
from scorecard.util.atomic import replacing
from scorecard.util.caches import cache_folder


def cache_key(*parts: object) -> str:
    return sha256(codec.dumps(parts).encode())


def tree_layer(ref: str | None, store: Store) -> Layer:
    key = cache_key("tree", ref)
    with making(key) as missing:
        if missing:
            write_layer(key, lambda sink: write_tar(tree.load(ref, store), store, sink))
    return cached_layer(key)


@contextmanager
def making(key: str) -> Iterator[bool]:
    """Whether the layer is missing. While it is, other threads and processes wait for this one to make it."""
    path = _path(key)
    if path.exists():
        yield False
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        yield not path.exists()


def write_layer(key: str, write: Callable[[IO[bytes]], object]) -> None:
    with replacing(_path(key)) as sink:
        write(sink)


def cached_layer(key: str) -> Layer:
    path = _path(key)
    return Layer(key, path.stat().st_size, lambda: open(path, "rb"))


def made_at(key: str) -> float:
    return _path(key).stat().st_mtime


def _path(key: str) -> Path:
    return cache_folder("starts") / f"{key}.tar"
