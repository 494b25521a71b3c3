"""A task's start: its source plus all that `setup` wrote, ready to put in any number of sandboxes."""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import IO

from scorecard.errors import SandboxError, ServiceError, TooLarge, UsageError
from scorecard.files import transfer, tree
from scorecard.files.tar import read_tar
from scorecard.prepare import layers, services
from scorecard.prepare.repository import repository_layer
from scorecard.prepare.services import Fill, Log
from scorecard.protocols import Layer, Progress, Sandbox, SandboxSpec, Store
from scorecard.records import Environment, Run, Task, Tree
from scorecard.sandbox.backend import BaseBackend
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.suite import toolchain_for
from scorecard.util.text import last_lines

SETUP_TIMEOUT = 1800
_MAX_SETUP_BYTES = 4 * tree.MAX_BYTES


@dataclass(frozen=True)
class Start:
    """`tree` is what changes are measured from, so it lacks ignored files. `key` covers all that shapes a sandbox."""

    preparer: Preparer
    task: Task
    spec: SandboxSpec
    environment: Environment
    key: str
    tree_ref: str
    built_at: float = 0.0

    @property
    def store(self) -> Store:
        return self.preparer.store

    @property
    def tree(self) -> Tree:
        return self.preparer.load_tree(self.tree_ref)

    @property
    def source(self) -> Tree:
        return self.preparer.load_tree(self.task.source)

    @cached_property
    def _repository(self) -> Layer | None:
        if not self.preparer.gives_repository:
            return None
        unpacked = [self.spec.files] if self.spec.files else []
        return repository_layer(self.key, self.tree, self.source, unpacked, self.task.ignore, self.store)

    @property
    def _sets_up_each_time(self) -> bool:
        # What `setup` writes may name its folder, as a virtual environment does.
        return bool(self.environment.setup) and not self.preparer.backend.fixed_paths

    def sandbox(
        self, tools: Layer | None = None, *, fill: Fill | None = None, log: Log | None = None, is_work: bool = False
    ) -> AbstractContextManager[ShellSandbox]:
        """Open a sandbox that holds this start, with the task's services ready.

        `fill` changes its files first, since a service may run them. If it brings an agent's work, `is_work` says so.
        At the end, `log` gets what the services printed.
        """
        opener = partial(self._open, tools)
        if fill and is_work:
            return services.serving_work(opener, fill, log)
        return services.serving(opener, fill, log)

    @contextmanager
    def _open(self, tools: Layer | None) -> Iterator[ShellSandbox]:
        spec = replace(self.spec, tools=tools)
        if not self._sets_up_each_time:
            spec = replace(spec, repository=self._repository)
        with closing(self.preparer.backend.start(spec)) as sandbox:
            if self._sets_up_each_time:
                _run_setup(sandbox, self.task, self.environment.setup)
                sandbox.add_repository(self._repository)
            yield sandbox

    def watch(self, sandbox: Sandbox) -> transfer.Watcher:
        """Check that a new sandbox holds this start. A large one is read whole once, and listed after that."""
        if services.runs_inside(self.task):
            ignore = (*self.task.ignore, *services.service_files(sandbox, self.tree))
            return transfer.Watcher(sandbox, self.tree, ignore, live=True)
        watcher = transfer.Watcher(sandbox, self.tree, self.task.ignore, live=self.task.verify_in == "same")
        if self._sets_up_each_time:
            return watcher
        with nullcontext() if watcher.is_small else self.preparer.checking:
            read_all = watcher.is_small or self.key not in self.preparer.checked
            if wrong := watcher.differences(read_all=read_all):
                raise SandboxError(
                    f"The sandbox does not hold the start of `{self.task.id}`: {', '.join(wrong[:3])} differs. "
                    "If the image has files of its own in the task's folder, name it with `workdir`; "
                    "otherwise run `scorecard clean`."
                )
            self.preparer.checked.add(self.key)
        return watcher

    def upload(self, sandbox: Sandbox, after: Tree, before: Tree | None = None, newer: Collection[str] = ()) -> None:
        """Bring a sandbox to `after`, with the changed files newer than anything that `setup` cached."""
        mtime = max(time.time() - 1, self.built_at + 1) + 2 * self._sets_up_each_time
        transfer.upload(sandbox, self.tree if before is None else before, after, self.store, mtime, newer)


