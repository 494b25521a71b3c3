"""Picks the first backend that can start some tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.errors import SandboxError, UsageError
from scorecard.prepare.start import Preparer
from scorecard.protocols import Progress, Store
from scorecard.records import Run, Task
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
    preferred: str | None = None  # tried first, if it is one of those that may be opened unasked

    def as_before(self, run: Run) -> SandboxChoice:
        """Fill in what the user left unsaid with the backend and the image that a run had.

        The backend is only preferred, since the archive may be a stranger's: it can never choose `local` or a cluster.
        """
        if self.image or run.settings.get("bundled"):
            return replace(self, image=self.image or run.settings.get("image"))
        return replace(self, image=run.settings.get("image"), preferred=backend_of(run))


def backend_of(run: Run) -> str | None:
    """Give the name of the backend that a run used."""
    return next((environment.backend for environment in run.environments.values()), None)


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
    """Open a backend, get every image, and give a preparer on it. `on_open` is called before the images."""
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
    """Open the backends that fit, best first. Why each of the others does not is added to `obstacles`."""
    network = None if choice.setup_network == "default" else choice.setup_network
    options = BackendOptions(network, choice.allow_network, tuple(path.absolute() for path in hidden))
    names = backends_to_try(choice.backend, must_isolate=not local_will_do)
    for name in sorted(names, key=lambda each: each != choice.preferred):
        try:
            for task in tasks:
                require_fit(
                    kind_of(name), task, image=choice.image, is_named=name in (choice.backend, choice.preferred)
                )
            backend = open_backend(name, options)
        except (UsageError, SandboxError) as error:
            obstacles.append(f"{name}: {error}")
        else:
            yield backend
