"""Finds the commits that could be tasks, best first, while reading only as much history as is asked for.

History is read in windows, newest first. Among a window's commits of one era, larger changes come before smaller ones.
Old commits often need a toolchain that is gone, so no size puts one ahead of a later era.
"""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from scorecard.authoring.mining.messages import says_little, what_is_said
from scorecard.authoring.paths import is_changelog, is_source, is_test
from scorecard.errors import UsageError
from scorecard.files import tree
from scorecard.files.git import Repository

WINDOW = 300  # commits
ERA = 2 * 365 * 86_400  # seconds
MOST_SOURCE_FILES = 15
MOST_FILES = 100
MOST_LINES = 600  # of source, added and removed
SUBSTANTIAL_LINES = 15

_PULL_REQUEST = re.compile(r"^Merge pull request #|^Merged (in|PR) |\A.*\(#\d+\)$|^See merge request ", re.MULTILINE)
_VERSION = r"v?\d+\.(\d+|x)[\w.]*"
_RELEASE = re.compile(
    rf"Merge (tag |(remote-tracking )?(branch )?'?(\w+/)?(main|master|stable|develop|dev|{_VERSION})('|\s|$))"
    rf"|Merge (branch '|pull request #\d+ from [^/\s]+/)(releases?\b|(stable|develop|staging|{_VERSION})('|\s|$))"
    r"|(chore\S* )?release:? (version )?v?\d",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Search:
    """Which part of the history to look at."""

    range: str | None = None
    since: str | None = None
    paths: tuple[str, ...] = ()
    min_lines: int = 1
    has_writer: bool = False  # who can write a prompt from the change alone


@dataclass(frozen=True)
class LoggedCommit:
    hash: str
    parents: tuple[str, ...]
    message: str
    timestamp: int = 0

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


class Candidate:
    """A commit and what it changes from its first parent. `paths` is None where the clone cannot tell."""

    def __init__(self, repository: Repository, commit: LoggedCommit, paths: Sequence[str] | None) -> None:
        self.commit = commit
        self.paths = paths
        self.source_paths = [path for path in paths or () if is_source(path)]
        self._repository = repository

    @property
    def lines(self) -> int | None:
        """How many lines of source it adds and removes."""
        return self._measured[0]

    @property
    def fingerprint(self) -> str:
        """The same for every commit that makes the same change, as a cherry-pick does."""
        return self._measured[1]

    @cached_property
    def branch(self) -> list[LoggedCommit]:
        """The commits that a merge brings in, oldest first."""
        if len(self.commit.parents) < 2:
            return []
        first, *others = self.commit.parents
        return list(read_commits(self._repository, [f"--max-count={WINDOW}", *others, f"^{first}"]))[::-1]

    @property
    def messages(self) -> list[str]:
        """Its message, and those of the commits that it merges."""
        return [self.commit.message, *(each.message for each in self.branch if len(each.parents) == 1)]

    @cached_property
    def _measured(self) -> tuple[int | None, str]:
        if not self.source_paths:
            return None, self.commit.hash
        ends = self.commit.parents[0], self.commit.hash
        named = [f":(top,literal){path}" for path in self.source_paths]
        try:
            patch = self._repository.run("diff-tree", "-r", "-p", "-U0", "-M", "--no-textconv", *ends, "--", *named)
        except UsageError:
            return None, self.commit.hash
        changed = re.findall(rb"(?m)^[-+].*|^Binary files .*", patch)
        lines = sum(not line.startswith((b"--- ", b"+++ ")) for line in changed)
        if not lines or any(line.startswith(b"Binary") for line in changed):
            return lines, self.commit.hash
        return lines, hashlib.sha256(b"\n".join(changed)).hexdigest()[:20]


def read_commits(repository: Repository, arguments: Sequence[str]) -> Generator[LoggedCommit, None, None]:
    """Yield commits as git lists them, each before its parents."""
    listing = ["rev-list", "--date-order", "--parents", "--encoding=UTF-8", "--format=%ct%n%B%x00", *arguments, "--"]
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            [*repository.command, *listing], stdout=subprocess.PIPE, stderr=complaints, env=repository.env
        ) as git,
    ):
        lines: list[bytes] = []
        for line in git.stdout or ():
            lines.append(line)
            if line.endswith(b"\0\n"):
                _, name, *parents = lines[0].decode().split()
                message = b"".join(lines[2:])[:-2].decode(errors="replace").replace("\r\n", "\n")
                yield LoggedCommit(name, tuple(parents), message.strip(), int(lines[1].strip() or 0))
                lines = []
        if git.wait():
            complaints.seek(0)
            cause = complaints.read().decode(errors="replace").strip().removeprefix("fatal: ")
            raise UsageError(f"git cannot list the commits of {repository.path}: {cause}")


