"""The `.git` that makes a start a repository of one commit, so that `git diff` works and history tells nothing."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

from scorecard.files import tree
from scorecard.files.gitignore import gitignored
from scorecard.files.repository import write_pack, write_repository
from scorecard.prepare import layers
from scorecard.protocols import Layer, Store
from scorecard.records import Tree

_RECIPE = "repository 2"
# A smaller one is made more quickly than it could be kept on disk.
_FEW_FILES, _FEW_BYTES = 100, 100_000


def repository_layer(
    key: str, start: Tree, source: Tree, unpacked: Sequence[Layer], ignore: Sequence[str], store: Store
) -> Layer | None:
    """The repository for a start, or None if it has its own or the task takes `.git` back from `ignore`.

    `unpacked` are the archives that fill the task's folder, and `key` stands for them and for `start`.
    """
    if not tree.matcher(tuple(ignore))(".git/"):
        return None
    key = layers.cache_key(_RECIPE, key, ignore)
    heavy = {path: entry for path, entry in layers.heavy_files(source).items() if start.get(path) == entry}
    write = partial(_write, start, source, unpacked, ignore, heavy, store)
    if len(start) <= _FEW_FILES and sum(each.size for each in unpacked) <= _FEW_BYTES:
        sink = io.BytesIO()
        write(sink)
        made = Layer(key, sink.tell(), partial(io.BytesIO, sink.getvalue()))
    else:
        made = layers.cached_layer(key, write)
    if not made.size:
        return None
    if not heavy:
        return made
    pack = layers.cached_layer(layers.cache_key(_RECIPE, tree.digest(heavy)), partial(write_pack, heavy, store))
    return replace(made, under=pack)


def _write(
    start: Tree,
    source: Tree,
    unpacked: Sequence[Layer],
    ignore: Sequence[str],
    heavy: Tree,
    store: Store,
    sink: IO[bytes],
) -> None:
    times = _times(unpacked)
    if any(path.partition("/")[0] == ".git" for path in times):
        return
    is_gitignored = gitignored(start, store)
    committed = {path: entry for path, entry in start.items() if path in source or not is_gitignored(path)}
    globs = [glob for glob in ignore if glob != tree.CARGO_TARGET]
    excluded = [*globs, *_unwatched(times, {**source, **start}, globs)]
    if tree.CARGO_TARGET in ignore:
        manifests = [path for path in start if path.rpartition("/")[2] == "Cargo.toml"]
        excluded += [tree.exact_glob(path.removesuffix("Cargo.toml") + "target/") for path in manifests]
    write_repository(committed, store, {path: times[path] for path in times.keys() & committed}, excluded, sink, heavy)


def _times(archives: Iterable[Layer]) -> dict[str, int]:
    """The modification time of each file and link that the archives hold."""
    times = {}
    for layer in archives:
        with layer.open() as stream, tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as archive:
            for member in archive:
                if not member.isdir():
                    times[member.name.removeprefix("./")] = int(member.mtime)
    return times


def _unwatched(present: Mapping[str, int], watched: Tree, globs: Sequence[str]) -> list[str]:
    """Globs for what is in the folder but no part of the start, such as a virtual environment of any name."""
    strays = present.keys() - watched.keys()
    if not strays:
        return []
    folders = tree.folders_of(watched)
    tops = set()
    for path in strays:
        outside = [parent + "/" for parent in tree.parents(path) if parent not in folders]
        tops.add(outside[-1] if outside else path)
    is_excluded = tree.matcher(tuple(globs))
    return [tree.exact_glob(path) for path in sorted(tops) if not is_excluded(path)]
