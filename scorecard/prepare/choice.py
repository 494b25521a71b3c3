"""Picks the first backend that can start some tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scorecard.errors import SandboxError, UsageError
from scorecard.prepare.start import Preparer
from scorecard.protocols import Progress, Store
from scorecard.records import Task
from scorecard.sandbox import BackendOptions, kind_of, open_backend
from scorecard.sandbox.backend import BaseBackend
from scorecard.sandbox.needs import require_fit
from scorecard.sandbox.registry import backends_to_try


@dataclass(frozen=True, kw_only=True)
class SandboxChoice:
    """What the user said about sandboxes."""

    backend: str | None = None
    image: str | None = None
    setup_network: str | None = None
    allow_network: bool = False


def choose_backend(
    choice: SandboxChoice,
    tasks: Sequence[Task],
    store: Store,
    progress: Progress,
    *,
    hidden_paths: Sequence[Path] = (),
    local_will_do: bool = False,
    on_open: Callable[[], None] = lambda: None,
) -> Preparer:
    """A preparer on a backend that has every image. `on_open` is called before the slow part, the images."""
    obstacles: list[str] = []
    for backend in usable_backends(choice, tasks, hidden_paths, local_will_do, obstacles):
        preparer = Preparer(backend, store, progress, choice.image)
        on_open()
        try:
            for task in tasks:
                preparer.image_for(task)
        except (UsageError, SandboxError) as error:
            backend.close()
            obstacles.append(f"{backend.name}: {error}")
            continue
        for obstacle in obstacles:
            progress(f"Not using {obstacle}")
        if removed := backend.remove_orphans():
            progress(f"Removed what a dead run left behind: {removed} of its sandboxes.")
        return preparer
    if choice.backend:
        raise UsageError(obstacles[0].removeprefix(f"{choice.backend}: "))
    raise UsageError("No backend can start this suite.\n  " + "\n  ".join(obstacles))


def usable_backends(
    choice: SandboxChoice, tasks: Sequence[Task], hidden: Sequence[Path], local_will_do: bool, obstacles: list[str]
) -> Iterator[BaseBackend]:
    """In order of preference. Why each of the others is unusable is added to `obstacles`."""
    network = None if choice.setup_network == "default" else choice.setup_network
    options = BackendOptions(network, choice.allow_network, tuple(path.absolute() for path in hidden))
    for name in backends_to_try(choice.backend, must_isolate=not local_will_do):
        try:
            for task in tasks:
                require_fit(kind_of(name), task, image=choice.image, is_named=bool(choice.backend))
            backend = open_backend(name, options)
        except (UsageError, SandboxError) as error:
            obstacles.append(f"{name}: {error}")
        else:
            yield backend
