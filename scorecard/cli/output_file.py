"""Writes the file that `--output` names: whole or not at all, and never over the suite, a run or the user's work."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Collection
from pathlib import Path

from scorecard.archive import Archive
from scorecard.archive.copying import ATTEMPT_FILES, RUN_FILES
from scorecard.errors import ScorecardError, UsageError
from scorecard.util.atomic import replacing

_SUITE_SUFFIXES = (".yml", ".yaml", ".lock")
_RUN_ID = re.compile(rb"\d{8}-\d{6}-")  # a report in any format names its runs


def refuse_overwriting(path: Path, archive: Archive, suite: str | None, report_suffixes: Collection[str]) -> None:
    """Raise a UsageError if a report at `path` would take the place of something that is not a report."""
    real = Path(os.path.realpath(path))
    if _is_in_archive(real, archive):
        what = "belongs to the archive"
    elif _is_stream(path) or not real.is_file() or not real.stat().st_size:
        return
    elif real.suffix.lower() in _SUITE_SUFFIXES:
        what = "may belong to a suite"
    elif any(real.is_relative_to(place) for place in _places_of_suite(suite)):
        what = "belongs to the suite"
    elif real.suffix.lower() not in report_suffixes and not _names_a_run(real):
        what = "exists, and is not a report"
    else:
        return
    raise UsageError(f"{path} {what}, so it is not overwritten. Give --output another file, such as report.html.")


def write_output(path: Path, data: bytes) -> None:
    """Write a file. If that fails, what was there stays. A link is followed, and a file keeps its mode."""
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        with replacing(real, sync=True) as file:
            if real.exists():
                if not os.access(real, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                os.fchmod(file.fileno(), stat.S_IMODE(real.stat().st_mode))
            file.write(data)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Give --output another file.") from error


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, none of which can be replaced."""
    if re.match(r"/dev/(std(out|err)|fd/)|/proc/", os.path.abspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _is_in_archive(path: Path, archive: Archive) -> bool:
    folder = archive.folder.resolve()
    if path == folder or not path.is_relative_to(folder):
        return False
    top = path.relative_to(folder).parts[0]
    return top == "objects" or (top in archive.run_ids() and path.name in (*RUN_FILES, *ATTEMPT_FILES))


def _places_of_suite(name: str | None) -> list[Path]:
    from scorecard.suite import load_suite, locate_suite

    places = []
    try:
        file = locate_suite(name)
        places += [file, file.with_name("rubrics"), file.with_name("rubric.md")]
        for task in load_suite(name).tasks:
            answers = [answer.content for answer in (task.solution, *task.right, *task.wrong) if answer]
            places += [each for each in (task.hidden, task.dockerfile, *answers) if isinstance(each, Path)]
            if task.sandbox and not task.private:  # a source that holds the suite is the user's whole project
                places.append(task.sandbox)
    except ScorecardError:
        pass  # a report needs no suite
    return [place.resolve() for place in places]


def _names_a_run(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_RUN_ID.search(file.read(1 << 20)))
