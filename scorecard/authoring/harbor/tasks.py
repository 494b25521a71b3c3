"""Import Harbor tasks. Their files are only copied: no link is followed, and nothing runs on the host."""

from __future__ import annotations

import os
import re
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scorecard.authoring.harbor.compose import Composed, read_compose
from scorecard.authoring.harbor.scripts import solution_script, verify_script
from scorecard.authoring.harbor.settings import Settings, Unsupported
from scorecard.authoring.scaffold import add_tasks, ids_in, problems_of, under
from scorecard.authoring.suite_text import NewTask
from scorecard.errors import SuiteError, TooLarge, UsageError
from scorecard.files import tree
from scorecard.files.store import FolderStore
from scorecard.protocols import Store
from scorecard.records import Entry, Json, Tree
from scorecard.suite import defaults, locate_suite
from scorecard.suite.task_keys import RESERVED_IDS
from scorecard.util.text import decode_saved

_MARKERS = ("task.toml", "instruction.md", "task.yaml")
_COMPOSE = ("docker-compose.yaml", "docker-compose.yml")
_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--|#)(?=.*canary).*(?:\n|\Z))+\s*", re.IGNORECASE)
_MAX_TEXT = 2_000_000


@dataclass(frozen=True)
class HarborTask:
    """What became of one Harbor task.

    `file` defines the imported task, and `notes` name what it lost. With no `file`, `notes` say why not.
    """

    id: str
    source: Path
    file: Path | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class HarborImport:
    suite: Path
    imported: tuple[HarborTask, ...]
    present: tuple[HarborTask, ...]  # left alone, because the suite already has their ids
    refused: tuple[HarborTask, ...]


def is_harbor(path: Path) -> bool:
    """Whether this is a Harbor task, or a folder of them."""
    return any(os.path.lexists(folder / "task.toml") for folder in _task_folders(path))


def import_harbor(path: Path, output: Path) -> HarborImport:
    """Add tasks to the suite in `output`, which is made if need be. It is a SuiteError when none can be."""
    folders = list(_task_folders(path))
    if not folders:
        raise UsageError(f"{path} holds no Harbor task: a folder with task.toml and instruction.md.")
    suite = locate_suite(output, must_exist=False)
    taken = ids_in(suite)
    ready: list[tuple[NewTask, Path, list[str]]] = []
    present, refused = [], []
    with tempfile.TemporaryDirectory(prefix="scorecard-harbor-") as scratch:
        store = FolderStore(Path(scratch))
        for folder, name in zip(folders, _ids(folders), strict=True):
            if name.lower() in taken:
                note = "The suite already has a task with this id. If this is another task, rename its folder."
                present.append(HarborTask(name, folder, None, (note,)))
                continue
            try:
                task, notes = _Converter(name, tree.scan(folder, store), store).convert()
                ready.append((task, folder, notes))
            except (Unsupported, TooLarge, OSError) as error:
                refused.append(HarborTask(name, folder, None, (str(error),)))
        if not ready and not present:
            raise SuiteError("Nothing was imported.", *(f"  {task.source}: {task.notes[0]}" for task in refused))
        files = add_tasks(suite, [task for task, _, _ in ready], store) if ready else []
    pairs = zip(ready, files, strict=True)
    imported = tuple(HarborTask(task.id, folder, file, tuple(notes)) for (task, folder, notes), file in pairs)
    return HarborImport(suite, imported, tuple(present), tuple(refused))


def _task_folders(path: Path, depth: int = 2) -> Iterator[Path]:
    """Harbor's own download cache puts a task two folders down."""
    path = Path(os.path.abspath(path.parent if path.name == "task.toml" and path.is_file() else path))
    if any(os.path.lexists(path / name) for name in _MARKERS):
        yield path
    elif depth and path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and (not child.is_symlink() or (child / "task.toml").exists()):
                yield from _task_folders(child, depth - 1)


def _ids(folders: list[Path]) -> Iterator[str]:
    used = set(RESERVED_IDS)
    for folder in folders:
        name = stem = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.name).strip("._-")[:100] or "task"
        number = 1
        while name.lower() in used:
            number += 1
            name = f"{stem}-{number}"
        used.add(name.lower())
        yield name


