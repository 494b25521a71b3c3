"""Node: the manager and version that the project pins, its workspaces, and its own install scripts."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import yaml

from scorecard.files import tree
from scorecard.records import Json
from scorecard.suite.toolchain.node_tools import spare_tools
from scorecard.suite.toolchain.project import Dependency, Project, Recipe, in_folder, step, table, texts

KINDS = ("dependencies", "devDependencies", "optionalDependencies")
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml")
_SETTINGS_FOLDERS = (".yarn/releases/", ".yarn/plugins/", ".yarn/patches/", ".yarn/cache/", "patches/")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_RUNNERS = re.compile(r"(jest|vitest|mocha|ava|tap|tape|jasmine|uvu|bun|node|npm|pnpm|yarn)|@?(jest|vitest)[-/].*")
_OWN_CODE = ("workspace:", "file:", "link:", "portal:")
_NPM_BEGAN_INSTALLING_PEERS = "2021-02"
# The default image lacks the libraries that these browsers need. A task's `env` overrides these.
_NO_BROWSERS = {
    "PUPPETEER_SKIP_DOWNLOAD": "1",
    "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD": "1",
    "CYPRESS_INSTALL_BINARY": "0",
}


@dataclass(frozen=True)
class Manager:
    name: str
    version: str  # as npm takes it, or '' for the one that the sandbox has
    is_locked: bool


def manager_of(project: Project) -> Manager:
    """Find the package manager by the `packageManager` key, or else by the lock file and its format."""
    locked = [name for lock, name in _LOCKS.items() if lock in project.source]
    pin = str(project.data("package.json").get("packageManager"))
    if pinned := re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", pin):
        return Manager(pinned[1], pinned[2], pinned[1] in locked)
    name = "npm"
    if locked:
        name = locked[0]
    elif "pnpm-workspace.yaml" in project.source:
        name = "pnpm"
    version = ""
    if name == "pnpm":
        version = "10"
        if written := re.match(r"lockfileVersion: '?([56])\b", project.text("pnpm-lock.yaml")):
            version = {"5": "7", "6": "8"}[written[1]]
    elif name == "yarn":
        written = re.search(r"^__metadata:\n +version: (\d{1,9})", project.text("yarn.lock"), re.MULTILINE)
        if written and int(written[1]) >= 8:
            version = "4"
        elif written:
            version = "3"
    return Manager(name, version, bool(locked))


def packages_of(project: Project) -> dict[str, Json]:
    """Read the manifests of the top package and of its workspaces, by folder."""
    top = project.data("package.json")
    globs = texts(top.get("workspaces")) + texts(table(top, "workspaces").get("packages"))
    globs += texts(_pnpm_settings(project).get("packages"))
    lines = [re.sub(r"^(!?)(?:\./)?(.*?)/?$", r"\1/\2/package.json", glob) for glob in globs]
    try:
        is_member = tree.matcher(tuple(lines))
    except (ValueError, re.error):
        return {"": top}
    members = [path for path in project.named("package.json") if is_member(path)]
    return {"": top} | {posixpath.dirname(path): project.data(path) for path in members}


def _pnpm_settings(project: Project) -> Json:
    try:
        return table(yaml.load(project.text("pnpm-workspace.yaml"), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}


def recipe(project: Project) -> Recipe:
    """Work out how to set a Node project up."""
    packages = packages_of(project)
    manager = manager_of(project)
    if not any(package.get(key) for package in packages.values() for key in (*KINDS, "workspaces")):
        if manager.name != "npm" and re.search(rf"\b{manager.name}\b", project.commands):
            return _install(project, manager)
        return Recipe()
    versions = [str(each) for package in packages.values() for kind in KINDS for each in table(package, kind).values()]
    local = [version for version in versions if version.startswith(("file:", "link:", "portal:", "./", "../"))]
    paths = [*_LOCKS, *project.named(*_SETTINGS), *project.archives_in("\n".join(local))]
    paths += [path for path in project.source if path.startswith(_SETTINGS_FOLDERS)]
    stand_ins: dict[str, str] = {}
    build = []
    spare = spare_tools(project, packages.values())
    variables = {}
    if project.tests_only:
        variables = _NO_BROWSERS
    for folder, package in packages.items():
        stand_ins |= _stand_ins(folder, package, spare)
        for script in _INSTALL_SCRIPTS:
            if script in table(package, "scripts"):
                command = in_folder(folder, step(manager.name, "run", script))
                if script.startswith("pre"):
                    command += " || true"  # these mostly set up git's hooks or check the machine
                build.append(command)
    return _install(project, manager, is_trimmed=bool(spare)) + Recipe(
        variables=variables,
        manifests=project.entries(paths),
        stand_ins=stand_ins,
        build=tuple(build),
        needs_source=bool(project.named("binding.gyp")) or any(not each.endswith((".tgz", ".gz")) for each in local),
    )


def _stand_ins(folder: str, package: Json, spare: Set[str]) -> dict[str, str]:
    """A manifest without the project's scripts and `spare` tools, and an empty file for each command that it links."""
    kept = {key: value for key, value in package.items() if key != "scripts"}
    if wanted := table(package, "devDependencies"):
        kept["devDependencies"] = {name: version for name, version in wanted.items() if name not in spare}
    files = {posixpath.join(folder, "package.json"): json.dumps(kept, indent=2) + "\n"}
    for program in texts([package.get("bin"), *table(package, "bin").values()]):
        path = posixpath.normpath(posixpath.join(folder, program))
        if folder and tree.is_safe(path):
            files.setdefault(path, "#!/usr/bin/env node\n")
    return files


