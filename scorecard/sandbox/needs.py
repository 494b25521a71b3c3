"""Refuses a task on a backend that cannot run it, before any check can be blamed."""

from __future__ import annotations

from scorecard.errors import UsageError
from scorecard.records import Environment, Task
from scorecard.sandbox.registry import BACKENDS, BackendKind


def require_fit(kind: BackendKind, task: Task, *, image: str | None, is_named: bool) -> None:
    """Raise a UsageError if the backend lacks something that the task needs.

    `image` is that of `--image`. By naming a backend that has no images, the user asks for this machine's tools.
    """
    if kind.runs_containers:
        return
    others = " or ".join(each.name for each in BACKENDS.values() if each.runs_containers)
    if task.workdir:
        raise UsageError(f"`{task.id}` has `workdir`, which needs a container. Use --backend {others}.")
    if task.verify_in == "same":
        raise UsageError(f"`{task.id}` has `verify_in: same`, which needs a container. Use --backend {others}.")
    for service in task.services:
        if service.image:
            raise UsageError(
                f"`{task.id}` has the service `{service.name}`, whose image {kind.name} cannot run. "
                f"Use --backend {others}, or give the service a `command` in place of its `image`."
            )
    if not is_named and (task.image or task.dockerfile or task.platform or image):
        raise UsageError(f"`{task.id}` is to run in an image. To use this machine's tools instead, pass --backend.")


def image_set_aside(task: Task, environment: Environment) -> str:
    """Words to put before a check's failure if it ran without the task's image, which is then the likelier cause."""
    if environment.image or not (task.image or task.dockerfile):
        return ""
    key = "dockerfile" if task.dockerfile else "image"
    return (
        f"{environment.backend} cannot use its `{key}`, so try --backend docker before you change the task. "
        "With this machine's tools instead, "
    )