def candidate_for(repository: Repository, revision: str) -> Candidate:
    """Return one commit as a candidate, whatever it changes."""
    (commit,) = read_commits(repository, ["--max-count=1", repository.commit(revision)])
    return _with_paths(repository, [commit])[0]


def commits_held(repository: Repository, hashes: Collection[str]) -> int:
    """Count those of some commits that the repository has."""
    asked = "".join(f"{name}\n" for name in hashes).encode()
    command = [*repository.command, "cat-file", "--batch-check=%(objecttype)"]
    done = subprocess.run(command, input=asked, capture_output=True, env=repository.env, check=False)
    return done.stdout.splitlines().count(b"commit")


def _with_paths(repository: Repository, commits: Sequence[LoggedCommit]) -> list[Candidate]:
    pairs = "".join(f"{each.hash} {each.parents[0]}\n" for each in commits if each.parents)
    command = [*repository.command, "diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--always"]
    done = subprocess.run(command, input=pairs.encode(), capture_output=True, env=repository.env, check=False)
    if done.returncode and len(commits) > 1:  # a partial clone: find the commits that it can still compare
        return [candidate for each in commits for candidate in _with_paths(repository, [each])]
    paths: dict[str, list[str]] = {}
    fields = iter(done.stdout.split(b"\0")[:-1])
    current: list[str] = []
    for field in fields:
        if field.startswith(b":"):
            current.append(os.fsdecode(next(fields, b"")))
        elif not done.returncode:
            current = paths.setdefault(field.decode(), [])
    return [Candidate(repository, each, paths.get(each.hash)) for each in commits]


class History:
    """One pass over a history. `read` counts its commits so far, and `passed_over` those that were no candidates."""

    def __init__(self, repository: Repository, search: Search) -> None:
        self.read = 0
        self.passed_over: Counter[str] = Counter()
        self._repository = repository
        self._search = search
        self._arguments = [*_since(repository, search.since), *_range(repository, search.range)]
        self._is_wanted = _path_filter(search.paths)
        self._reverted: set[str] = set()  # hashes and subjects
        self._merged: dict[str, str] = {}  # commits that their merge has spoken for, and why they are passed over

    def candidates(self) -> Generator[Candidate, None, None]:
        """Yield every candidate. One that cannot be read is yielded too, so that it is refused by name."""
        with closing(read_commits(self._repository, self._arguments)) as commits:
            while window := list(itertools.islice(commits, WINDOW)):
                self.read += len(window)
                kept = []
                for candidate in _with_paths(self._repository, window):
                    if objection := self._objection(candidate):
                        self.passed_over[objection] += 1
                    else:
                        kept.append(candidate)
                for era in _eras(kept):
                    yield from self._best_first(era)

    def _best_first(self, window: list[Candidate]) -> Iterator[Candidate]:
        """Counting lines takes a call to git, so each candidate is measured only when its turn comes."""
        window.sort(key=lambda each: (len(each.source_paths) < 2, _says_little(each)))
        small = []
        for candidate in window:
            if objection := self._wrong_size(candidate):
                self.passed_over[objection] += 1
            elif _says_nothing(candidate) and not self._search.has_writer:
                self.passed_over["saying nothing of their change, so that they need --writer"] += 1
            elif len(candidate.source_paths) < 2 and (candidate.lines or 0) < SUBSTANTIAL_LINES:
                small.append(candidate)
            else:
                yield candidate
        yield from small

    def _objection(self, candidate: Candidate) -> str | None:
        commit = candidate.commit
        if self._is_undone_or_undoes(commit):
            self._merged |= {each.hash: "reverted or reverting" for each in candidate.branch}
            for each in candidate.branch:
                self._is_undone_or_undoes(each)
            return "reverted or reverting"
        if commit.hash in self._merged:
            return self._merged.pop(commit.hash)
        if not commit.parents and not self._repository.is_shallow:
            return "with no parent"
        if candidate.paths is None:
            return None
        if objection := _wrong_files(candidate):
            return objection
        if not any(map(self._is_wanted, candidate.paths)):
            return "outside --path"
        if len(commit.parents) > 1:
            return self._objection_to_merge(candidate)
        return None

    def _objection_to_merge(self, merge: Candidate) -> str | None:
        """A merge that is one job stands for its branch. Otherwise the branch's commits stand for themselves."""
        if _RELEASE.match(merge.commit.subject) or self._holds_several_jobs(merge):
            return "merging a release or several changes"
        if any(each.hash in self._reverted or _is_revert(each) for each in merge.branch):
            return "reverted or reverting"
        if objection := self._wrong_size(merge):
            return objection
        self._merged |= {each.hash: "counted with their merge" for each in merge.branch}
        return None

    def _holds_several_jobs(self, merge: Candidate) -> bool:
        if sum(bool(_PULL_REQUEST.search(each.message)) for each in merge.branch) > 1:
            return True
        if _PULL_REQUEST.search(merge.commit.message):
            return False
        own = [each for each in merge.branch if len(each.parents) == 1]
        return sum(_wrong_files(each) is None for each in _with_paths(self._repository, own)) > 1

    def _is_undone_or_undoes(self, commit: LoggedCommit) -> bool:
        """Also notes what a revert undoes, which comes later in the listing."""
        if commit.hash in self._reverted or commit.hash[:7] in self._reverted:
            return True
        if _title(commit.subject) in self._reverted:
            self._reverted.remove(_title(commit.subject))
            return True
        if not _is_revert(commit):
            return False
        if hashes := re.findall(r"This reverts commit ([0-9a-f]{7,64})", commit.message):
            self._reverted.update(hashes)
            self._reverted.update(name[:7] for name in hashes if len(name) < 40)
        elif named := re.match(r'Revert "(.+)"', commit.subject):
            self._reverted.add(_title(named[1]))
        return True

    def _wrong_size(self, candidate: Candidate) -> str | None:
        lines, least = candidate.lines, self._search.min_lines
        if lines is None:
            return None
        if lines > max(MOST_LINES, 2 * least):
            return "too large for one job"
        if lines < least:
            return "under --min-lines"
        return None