class Preparer:
    """Makes starts on one backend. `start_for` is safe to call from several threads."""

    def __init__(self, backend: BaseBackend, store: Store, progress: Progress, image: str | None = None) -> None:
        self.backend = backend
        self.store = store
        self.gives_repository = True
        self.checked: set[str] = set()
        self.checking = threading.Lock()
        self.load_tree = lru_cache(maxsize=16)(partial(tree.load, store=store))
        self._progress = progress
        self._image = image
        self._image_ids: dict[object, str] = {}
        self._service_images: set[str] = set()
        self._tried_services: set[tuple[str, str | None]] = set()

    def for_run(self, run: Run) -> Preparer:
        """A preparer whose starts are like those that a run began with: an older run had no repository."""
        preparer = copy.copy(self)
        preparer.gives_repository = bool(run.settings.get("git"))
        return preparer

    def image_for(self, task: Task) -> tuple[str | None, str | None]:
        """The image's name and id, pulled or built if need be."""
        if not self.backend.uses_images:
            return None, None
        for service in task.services:
            if service.image and service.image not in self._service_images:
                self.backend.fetch_service_image(service.image, self._progress)
                self._service_images.add(service.image)
        if task.dockerfile and not self._image:
            if (task.dockerfile, task.platform) not in self._image_ids:
                context = layers.tree_layer(task.dockerfile.context, self.store)
                built = self.backend.build(context, task.dockerfile.dockerfile, self._progress, task.platform)
                self._image_ids[task.dockerfile, task.platform] = built
            return task.dockerfile.dockerfile, self._image_ids[task.dockerfile, task.platform]
        name = self._image or task.image
        name = name or toolchain_for(task, self.load_tree(task.source), self.store, needs_image=True).image
        if (name, task.platform) not in self._image_ids:
            self._image_ids[name, task.platform] = self.backend.pull(name, self._progress, task.platform)
        return name, self._image_ids[name, task.platform]

    def start_for(self, task: Task) -> Start:
        """Make a task's start. A service that cannot start there is refused now, before anything is paid for."""
        start = self._make_start(task)
        if not self.gives_repository:
            start = replace(start, key=layers.cache_key(start.key, "no repository"))
        trial = (repr(task.services), start.key if services.runs_inside(task) else None)
        if task.services and trial not in self._tried_services:
            self._progress(f"Trying the services of {task.id}")
            try:
                with start.sandbox():
                    self._tried_services.add(trial)
            except ServiceError as error:
                raise UsageError(f"{task.id}: {error}") from error
        return start

    def _make_start(self, task: Task) -> Start:
        image, image_id = self.image_for(task)
        source = self.load_tree(task.source)
        default_image = self.backend.uses_images and not (self._image or task.image or task.dockerfile)
        toolchain = toolchain_for(task, source, self.store, needs_image=default_image)
        setup = toolchain.setup
        spec = SandboxSpec(
            image=image_id,
            workdir=task.workdir,
            files=layers.tree_layer(task.source, self.store),
            network=task.network,
            env=task.env,
            profile=toolchain.profile,
            memory=task.memory,
            cpus=task.cpus,
            lifetime=86_400 + task.timeout,
            platform=task.platform,
            services=task.services,
        )
        warnings = self.backend.warnings(spec)
        if not self.backend.uses_images and (task.image or task.dockerfile or self._image):
            warnings = [*warnings, f"{self.backend.name} uses this machine's tools, not the image that was asked for."]
        environment = Environment(
            backend=self.backend.name,
            image=image,
            image_id=image_id,
            toolchain=toolchain.name,
            setup=setup or None,
            memory=task.memory,
            cpus=task.cpus,
            network=task.network,
            warnings=tuple(warnings),
        )
        place = (self.backend.name, self.backend.fingerprint(), image_id, task.workdir, task.env, toolchain.profile)
        key = layers.cache_key(task.source, setup, place)
        if not setup and not task.workdir:
            return Start(self, task, spec, environment, key, self._tracked(task, source, task.source))
        files, home = self._set_up(task, spec, setup, key)
        with files.open() as archive:
            ignored = tree.ignorer(task.ignore, source.__contains__)
            written = read_tar(archive, self.store, lambda path: path in source or not ignored(path))
        spec = replace(spec, files=files, home=home) if self.backend.fixed_paths else spec
        return Start(self, task, spec, environment, key, self._tracked(task, written), layers.made_at(key))

    def _tracked(self, task: Task, files: Tree, ref: str | None = None) -> str:
        """Inline `files` may lie in an ignored folder, where changes are not looked for."""
        ignored = tree.ignorer(task.ignore, files.__contains__)
        folders = {path: path.rpartition("/")[0] for path in files}
        unwatched = {folder for folder in set(folders.values()) if folder and ignored(folder + "/")}
        if ref and not unwatched:
            return ref
        tracked = {path: entry for path, entry in files.items() if folders[path] not in unwatched}
        above = (parent for folder in unwatched for parent in tree.parents(folder) if not ignored(parent + "/"))
        return tree.save(tree.tidy(dict.fromkeys(above, tree.EMPTY_FOLDER) | tracked), self.store)

    def _set_up(self, task: Task, spec: SandboxSpec, setup: str | None, key: str) -> tuple[Layer, Layer | None]:
        home_key = layers.cache_key(key, "home")
        with layers.making(key) as missing:
            if missing:
                if setup:
                    self._progress(f"Setting up {task.id}: {setup.strip().splitlines()[0]}")
                with closing(self.backend.start(replace(spec, for_setup=bool(setup), services=()))) as sandbox:
                    _run_setup(sandbox, task, setup)
                    sandbox.end_processes()
                    if setup:
                        layers.write_layer(home_key, partial(_pack, sandbox, task, '"$HOME"'))
                    layers.write_layer(key, partial(_pack, sandbox, task, "."))
        return layers.cached_layer(key), layers.cached_layer(home_key) if setup else None


def _run_setup(sandbox: Sandbox, task: Task, setup: str | None) -> None:
    if setup and (output := sandbox.exec(setup, timeout=SETUP_TIMEOUT, strict=True)).exit_code:
        how = "ran out of time" if output.timed_out else f"exited {output.exit_code}"
        raise UsageError(
            f"The set-up of `{task.id}` {how}: {setup}\n{last_lines(output.text())}\n"
            "Mend its `setup`. If sandboxes have no route to your packages, pass --setup-network host."
        )


def _pack(sandbox: Sandbox, task: Task, folder: str, sink: IO[bytes]) -> None:
    try:
        status = sandbox.get(f"cd {folder} && COPYFILE_DISABLE=1 tar cf - .", sink, limit=_MAX_SETUP_BYTES)
    except TooLarge:
        raise UsageError(f"The set-up of `{task.id}` wrote over 8 GiB. Move that part to a `dockerfile`.") from None
    if status:
        raise SandboxError(f"Could not read what the set-up of `{task.id}` wrote: `tar` exited {status}.")