class _Converter:
    def __init__(self, name: str, files: Tree, store: Store) -> None:
        self.name, self.files, self.store = name, files, store
        if "task.yaml" in files and "task.toml" not in files:
            raise Unsupported("It is in Terminal-Bench's older format. Convert it with `harbor task migrate`.")
        try:
            self.settings = Settings(tomllib.loads(self.text("task.toml")))
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            raise Unsupported(f"task.toml is not valid TOML: {error}") from error
        self.notes = self.settings.notes

    def text(self, path: str) -> str:
        entry = self.files.get(path)
        if not entry or not entry.digest:
            links = [each for each in (path, *tree.parents(path)) if each in self.files and self.files[each].target]
            raise Unsupported(f"{links[0]} is a link, and links are not followed." if links else f"It has no {path}.")
        if entry.size > _MAX_TEXT:
            raise Unsupported(f"{path} is past the limit of 2 MB.")
        return decode_saved(self.store.read(entry.digest))

    def folder(self, name: str, dropped: tuple[str, ...] = ()) -> dict[str, Entry]:
        files = {path[len(name) + 1 :]: entry for path, entry in self.files.items() if path.startswith(f"{name}/")}
        is_dropped = tree.matcher(dropped)
        lost = [path for path in files if is_dropped(path) and not re.search(r"__pycache__/|\.DS_Store$", path)]
        if lost:
            more = f" and {len(lost) - 1} more files" if len(lost) > 1 else ""
            self.notes.append(f"{name}/{lost[0]}{more}: left out, as `ignore` leaves out such files.")
        return {path: entry for path, entry in files.items() if not is_dropped(path)}

    def convert(self) -> tuple[NewTask, list[str]]:
        prompt = _CANARY.sub("", self.text("instruction.md"))
        if not prompt.strip():
            raise Unsupported("instruction.md is empty, so the agent would have no job.")
        self.text("tests/test.sh")
        dockerfile = self.text("environment/Dockerfile") if "environment/Dockerfile" in self.files else ""
        composed = self.composed()
        place, files = self.environment(dockerfile)
        tests = self.folder("tests", tuple(glob for glob in defaults.IGNORE if not glob.startswith(".env")))
        # An agent cannot guess this name, so it cannot plant a file among the tests.
        hidden = f".harbor-{tree.digest(tests)[:16]}"
        script = verify_script(
            self.settings.variables("verifier"), keep_tests="/tests" in dockerfile + place["workdir"]
        )
        material = under(f"hidden/{hidden}", under("tests", tests) | {"verify.sh": self.entry(script)})
        if "solution/solve.sh" in self.files:
            self.text("solution/solve.sh")
            script = solution_script(self.folder("solution"), self.settings.variables("solution"), self.store)
            material["solution.sh"] = self.entry(script)
        else:
            self.notes.append("It has no solution/solve.sh, so it is unproven.")
        keys = {
            **self.settings.labels(),
            "prompt": prompt,
            **place,
            "setup": "",
            "verify": f"sh {hidden}/verify.sh",
            "verify_in": "same",
            "protect": [],
            **self.settings.limits(),
        }
        keys["env"] = composed.env | (keys["env"] or {}) or None
        keys["services"] = composed.services or None
        task = NewTask(self.name, keys, files | under(f"rubrics/{self.name}", material), self.comments())
        if problems := problems_of(task):
            raise Unsupported(f"It has a value that a task cannot: {problems[0]}")
        return task, self.notes

    def composed(self) -> Composed:
        for name in _COMPOSE:
            if f"environment/{name}" in self.files:
                composed = read_compose(self.text(f"environment/{name}"))
                self.notes += dict.fromkeys(composed.notes)
                return composed
        return Composed()

    def comments(self) -> dict[str, str]:
        lines = [f"- {ascii(note)[1:-1]}" for note in self.settings.finish()]
        heading = "Imported from Harbor. What differs:" if lines else "Imported from Harbor."
        return {"area": "\n".join([heading, *lines])}

    def environment(self, dockerfile: str) -> tuple[Json, dict[str, Entry]]:
        """The keys that say where the task runs, and the files that they name."""
        home, image = f"sandboxes/{self.name}", self.settings.image()
        place: Json = {"files": {}, "workdir": self.settings.workdir(dockerfile)}
        if self.settings.separate_verifier():
            self.notes.append(
                "Harbor runs its tests in a container of their own (see tests/Dockerfile). Here they run in the "
                "agent's, so its image needs what they use."
            )
        if re.search(r"^\s*ENTRYPOINT\s", dockerfile, re.IGNORECASE | re.MULTILINE):
            self.notes.append("The image's ENTRYPOINT is not run.")
        if image:
            uploaded = {} if dockerfile else self.folder("environment", defaults.IGNORE)
            if all(each.kind == "dir" for each in uploaded.values()):
                return place | {"image": image}, {}
            return place | {"sandbox": home, "files": None, "image": image}, under(home, uploaded)
        if not dockerfile:
            raise Unsupported("It has neither environment/Dockerfile nor a `docker_image`.")
        context = self.folder("environment", defaults.LITTER)
        if ".dockerignore" in context:
            self.text("environment/.dockerignore")
        last_stage = re.split(r"(?im)^\s*FROM\s", dockerfile)[-1]
        user = "".join(re.findall(r"(?im)^\s*USER\s+(\S+)", last_stage)[-1:])
        if user and user.split(":")[0] not in ("root", "0"):
            opening = "RUN mkdir -p /tests /solution /logs/verifier && chmod 777 /tests /solution /logs/verifier"
            context["Dockerfile"] = self.entry(f"{dockerfile.rstrip()}\n\nUSER 0\n{opening}\nUSER {user}\n")
        return place | {"dockerfile": f"{home}/Dockerfile"}, under(home, context)

    def entry(self, text: str) -> Entry:
        return tree.file_entry(text.encode(), self.store)
