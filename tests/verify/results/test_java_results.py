"""Maven and Gradle, run for real and offline, with Debian's packages as their repository."""

import subprocess

import pytest
from support.engine import RIG
from support.runners import statuses

pytestmark = pytest.mark.slow
SOURCE = """
    package sums;
    import org.junit.*;
    public class SumsTest {
        @Test public void good() {}
        @Test public void bad() { Assert.fail("sums are off"); }
        @Test @Ignore public void later() {}
    }
"""
PLUGINS = "".join(
    f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    for name, version in [("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3")]
)
POM = f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>sums</artifactId>
    <version>1</version><build><plugins>{PLUGINS}</plugins></build>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    </properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
    <version>4.x</version></dependency></dependencies></project>
"""
BUILD = """
    apply plugin: "java"
    dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
"""
EXPECTED = {"sums.SumsTest.good": "passed", "sums.SumsTest.bad": "failed", "sums.SumsTest.later": "skipped"}


@pytest.fixture(scope="module", autouse=True)
def _java():
    subprocess.run([RIG / "runners", "--java"], stdout=subprocess.DEVNULL, check=True)


def test_maven_and_that_an_old_report_is_not_read(project):
    started = project({"pom.xml": POM, "src/test/java/sums/SumsTest.java": SOURCE})
    started.plain("cp -rL /usr/share/maven-repo ~/jars")
    results = started.check("mvn -q -o -Dmaven.repo.local=$HOME/jars test")
    assert statuses(results) == EXPECTED
    assert results.tests["sums.SumsTest.bad"].message == "sums are off"
    assert started.check("true", source="report").problem


def test_gradle_with_a_module(project):
    files = {"settings.gradle": 'include "core"', "core/build.gradle": BUILD}
    started = project({**files, "core/src/test/java/sums/SumsTest.java": SOURCE})
    results = started.check("gradle --offline --no-daemon --gradle-user-home ~/.gradle test")
    assert statuses(results) == {f"core: {name}": status for name, status in EXPECTED.items()}
