"""The `files` of a command agent: read into its definition, so that an archived run stands alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.util.text import decode_saved

MAX_FILES = 5 << 20
_LEFT_OUT = frozenset((".git", ".env", ".venv", ".DS_Store", "__pycache__", "node_modules"))


def read_files(files: Sequence[str] | Mapping[str, str], folder: Path) -> dict[str, str]:
    """Texts by path, from such a mapping or from the names of files and folders, which are relative to `folder`."""
    if isinstance(files, Mapping):
        texts = {path.replace("\\", "/").removeprefix("./"): text for path, text in files.items()}
    else:
        paths = {name: path for given in files for name, path in _find(given, folder).items()}
        if sum(path.stat().st_size for path in paths.values()) > MAX_FILES:
            raise SuiteError(f"The agent's `files` are over the limit of {MAX_FILES >> 20} MiB. Use `install`.")
        texts = {name: _read(path) for name, path in paths.items()}
    if unsafe := [path for path in texts if not tree.is_safe(path)]:
        raise SuiteError(*(f"The agent's file `{path}` needs a relative path with no `..` in it." for path in unsafe))
    return texts


def _find(given: str, folder: Path) -> dict[str, Path]:
    relative = Path(given.replace("\\", "/"))
    path = folder / relative
    name = Path(path.resolve().name) if relative.is_absolute() or ".." in relative.parts else relative
    if path.is_file():
        return {name.as_posix(): path}
    if not path.is_dir():
        raise SuiteError(f"The agent's `files` name `{given}`, but there is no {path}.")
    found: dict[str, Path] = {}
    for each in sorted(path.iterdir()):
        if each.name not in _LEFT_OUT and not each.is_symlink():
            found |= {(name / inner).as_posix(): file for inner, file in _find(each.name, path).items()}
    return found


def _read(path: Path) -> str:
    try:
        text = decode_saved(path.read_bytes())
    except OSError as error:
        raise SuiteError(f"Cannot read the agent's file {path}: {error.strerror}.") from error
    if "\0" in text:
        raise SuiteError(f"The agent's file {path} is not text. Have `install` fetch or build it.")
    return text
