"""Java, with Maven or Gradle."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from scorecard.suite.toolchain.project import Project, Recipe, TestCommands, step

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_TEST_CLASS = re.compile(r"(^|/)src/test/.*/(Test[^/]*|[^/]*(Tests?|TestCase|Spec))\.(java|kt|groovy|scala)$")


def maven_recipe(project: Project) -> Recipe:
    """Work out how to set a Maven project up."""
    if "pom.xml" not in project.source:
        return Recipe()
    maven = _program(project, "mvnw", "mvn")
    paths = [*project.named("pom.xml"), "mvnw", *(path for path in project.source if path.startswith(".mvn/"))]
    # Maven fetches some plugins only as the tests run, so they are run once, in a copy.
    return Recipe(
        manifests=project.entries(paths),
        warm=(f"{maven} -B -q dependency:go-offline",),
        build=(f"in_a_copy {maven} -B -q --fail-never test",),
    )


def gradle_recipe(project: Project) -> Recipe:
    """Work out how to set a Gradle project up. Its build files are programs, so they need the whole source."""
    if not project.entries(GRADLE_FILES):
        return Recipe()
    gradle = _program(project, "gradlew", "gradle")
    return Recipe(
        build=(f"in_a_copy {gradle} --no-daemon --continue test || true",),
        variables={"GRADLE_USER_HOME": "$HOME/.gradle"},
    )


def maven_commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and the classes in some files."""
    if "pom.xml" not in project.source:
        return None
    whole = f"{_program(project, 'mvnw', 'mvn')} -B --offline --fail-at-end test"
    if classes := _classes(files):
        chosen = step(f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false")
        return TestCommands(whole, f"{whole} {chosen}")
    return TestCommands(whole, whole)


def gradle_commands(project: Project, files: Sequence[str]) -> TestCommands | None:
    """Work out the commands that run the tests, all of them and the classes in some files."""
    if not project.entries(GRADLE_FILES):
        return None
    gradle = f"{_program(project, 'gradlew', 'gradle')} --offline --no-daemon --continue"
    by_module: dict[str, list[str]] = {}
    for path in files:
        for name in _classes([path]):
            module = path.partition("src/test/")[0]
            by_module.setdefault(f":{module.replace('/', ':')}test", []).extend(["--tests", name])
    near = " ".join(step(task, *options) for task, options in by_module.items())
    return TestCommands(f"{gradle} test", f"{gradle} {near or 'test'}")


def _program(project: Project, wrapper: str, installed: str) -> str:
    if wrapper in project.source:
        return f"sh ./{wrapper}"
    return installed


def _classes(files: Sequence[str]) -> list[str]:
    return [posixpath.splitext(posixpath.basename(path))[0] for path in files if _TEST_CLASS.search(path)]