def _eras(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Divide candidates, newest first, into runs that each span at most an era."""
    eras: list[list[Candidate]] = []
    for candidate in candidates:
        if not eras or eras[-1][0].commit.timestamp - candidate.commit.timestamp > ERA:
            eras.append([])
        eras[-1].append(candidate)
    return eras


def _wrong_files(candidate: Candidate) -> str | None:
    paths = candidate.paths or ()
    if len(paths) > MOST_FILES or len(candidate.source_paths) > MOST_SOURCE_FILES:
        return "too large for one job"
    if not any(map(is_test, paths)):
        return "changing no test"
    if not candidate.source_paths:
        return "changing tests but no source"
    return None


def _is_revert(commit: LoggedCommit) -> bool:
    return bool(re.match(r'(?i)revert( "|:|\()', commit.subject)) or "This reverts commit " in commit.message


def _title(subject: str) -> str:
    return re.sub(r"\s*\(#\d+\)$", "", subject)


def _says_little(candidate: Candidate) -> bool:
    """Return whether a draft prompt would have only a few words to go on."""
    return says_little(what_is_said(candidate.messages)) and not _has_changelog(candidate)


def _says_nothing(candidate: Candidate) -> bool:
    """Return whether a draft prompt would be empty, as when the message is a bare version number."""
    return not what_is_said(candidate.messages) and not _has_changelog(candidate)


def _has_changelog(candidate: Candidate) -> bool:
    return any(map(is_changelog, candidate.paths or ()))


def _path_filter(typed: Sequence[str]) -> tree.Matcher:
    globs = tuple(re.sub(r"^\./", "/", each.strip()) for each in typed)
    try:
        return tree.matcher(globs or ("*",))
    except (ValueError, re.error) as error:
        raise UsageError(f"--path takes a glob as .gitignore does, such as 'src/billing/**': {error}") from error


def _range(repository: Repository, typed: str | None) -> list[str]:
    start, _, end = (typed or "HEAD").strip().rpartition("..")
    if start.endswith("."):
        raise UsageError(f"--range takes A..B, with two dots, not `{typed}`.")
    arguments = [repository.commit(end or "HEAD")]
    if start:
        arguments.append(f"^{repository.commit(start)}")
    return arguments


def _since(repository: Repository, typed: str | None) -> list[str]:
    if typed is None:
        return []
    date = typed.strip()
    if re.fullmatch(r"\d{4}", date):
        date += "-01"
    if re.fullmatch(r"\d{4}-\d\d", date):
        date += "-01"
    if re.fullmatch(r"\d{4}-\d\d?-\d\d?", date):
        date += " 00:00:00"  # git would take the present time of day
    asked_at = int(time.time())
    limit = repository.text("rev-parse", f"--since={date}").strip()
    # git reads whatever it does not understand as this moment.
    if asked_at <= int(limit.partition("=")[2]) <= time.time():
        raise UsageError(f"--since takes a date such as 2026-01-31 or '6 months ago', not `{typed[:80]}`.")
    return [limit]
