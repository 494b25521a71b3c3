"""cargo, nextest and go, run for real."""

import re

import pytest
from support.runners import kinds, statuses

LIBRARY = """
    /// ```
    /// assert!(true);
    /// ```
    pub fn documented() {}
    #[test] fn good() { println!("chatter"); }
    #[test] fn bad() { assert_eq!(1, 2, "sums are off"); }
    #[test] #[ignore] fn later() {}
    #[test] #[should_panic] fn panics() { panic!() }
"""
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["x", "y"]\nresolver = "2"',
    "x/Cargo.toml": '[package]\nname = "x"\nversion = "0.1.0"\nedition = "2021"',
    "y/Cargo.toml": '[package]\nname = "y"\nversion = "0.1.0"\nedition = "2021"',
    "x/src/lib.rs": LIBRARY,
    "x/tests/api.rs": "#[test] fn good() {}",
    "y/tests/api.rs": "#[test] fn good() {}",
}
GO_TESTS = r"""
    package sums
    import "testing"
    func TestGood(t *testing.T) { t.Log("chatter") }
    func TestLater(t *testing.T) { t.Skip() }
    func TestParts(t *testing.T) {
        t.Run("one part", func(t *testing.T) {})
        t.Run("other", func(t *testing.T) { t.Error(`"sums" <are> & \n off`) })
    }
"""
GO_GOOD = 'package more\nimport "testing"\nfunc TestGood(t *testing.T) {}\n'


def test_cargo_tells_the_tests_of_a_workspace_apart(project):
    started = project(WORKSPACE)
    expected = {
        "x/src/lib.rs::good": "passed",
        "x/src/lib.rs::bad": "failed",
        "x/src/lib.rs::later": "skipped",
        "x/src/lib.rs::panics": "passed",
        "x/tests/api.rs::good": "passed",
        "y/tests/api.rs::good": "passed",
    }
    results = started.check("cargo test -q --offline")
    doc_test = "x doc::x/src/lib.rs - documented (line 2)"
    assert statuses(results) == {**expected, doc_test: "passed"} and kinds(results) == {doc_test: "doc"}
    assert "sums are off" in results.tests["x/src/lib.rs::bad"].message
    assert results.tests["y/tests/api.rs::good"].file == "y/tests/api.rs"
    assert results.output.exit_code == 101 and '"reason"' not in results.output.text()
    assert statuses(started.check("cargo test --tests --no-fail-fast -- --nocapture --test-threads 1")) == expected

    results = started.check("cargo nextest run --offline --retries 1")
    assert statuses(results) == {
        **dict.fromkeys(["x good", "x panics", "x::api good", "y::api good"], "passed"),
        "x bad": "failed",
    }
    assert "sums are off" in results.tests["x bad"].message

    source = "#[test] fn a() {} #[test] fn b() { std::process::exit(0) } #[test] fn c() {}"
    results = started.check(f"echo '{source}' > y/tests/api.rs; cargo test -p y -- --test-threads 1")
    assert (statuses(results), results.unfinished) == ({"y/tests/api.rs::a": "passed"}, ("cargo",))

    source = '#[test] fn leaks() { std::process::Command::new("sleep").arg("600").spawn().unwrap(); }'
    results = started.check(f"echo '{source}' > y/tests/api.rs; cargo test -p y")
    assert (statuses(results), results.output.exit_code) == ({"y/tests/api.rs::leaks": "passed"}, 0)

    results = started.check("echo 'fn f() { absent() }' > y/tests/api.rs; cargo test -p y")
    assert kinds(results) == {"cargo build": "load"} and "absent" in results.tests["cargo build"].message

    for command in ("cargo -V", "cargo test --help", "cargo test -q -p x --test api 2>/dev/null | grep -c ."):
        assert started.check(command).output == started.plain(command)


@pytest.mark.slow  # Go first builds its standard library
def test_go_reports_and_prints_what_it_would_have(project):
    files = {"go.mod": "module example.com/sums\ngo 1.20\n", "a_test.go": GO_TESTS, "more/b_test.go": GO_GOOD}
    started = project({**files, "Makefile": "test:\n\tgo vet ./more && go test ./...\n"})
    results = started.check("make test")
    expected = {
        "example.com/sums.TestGood": "passed",
        "example.com/sums.TestLater": "skipped",
        "example.com/sums.TestParts": "failed",
        "example.com/sums.TestParts/one_part": "passed",
        "example.com/sums.TestParts/other": "failed",
        "example.com/sums/more.TestGood": "passed",
    }
    assert statuses(results) == expected
    assert results.tests["example.com/sums.TestGood"].file == "a_test.go"
    assert results.tests["example.com/sums/more.TestGood"].file == "more/b_test.go"
    assert results.tests["example.com/sums.TestParts/other"].message == r'a_test.go:8: "sums" <are> & \n off'

    def lines(output):
        return output.exit_code, sorted(line.strip() for line in re.sub(r"[\d.]+s", "", output.text()).splitlines())

    for command in ("go test -count=1 ./...", "go test -count=1 -v .", "go list ./...", "go test -list . ./more"):
        assert lines(started.check(command).output) == lines(started.plain(command))
    assert statuses(started.check("go test -json ./... | grep -c Action")) == expected

    results = started.check("echo 'var _ = absent' >> more/b_test.go; go test ./more")
    assert kinds(results) == {"example.com/sums/more": "load"}
    assert "undefined: absent" in results.tests["example.com/sums/more"].message
    assert "undefined: absent" in results.output.text()
