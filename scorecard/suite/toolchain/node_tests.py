"""The commands that run a Node project's tests, read from its scripts.

A `test` script often lints and measures coverage too, and either could fail a right answer. So only the call of the
runner is taken from it, with any build that comes before.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import pairwise, takewhile

from scorecard.records import Json
from scorecard.suite.toolchain.node import KINDS, manager_of, packages_of
from scorecard.suite.toolchain.project import Project, TestCommands, in_folder, one_after_another, table

_SCRIPT = r"\.[cm]?[jt]sx?$"
_NAMED_AS_TEST = re.compile(rf"([._-](test|spec)|(^|/)test(-[^/]*)?){_SCRIPT}")
_AMONG_TESTS = re.compile(rf"(^|/)(tests?|__tests__|spec)/.*{_SCRIPT}")
_NOT_RUN = re.compile(r"(^|/)_*(fixtures?|helpers?|support|mocks?|(test-?)?utils?|setup|common)_*[./]|\.d\.ts$")
_RUNNERS = ("vitest", "jest", "mocha", "ava", "jasmine", "tap", "tape", "uvu")
_CALLS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun) (?:(?:-s|--silent) )?(?:run(?:-script)? )?(?:-s )?([\w:.-]+)")
_BUILDS = re.compile(r"\b(build|compile|bundle|tsup|unbuild|rollup|babel|tsdown|esbuild)\b|\btsc\b(?!.*--noEmit)")
_CLEANS = re.compile(r"(npx )?(rimraf|rm|del|del-cli|premove|shx rm) ")
_TAKES_A_PATH = re.compile(
    r"-[rc]|--(require|config|import|(experimental-)?loader|file|root|rootDir|dir|ignore|exclude)"
)
_LEFT_OUT = re.compile(r"--(coverage.*|watch.*|bail(=.*)?|experimental-test-coverage)|-b")


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those in some files."""
    packages = packages_of(project)
    tests = _tests_among(list(project.source))
    chosen = [path for path in _tests_among([_tested_by(path) for path in files]) if path in project.source]
    manager = manager_of(project).name
    runners = {folder: _runner(package, packages[""]) for folder, package in packages.items()}

    def run(paths: Sequence[str], *, only_these: bool) -> str:
        by_folder: dict[str, list[str]] = {}
        for path in paths:
            holders = [folder for folder in packages if runners[folder] and path.startswith(f"{folder}/")]
            by_folder.setdefault(max(holders, key=len, default=""), []).append(path)
        if runners[""] and not only_these:
            by_folder = {"": list(paths)}
        calls = []
        for folder, inside in by_folder.items():
            names = [posixpath.relpath(path, folder or ".") for path in inside]
            if words := runners[folder]:
                if only_these:
                    words = _with_files(words, names, project, folder)
                calls.append(in_folder(folder, " ".join(words)))
            elif len(packages) == 1 and _has_test_script(packages[""]):
                return f"{manager} run test"
            elif not any(runners.values()) or only_these:
                calls.append(f"node --test {shlex.join(names)}")
        builds = _builds(project, packages, list(by_folder), tests)
        if builds and len(calls) > 1:
            return " && ".join([*builds, f"({one_after_another(calls)})"])
        return " && ".join([*builds, one_after_another(calls or [f"{manager} run test"])])

    if not tests and not _has_test_script(packages[""]):
        return None
    whole = run(tests, only_these=False)
    if not chosen:
        return TestCommands(whole, whole)
    return TestCommands(whole, run(chosen, only_these=True))


def _tested_by(path: str) -> str:
    """The test that a snapshot belongs to. Any other file stands for itself."""
    return re.sub(r"(?:__snapshots__/)?([^/]+)\.(?:snap|snapshot)$", r"\1", path)


def _tests_among(paths: Sequence[str]) -> list[str]:
    named = [path for path in paths if _NAMED_AS_TEST.search(path) and not re.search(r"fixtures?_*/", path)]
    if any(".test." in path or ".spec." in path for path in named):
        named = [path for path in named if not re.search(r"(^|/)test-[^/.]*\.\w+$", path)]
    others = [path for path in paths if _AMONG_TESTS.search(path) and not _NOT_RUN.search(path)]
    return list(dict.fromkeys(named + others))


def _has_test_script(package: Json) -> bool:
    script = str(table(package, "scripts").get("test", ""))
    return bool(script) and "no test specified" not in script


def _parts(package: Json, name: str, above: tuple[str, ...] = ()) -> list[str]:
    """A script's commands in order, with those of the scripts that it calls. A call of a build stays a call."""
    scripts = table(package, "scripts")
    if name in above or len(above) > 4:
        return []
    parts = []
    for part in re.split(r"&&|;", str(scripts.get(name, "")))[:12]:
        called = _CALLS_SCRIPT.fullmatch(part.strip())
        if called and called[1] in scripts and not _BUILDS.search(called[1]):
            parts += _parts(package, called[1], (*above, name))
        elif part.strip():
            parts.append(part.strip())
    return parts


