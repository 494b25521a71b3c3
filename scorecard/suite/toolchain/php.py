"""PHP, with Composer."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from scorecard.suite.toolchain.project import Project, Recipe, TestCommands, one_after_another, table


def recipe(project: Project) -> Recipe:
    """Work out how to set a PHP project up. The autoloader lists the project's classes, so each task makes its own."""
    if "composer.json" not in project.source or "vendor/autoload.php" in project.source:
        return Recipe()
    return Recipe(
        install=("composer install --no-interaction --no-progress --no-scripts --no-autoloader",),
        manifests=project.entries(["composer.json", "composer.lock"]),
        build=("composer dump-autoload --no-interaction",),
        variables={"COMPOSER_HOME": "$HOME/.composer", "COMPOSER_ALLOW_SUPERUSER": "1"},
    )


def commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and those in some files."""
    if not any(path.endswith("Test.php") for path in project.source):
        return None
    for_tests = table(project.data("composer.json"), "require-dev")
    program = "phpunit"
    if "pestphp/pest" in for_tests:
        program = "vendor/bin/pest"
    elif "phpunit/phpunit" in for_tests:
        program = "vendor/bin/phpunit"
    has_settings = project.entries(["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"])
    whole = program
    if not has_settings:
        whole += " tests"
    near = [f"{program} {shlex.quote(path)}" for path in files if path.endswith("Test.php")]
    return TestCommands(whole, one_after_another(near or [whole]))