def _install(project: Project, manager: Manager, *, is_trimmed: bool = False) -> Recipe:
    """Where the manifests are trimmed, the lock file still gives the versions, but no longer matches them."""
    options = []
    if manager.is_locked and not is_trimmed:
        options.append("--frozen-lockfile")
    elif manager.is_locked and manager.name == "pnpm":
        options.append("--no-frozen-lockfile")  # which is not its default in CI
    if manager.name == "pnpm":
        settings = project.text("package.json") + project.text("pnpm-workspace.yaml")
        if not re.search(r"BuiltDependencies|allowBuilds|dangerouslyAllowAllBuilds", settings):
            options.append("--config.dangerouslyAllowAllBuilds=true")
        steps = (step("get_manager", f"pnpm@{manager.version}"), step("install_with_pnpm", *options))
        return Recipe(install=steps, variables={"pnpm_config_verify_deps_before_run": "false"})
    if manager.name == "yarn" and manager.version and not manager.version.startswith("1."):
        # Version 2 is not on npm, and 3 reads its files.
        version = re.sub(r"^2\..*", "3", manager.version)
        variables = {
            "YARN_NODE_LINKER": "node-modules",
            "YARN_INSTALL_STATE_PATH": "$PWD/node_modules/.yarn-install-state.gz",
            "YARN_ENABLE_TELEMETRY": "0",
        }
        steps = (step("get_manager", f"@yarnpkg/cli-dist@{version}"), "install_with_modern_yarn")
        return Recipe(install=steps, variables=variables)
    if manager.name == "yarn":
        return Recipe(install=("get_classic_yarn", step("yarn", "install", *options)))
    if manager.name == "bun":
        return Recipe(install=(step("get_manager", f"bun@{manager.version or '1'}"), step("bun", "install", *options)))
    return _install_with_npm(project, manager)


def _install_with_npm(project: Project, manager: Manager) -> Recipe:
    # A commit's author may have had an npm that let peer dependencies conflict. The proof shows if it matters.
    leniency = ""
    if project.date and project.date < _NPM_BEGAN_INSTALLING_PEERS:
        leniency = " --legacy-peer-deps"
    elif project.tests_only:
        leniency = " --force"
    if manager.is_locked and project.tests_only:
        # Many commits have a lock file that is a little behind.
        return Recipe(install=(f"npm ci{leniency} || npm install --no-save{leniency}",))
    if manager.is_locked:
        return Recipe(install=("npm ci",))
    install = f"npm install --no-package-lock{leniency}"
    if project.date:
        install = f"{install} {step('--before', project.date)} || {install}"
    if name := project.data("package.json").get("name"):
        return Recipe(install=(install, step("replace_release", str(name))))
    return Recipe(install=(install,))


def declared(project: Project) -> set[Dependency]:
    """List what the manifests ask for, but for the project's own packages and the tools that it can do without."""
    packages = packages_of(project)
    left_out = {str(package.get("name")) for package in packages.values()} | spare_tools(project, packages.values())
    settings = _pnpm_settings(project)
    found = set()
    for folder, package in packages.items():
        for kind in KINDS:
            for name, written in table(package, kind).items():
                version = str(written)
                if version.startswith("catalog:"):
                    catalog = table(settings, "catalogs", version.removeprefix("catalog:") or "default")
                    version = str((catalog or table(settings, "catalog")).get(name, "*"))
                is_name = re.fullmatch(r"(@\w[\w.-]*/)?\w[\w.-]*", name)
                if is_name and name not in left_out and not version.startswith(_OWN_CODE):
                    is_plain = not _RUNNERS.fullmatch(name) and not re.search(r"[:/\\]|^\.|\.(tgz|tar|gz)$", version)
                    found.add(Dependency(name, f"{name}@{version}", folder, is_plain))
    return found


def add(before: Project, after: Project, new: Sequence[Dependency], *, trusted: bool) -> Recipe:
    """Work out how to install more packages into a start. Unless they are `trusted`, their scripts do not run."""
    own = {str(package.get("name")) for package in packages_of(before).values()}
    mode = "untrusted"
    if trusted:
        mode = "trusted"
    steps = []
    for folder in sorted({each.folder for each in new}):
        wanted = [each for each in new if each.folder == folder and each.name not in own]
        if wanted:
            steps.append(step("add_node_packages", mode, f"./{folder}", *(each.wanted for each in wanted)))
    return Recipe(install=tuple(steps))