def _runner(package: Json, top: Json) -> list[str]:
    """The words of the command that runs a package's tests, still quoted, or none if it is not known."""
    for name in ("test", "test:unit"):
        for part in _parts(package, name):
            if words := _runner_in(part):
                return words
    if package is top and _has_test_script(top):
        return []
    for runner in _RUNNERS[:3]:
        if any(runner in table(package, kind) for kind in KINDS):
            return _runner_in(runner)
    return []


def _runner_in(command: str) -> list[str]:
    words = re.findall(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""", command)
    for index, word in enumerate(words):
        variables = [each for each in words[:index] if re.match(r"[A-Z_]+=", each)]
        rest = [each for each in words[index + 1 :] if not _LEFT_OUT.fullmatch(each)]
        if word == "node" and any(each == "--test" or "jest" in each for each in rest):
            return [*variables, word, *rest]
        if word == "tsx" and "--test" in rest:
            return [*variables, "npx", word, *rest]
        if word == "bun" and rest[:1] == ["test"]:
            return [*variables, word, *rest]
        if word == "vitest":
            return [*variables, "npx", "vitest", "run", *(each for each in rest if each not in ("run", "--run"))]
        if word.lstrip("_") in _RUNNERS:
            return [*variables, "npx", word.lstrip("_"), *rest]
    return []


def _with_files(words: list[str], names: Sequence[str], project: Project, folder: str) -> list[str]:
    """The runner's command with some files in place of those that it names, if they are among those."""
    kept, named = words[:1], []
    for before, word in pairwise(words):
        path = posixpath.normpath(posixpath.join(folder, word.strip("'\"")))
        is_path = "*" in word or any(each == path or each.startswith(f"{path}/") for each in project.source)
        if word.startswith("-") or not is_path or _TAKES_A_PATH.fullmatch(before) or before == "bun":
            kept.append(word)
        else:
            named.append(path)
    if named:
        names = [name for name in names if any(_covers(each, posixpath.join(folder, name)) for each in named)]
    if not names:
        return words
    return kept + [shlex.quote(name) for name in names]


def _covers(glob: str, path: str) -> bool:
    """Whether a runner that is given a glob or a folder may run a file. Alternatives in it match anything."""
    loose = re.sub(r"\*\*/|\{.*\}|[@+?!]?\(.*\)", "*", glob)
    return fnmatch(path, loose) or fnmatch(path, f"{loose}/*")


def _builds(project: Project, packages: dict[str, Json], folders: Sequence[str], tests: Sequence[str]) -> list[str]:
    """The commands that must run before the tests. They are part of the check, since the agent changes the source."""
    manager = manager_of(project).name
    builds = []
    for folder in dict.fromkeys(["", *folders]):
        package = packages[folder]
        # What follows the runner, such as a check of types, is nothing that the tests need.
        earlier = takewhile(lambda part: not _runner_in(part), _parts(package, "test"))
        parts = [part for part in (*_parts(package, "pretest"), *earlier) if _is_build(part)]
        if all(map(_CLEANS.match, parts)):
            continue
        for part in parts:
            if not re.match(r"(npm|pnpm|yarn|bun|node|npx|rm|make|sh|bash) |[A-Z_]+=|\./", part):
                part = f"npx {part}"
            builds.append(in_folder(folder, part))
    if builds:
        return builds
    needed = {name for package in packages.values() for kind in KINDS for name in table(package, kind)}
    unbuilt = []
    for folder, package in packages.items():
        entry = re.search(r"\b(dist|build|lib|out)/", str([package.get("main"), package.get("exports")]))
        if not entry or "build" not in table(package, "scripts"):
            continue
        is_missing = not any(path.startswith(posixpath.join(folder, entry[0])) for path in project.source)
        imports_it = re.compile(rf"""['"](\.\./?|[./]+/{entry[1]}(/[^'"]*)?)['"]""")
        is_used = str(package.get("name")) in needed or any(imports_it.search(project.text(path)) for path in tests)
        if is_missing and is_used:
            unbuilt.append(folder)
    if unbuilt and "build" in table(packages[""], "scripts"):
        return [f"{manager} run build"]
    return [in_folder(folder, f"{manager} run build") for folder in unbuilt]


def _is_build(part: str) -> bool:
    """Whether one of a script's commands builds. `tsconfig.test.json` and `NODE_ENV=test` do not make it a test."""
    return bool(_BUILDS.search(part)) and not _runner_in(part) and not re.search(r" test(?![\w./-])|lint", part)
