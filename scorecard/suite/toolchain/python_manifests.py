"""What a Python project declares, from whichever of the many files it uses. None of its code is run."""

from __future__ import annotations

import ast
import configparser
import posixpath
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from scorecard.records import Json
from scorecard.suite.toolchain.project import Project, table, tables, texts

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:$|[(<>=!~;@])")
_OWN_FOLDER = re.compile(r"(?:(?:-e|--editable)[ =]*)?[\"']?(?:file:)?\./?(?:\[([^\]]*)\])?[\"']?")
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[ =]*(\S+)")
_REQUIREMENTS_FILE = re.compile(
    r"requirements(?:[-_./](?P<after>[\w-]+))?\.txt|(?P<before>[a-z]+)[-_/]requirements\.txt"
)
_ALWAYS_NEEDED = ("", "base", "common", "main")


def normal(name: str) -> str:
    """Spell a package's name as the index does."""
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    """Give the package that a requirement names, or '' for an option, a path or an address."""
    if found := _REQUIREMENT.match(requirement):
        return normal(found[1])
    return ""


@dataclass
class RequirementsFiles:
    """Some requirements files, with those that they include."""

    texts: dict[str, str] = field(default_factory=dict)  # without the lines that name the project itself
    requirements: list[str] = field(default_factory=list)
    own: list[str] = field(default_factory=list)  # the lines that were taken out, as requirements


class PythonManifests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.pyproject = project.data("pyproject.toml")
        self.name = ""
        self.required: list[str] = []
        self.extras: dict[str, list[str]] = {}
        self.groups: dict[str, list[str]] = {}
        self._read_setup_py()
        self._read_setup_cfg()
        self._read_poetry()
        self._read_pyproject()
        self._read_pipfile()

    def is_own(self, requirement: str) -> bool:
        """Whether a requirement names the project itself."""
        return bool(self.name) and name_of(requirement) == self.name

    def expanded(self, requirements: Iterable[str]) -> list[str]:
        """Replace each requirement that names the project itself with the contents of the extras that it asks for."""
        pending, seen, found = list(requirements), set(), []
        for requirement in pending:
            if requirement in seen:
                continue
            seen.add(requirement)
            named = _REQUIREMENT.match(requirement)
            if named and self.is_own(requirement):
                for extra in (named[2] or "").split(","):
                    pending += self.extras.get(normal(extra.strip()), [])
            else:
                found.append(requirement)
        return found

    def requirements_files(self) -> dict[str, str]:
        """Map each requirements file to what it is for, such as `test`. Those that are always needed have ''."""
        purposes = {}
        for path in self._project.source:
            found = _REQUIREMENTS_FILE.fullmatch(path)
            if found and re.search(r"^[ \t]*[^#\s]", self._project.text(path), re.MULTILINE):
                purpose = found["after"] or found["before"] or ""
                if purpose in _ALWAYS_NEEDED:
                    purpose = ""
                purposes[path] = purpose
        return purposes

    def read_files(self, paths: Iterable[str]) -> RequirementsFiles:
        """Read requirements files, following `-r` and `-c`."""
        files = RequirementsFiles()
        pending = [(path, False) for path in paths]
        for path, only_constrains in pending:
            if path in files.texts or path not in self._project.source:
                continue
            kept = []
            for line in self._project.text(path).replace("\\\n", " ").split("\n"):
                line = re.sub(r"(^|\s)#.*", "", line).strip()
                if own_folder := _OWN_FOLDER.fullmatch(line):
                    self.name = self.name or "this-project"
                    line = f"{self.name}[{own_folder[1] or ''}]"
                if self.is_own(line):
                    files.own.append(line)
                    continue
                if included := _INCLUDE.fullmatch(line):
                    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[2]))
                    pending.append((target, included[1] in ("-c", "--constraint")))
                elif name_of(line) and not only_constrains:
                    files.requirements.append(re.split(r"\s+--", line)[0])
                if line:
                    kept.append(f"{line}\n")
            files.texts[path] = "".join(kept)
        return files

    def locked(self) -> dict[str, str]:
        """Map each package to the version that a lock file pins, where it pins just one."""
        versions: dict[str, set[str]] = {}
        for lock in ("uv.lock", "poetry.lock", "pdm.lock"):
            for package in tables(self._project.data(lock).get("package")):
                source = table(package, "source")
                is_from_index = not source or "registry" in source or source.get("type") == "legacy"
                if is_from_index and "version" in package:
                    versions.setdefault(normal(str(package.get("name"))), set()).add(str(package["version"]))
        pipenv = self._project.data("Pipfile.lock")
        for name, package in (table(pipenv, "develop") | table(pipenv, "default")).items():
            if version := table(package).get("version"):
                versions.setdefault(normal(name), set()).add(str(version).lstrip("="))
        return {name: min(found) for name, found in versions.items() if len(found) == 1}

    def workspace(self) -> list[str]:
        """List the folders that uv.lock installs from the source, with '.' for the project itself."""
        sources = [table(each, "source") for each in tables(self._project.data("uv.lock").get("package"))]
        return [str(source[kind]) for source in sources for kind in ("editable", "directory") if kind in source]

    def _add(self, sets: dict[str, list[str]], name: str, requirements: list[str]) -> None:
        sets.setdefault(normal(name), []).extend(requirements)

    def _read_pyproject(self) -> None:
        about = table(self.pyproject, "project")
        self.name = normal(str(about.get("name", self.name)))
        self.required += texts(about.get("dependencies"))
        for name, requirements in table(about, "optional-dependencies").items():
            self._add(self.extras, name, texts(requirements))
        groups = {normal(name): each for name, each in table(self.pyproject, "dependency-groups").items()}
        for name in groups:
            included = [name]
            for each in included:
                self._add(self.groups, name, texts(groups.get(each)))
                others = {normal(str(entry.get("include-group"))) for entry in tables(groups.get(each))}
                included += sorted(others - set(included))
        tool = table(self.pyproject, "tool")
        for manager in ("uv", "rye"):
            if requirements := texts(table(tool, manager).get("dev-dependencies")):
                self._add(self.groups, "dev", requirements)
        for name, requirements in table(tool, "pdm", "dev-dependencies").items():
            self._add(self.groups, name, texts(requirements))
        for name, settings in table(tool, "hatch", "envs").items():
            requirements = texts(table(settings).get("dependencies")) + texts(table(settings).get("extra-dependencies"))
            self._add(self.groups, {"default": "dev", "hatch-test": "test"}.get(name, name), requirements)

    def _read_poetry(self) -> None:
        poetry = table(self.pyproject, "tool", "poetry")
        self.name = normal(str(poetry.get("name", self.name)))
        main = table(poetry, "dependencies")
        self.required += _from_poetry({name: each for name, each in main.items() if not table(each).get("optional")})
        for extra, names in table(poetry, "extras").items():
            wanted = set(map(normal, texts(names)))
            self._add(self.extras, extra, _from_poetry({name: main[name] for name in main if normal(name) in wanted}))
        if "dev-dependencies" in poetry:
            self._add(self.groups, "dev", _from_poetry(table(poetry, "dev-dependencies")))
        for name, group in table(poetry, "group").items():
            self._add(self.groups, name, _from_poetry(table(group, "dependencies")))

    def _read_pipfile(self) -> None:
        if pipfile := self._project.data("Pipfile"):
            self.required += _from_poetry(table(pipfile, "packages"))
            self._add(self.groups, "dev", _from_poetry(table(pipfile, "dev-packages")))

    def _read_setup_cfg(self) -> None:
        settings = _ini(self._project.text("setup.cfg"))
        self.name = normal(settings.get("metadata", "name", fallback=self.name))
        self.required += _lines(settings.get("options", "install_requires", fallback=""))
        if settings.has_section("options.extras_require"):
            for name, value in settings.items("options.extras_require"):
                self._add(self.extras, name, _lines(value))
        if for_tox := _lines(_ini(self._project.text("tox.ini")).get("testenv", "deps", fallback="")):
            self._add(self.groups, "tox", for_tox)

    def _read_setup_py(self) -> None:
        arguments = _literal_arguments(self._project.text("setup.py"))
        self.name = normal(str(arguments.get("name", "")))
        self.required += texts(arguments.get("install_requires"))
        for name, requirements in table(arguments, "extras_require").items():
            self._add(self.extras, str(name), texts(requirements))
        if for_tests := texts(arguments.get("tests_require")):
            self._add(self.groups, "test", for_tests)


