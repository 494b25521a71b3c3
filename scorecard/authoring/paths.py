"""What part a changed file plays, going by its name."""

from __future__ import annotations

from scorecard.files import tree
from scorecard.suite import defaults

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
    return tree.matcher((*defaults.TESTS, "conftest.py", "/spec/", "__mocks__/", "__fixtures__/"))(path)


def is_changelog(path: str) -> bool:
    return tree.matcher(_CHANGELOGS)(path)


def is_source(path: str) -> bool:
    """Return whether a file is part of the product: not a test, a document, a manifest or a tool's settings."""
    if is_test(path) or is_changelog(path):
        return False
    return not tree.matcher((*_NOT_SOURCE, *defaults.RUNNER_CONFIG))(path)
