"""Go: downloaded modules, and a build cache that already holds the packages that the project imports."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Sequence

from scorecard.suite.toolchain.project import (
    Dependency,
    Project,
    Recipe,
    TestCommands,
    in_folder,
    one_after_another,
    step,
)

_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")
_IMPORTS = re.compile(r'^import\s*(?:\(([^)]*)\)|(?:[\w.]+\s+)?("[^"]+"))', re.MULTILINE)
_REQUIRED = re.compile(r"^(?:require)?[ \t]+([\w./~-]+)[ \t]+(v\S+)", re.MULTILINE)
_PASSED_OVER = re.compile(r"(^|/)(testdata|vendor|[_.][^/]*)/")  # as the go command passes over them
_FILES_READ = 2000


def recipe(project: Project) -> Recipe:
    """Work out how to set a Go project up."""
    steps = []
    for folder in _modules(project):
        requires = re.search(r"^require\b", project.text(posixpath.join(folder, "go.mod")), re.MULTILINE)
        if requires and posixpath.join(folder, "vendor/modules.txt") not in project.source:
            download = in_folder(folder, "go mod download")
            if folder:
                download += " || true"  # a module beside the main one often holds only tools or examples
            steps.append(download)
    found = Recipe(install=tuple(steps)) + groundwork(project)
    if project.tests_only:
        # Each release of Go vets more strictly, and one complaint about an old file would stop all its package's tests.
        found += Recipe(variables={"GOFLAGS": "-modcacherw -vet=off ${GOFLAGS:-}"})
    if project.tests_only and not _modules(project):
        found += Recipe(build=(step("make_go_module", _import_path(project)),))
    return found


def groundwork(project: Project) -> Recipe:
    """Work out how to compile what the project imports, so that no sandbox has to."""
    paths = [path for path in project.named(*_MANIFESTS) if not _PASSED_OVER.search(path)]
    own = re.findall(r'^module\s+"?([^\s"]+)', "\n".join(map(project.text, paths)), re.MULTILINE)
    others = [name for name in _imports(project) if not f"{name}/".startswith(tuple(f"{each}/" for each in own))]
    flags = ""
    if "-race" in project.commands:
        flags = "-race"
    # These take most of the time, and a change to go.mod does not call for compiling them again.
    slowest = ["testing"]
    if any(name.startswith("net/http") for name in others):
        slowest.append("net/http")
    return Recipe(
        base=(step("warm_go", flags, *slowest),),
        manifests=project.entries(paths),
        warm=(step("warm_go", flags, *others),),
    )


def _sources(project: Project) -> list[str]:
    return [path for path in project.source if path.endswith(".go") and not _PASSED_OVER.search(path)][:_FILES_READ]


def _imports(project: Project) -> list[str]:
    imports = {"testing"}
    for path in _sources(project):
        for block, single in _IMPORTS.findall(project.text(path)):
            imports.update(re.findall(r'"(\w[\w./~-]*)"', block or single))
    return sorted(imports - {"C"})


def _import_path(project: Project) -> str:
    """The name by which a project from before modules imports itself, going by its folders and its top package."""
    sources = _sources(project)
    hosted = [name for name in _imports(project) if "." in name.partition("/")[0]]
    top = "\n".join(project.text(path) for path in sources if "/" not in path)
    packages = set(re.findall(r"^package (\w+)", top, re.MULTILINE))
    names = [name for name in hosted if posixpath.basename(name).removeprefix("go-") in packages]
    for folder in sorted(set(map(posixpath.dirname, sources)) - {""}):
        names += [name.removesuffix(f"/{folder}") for name in hosted if name.endswith(f"/{folder}")]
    return max(names, key=names.count, default="project")


def _modules(project: Project) -> list[str]:
    return [posixpath.dirname(path) for path in project.named("go.mod") if not _PASSED_OVER.search(path)]


def declared(project: Project) -> set[Dependency]:
    """List the modules that the manifests require."""
    return {
        Dependency(name, f"{name}@{version}", folder)
        for folder in _modules(project)
        for name, version in _REQUIRED.findall(project.text(posixpath.join(folder, "go.mod")))
    }


def add(before: Project, after: Project, new: Sequence[Dependency], *, trusted: bool) -> Recipe:
    """Work out how to download more modules. Go runs none of their code to do so."""
    steps = [in_folder(folder, "go mod download") for folder in sorted({each.folder for each in new})]
    return Recipe(install=tuple(steps), manifests=after.entries(after.named(*_MANIFESTS)))


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those of the packages that hold some files."""
    tested = {posixpath.dirname(path) for path in project.source if path.endswith("_test.go")}
    tested = {folder for folder in tested if not _PASSED_OVER.search(f"{folder}/")}
    if not tested:
        return None
    by_module: dict[str, set[str]] = {}
    for path in files:
        folder = posixpath.dirname(path)
        while folder and folder not in tested:
            folder = posixpath.dirname(folder)
        if folder in tested:
            module = project.nearest("go.mod", posixpath.join(folder, "any_test.go"))
            by_module.setdefault(module, set()).add(f"./{folder.removeprefix(module).lstrip('/')}")
    modules = sorted({*by_module, *({""} & set(_modules(project)))}) or _modules(project) or [""]
    whole = one_after_another([in_folder(module, "go test ./...") for module in modules])
    if not by_module or sum(map(len, by_module.values())) == len(tested):
        return TestCommands(whole, whole)
    near = [in_folder(module, f"go test {shlex.join(sorted(names))}") for module, names in sorted(by_module.items())]
    return TestCommands(whole, one_after_another(near))
