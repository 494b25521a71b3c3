"""Python: a `.venv` from pip, uv or Poetry's files, with the project itself installed from its own source."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from scorecard.suite.toolchain.project import Dependency, Project, Recipe, TestCommands, step, table, texts
from scorecard.suite.toolchain.python_manifests import PythonManifests, name_of, normal

_VENV = "python3 -m venv .venv"
_PIP = ".venv/bin/python -m pip install --quiet"
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_DEV_TOOLS = re.compile(
    r"ruff|black|isort|flake8.*|pylint.*|pycodestyle|pydocstyle|pyflakes|autopep8|yapf|bandit|codespell|mypy|ty"
    r"|(based)?pyright|pyrefly|types-.*|.*-stubs|pre-commit.*|prek|tox.*|nox|twine|bump.*version|commitizen|towncrier"
    r"|.*sphinx.*|furo|myst-.*|mkdoc.*|pdoc3?|jupyter.*|notebook|ipython|ipykernel|ipdb|coveralls|codecov"
    r"|uv|poetry|hatch|flit|pdm|build|pip-tools|check-manifest"
)
_RUNNERS = re.compile(r"pytest(-.*)?|nose2?|unittest2|pluggy|tox|nox|ward|green")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests?)\.py$")
_NOT_RUN = re.compile(r"(^|/)(data|fixtures|testdata)/")
_IMPORT = re.compile(r"""^\s*(?:import|from)\s+(\w+)|importorskip\(["'](\w+)""", re.MULTILINE)
_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "setup.py")
_VERSION_VARIABLES = {
    "SETUPTOOLS_SCM_PRETEND_VERSION": r"setuptools[-_]scm|hatch[-_]vcs|flit[-_]scm",
    "PDM_BUILD_SCM_VERSION": r"source *= *.scm.",
    "POETRY_DYNAMIC_VERSIONING_BYPASS": r"poetry[-_]dynamic[-_]versioning",
    "UV_DYNAMIC_VERSIONING_BYPASS": r"uv[-_]dynamic[-_]versioning",
    "PBR_VERSION": r"\bpbr\b",
}
_USUAL_FILES = {"requirements.txt", "requirements-dev.txt", "requirements-test.txt"}
_LOCK_AS_CONSTRAINTS = ".scorecard-locked.txt"


def recipe(project: Project) -> Recipe:
    """Work out how to set a Python project up."""
    manifests = PythonManifests(project)
    purposes = _purposes(project, manifests)
    paths = [path for path, purpose in manifests.requirements_files().items() if purpose in ("", *purposes)]
    files = manifests.read_files(paths)
    wanted = _wanted(project, manifests, purposes, files.own)
    build, must_build = _build(project, manifests, named_in_files=bool(files.own))
    uses_pytest = re.search(r"\bpy\.?test\b", project.commands)
    uses_uv = re.search(r"(?<![\w./-])uv run\b", project.commands)
    has_lock = "uv.lock" in project.source
    variables = {}
    if project.tests_only and not must_build and any(path.startswith("src/") for path in project.source):
        variables["PYTHONPATH"] = "$PWD/src"

    if project.tests_only:
        reasons: list[object] = [paths, set(wanted) - {"pytest"}, uses_uv]
    elif project.default_image:
        reasons = [paths, wanted, uses_uv, uses_pytest]
    else:
        # A .venv hides the packages of an image or a machine that the user chose, so only the usual files ask for one.
        reasons = [set(paths) & _USUAL_FILES, manifests.pyproject and wanted, has_lock and uses_uv]
    if not must_build and not any(reasons):
        if project.tests_only and uses_pytest:
            return Recipe(install=("install_pytest_if_missing",), variables=variables)
        return Recipe(variables=variables)
    if uses_pytest and "pytest" not in map(name_of, [*wanted, *files.requirements]):
        wanted.append("pytest")
    if uses_uv or (has_lock and not project.tests_only):
        wanted.append("uv")

    stand_ins = dict(files.texts)
    arguments = [word for path in paths for word in ("-r", path)]
    if has_lock:
        found = _from_uv_lock(project, manifests, purposes, wanted, arguments)
    else:
        pins = [f"{name}=={version}\n" for name, version in manifests.locked().items() if name != manifests.name]
        if pins:
            stand_ins[_LOCK_AS_CONSTRAINTS] = "".join(pins)
            arguments += ["-c", _LOCK_AS_CONSTRAINTS]
        found = Recipe(install=_from_index(project, manifests, arguments + wanted), build=build)
    if found.build:
        backend = texts(table(manifests.pyproject, "build-system").get("requires")) or ["setuptools", "wheel"]
        keep_tools = step("keep_build_tools", manifests.name, *backend)
        if project.tests_only:  # in the same script as the install, which has fetched uv
            found = replace(found, install=(*found.install, f"{{ {keep_tools} >/dev/null 2>&1 || true; }}"))
        else:
            found = replace(found, warm=(keep_tools,))
    vendored = project.entries(project.archives_in("\n".join([*files.texts.values(), *wanted])))
    return found + Recipe(manifests=vendored, stand_ins=stand_ins, variables=variables)


