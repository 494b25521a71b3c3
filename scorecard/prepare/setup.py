"""Runs a toolchain's recipe, and caches what it wrote as layers.

From the bottom, a start's layers are the install, the task's source, and what its build wrote. The install is made in
a sandbox that holds only manifests. So it cannot hold any of the project's code, and tasks can share it.
"""

from __future__ import annotations

import io
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from scorecard.files import transfer, tree
from scorecard.files.tar import write_tar
from scorecard.prepare import layers
from scorecard.prepare.capture import Capture
from scorecard.prepare.failures import SetupFailed
from scorecard.prepare.layers import Cached
from scorecard.protocols import Layer, Output, Progress, Sandbox, SandboxSpec, Store
from scorecard.records import Entry, Task, Tree
from scorecard.sandbox.backend import BaseBackend
from scorecard.sandbox.stacks import stack_of
from scorecard.suite.toolchain import Recipe, script

SETUP_TIMEOUT = 1800
_MAY_NEED_THE_SOURCE = ("setup", "lock", "missing_tool")  # reasons for which an install is tried again, unshared


@dataclass(frozen=True)
class Built:
    """What fills a sandbox. `key` stands for all that shaped it, and `made_at` is the time of its newest layer."""

    spec: SandboxSpec
    key: str
    made_at: float = 0.0
    installed: Layer | None = None  # the shared install's part of the task's folder, which lies under the source
    source_layers: int = 0
    each_time: tuple[Recipe, ...] = ()  # what each sandbox must run, on a backend that cannot reuse a set-up

    def under(self, entry: Cached, *, is_shared: bool = False) -> Built:
        """Lay a cache entry's archives on top."""
        files = entry.over(self.spec.files, "files", is_shared=is_shared)
        home = entry.over(self.spec.home, "home", is_shared=is_shared)
        key = layers.cache_key(self.key, entry.key, entry.archives)
        built = Built(replace(self.spec, files=files, home=home), key, max(self.made_at, entry.made_at))
        if "files" in entry.archives and entry.archives["files"].is_whole:
            return built
        return replace(built, installed=self.installed, source_layers=self.source_layers)

    @property
    def own_layers(self) -> list[Layer]:
        """The layers of the task's folder that other tasks do not share: the source's, and then those written on it."""
        return [layer for layer in stack_of(self.spec.files) if layer is not self.installed]