def _ini(text: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):
        return configparser.RawConfigParser()
    return parser


def _lines(value: str) -> list[str]:
    return [line.strip() for line in value.split("\n") if name_of(line)]


def _literal_arguments(script: str) -> Json:
    """The arguments of `setup(...)` that are written out, there or in a variable above it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(script)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    variables = {
        target.id: statement.value
        for statement in module.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }
    arguments = {}
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and getattr(call.func, "id", getattr(call.func, "attr", "")) == "setup":
            for keyword in call.keywords:
                value = variables.get(getattr(keyword.value, "id", ""), keyword.value)
                with suppress(ValueError, TypeError):
                    arguments[keyword.arg or ""] = ast.literal_eval(value)
    return arguments


def _from_poetry(dependencies: Json) -> list[str]:
    """Write Poetry's or Pipenv's tables as ordinary requirements. One from a folder of the source is left out."""
    requirements = []
    for name, written in dependencies.items():
        if name == "python" or "path" in table(written):
            continue
        details = table(written)
        if isinstance(written, str):
            details = {"version": written}
        requirement = name
        if extras := texts(details.get("extras")):
            requirement += f"[{','.join(extras)}]"
        if "git" in details:
            revision = details.get("rev") or details.get("tag") or details.get("branch") or details.get("ref") or "HEAD"
            requirement += f" @ git+{details['git']}@{revision} "
        else:
            requirement += ",".join(_bounds(str(details.get("version", ""))))
        markers = [
            re.sub(r"(\W+)(.*)", r"python_version \1 '\2'", bound) for bound in _bounds(str(details.get("python", "")))
        ]
        if "markers" in details:
            markers.append(f"({details['markers']})")
        if markers:
            requirement += f"; {' and '.join(markers)}"
        requirements.append(requirement.strip())
    return requirements


def _bounds(constraint: str) -> list[str]:
    """Turn a constraint such as `^1.2` into bounds such as `>=1.2` and `<2`. Alternatives give no bound."""
    if "|" in constraint:
        return []
    bounds = []
    for sign, version in re.findall(r"([<>=!~^]*)\s*(\d[\w.*+!-]*)", constraint):
        if sign in ("", "="):
            sign = "=="
        if sign not in ("^", "~"):
            bounds.append(sign + version)
            continue
        numbers = [int(part) for part in re.findall(r"(?:^|\.)(\d{1,18})", version)]
        last = len(numbers) - 1
        place = min(1, last)
        if sign == "^":
            place = next((index for index, number in enumerate(numbers) if number), last)
        above = [*numbers[:place], numbers[place] + 1]
        bounds += [f">={version}", "<" + ".".join(map(str, above))]
    return bounds
