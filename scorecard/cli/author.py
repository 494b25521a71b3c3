"""`init`, `new` and `freeze`: start a suite, add a task to it, and lock it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from scorecard.cli.common import command, json_option, print_json, sandbox_options, say, suite_option
from scorecard.cli.writer_flags import take_writer, writer_bill, writer_options
from scorecard.errors import UsageError


@command("init")
@click.argument("folder", required=False)
@suite_option
@json_option
def init_command(folder: str | None, suite: str | None, as_json: bool) -> None:
    """Start a suite from the shipped one.

    It is written to FOLDER, or to the current one. No file is overwritten.
    """
    from scorecard.authoring.scaffold import init_suite
    from scorecard.suite import load_suite
    from scorecard.util.text import count

    path = own_suite(folder or suite)
    init_suite(path)
    made = load_suite(path)
    if as_json:
        print_json({"suite": str(path), "tasks": [task.id for task in made.tasks]})
        return
    _show(
        f"Wrote {made.name} with {count(len(made.tasks), 'task')}, and their sandboxes/ and rubrics/. Next:",
        f"  scorecard run{suite_flag(path)} --agent reference",
        f"  scorecard run{suite_flag(path)} --model NAME",
        "These tasks, like builtin:quick, are for small models and for checking a set-up.",
        "To tell strong models apart, use the hard suite or tasks from your own history:",
        "  scorecard run --suite builtin:hard --model NAME",
        f"  scorecard mine REPOSITORY{suite_flag(path)}",
    )


@command("new")
@click.argument("name")
@click.option("--from-commit", metavar="SHA", help="Make the task from this commit and its tests.")
@click.option("--repo", metavar="DIR", help="The commit's repository.  [default: .]")
@click.option("--verify", metavar="COMMAND", help="What runs the commit's tests.  [default: as the project does]")
@click.option("--setup", metavar="COMMAND", help="What installs the project.  [default: from its manifests]")
@click.option("--area", metavar="NAME", help="The task's skill area.  [default: bugfix, or feature]")
@writer_options
@suite_option
@sandbox_options
@json_option
def new_command(name: str, from_commit: str | None, suite: str | None, as_json: bool, **flags: Any) -> None:
    """Add a task: an example to edit, or one of your commits.

    With --from-commit, the parent is the source, the commit's tests are hidden, the rest of it is the solution, and
    its message is a draft of the prompt. The task is proven as `mine` proves its own.
    """
    from scorecard.authoring.scaffold import check_new_id
    from scorecard.suite.document import shown

    for flag in ("repo", "verify", "setup", "writer"):
        if from_commit is None and flags[flag]:
            raise UsageError(f"--{flag} goes with --from-commit SHA.")
    path = own_suite(suite)
    check_new_id(name, path)
    if from_commit is None:
        written = _write_example(name, path, flags["area"])
    else:
        written = _write_from_commit(name, from_commit, path, flags)
    for note in written.notes:
        say(note)
    if as_json:
        where = {"suite": str(path), "task": name, "file": str(written.file)}
        print_json(where | {"verify": written.verify, "notes": written.notes})
        return
    own_folders = [path.parent / kind / name for kind in ("sandboxes", "rubrics")]
    folders = " and ".join(shown(folder) for folder in own_folders if folder.exists())
    _show(
        f"Wrote the task to {shown(written.file)}, with {folders}.",
        f"verify: {written.verify}",
        written.next_step,
        f"  scorecard check{suite_flag(path)} --task {name}",
    )
    if path.with_suffix(".lock").exists():
        _show(f"  scorecard freeze{suite_flag(path)}")


@dataclass(frozen=True)
class _WrittenTask:
    file: Path
    verify: str
    next_step: str
    notes: tuple[str, ...] = ()


def _write_example(name: str, suite: Path, area: str | None) -> _WrittenTask:
    from scorecard.authoring.example import example_task
    from scorecard.authoring.scaffold import add_tasks
    from scorecard.files.store import HashingStore

    store = HashingStore()
    task = example_task(name, area, store)
    (file,) = add_tasks(suite, [task], store)
    return _WrittenTask(file, task.keys["verify"], "Put in your own code, then prove the task:")


def _write_from_commit(name: str, revision: str, suite: Path, flags: dict[str, Any]) -> _WrittenTask:
    from scorecard.authoring.mining.making import MiningSettings, open_workshop
    from scorecard.authoring.mining.one_commit import task_from_commit
    from scorecard.authoring.scaffold import add_tasks
    from scorecard.prepare import SandboxChoice

    repo = Path(flags.pop("repo") or ".").expanduser()
    writer = take_writer(flags, suite)
    given = {key: flags.pop(key) for key in ("verify", "setup", "area")}
    with open_workshop(
        repo, MiningSettings(suite=suite, sandbox=SandboxChoice(**flags), **given), writer, say
    ) as workshop:
        try:
            made, is_proven = task_from_commit(workshop, revision, name, say)
        finally:
            if writer:
                say(writer_bill(writer))
        (file,) = add_tasks(suite, [made.task], workshop.repository.store)
    next_step = "Mend the task and its draft prompt, then prove it:"
    if is_proven:
        next_step = "It fails untouched and passes with its solution. Read and edit its prompt, then try cheats on it:"
    verify = made.task.keys.get("verify") or workshop.defaults["verify"]
    return _WrittenTask(file, verify, next_step, made.notes)


@command("freeze")
@suite_option
@json_option
def freeze_command(suite: str | None, as_json: bool) -> None:
    """Lock the suite, so that `run` refuses a task that has changed."""
    from scorecard.files.store import HashingStore
    from scorecard.suite import load_suite, seal, write_lock
    from scorecard.suite.document import shown
    from scorecard.util.text import count

    loaded, store = load_suite(own_suite(suite)), HashingStore()
    tasks = [seal(spec, store) for spec in loaded.tasks]
    changes = write_lock(loaded, tasks, store)
    if as_json:
        digests = {task.id: {"stimulus": task.stimulus, "grading": task.grading} for task in tasks}
        print_json({"lock": str(loaded.lock_path), "tasks": digests, "changes": changes})
        return
    _show(f"Froze {count(len(tasks), 'task')} in {shown(loaded.lock_path)}.", *(f"  {each}" for each in changes))


def own_suite(name: str | None) -> Path:
    """Return the file of a suite that may be written to, and need not exist yet."""
    from scorecard.suite import locate_suite

    if name and name.startswith("builtin:"):
        raise UsageError(f"{name} is part of scorecard and cannot be changed. Put `include: [{name}]` in a tasks.yml.")
    return locate_suite(name, must_exist=False)


def suite_flag(path: Path) -> str:
    """Return what a command needs after its name to use this suite, which for the usual one is nothing."""
    from scorecard.suite.document import shown

    if shown(path) == "tasks.yml":
        return ""
    return f" --suite {shlex.quote(shown(path))}"


def _show(*lines: str) -> None:
    from scorecard.util.text import printable

    click.echo(printable("\n".join(lines)))
