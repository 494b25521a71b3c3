"""What part a changed file plays, going by its name."""

from __future__ import annotations

from scorecard.files import tree
from scorecard.suite import defaults

# These names are worth protecting from an agent, but may be the product's, and no hidden file may hold the fix.
_DOUBTFUL = ("check.*", "test_*")
_TESTS = (
    *(glob for glob in defaults.TESTS if glob not in _DOUBTFUL),
    *("check.sh", "test_*.py", "test_*.rb", "test_*.sh", "test_*.[jt]s", "test_*.c", "test_*.cpp", "test_*/"),
    *("conftest.py", "/spec/", "__mocks__/", "__fixtures__/"),
)
_CHANGELOGS = (
    *("CHANGES*", "Changes*", "CHANGELOG*", "Changelog*", "ChangeLog*", "changelog.md", "changelog.rst"),
    *("HISTORY*", "History.*", "NEWS*", ".changeset/", "changelog.d/", "newsfragments/", "!*.py", "!*.[jt]s", "!*.rb"),
)
_NOT_SOURCE = (
    *("*.md", "*.mdx", "*.rst", "*.adoc", "*.rdoc", "/docs/", "/doc/", "examples/", "_examples/", "/example/"),
    *("/bench*/", "LICENSE*", "AUTHORS*", "CONTRIBUTORS*", "README*", ".*", "*.png", "*.gif", "*.jpg", "*.svg"),
    *("*.lock", "*-lock.*", "go.sum", "requirements*.txt", "requirements/", "setup.py", "*.gemspec", "Gemfile"),
    *("tsconfig*.json", "pom.xml", "build.gradle*", "MANIFEST.in"),
)


def is_test(path: str) -> bool:
    """Return whether a file is a test, or something that only tests use."""
    return tree.matcher(_TESTS)(path)


def is_changelog(path: str) -> bool:
    return tree.matcher(_CHANGELOGS)(path)


def is_source(path: str) -> bool:
    """Return whether a file is part of the product: not a test, a document, a manifest or a tool's settings."""
    if is_test(path) or is_changelog(path):
        return False
    return not tree.matcher((*_NOT_SOURCE, *defaults.RUNNER_CONFIG))(path)
