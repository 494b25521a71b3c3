"""A task's source from a repository's history: the files of one commit, and what its set-up needs to know of it."""

from __future__ import annotations

import fnmatch
import re
import threading
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from scorecard.errors import UsageError
from scorecard.files.git import Repository
from scorecard.protocols import Store
from scorecard.records import Commit, Entry

# The files that may name dependencies without pinning them.
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "Pipfile", "*package.json")
_opening = threading.Lock()


def read_commit(
    repo: Path, revision: str, ignore: Sequence[str], private: Collection[Path], store: Store
) -> tuple[dict[str, Entry], Commit]:
    """Store the files of a commit, and describe it."""
    with _opening:
        repository = _repository(repo, store)  # type: ignore[arg-type]
    commit = repository.commit(revision)
    checkout = repository.checkout(commit, ignore, private)
    changed = None
    # git would read the whole history in search of a file that was never there.
    if manifests := [f":(top){glob}" for glob in _MANIFESTS if fnmatch.filter(checkout.files, glob)]:
        changed = _answer(repository, "rev-list", "-1", "--first-parent", "--format=%cI", commit, "--", *manifests)
    version = None
    if not checkout.files.keys().isdisjoint(("pyproject.toml", "setup.py")):
        tag = _answer(repository, "describe", "--tags", "--abbrev=0", "--match=*[0-9]*", commit)
        if numbers := re.search(r"\d+(\.\d+)+", tag or ""):
            version = numbers[0]
    return checkout.files, Commit(commit, changed, version, tuple(checkout.notes))


@lru_cache(maxsize=4)
def _repository(path: Path, store: Store) -> Repository:
    """One reader for all of a repository's tasks, so that the files that they share are read once."""
    return Repository(path, store)


@lru_cache(maxsize=16)
def _answer(repository: Repository, *arguments: str) -> str | None:
    """The last line that a git command prints, or None if the history has no answer."""
    try:
        return repository.text(*arguments).strip().rpartition("\n")[2] or None
    except UsageError:
        return None
