"""Finds the linters, formatters and release tools that a Node project's tests can do without.

They are often most of an install. Wherever there is doubt, all of them stay.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from scorecard.records import Json
from scorecard.suite.toolchain.project import Project, table

_TOOLS = re.compile(
    r"(@[\w.-]+/)?(eslint|tslint|stylelint|prettier|markdownlint|commitlint|typedoc|size-limit)(-.*)?|typescript-eslint"
    r"|@(typescript-eslint|eslint|stylistic|biomejs|changesets|commitlint|semantic-release|release-it|size-limit)/.*"
    r"|@(docusaurus|arethetypeswrong)/.*|standard|standardx|semistandard|neostandard|xo|gts|jshint|oxlint|oxfmt|dprint"
    r"|knip|publint|cspell|tsd|dtslint|standard-version|semantic-release|release-it|release-please|np|bumpp|jsr"
    r"|commitizen|husky|lint-staged|lefthook|simple-git-hooks|coveralls|codecov|nyc|c8|jsdoc|vitepress|docsify-cli"
    r"|serve|start-server-and-test"
)
_OTHER_COMMANDS = ("biome", "changeset", "attw", "docusaurus", "docsify", "cz")  # not named as their packages are
_RUNS_TESTS = re.compile(r"\bnpx (vitest|jest|mocha|ava|jasmine|tape|uvu|tsx)\b|\bnode [^&|;]*(--test|jest)\b")
_CALLS_MANAGER = re.compile(r"\b(?:npm|pnpm|yarn|bun) ([^&|;)]*)")
_CODE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$|(^|/)tsconfig[^/]*\.json$")
_SETTINGS_OF_A_TOOL = re.compile(r"(^|/)(\.[^/]*|(eslint|prettier|stylelint|commitlint|xo|knip)\.config)\.\w+$")
_QUOTED_PACKAGE = re.compile(r"""['"](?:[./]*node_modules/(?:\.bin/)?)?((?:@[\w.-]+/)?[\w.-]+)['"/]""")
_MOST_FILES = 3000


def spare_tools(project: Project, packages: Collection[Json]) -> set[str]:
    """Name the tools among the packages' `devDependencies` that no check runs and no code mentions."""
    if not project.tests_only:
        return set()
    tools = {name for package in packages for name in table(package, "devDependencies") if _TOOLS.fullmatch(name)}
    tools -= {name for package in packages for name in table(package, "dependencies")}
    code = [path for path in project.source if _CODE.search(path) and not _SETTINGS_OF_A_TOOL.search(path)]
    if not tools or len(code) > _MOST_FILES or not _RUNS_TESTS.search(project.commands):
        return set()
    if _words_run(project.commands, packages) & {*tools, *_OTHER_COMMANDS}:
        return set()  # that tool may load any of the others
    for path in code:
        tools.difference_update(_QUOTED_PACKAGE.findall(project.text(path)))
    return tools


def _words_run(commands: str, packages: Collection[Json]) -> set[str]:
    """The words of the commands, and of every script that they or the install may lead to."""
    scripts = [(name, str(text)) for package in packages for name, text in table(package, "scripts").items()]
    called = {"postinstall", "install", *_words(" ".join(_CALLS_MANAGER.findall(commands)))}
    while True:
        # `build` stands for `build:types` too, since a script may call `build:*`.
        texts = [
            text for name, text in scripts if re.sub(r"^(pre|post)(?=.)|:.*", "", name) in called or name in called
        ]
        found = _words(" ".join(texts))
        if found <= called:
            return found | _words(commands)
        called |= found


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", text))