def around_setup(project: Project, setup: str) -> Recipe:
    """Give a task's own `setup` what it needs to work."""
    steps = [*_pretend_version(project), setup]
    if re.search(r"\bpip3? install\b", setup) and not re.search(r"venv|virtualenv|--user|--target", setup):
        steps[-1] = f"{_VENV} --system-site-packages; {setup}"  # or pip would write where nothing is kept
    return Recipe(build=tuple(steps))


def _purposes(project: Project, manifests: PythonManifests) -> list[str]:
    """The names of the extras, groups and requirements files to install."""
    if not project.tests_only:
        return [*_FOR_TESTS, "dev"]
    offered = {*manifests.extras, *manifests.groups, *manifests.requirements_files().values()}
    return [name for name in _FOR_TESTS if name in offered] or [*_FOR_DEVELOPERS, "tox"]


def _wanted(project: Project, manifests: PythonManifests, purposes: Sequence[str], own: list[str]) -> list[str]:
    wanted = manifests.required + own
    for name in purposes:
        wanted += manifests.extras.get(name, []) + manifests.groups.get(name, [])
    wanted = manifests.expanded(wanted)
    if not project.tests_only:
        return wanted
    used = _used_by_tests(project)
    essential = manifests.expanded(manifests.required)
    wanted = [each for each in wanted if each in essential or _is_used(each, used) or not _is_tool(each)]
    names = set(map(name_of, wanted))
    for requirements in (*manifests.extras.values(), *manifests.groups.values()):
        for requirement in manifests.expanded(requirements):
            if name_of(requirement) not in names and _is_used(requirement, used):
                names.add(name_of(requirement))
                wanted.append(requirement)
    return wanted


def _is_tool(requirement: str) -> bool:
    return bool(_DEV_TOOLS.fullmatch(name_of(requirement)))


def _is_used(requirement: str, used: set[str]) -> bool:
    name = name_of(requirement)
    return name in used or re.sub(r"^(python-|py)", "", name) in used


def _used_by_tests(project: Project) -> set[str]:
    """The modules that the tests import, the plugins that pytest's settings need, and the words of the checks."""
    used = set(map(normal, re.findall(r"[\w.-]+", project.commands)))
    for path in project.source:
        if _TEST_FILE.search(path) or path.endswith("conftest.py"):
            used.update(normal(first or second) for first, second in _IMPORT.findall(project.text(path)))
    settings = "\n".join(map(project.text, _SETTINGS))
    plugins = {"--cov": "pytest-cov", "asyncio_mode": "pytest-asyncio", "DJANGO_SETTINGS_MODULE": "pytest-django"}
    return used | {plugin for sign, plugin in plugins.items() if sign in settings}