class Builder:
    """Sets tasks up on one backend."""

    def __init__(self, backend: BaseBackend, store: Store, progress: Progress) -> None:
        self._backend = backend
        self._store = store
        self._progress = progress
        self._failed_installs: dict[str, SetupFailed] = {}

    def build(self, task: Task, source: Tree, recipe: Recipe, spec: SandboxSpec) -> Built:
        """Make a task's layers, in sandboxes like `spec`, or find them in the cache."""
        place = (self._backend.name, self._backend.fingerprint(), spec.image, spec.workdir, spec.env, spec.profile)
        built = Built(spec, layers.cache_key(place, spec.platform))
        can_share = self._backend.fixed_paths and not task.workdir and not recipe.needs_source
        if can_share and recipe.base and (base := self._shared_install(task, Recipe(install=recipe.base), built)):
            built = built.under(base, is_shared=True)
        if can_share and (recipe.install or recipe.warm) and (install := self._shared_install(task, recipe, built)):
            built = built.under(install, is_shared=True)
            recipe = Recipe(build=recipe.build)
        files = self._source_layers(task, source, built.spec.files)
        built = Built(
            replace(built.spec, files=files),
            layers.cache_key(built.key, task.source),
            built.made_at,
            installed=built.spec.files,
            source_layers=len(stack_of(files)) - len(stack_of(built.spec.files)),
        )
        if not (recipe.install or recipe.build or task.workdir or (recipe.warm and self._backend.fixed_paths)):
            return built

        def make(entry: Cached) -> None:
            whole = bool(task.workdir) or not self._backend.fixed_paths
            with self._capturing(task, recipe, built.spec, entry, whole=whole) as sandbox:
                self.set_up(sandbox, task, source, recipe)

        key = layers.cache_key(built.key, script(task, recipe.install), recipe.build)
        return built.under(layers.cached(key, make))

    def extend(self, task: Task, built: Built, recipe: Recipe) -> Built:
        """Add a layer in which a recipe has installed more dependencies."""
        key = layers.cache_key(built.key, script(task, recipe.install), recipe.manifests, recipe.stand_ins)
        if not self._backend.fixed_paths:
            return replace(built, key=key, each_time=(*built.each_time, recipe))

        def make(entry: Cached) -> None:
            with self._capturing(task, recipe, built.spec, entry) as sandbox:
                self.set_up(sandbox, task, {}, recipe)

        return built.under(layers.cached(key, make))

    def set_up(self, sandbox: Sandbox, task: Task, source: Tree, recipe: Recipe) -> None:
        """Run a whole recipe in a sandbox that holds the task's source."""
        if recipe.stands_aside:
            self.add(sandbox, task, recipe)
            return
        extra = {path: entry for path, entry in self._skeleton(recipe).items() if path not in source}
        transfer.upload(sandbox, {}, extra, self._store, tree.SOURCE_TIME)
        self._install(sandbox, task, recipe)
        if extra:
            transfer.upload(sandbox, {**source, **extra}, source, self._store, tree.SOURCE_TIME)
        self._run(sandbox, task, recipe.build)

    def add(self, sandbox: Sandbox, task: Task, recipe: Recipe, timeout: float = SETUP_TIMEOUT) -> None:
        """Install more dependencies in a sandbox. The recipe's manifests are put aside, and not over the task's."""
        steps = list(recipe.install)
        if skeleton := self._skeleton(recipe):
            folder = f"{sandbox.home}/.scorecard-manifests"
            archive = io.BytesIO()
            write_tar(skeleton, self._store, archive)
            archive.seek(0)
            sandbox.put(archive, folder)
            steps = [f"cd {shlex.quote(folder)}", *steps, f"cd / && rm -rf {shlex.quote(folder)}"]
        self._run(sandbox, task, steps, timeout)

    def _shared_install(self, task: Task, recipe: Recipe, empty: Built) -> Cached | None:
        """None if the install turns out to need the source."""
        # The packages that are compiled in advance differ by commit, and any commit's will do.
        warming = [each.split()[:2] for each in recipe.warm]
        key = layers.cache_key(
            empty.key, script(task, recipe.install), warming, tree.digest(recipe.manifests), recipe.stand_ins
        )

        def make(entry: Cached) -> None:
            if key in self._failed_installs:
                earlier = self._failed_installs[key]
                raise self._failure(task, earlier.command, earlier.output)
            skeleton = self._skeleton(recipe)
            spec = replace(empty.spec, files=layers.files_layer(skeleton, self._store))
            with self._capturing(task, replace(recipe, build=()), spec, entry, with_removals=False) as sandbox:
                try:
                    self._install(sandbox, task, recipe)
                except SetupFailed as failure:
                    self._failed_installs[key] = failure
                    raise
                names = b"".join(b"./" + path.encode(errors="surrogateescape") + b"\0" for path in skeleton)
                sandbox.get("xargs -0 rm -f", io.BytesIO(), limit=1 << 20, stdin=names)
            entry.share()

        try:
            return layers.cached(key, make)
        except SetupFailed as failure:
            if failure.reason in _MAY_NEED_THE_SOURCE:
                return None
            raise

    @contextmanager
    def _capturing(
        self,
        task: Task,
        recipe: Recipe,
        spec: SandboxSpec,
        entry: Cached,
        *,
        whole: bool = False,
        with_removals: bool = True,
    ) -> Iterator[Sandbox]:
        steps = recipe.install + recipe.build
        if steps:
            self._progress(f"Setting up {task.id}: {' && '.join(steps).strip().splitlines()[0][:200]}")
        elif recipe.warm:
            self._progress(f"Setting up {task.id}: filling the build cache")
        has_steps = bool(steps or recipe.warm)
        with closing(self._backend.start(replace(spec, for_setup=has_steps, services=()))) as sandbox:
            files = Capture(sandbox, ".", whole=whole)
            home = None
            if has_steps and self._backend.fixed_paths:
                home = Capture(sandbox, '"$HOME"')
            yield sandbox
            sandbox.end_processes()
            files.keep(entry, "files", with_removals=with_removals)
            if home:
                home.keep(entry, "home")

    def _source_layers(self, task: Task, source: Tree, under: Layer | None) -> Layer:
        if task.commit:
            return layers.commit_layers(source, self._store, under)
        return layers.tree_layer(task.source, self._store, under)

    def _skeleton(self, recipe: Recipe) -> dict[str, Entry]:
        stand_ins = {
            path: tree.file_entry(text.encode(errors="replace"), self._store) for path, text in recipe.stand_ins.items()
        }
        return tree.tidy({**recipe.manifests, **stand_ins})

    def _install(self, sandbox: Sandbox, task: Task, recipe: Recipe) -> None:
        self._run(sandbox, task, recipe.install)
        if not self._backend.fixed_paths:
            return  # no cache that is filled now would be kept
        for step in recipe.warm:
            with suppress(SetupFailed):
                self._run(sandbox, task, [step])

    def _run(self, sandbox: Sandbox, task: Task, steps: Sequence[str], timeout: float = SETUP_TIMEOUT) -> None:
        if not steps:
            return
        output = sandbox.exec(script(task, steps), timeout=timeout, strict=True)
        if output.exit_code:
            raise self._failure(task, " && ".join(steps), output)

    def _failure(self, task: Task, command: str, output: Output) -> SetupFailed:
        return SetupFailed(task, command, output, on_host_network=self._backend.options.setup_network == "host")
