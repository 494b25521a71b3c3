"""The backends that there are, and what each can do. It imports none of them, so that `--help` stays quick."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BackendKind:
    """What is known of a backend without opening it."""

    name: str
    module: str
    class_name: str
    runs_containers: bool  # so a task can have an image, a `workdir`, and services with images
    isolates: bool
    is_on_this_machine: bool  # a cluster is left alone unless it is named, since the current context may be anything


_KINDS = (  # in order of preference
    BackendKind(
        name="docker",
        module="scorecard.sandbox.docker.backend",
        class_name="DockerBackend",
        runs_containers=True,
        isolates=True,
        is_on_this_machine=True,
    ),
    BackendKind(
        name="bubblewrap",
        module="scorecard.sandbox.host.bubblewrap",
        class_name="BubblewrapBackend",
        runs_containers=False,
        isolates=True,
        is_on_this_machine=True,
    ),
    BackendKind(
        name="kubernetes",
        module="scorecard.sandbox.kubernetes.backend",
        class_name="KubernetesBackend",
        runs_containers=True,
        isolates=True,
        is_on_this_machine=False,
    ),
    BackendKind(
        name="local",
        module="scorecard.sandbox.host.local",
        class_name="LocalBackend",
        runs_containers=False,
        isolates=False,
        is_on_this_machine=True,
    ),
)
BACKENDS = {kind.name: kind for kind in _KINDS}


def backends_to_try(named: str | None, *, must_isolate: bool) -> list[str]:
    """The backend that the user named, or else those that may be opened unasked, best first."""
    if named:
        return [named]
    return [kind.name for kind in _KINDS if kind.is_on_this_machine and (kind.isolates or not must_isolate)]


def needs_consent(name: str | None) -> bool:
    """Whether a backend that an archive names may be used only if the user names it too."""
    return name in BACKENDS and not BACKENDS[name].isolates
