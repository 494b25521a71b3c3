"""Makes one candidate into a task: sets it up, finds its tests, reads it for fairness, and gives it a prompt."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.authoring.fairness import ids_affected, material_of, read_for_fairness
from scorecard.authoring.fairness.material import Texts
from scorecard.authoring.fairness.names import missing_in
from scorecard.authoring.mining import drafting
from scorecard.authoring.mining.blueprint import Blueprint, ids_to_fix, path_to, take_apart, without_tests
from scorecard.authoring.mining.evidence import QUICK, Evidence, Pace
from scorecard.authoring.mining.history import Candidate
from scorecard.authoring.mining.messages import says_little
from scorecard.authoring.mining.rejection import Rejection
from scorecard.authoring.mining.writer import Writer
from scorecard.authoring.scaffold import as_included, defaults_of, under
from scorecard.authoring.suite_text import NewTask
from scorecard.errors import SandboxError, SuiteError, TooLarge, UsageError
from scorecard.files import tree
from scorecard.files.git import Repository
from scorecard.files.store import FolderStore
from scorecard.prepare import Preparer, SandboxChoice, SetupFailed, Start, choose_backend
from scorecard.protocols import Progress
from scorecard.records import Json, NamedTests
from scorecard.suite import defaults, seal
from scorecard.suite.prompt_marks import prompt_digest
from scorecard.suite.task_keys import as_list
from scorecard.suite.toolchain import TestCommands, commands_for
from scorecard.util.text import count, listed
from scorecard.verify.proof import prove

TIME_LIMIT = 120  # seconds for a commit's own tests, unless the suite sets `verify_timeout`
_SOURCE_COMMENT = "The start is the parent of the commit that did the job."
_PROMPT_COMMENT = (
    "Edit this if it gives the fix away, or leaves out something that the hidden tests require.\n"
    "Reports mark the task until you do."
)


@dataclass(frozen=True, kw_only=True)
class MiningSettings:
    """What the user said about the tasks to make."""

    suite: Path
    sandbox: SandboxChoice
    verify: str | None = None
    setup: str | None = None
    area: str | None = None


@dataclass(frozen=True)
class Made:
    """A task that is ready to be added to the suite. It has no `tests` where its command names none."""

    task: NewTask
    tests: NamedTests | None
    notes: tuple[str, ...]


class Workshop:
    """What all the candidates of one command share. Close it, to remove their sandboxes."""

    def __init__(
        self, repository: Repository, recipe: MiningSettings, writer: Writer | None, progress: Progress
    ) -> None:
        self.repository = repository
        self.recipe = recipe
        self.writer = writer
        self.defaults = defaults_of(recipe.suite)
        self.pace = Pace()
        self._progress = progress
        self._preparer: Preparer | None = None
        self._choosing = threading.Lock()

    def start_for(self, task: NewTask) -> Start:
        """Set a task up as the suite would, with its defaults. The first one chooses the backend."""
        store = self.repository.store
        placed = task
        if task.keys.get("repo"):
            placed = replace(task, keys=task.keys | {"repo": str(self.repository.top)})
        try:
            with tempfile.TemporaryDirectory(prefix="scorecard-mine-") as folder:
                sealed = seal(as_included(placed, self.recipe.suite, Path(folder), store), store)
            with self._choosing:
                if self._preparer is None:
                    hidden = [self.recipe.suite.parent, self.repository.top]
                    choice = self.recipe.sandbox
                    self._preparer = choose_backend(choice, [sealed], store, self._progress, hidden_paths=hidden)
        except SuiteError as error:
            raise Rejection("setup", str(error)) from error
        try:
            return self._preparer.start_for(sealed)
        except SetupFailed as error:
            raise Rejection(error.reason, str(error)) from error
        except (SuiteError, UsageError) as error:
            raise Rejection("setup", str(error)) from error

    def close(self) -> None:
        if self._preparer:
            self._preparer.backend.close()


@contextmanager
def open_workshop(path: Path, recipe: MiningSettings, writer: Writer | None, progress: Progress) -> Iterator[Workshop]:
    """Open the repository at a path for making tasks. Nothing but the tasks and the cache outlasts this."""
    if recipe.verify is not None and recipe.verify.strip() == "":
        raise UsageError("--verify takes a command that runs tests, such as 'make test'.")
    with tempfile.TemporaryDirectory(prefix="scorecard-mine-", ignore_cleanup_errors=True) as scratch:
        try:
            repository = Repository(path, FolderStore(Path(scratch)))
        except UsageError as error:
            raise UsageError(f"{error}\nName a git repository, as `mine DIR` or `new --repo DIR`.") from error
        with closing(Workshop(repository, recipe, writer, progress)) as workshop:
            yield workshop


class TaskMaker:
    """One candidate's way to a task. Whatever stops it is a Rejection.

    With `copy`, the task's source is a folder of the suite, and not the commit in its repository.
    """

    def __init__(
        self, workshop: Workshop, candidate: Candidate, name: str, step: Progress, *, copy: bool = False
    ) -> None:
        self._copy = copy
        self._workshop = workshop
        self._candidate = candidate
        self._name = name
        self._step = step
        self._store = store = workshop.repository.store
        ignore = defaults.ignore_with(as_list(workshop.defaults.get("ignore", [])))
        self.blueprint: Blueprint = take_apart(workshop.repository, candidate, ignore, workshop.recipe.suite)
        source, solution = self.blueprint.before.files, self.blueprint.solution
        self._material = material_of(source, self.blueprint.hidden, solution, store)
        written = {path: entry for path, entry in solution.items() if entry}
        self._description = drafting.description(candidate, Texts(source, store), Texts(written, store))
        self._notes = list(self.blueprint.before.notes)

    def commands(self) -> TestCommands:
        """Return the commands that run the tests: the user's own, or else the project's."""
        if verify := self._workshop.recipe.verify or self._workshop.defaults.get("verify"):
            return TestCommands(whole=verify, near=verify)
        commands = commands_for(self.blueprint.after, self._store, list(self.blueprint.hidden))
        if commands is None:
            raise Rejection("no_runner", f"No known runner takes {listed(self.blueprint.hidden, 3)}.")
        return commands

    def unproven(self) -> Made:
        """Return the task as it can be made without running anything."""
        return self._made(self.commands().near, None, drafting.finished(self._description, self._material, ()))

    def proven(self) -> Made:
        """Return the task once it has failed untouched and passed with its solution, as a run will ask of it."""
        try:
            evidence = self._evidence()
            tests, prompt = self._proven_tests(evidence)
        except (SandboxError, TooLarge) as error:
            raise Rejection("sandbox", str(error)) from error
        writer = self._workshop.writer
        if writer is None:
            if says_little(self._description):
                self._notes.append("Its draft is only a few words. Edit it, or use --writer.")
            return self._made(evidence.command, tests, prompt)
        self._step(f"asking {writer.name} for a prompt")
        written = writer.write(self._description, self._material, tests)
        if written.set_aside:
            self._notes.append(f"Set aside {count(written.set_aside, 'test')} that the prompt does not support.")
        return self._made(evidence.command, written.tests, written.prompt, writer.name)

    def _evidence(self) -> Evidence:
        """The tests near the change come first, since most commits that make no task show it there, and quickly."""
        commands, pace = self.commands(), self._workshop.pace
        self._step("setting up")
        start = self._workshop.start_for(self._task(commands.near, None, "A prompt comes later."))
        limit: float = TIME_LIMIT
        if "verify_timeout" in self._workshop.defaults:
            limit = start.task.verify_timeout
        self._step("running its tests, before and after")
        evidence = near = Evidence(start, self.blueprint, commands.near, limit)
        near.first_round(self._material)
        self._material.missing = missing_in(near.complaints)
        self._fair_tests(near.tests())
        if commands.whole != commands.near and pace.may_be_quick and near.is_quick:
            self._step("running the whole suite")
            evidence = self._of_whole_suite(start, commands.whole, limit) or near
        evidence.repeat(self._step, follows_another=evidence is not near)
        return evidence

    def _of_whole_suite(self, start: Start, command: str, limit: float) -> Evidence | None:
        evidence = Evidence(start, self.blueprint, command, min(QUICK, limit))
        try:
            evidence.first_round(self._material)
        except Rejection as rejection:
            self._workshop.pace.note(was_quick=rejection.reason != "timeout")
            return None
        self._workshop.pace.note(was_quick=True)
        if not evidence.has_ids:
            return None
        evidence.timeout = limit
        return evidence

    def _proven_tests(self, evidence: Evidence) -> tuple[NamedTests | None, str]:
        """A test that varies only now and then may first do so in the last proof, which then gets another try."""
        while True:
            found = evidence.tests()
            tests = self._fair_tests(found)
            prompt = drafting.finished(self._description, self._material, ids_to_fix(tests))
            self._step("proving the task")
            start = self._workshop.start_for(self._task(evidence.command, tests, prompt))
            try:
                prove(start, untouched=evidence.untouched_runs(start))
            except SuiteError as error:
                evidence.another_round()
                evidence.another_round()
                if evidence.tests() == found:
                    raise Rejection("unproven", str(error).removeprefix(f"{self._name}: ")) from error
                continue
            if found and tests and found != tests:
                aside = len(found.fix) + len(found.keep) - len(tests.fix) - len(tests.keep)
                self._notes.append(f"Set aside {count(aside, 'test')} bound to the solution.")
            return tests, prompt

    def _fair_tests(self, tests: NamedTests | None) -> NamedTests | None:
        """Set aside the tests that another right fix could fail."""
        ids: tuple[str, ...] = ()
        if tests:
            ids = (*tests.fix, *tests.keep)
        prompt = drafting.without_leaks(self._description, self._material)
        bound = [each for each in read_for_fairness(prompt, self._material, ids) if each.kind == "bound"]
        if not bound:
            return tests
        if tests:
            tests = without_tests(tests, set().union(*(ids_affected(each, self._material, ids) for each in bound)))
        if not ids_to_fix(tests):
            raise Rejection("unfair", str(bound[0]))
        return tests

    def _made(self, verify: str, tests: NamedTests | None, prompt: str, writer: str | None = None) -> Made:
        return Made(self._task(verify, tests, prompt, writer), tests, tuple(self._notes))

    def _task(self, verify: str, tests: NamedTests | None, prompt: str, writer: str | None = None) -> NewTask:
        recipe, commit = self._workshop.recipe, self._candidate.commit
        mined = {"commit": commit.hash, "prompt_digest": prompt_digest(prompt)}
        if writer:
            mined["writer"] = writer
        files = under(f"rubrics/{self._name}", self.blueprint.rubric_files(tests, self._store))
        source_keys = {"repo": path_to(self._workshop.repository.top, recipe.suite.parent), "commit": commit.parents[0]}
        if self._copy:
            folder = f"sandboxes/{self._name}"
            source_keys = {"sandbox": folder}
            files |= under(folder, self.blueprint.before.files) or {folder: tree.EMPTY_FOLDER}
        keys: Json = {
            "title": " ".join(self._description.partition("\n")[0].split()) or None,
            "area": recipe.area or drafting.area_of(self._description, self._material),
            **source_keys,
            "prompt": prompt,
            "setup": recipe.setup,
            "verify": verify,
            "mined": mined,
        }
        if verify == self._workshop.defaults.get("verify"):
            del keys["verify"]
        comments = {next(iter(source_keys)): _SOURCE_COMMENT, "prompt": _PROMPT_COMMENT}
        return NewTask(self._name, keys, files, comments)
