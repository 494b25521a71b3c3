"""A task's start: its source plus all that `setup` wrote, ready to put in any number of sandboxes."""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

from scorecard.errors import SandboxError, ServiceError, UsageError
from scorecard.files import transfer, tree
from scorecard.files.tar import read_tar
from scorecard.files.traces import times_in_order
from scorecard.prepare import dependencies, layers, services
from scorecard.prepare.repository import repository_layer
from scorecard.prepare.services import Fill, Log
from scorecard.prepare.setup import Builder, Built
from scorecard.protocols import Layer, Progress, Sandbox, SandboxSpec, Store
from scorecard.records import Changes, Environment, Run, Task, Tree
from scorecard.sandbox.backend import BaseBackend
from scorecard.sandbox.control.sandbox import ShellSandbox
from scorecard.suite.toolchain import Recipe, Toolchain, additions, toolchain_for


@dataclass(frozen=True)
class _Choices:
    """A start without and with the dependencies that the solution adds."""

    plain: Built
    extended: Built
    needs: dependencies.SolutionNeeds


@dataclass(frozen=True)
class Start:
    """A task that is ready for sandboxes.

    `tree` is what changes are measured from, so it lacks ignored files. `key` covers all that shapes a sandbox.
    """

    preparer: Preparer
    task: Task
    spec: SandboxSpec
    environment: Environment
    key: str
    tree_ref: str
    built: Built
    choices: _Choices
    declared: tuple[Callable[[Sandbox], None], ...] = ()  # each installs some of what a piece of work declared
    shortfalls: list[str] = field(default_factory=list)  # sentences on what of that could not be installed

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
        return repository_layer(self.key, self.tree, self.source, self.built.own_layers, self.task.ignore, self.store)

    @property
    def _sets_up_each_time(self) -> bool:
        return bool(self.built.each_time)

    def for_work(self, changes: Changes) -> Start:
        """Give the start in which to verify some work: one that has the dependencies that the work declares."""
        choices, task = self.choices, self.task
        added, held = dependencies.NOTHING_ADDED, choices.needs.new
        if dependencies.touches_manifests(changes):
            toolchain = self.preparer.toolchain_for(task)
            after = tree.apply(self.tree, changes)
            added = additions(toolchain, self.tree, after, self.store, trusted=False, held=held)
        built = choices.extended if choices.needs.serve(added.new) else choices.plain
        if built is self.built and not added.new:
            return self
        start = replace(self, spec=built.spec, key=built.key, built=built, shortfalls=[])
        wanted = added.new - held - added.refused
        if not task.network:
            names = {each.name for each in held}
            if lacking := [each for each in added.new if each.name not in names]:
                start.shortfalls.append(dependencies.not_installed(lacking, "the task has no network"))
            return start
        if added.refused:
            why = "only packages from the index are installed, and no test runner"
            start.shortfalls.append(dependencies.not_installed(added.refused, why))
        if not added.recipes:
            return start
        install = partial(dependencies.install_declared, self.preparer.builder, task)
        declared = tuple(partial(install, recipe, wanted, start.shortfalls) for recipe in added.recipes)
        return replace(start, spec=replace(built.spec, profile=toolchain.profile_after_setup), declared=declared)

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
                for recipe in self.built.each_time:
                    self.preparer.builder.set_up(sandbox, self.task, self.source, recipe)
                sandbox.add_repository(self._repository)
            for install in self.declared:
                install(sandbox)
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

    def upload(
        self,
        sandbox: Sandbox,
        after: Tree,
        before: Tree | None = None,
        newer: Collection[str] = (),
        order: Sequence[str] = (),
    ) -> None:
        """Bring a sandbox to `after`, with the changed files newer than anything that `setup` cached.

        The files in `order` are dated in that order, and those in `newer` after them all.
        """
        mtime = max(time.time() - 1, self.built.made_at + 1)
        if self._sets_up_each_time:
            mtime += 2  # this sandbox was set up a moment ago
        earliest = self.built.made_at + 1
        if self._sets_up_each_time or self.task.dockerfile:
            earliest = mtime  # what was built for it may be only a moment old
        times = times_in_order(order, earliest, mtime)
        transfer.upload(sandbox, self.tree if before is None else before, after, self.store, mtime, newer, times)


