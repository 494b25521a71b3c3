"""The names that Java, Ruby and PHP projects give their tests and their runners' configuration."""

import pytest

from scorecard.files import tree
from scorecard.suite import DEFAULT_PROTECT, RUNNER_CONFIG


@pytest.mark.parametrize(
    "path",
    ["core/src/test/java/SumsTest.java", "core/src/integrationTest/A.kt", "spec/support/db.rb", "src/SumsTest.php"],
)
def test_tests_are_protected(path):
    assert tree.matcher(DEFAULT_PROTECT)(path) and not tree.matcher(RUNNER_CONFIG)(path)


@pytest.mark.parametrize(
    "path", ["core/pom.xml", ".mvn/maven.config", "build.gradle.kts", ".rspec", "spec/spec_helper.rb", "phpunit.xml"]
)
def test_configuration_is_protected(path):
    assert tree.matcher(RUNNER_CONFIG)(path)


@pytest.mark.parametrize("path", ["src/main/java/LoadTest.java", "spec/openapi.yml", "lib/sums.rb", "src/Latest.php"])
def test_the_product_is_not(path):
    assert not tree.matcher(DEFAULT_PROTECT)(path)