def _from_index(project: Project, manifests: PythonManifests, arguments: list[str]) -> tuple[str, ...]:
    steps = [_VENV]
    if project.tests_only:
        steps += _choose_python(project, manifests)
    if arguments and project.tests_only:
        date = ""
        if project.date and not manifests.locked():
            date = project.date
        steps.append(step("install_packages", manifests.name, date, *arguments))
    elif arguments:
        steps.append(f"{_PIP} {shlex.join(arguments)}")
        if manifests.name:
            steps.append(step("remove_release", manifests.name))
    return tuple(steps)


def _from_uv_lock(
    project: Project, manifests: PythonManifests, purposes: Sequence[str], wanted: list[str], arguments: list[str]
) -> Recipe:
    groups = {normal(name) for name in table(manifests.pyproject, "dependency-groups")}
    if "dev-dependencies" in table(manifests.pyproject, "tool", "uv"):
        groups.add("dev")
    options = []
    if table(project.data("uv.lock"), "manifest").get("members"):
        options.append("--all-packages")
    covered = list(manifests.required)
    for name in purposes:
        if name in groups:
            options += ["--group", name]
            covered += manifests.groups.get(name, [])
        if name in map(normal, table(manifests.pyproject, "project", "optional-dependencies")):
            options += ["--extra", name]
            covered += manifests.extras[name]
    covered = manifests.expanded(covered)
    unwanted = set()
    if project.tests_only:
        options.append("--no-default-groups")
        unwanted = set(map(name_of, covered)) - set(map(name_of, wanted))
    steps = [_VENV, *_choose_python(project, manifests), step("install_locked", " ".join(sorted(unwanted)), *options)]
    if rest := arguments + [_pinned(each, manifests) for each in wanted if each not in covered]:
        steps.append(step("install_packages", manifests.name, "", *rest))
    folders = manifests.workspace()
    paths = ["uv.lock", "uv.toml", *project.named("pyproject.toml"), *project.archives_in(project.text("uv.lock"))]
    build = [step("install_project", folder, "--no-deps") for folder in folders]
    if build:
        build = _pretend_version(project) + build
    return Recipe(install=tuple(steps), manifests=project.entries(paths), build=tuple(build))


def _pinned(requirement: str, manifests: PythonManifests) -> str:
    version = manifests.locked().get(name_of(requirement))
    if not version or "@" in requirement:
        return requirement
    return re.sub(r"^\s*([\w.-]+\s*(?:\[[^\]]*\])?)[^;]*", lambda found: f"{found[1]}=={version}", requirement)


def _choose_python(project: Project, manifests: PythonManifests) -> list[str]:
    if pinned := re.search(r"^\d+\.\d+", project.text(".python-version"), re.MULTILINE):
        return [step("choose_python", pinned[0])]
    if required := table(manifests.pyproject, "project").get("requires-python"):
        return [step("choose_python", str(required))]
    return []


def _build(project: Project, manifests: PythonManifests, *, named_in_files: bool) -> tuple[tuple[str, ...], bool]:
    """The steps that install the project itself, and whether its tests cannot do without them."""
    about = table(manifests.pyproject, "project")
    poetry = table(manifests.pyproject, "tool", "poetry")
    is_packaged = "build-system" in manifests.pyproject or "setup.py" in project.source
    if not (is_packaged or named_in_files) or poetry.get("package-mode") is False:
        return (), False
    # Such dependencies may be worked out by the project's own code, so only building it finds them all.
    has_unread = (
        "install_requires" in project.text("setup.py") + project.text("setup.cfg")
        or "dependencies" in texts(about.get("dynamic"))
        or any("path" in table(each) for each in table(poetry, "dependencies").values())
    )
    has_layout = any(path.startswith("src/") for path in project.source)
    writes_version = bool(_pretend_version(project)) and (project.tests_only or project.default_image)
    must_build = has_unread or has_layout or named_in_files or writes_version
    command = "install_project ."
    if not has_unread:
        command += " --no-deps"
    if must_build:
        return (*_pretend_version(project), command), True
    # It can be imported from where it lies. Installing it adds only its metadata and its commands.
    has_commands = bool(about.get("scripts") or about.get("entry-points") or poetry.get("scripts"))
    names_itself = any(manifests.is_own(each) for extra in manifests.extras.values() for each in extra)
    if (
        project.tests_only
        or names_itself
        or _pretend_version(project)
        or set(table(poetry, "dependencies")) - {"python"}
    ):
        return (f"{command} || true",), project.tests_only and has_commands
    return (), False