class Preparer:
    """Makes starts on one backend. `start_for` is safe to call from several threads."""

    def __init__(self, backend: BaseBackend, store: Store, progress: Progress, image: str | None = None) -> None:
        self.backend = backend
        self.store = store
        self.gives_repository = True
        self.checked: set[str] = set()
        self.checking = threading.Lock()
        self.load_tree = lru_cache(maxsize=16)(partial(tree.load, store=store))
        self.builder = Builder(backend, store, progress)
        self._watched_in_install = lru_cache(maxsize=8)(self._read_install)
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
        name = name or self.toolchain_for(task).image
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
        toolchain = self.toolchain_for(task)
        spec = SandboxSpec(
            image=image_id,
            workdir=task.workdir,
            network=task.network,
            env=task.env,
            profile=toolchain.profile,
            memory=task.memory,
            cpus=task.cpus,
            lifetime=86_400 + task.timeout,
            platform=task.platform,
            services=task.services,
        )
        environment = Environment(
            backend=self.backend.name,
            image=image,
            image_id=image_id,
            toolchain=toolchain.name,
            setup=toolchain.setup,
            memory=task.memory,
            cpus=task.cpus,
            network=task.network,
            warnings=self._warnings(task, spec),
        )
        plain = self.builder.build(task, source, toolchain.recipe, spec)
        tree_ref = self._tracked(task, source, plain)
        if not self.backend.fixed_paths and toolchain.setup:
            # What a set-up writes may name its folder, as a virtual environment does, so each sandbox runs it.
            unbuilt = replace(plain.spec, files=layers.tree_layer(task.source, self.store))
            plain = Built(unbuilt, plain.key, plain.made_at, source_layers=1, each_time=(toolchain.recipe,))
        added = dependencies.added_by_solution(task, toolchain, source, self.store)
        extended = self._extended(task, plain, toolchain, added.recipes)
        needs = dependencies.needs_of(task, added, self.store)
        choices = _Choices(plain, extended, needs)
        # Without a network, an agent could not get the solution's dependencies for itself.
        built = plain if task.network and not needs.for_all else extended
        return Start(self, task, built.spec, environment, built.key, tree_ref, built, choices)

    def _extended(self, task: Task, built: Built, toolchain: Toolchain, recipes: Sequence[Recipe]) -> Built:
        if not recipes:
            return built
        built = replace(built, spec=replace(built.spec, profile=toolchain.profile_after_setup))
        for recipe in recipes:
            built = self.builder.extend(task, built, recipe)
        if task.network or built.each_time:
            return built
        return replace(built, spec=replace(built.spec, profile=built.spec.profile + toolchain.offline_profile))

    def toolchain_for(self, task: Task) -> Toolchain:
        """Work out what a task needs on this backend."""
        needs_image = self.backend.uses_images and not self._image
        return toolchain_for(task, self.load_tree(task.source), self.store, needs_image=needs_image)

    def _warnings(self, task: Task, spec: SandboxSpec) -> tuple[str, ...]:
        warnings = list(self.backend.warnings(spec))
        if not self.backend.uses_images and (task.image or task.dockerfile or self._image):
            warnings.append(f"{self.backend.name} uses this machine's tools, not the image that was asked for.")
        if task.commit:
            warnings += task.commit.notes
        return tuple(warnings)

    def _tracked(self, task: Task, source: Tree, built: Built) -> str:
        """Store the tree that changes are measured from: the source and what its set-up wrote, less what is ignored."""
        files = source
        if built.installed:
            manifests = frozenset(path for path in source if path.endswith("Cargo.toml"))
            if installed := self._watched_in_install(built.installed, task.ignore, manifests):
                files = tree.apply(installed, source)
        if not built.source_layers:
            files = {}
        is_ignored = tree.ignorer(task.ignore, source.__contains__)
        for layer in built.own_layers[built.source_layers :]:
            gone = tuple(f"{path}/" for path in layer.removed)
            kept = {path: entry for path, entry in files.items() if not f"{path}/".startswith(gone)}
            with layer.open() as archive:
                written = read_tar(archive, self.store, lambda path: path in source or not is_ignored(path))
            emptied = [path.rpartition("/")[0] for path in layer.removed if "/" in path]
            folders = {path: tree.EMPTY_FOLDER for path in emptied if not is_ignored(f"{path}/")}
            files = tree.tidy(folders | kept | written)
        # Inline `files` may lie in an ignored folder, where changes are not looked for.
        folder_of = {path: path.rpartition("/")[0] for path in files}
        unwatched = {folder for folder in set(folder_of.values()) if folder and is_ignored(folder + "/")}
        if task.source and files is source and not unwatched:
            return task.source
        tracked = {path: entry for path, entry in files.items() if folder_of[path] not in unwatched}
        above = (parent for folder in unwatched for parent in tree.parents(folder) if not is_ignored(parent + "/"))
        return tree.save(tree.tidy(dict.fromkeys(above, tree.EMPTY_FOLDER) | tracked), self.store)

    def _read_install(self, layer: Layer, ignore: tuple[str, ...], manifests: frozenset[str]) -> Tree:
        is_ignored = tree.ignorer(ignore, manifests.__contains__)
        with layer.open() as archive:
            return tree.tidy(read_tar(archive, self.store, lambda path: not is_ignored(path)))
