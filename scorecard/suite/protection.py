"""Which files judge a task that does not list them itself, and which of them its solution changes."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from itertools import chain
from pathlib import PurePosixPath

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.files.patches import apply_patch
from scorecard.protocols import Store
from scorecard.records import Task, Tree
from scorecard.suite import defaults

# By the name of a linter, formatter or type checker: the files that can turn its findings off.
TOOL_CONFIG = {
    "ruff": ("ruff.toml", ".ruff.toml", ".ignore", ".gitignore"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "flake8": (".flake8",),
    "pycodestyle": (".pycodestyle",),
    "pylint": ("pylintrc", ".pylintrc", "pylintrc.toml", ".pylintrc.toml"),
    "pyright": ("pyrightconfig.json",),
    "isort": (".isort.cfg",),
    "bandit": (".bandit",),
    "coverage": (".coveragerc", ".coveragerc.toml"),
    "cov": (".coveragerc", ".coveragerc.toml"),
    "pre-commit": (".pre-commit-config.yaml",),
    "eslint": ("eslint.config.*", ".eslintrc*", ".eslintignore", "eslint-suppressions.json"),
    "prettier": ("prettier.config.*", ".prettierrc*", ".prettierignore"),
    "biome": ("biome.json", "biome.jsonc"),
    "oxlint": (".oxlintrc.json",),
    "stylelint": ("stylelint.config.*", ".stylelintrc*", ".stylelintignore"),
    "tsc": ("tsconfig*.json",),
    "clippy": ("clippy.toml", ".clippy.toml"),
    "fmt": ("rustfmt.toml", ".rustfmt.toml"),
    "rustfmt": ("rustfmt.toml", ".rustfmt.toml"),
    "golangci-lint": (".golangci.*",),
    "staticcheck": ("staticcheck.conf",),
    "rubocop": (".rubocop*",),
    "phpstan": ("phpstan*.neon*",),
    "phpcs": ("phpcs.xml*", ".phpcs.xml*"),
    "shellcheck": (".shellcheckrc", "shellcheckrc"),
    "yamllint": (".yamllint*",),
    "markdownlint": (".markdownlint*",),
    "clang-tidy": (".clang-tidy",),
    "clang-format": (".clang-format", ".clang-format-ignore"),
}
# These judge only where a makefile includes them. Its other includes, such as `main.d`, are what a build writes.
_MAKEFILE_PARTS = ("*.mk", "*.mak", "*.make", "Makefile.*", "makefile.*")
_ALL_CONFIG = (*defaults.RUNNER_CONFIG, *_MAKEFILE_PARTS, *chain.from_iterable(TOOL_CONFIG.values()))
# A file with such a name is as often part of the product as a script that runs its tests.
_DOUBTFUL = ("check.*",)
_SCRIPTS = ("*.sh", "*.bash", "check.*", "lint.*", "run_tests.*", "run-tests.*")
_RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile",)}
_RECIPE = re.compile(r"(?m)^([\w./-]+) *[:?+]?[:=](.*(?:\n[ \t].*)*)")
_INCLUDE = re.compile(r"(?m)^ *[-s]?include[ \t]+([^#\n]*)")
_WHOLE_FILES = {"tox": "tox.ini", "nox": "noxfile.py", "pre-commit": ".pre-commit-config.yaml", "rake": "Rakefile"}
_NODE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_ASSERTION = re.compile(r"\bassert\b|\bexpect\(")
_LARGEST_SCRIPT = 1 << 20


def is_configuration(path: str) -> bool:
    """Whether a file configures a test runner or another tool that a check may run."""
    return tree.matcher(_ALL_CONFIG)(path)


def named_in(command: str, path: str) -> bool:
    """Whether a command names a file, as a path or as a module."""
    module = str(PurePosixPath(path).with_suffix(""))
    if module not in command and module.replace("/", ".") not in command:
        return False
    words = _paths_in(command)
    return path in words or (module != "test" and not words.isdisjoint((module, module.replace("/", "."))))


def reached_by(verify: str, guard: str | None, files: Tree, store: Store) -> str:
    """The text of the checks, and of the scripts, make targets and package scripts that they call."""
    text = f"{verify}\n{guard or ''}"
    seen: set[str] = set()
    while called := {part for part in _called(text, files, store) if part not in seen}:
        seen |= called
        text = "\n".join([text, *sorted(called)])
    return text


def default_protect(verify: str, guard: str | None, files: Tree, store: Store) -> tuple[str, ...]:
    """The usual globs, with the configuration of each tool that the checks run, and without the product's own files."""
    commands = reached_by(verify, guard, files, store)
    words = {*re.findall(r"\w+", commands), *re.findall(r"\w[\w-]*", commands)}
    tools = [glob for tool, globs in TOOL_CONFIG.items() if tool in words for glob in globs]
    if "make" in words:
        tools += _included_by_make(files, store)
    is_doubtful = tree.matcher(_DOUBTFUL)
    is_sure = tree.matcher(tuple(glob for glob in defaults.DEFAULT_PROTECT if glob not in _DOUBTFUL))
    doubtful = [path for path in files if "check." in path and is_doubtful(path) and not is_sure(path)]
    product = [path for path in doubtful if not _judges(path, commands, files, store)]
    taken_back = [f"!{tree.exact_glob(path)}" for path in product]
    return (*defaults.DEFAULT_PROTECT, *dict.fromkeys(tools), *taken_back)