def _pretend_version(project: Project) -> list[str]:
    """A sandbox has no tags, so a project that takes its version from them is told it."""
    settings = "\n".join(map(project.text, _SETTINGS))
    names = [name for name, signs in _VERSION_VARIABLES.items() if re.search(signs, settings)]
    if not names:
        return []
    version = "0.0.0"
    if project.commit and project.commit.version:
        version = project.commit.version
    return [step("export", *(f"{name}={version}" for name in names))]


def declared(project: Project) -> set[Dependency]:
    """List what the manifests ask for to run the project or its tests."""
    manifests = PythonManifests(project)
    purposes = ("", *_FOR_TESTS, *_FOR_DEVELOPERS)
    files = manifests.read_files(path for path, name in manifests.requirements_files().items() if name in purposes)
    optional = [each for name, extra in manifests.extras.items() if name not in ("doc", "docs") for each in extra]
    optional += [each for name in purposes for each in manifests.groups.get(name, [])]
    optional = [each for each in optional if not _is_tool(each)]
    found = set()
    for requirement in manifests.expanded([*manifests.required, *files.requirements, *optional]):
        name = name_of(requirement)
        is_plain = not _RUNNERS.fullmatch(name) and not re.search(r"[@/]|\.(whl|zip|tar|tgz)\b", requirement)
        if name:
            found.add(Dependency(name, " ".join(requirement.split()), is_plain=is_plain))
    return found


def add(before: Project, after: Project, new: Sequence[Dependency], *, trusted: bool) -> Recipe:
    """Work out how to install more packages into a start. Unless they are `trusted`, only wheels are taken."""
    own_name = PythonManifests(before).name
    manifests = PythonManifests(after)
    wanted = [_pinned(each.wanted, manifests) for each in new if each.name != own_name]
    if not wanted:
        return Recipe()
    if not trusted:
        wanted = ["--only-binary", ":all:", *wanted]
    return Recipe(install=(step("add_python_packages", own_name, *wanted),))


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those in some files."""
    tests = [path for path in project.source if _TEST_FILE.search(path) and not _NOT_RUN.search(path)]
    if not tests:
        return None
    chosen = [path for path in files if path in tests]
    whole = "python3 -m pytest -q --continue-on-collection-errors"
    if not _uses_pytest(project, tests):
        if "manage.py" in project.source:
            whole = "python3 manage.py test -v 2"
            chosen = [path.removesuffix(".py").replace("/", ".") for path in chosen]
        elif all(_is_discovered(project, path) for path in tests):
            whole = "python3 -m unittest -v"
    return TestCommands(whole, f"{whole} {shlex.join(chosen)}".strip())


def _uses_pytest(project: Project, tests: Sequence[str]) -> bool:
    settings = [*_SETTINGS, *PythonManifests(project).requirements_files()]
    if project.named("conftest.py") or any("pytest" in project.text(path) for path in settings):
        return True
    return any(re.search(r"pytest|^(async )?def test|^class Test\w*:", project.text(path), re.M) for path in tests)


def _is_discovered(project: Project, path: str) -> bool:
    """Whether unittest finds a file by itself, which it does only in packages."""
    *folders, name = path.split("/")
    markers = ["/".join([*folders[: depth + 1], "__init__.py"]) for depth in range(len(folders))]
    return name.startswith("test") and all(marker in project.source for marker in markers)
