"""Ruby, with Bundler."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from scorecard.suite.toolchain.project import Project, Recipe, TestCommands

_TEST_FILE = re.compile(r"test/(.*/)?(test_[^/]*|[^/]*_test)\.rb")
_LOAD_EACH = "ARGV.reject! { |name| name.end_with?('.rb') && (require(File.expand_path(name)) || true) }"


def recipe(project: Project) -> Recipe:
    """Work out how to set a Ruby project up. Gems that the sandbox has already are not fetched."""
    if "Gemfile" not in project.source:
        return Recipe()
    specifications = [path for path in project.source if path.endswith(".gemspec")]
    install = "bundle install --local || bundle install"
    needs_gems = any(re.search(r"add_(runtime_)?dependency", project.text(path)) for path in specifications)
    if specifications and not needs_gems and not _needs_bundler(project):
        install += " || true"  # its tests may need no more than what comes with Ruby
    # A gemspec is a program, and most read the project's version from this file.
    paths = ["Gemfile", "Gemfile.lock", ".ruby-version", *specifications, *project.named("version.rb")]
    variables = {"GEM_PATH": "${GEM_HOME:-}:${GEM_PATH:-}:", "GEM_HOME": "$HOME/.gem"}
    return Recipe(install=(install,), manifests=project.entries(paths), variables=variables)


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those in some files."""
    bundler = ""
    if _needs_bundler(project):
        bundler = "bundle exec "
    if any(path.endswith("_spec.rb") for path in project.source):
        chosen = [path for path in files if path.endswith("_spec.rb")]
        return TestCommands(f"{bundler}rspec", f"{bundler}rspec {shlex.join(chosen)}".strip())
    tests = [path for path in project.source if _TEST_FILE.fullmatch(path) and not path.endswith("helper.rb")]
    if not tests:
        return None
    helper = ""
    if "test/lib/helper.rb" in project.source:
        helper = " -rhelper"
    run = f'{bundler}ruby -Ilib -Itest -Itest/lib{helper} -e "{_LOAD_EACH}" -- -v'
    whole = f"{run} $(find test -name 'test_*.rb' -o -name '*_test.rb' | sort)"
    if chosen := [path for path in files if path in tests]:
        return TestCommands(whole, f"{run} {shlex.join(chosen)}")
    return TestCommands(whole, whole)


def _needs_bundler(project: Project) -> bool:
    return "Gemfile" in project.source and ("Gemfile.lock" in project.source or "rspec" in project.text("Gemfile"))