def exempted_by_solution(task: Task, store: Store) -> list[str]:
    """The protected paths that the solution changes, and that an agent may therefore change too.

    What a script changes is not known until it runs, so its own digest stands for its paths.
    """
    solution = task.solution
    if solution is None or solution.kind == "text" or not task.protect:
        return []
    source = tree.load(task.source, store)
    solved = None
    if solution.kind == "folder":
        solved = tree.apply(source, tree.load(solution.ref, store))
    elif solution.kind == "patch":
        with suppress(SuiteError):  # it may change what `setup` writes; the proof refuses one that is broken
            solved = apply_patch(source, store.read(solution.ref), store)
    if solved is None:
        return [f"whatever the {solution.kind} {solution.ref[:16]} changes"]
    is_protected, hidden = tree.matcher(task.protect), tree.load(task.hidden, store)
    changes = tree.compare(source, solved)
    files = [path for path, entry in changes.items() if (entry or source[path]).kind != "dir"]
    return [path for path in files if is_protected(path) and path not in hidden]


def _included_by_make(files: Tree, store: Store) -> list[str]:
    """Globs of the parts that the makefile includes, directly or through each other, whether they exist or not."""
    is_part = tree.matcher(_MAKEFILE_PARTS)
    globs: set[str] = set()
    unread = list(_RECIPE_FILES["make"])
    while unread:
        lines = _INCLUDE.findall("\n".join(_read(path, files, store) for path in unread))
        names = [name for name in " ".join(lines).split() if re.fullmatch(r"[\w./*-]+", name) and is_part(name)]
        found = {f"/{name.removeprefix('./')}" for name in names} - globs
        globs |= found
        unread = list(filter(tree.matcher(tuple(found)), files))
    return sorted(globs)


def _judges(path: str, commands: str, files: Tree, store: Store) -> bool:
    if named_in(commands, path) or path.endswith(".sh"):
        return True
    if PurePosixPath(path).name in _paths_in(commands):  # as in `cd tools && python check.py`
        return True
    return "/" not in path and bool(_ASSERTION.search(_read(path, files, store)))


def _called(text: str, files: Tree, store: Store) -> list[str]:
    """The bodies of what some shell text calls by name."""
    words = _paths_in(text)
    bodies = []
    for path in words & files.keys():
        if tree.matcher(_SCRIPTS)(path) or (not PurePosixPath(path).suffix and files[path].mode & 0o100):
            bodies.append(_read(path, files, store))
    bodies += [_read(path, files, store) for program, path in _WHOLE_FILES.items() if program in words]
    for program, names in _RECIPE_FILES.items():
        if program in words:
            recipes = _RECIPE.findall("\n".join(_read(name, files, store) for name in names))
            bodies += [body for name, body in recipes if name in words]
            if re.search(rf"(?m)\b{program}( +-\S+)* *($|[;&|])", text):
                bodies += [body for name, body in recipes if name.islower() and not name.startswith(".")][:1]
    if words & _NODE_MANAGERS:
        called = set(re.findall(r"[\w:.-]+", text))
        called |= {prefix + name for name in called for prefix in ("pre", "post")}
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            scripts = json.loads(_read("package.json", files, store))["scripts"]
            bodies += [str(body) for name, body in scripts.items() if name in called]
    return bodies


def _paths_in(text: str) -> set[str]:
    return {word.removeprefix("./") for word in re.findall(r"[\w./-]+", text)}


def _read(path: str, files: Tree, store: Store) -> str:
    entry = files.get(path)
    if entry is None or entry.digest is None or entry.size > _LARGEST_SCRIPT:
        return ""
    return store.read(entry.digest).decode("utf-8-sig", "replace")
