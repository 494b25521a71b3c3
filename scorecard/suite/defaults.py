"""What a task leaves out and protects unless it says otherwise. None of it counts for a digest."""

from collections.abc import Sequence

from scorecard.files.tree import CARGO_TARGET

LITTER = (
    *(".git", ".hg", ".svn", ".DS_Store", "Thumbs.db", "__pycache__", "*.pyc"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output"),
)
IGNORE = (*LITTER, ".env", ".env.local", ".venv", ".tox", ".nox", "*.egg-info", "node_modules", CARGO_TARGET)

TESTS = (
    *("tests/", "test/", "__tests__/", "*_spec.rb", "__snapshots__/", "testdata/"),
    *("test_*", "*_test.*", "*.test.*", "*.spec.*", "test.*", "tests.*", "check.*", "run_tests.*", "run-tests.*"),
    *("**/src/integrationTest/", "**/src/testFixtures/", "**/src/androidTest/", "*Test.php"),
    *("**/spec/support/", "**/spec/fixtures/", "**/spec/factories/"),
)
RUNNER_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", "setup.cfg"),
    *("pyproject.toml", "sitecustomize.py", "usercustomize.py", "*.pth", "*.dist-info/"),
    # `python -m` looks in the task's folder first, so these would stand in for the runner itself.
    *("/pytest.py", "/pytest/", "/_pytest/", "/unittest.py", "/unittest/"),
    *("package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "node.config.json", ".mocharc*", ".babelrc*"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*", "vite.config.*"),
    *("babel.config.*", "Cargo.toml", "build.rs", ".cargo/", "rust-toolchain", "rust-toolchain.toml"),
    *("go.mod", "go.work", "Makefile", "makefile", "GNUmakefile", "justfile"),
    *("pom.xml", ".mvn/", "mvnw", "junit-platform.properties", "testng.xml", "gradlew", "gradle-wrapper.*"),
    *("*.gradle", "*.gradle.kts", "gradle.properties", "buildSrc/", "**/.config/nextest.toml"),
    *("Gemfile", "*.gemspec", "Rakefile", ".bundle/", ".rspec", ".rspec-local", "spec_helper.rb", "rails_helper.rb"),
    *("composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
)
DEFAULT_PROTECT = (*TESTS, *RUNNER_CONFIG)


def ignore_with(written: Sequence[str]) -> tuple[str, ...]:
    """The defaults and the user's globs, of which `!glob` takes one back."""
    globs = list(IGNORE)
    for glob in written:
        name = glob[1:].strip("/") if glob.startswith("!") else None
        name = CARGO_TARGET if name == "target" else name
        if name in globs:
            globs.remove(name)
        else:
            globs.append(glob)
    return tuple(globs)
