"""`init`, `new` and `freeze`: start a suite, add a task to it, and lock it."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from scorecard.cli.common import command, json_option, print_json, say, suite_option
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

    path = _own_suite(folder or suite)
    init_suite(path)
    made = load_suite(path)
    if as_json:
        print_json({"suite": str(path), "tasks": [task.id for task in made.tasks]})
        return
    _show(
        f"Wrote {made.name} with {count(len(made.tasks), 'task')}, and their sandboxes/ and rubrics/. Next:",
        f"  scorecard run{_flag(path)} --agent reference",
        f"  scorecard run{_flag(path)} --model NAME",
        f"  scorecard new NAME{_flag(path)} --from-commit SHA --repo DIR",
    )


@command("new")
@click.argument("name")
@click.option("--from-commit", metavar="SHA", help="Make the task from this commit and its tests.")
@click.option("--repo", metavar="DIR", help="The commit's repository.  [default: .]")
@click.option("--verify", metavar="COMMAND", help="What checks the commit.  [default: its own test files]")
@click.option("--area", metavar="NAME", help="The task's skill area.  [default: bugfix]")
@suite_option
@json_option
def new_command(
    name: str,
    from_commit: str | None,
    repo: str | None,
    verify: str | None,
    area: str | None,
    suite: str | None,
    as_json: bool,
) -> None:
    """Add a task: an example to edit, or one of your commits.

    With --from-commit, the parent is the source, the commit's tests are hidden, the rest of it is the solution, and
    its message is a draft of the prompt.
    """
    import tempfile

    from scorecard.authoring.commits import task_from_commit
    from scorecard.authoring.example import example_task
    from scorecard.authoring.scaffold import add_tasks, check_new_id
    from scorecard.files.store import FolderStore
    from scorecard.suite.document import shown

    if from_commit is None and (repo or verify):
        raise UsageError("--repo and --verify go with --from-commit SHA.")
    path = _own_suite(suite)
    check_new_id(name, path)
    with tempfile.TemporaryDirectory(prefix="scorecard-new-") as scratch:
        store = FolderStore(Path(scratch))
        if from_commit is None:
            task, notes = example_task(name, area, store), list[str]()
        else:
            folder = Path(repo or ".").expanduser()
            task, notes = task_from_commit(name, from_commit, folder, path, store, area=area, verify=verify)
        (file,) = add_tasks(path, [task], store)
    for note in notes:
        say(note)
    if as_json:
        print_json({"suite": str(path), "task": name, "file": str(file), "verify": task.keys["verify"], "notes": notes})
        return
    folders = " and ".join(shown(path.parent / kind / name) for kind in ("sandboxes", "rubrics"))
    _show(
        f"Wrote the task to {shown(file)}, with {folders}.",
        f"verify: {task.keys['verify']}",
        "Rewrite the draft prompt, then prove the task:"
        if from_commit
        else "Put in your own code, then prove the task:",
        f"  scorecard check{_flag(path)} --task {name}",
        *([f"  scorecard freeze{_flag(path)}"] if path.with_suffix(".lock").exists() else []),
    )


@command("freeze")
@suite_option
@json_option
def freeze_command(suite: str | None, as_json: bool) -> None:
    """Lock the suite, so that `run` refuses a task that has changed."""
    from scorecard.files.store import HashingStore
    from scorecard.suite import load_suite, seal, write_lock
    from scorecard.suite.document import shown
    from scorecard.util.text import count

    loaded, store = load_suite(_own_suite(suite)), HashingStore()
    tasks = [seal(spec, store) for spec in loaded.tasks]
    changes = write_lock(loaded, tasks, store)
    if as_json:
        digests = {task.id: {"stimulus": task.stimulus, "grading": task.grading} for task in tasks}
        print_json({"lock": str(loaded.lock_path), "tasks": digests, "changes": changes})
        return
    _show(f"Froze {count(len(tasks), 'task')} in {shown(loaded.lock_path)}.", *(f"  {each}" for each in changes))


def _own_suite(name: str | None) -> Path:
    from scorecard.suite import locate_suite

    if name and name.startswith("builtin:"):
        raise UsageError(f"{name} is part of scorecard and cannot be changed. Put `include: [{name}]` in a tasks.yml.")
    return locate_suite(name, must_exist=False)


def _flag(path: Path) -> str:
    from scorecard.suite.document import shown

    return "" if shown(path) == "tasks.yml" else f" --suite {shlex.quote(shown(path))}"


def _show(*lines: str) -> None:
    from scorecard.util.text import printable

    click.echo(printable("\n".join(lines)))
