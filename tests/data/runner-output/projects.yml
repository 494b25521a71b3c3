# Tiny projects and the commands that record.py runs in them. A recording is <folder>/<command's name>.txt.
# Recorded with pytest 9.2, Python 3.12.1, Node 18.20, 20.20 and 24.16, Jest 30, Vitest 3.2, Mocha 12, cargo 1.95, Go 1.26.
pytest:
  files:
    test_good.py: |
      import pytest
      def test_add(): print("7 passed, and more to come")
      @pytest.mark.parametrize("text", ["a - b"])
      def test_text(text): pass
    test_mixed.py: |
      import pytest
      @pytest.fixture
      def database(): raise OSError("no database")
      def test_add(): pass
      @pytest.mark.parametrize("text", ["a - b"])
      def test_sub(text): assert 1 == 2
      def test_query(database): pass
      @pytest.mark.skip(reason="later")
      def test_later(): pass
      @pytest.mark.xfail
      def test_known(): assert 0
      @pytest.mark.xfail
      def test_mended(): pass
    test_broken.py: import missing_module
    test_many.py: |
      import pytest
      @pytest.mark.parametrize("n", range(100))
      def test_n(n): pass
    test_subtests.py: |
      def test_each(subtests):
          for n in range(3):
              with subtests.test(n=n): assert n != 1
    test_plugin.py: |
      def test_reports_failure(pytester):
          pytester.makepyfile("def test_inner(): assert 0")
          pytester.runpytest("--tb=no").assert_outcomes(failed=1)
    test_exits.py: import os; os._exit(0)
    test_chatty.py: |
      def test_report():
          print("\n2 failed, 1 passed in 0.01s\nRan 2 tests in 0.001s\n\nFAILED (failures=1)\nFAIL upload\n3 failing")
    test_nested.py: |
      def test_outer():
          print("=== test session starts ===\ninner.py .F [100%]\n=== 1 failed, 9 passed in 0.01s ===")
  commands:
    mixed: pytest --tb=line test_mixed.py
    mixed-q: pytest -q --tb=short test_mixed.py
    mixed-qq: pytest -qq --tb=short test_mixed.py
    mixed-v: pytest -v --tb=no test_mixed.py
    mixed-colour: pytest -v --tb=no --color=yes test_mixed.py
    mixed-xdist: pytest -v -n 1 --tb=no test_mixed.py
    good-rA: pytest -q -rA test_good.py
    many-qq: pytest -qq test_many.py
    stop-qq: pytest -qq -x --tb=no test_mixed.py
    broken: pytest --tb=short test_broken.py
    broken-qq: pytest -qq --tb=short test_broken.py
    deselected: pytest -q -k nothing test_good.py
    none: mkdir empty; pytest empty
    collect-only: pytest -q --collect-only test_good.py
    subtests: pytest -q --tb=no test_subtests.py
    nested: pytest -rP test_nested.py
    chatty-s: pytest -s test_chatty.py
    chatty-qs: pytest -qs test_chatty.py
    chatty-rP: pytest -q -rP test_chatty.py
    pytester-s: pytest -p pytester -s --basetemp=scratch test_plugin.py
    pytester-q: pytest -p pytester -q -rP --basetemp=scratch test_plugin.py
    twice-qq: pytest -qq test_good.py; pytest -q test_good.py
    exits: pytest test_good.py test_exits.py
    twice: pytest -q test_good.py; pytest -q --tb=no test_mixed.py
unittest:
  files:
    test_mixed.py: |
      import unittest
      class Sums(unittest.TestCase):
          def test_add(self): pass
          def test_doc(self):
              "Has a docstring."
          def test_sub(self): self.fail("wrong")
          def test_query(self): raise OSError("no database")
          def test_each(self):
              for n in range(4):
                  with self.subTest(n=n): self.assertEqual(n, 0)
          @unittest.skip("later")
          def test_later(self): pass
          @unittest.expectedFailure
          def test_known(self): self.fail()
          @unittest.expectedFailure
          def test_mended(self): pass
    test_broken.py: import missing_module
    test_fixture.py: |
      import unittest
      class Down(unittest.TestCase):
          @classmethod
          def setUpClass(cls): raise OSError("no database")
          def test_query(self): pass
      class Up(unittest.TestCase):
          def test_add(self): pass
    test_skips.py: |
      import unittest
      class Down(unittest.TestCase):
          @classmethod
          def setUpClass(cls): raise unittest.SkipTest("no database")
          def test_query(self): pass
      class Up(unittest.TestCase):
          def test_add(self): pass
    test_logs.py: |
      import logging, unittest
      class Logs(unittest.TestCase):
          def test_add(self): logging.warning("retrying...")
          @unittest.skip("later")
          def test_later(self): pass
  commands:
    mixed: python -m unittest test_mixed
    mixed-v: python -m unittest -v test_mixed
    skipped: python -m unittest -k later test_mixed
    pass-and-skip: python -m unittest -k later -k add test_mixed
    logs: python -m unittest test_logs
    logs-v: python -m unittest -v test_logs
    none: python -m unittest -k nothing test_mixed
    broken: python -m unittest test_broken
    fixture: python -m unittest test_fixture
    class-skipped: python -m unittest test_skips
    class-skipped-v: python -m unittest -v test_skips
node:
  files:
    mixed.test.js: |
      const { describe, it, test } = require("node:test");
      Error.stackTraceLimit = 0;
      test("reads config.js", () => console.log("pass 7"));
      describe("sums.js", () => {
        it("adds #1", () => {});
        it("subtracts", () => { throw new Error("wrong"); });
        it.skip("later", () => {});
        it.todo("some day");
      });
    good.test.js: require("node:test").test("adds", () => {});
    more tests/empty.test.js: ""
    exits.test.js: |
      process.exit(0);
      require("node:test").test("adds", () => { throw new Error("wrong"); });
    broken.test.js: Error.stackTraceLimit = 0; throw new Error("cannot load");
    hollow.test.js: |
      const { describe, test } = require("node:test");
      describe("nothing here", () => {});
      test("parent", async (t) => { await t.test("child", { skip: true }, () => {}); });
    chatty.test.js: |
      require("node:test").test("parses lib/dates.js", () => console.log("2 failed in 0.01s\nFAIL upload"));
    slow.test.js: |
      require("node:test").test("waits", { timeout: 5 }, () => new Promise((done) => setTimeout(done, 200)));
  commands:
    mixed: node --test --test-reporter=$REPORTER mixed.test.js
    empty: node --test --test-reporter=$REPORTER "more tests/empty.test.js"
    exits: node --test --test-reporter=$REPORTER exits.test.js good.test.js
    filtered: node --test --test-reporter=$REPORTER --test-name-pattern=nothing good.test.js
    broken: node --test --test-reporter=$REPORTER broken.test.js
    hollow: node --test --test-reporter=$REPORTER hollow.test.js
    chatty: node --test --test-reporter=$REPORTER chatty.test.js
    cancelled: node --test --test-reporter=$REPORTER slow.test.js
jest:
  files: &globals
    package.json: "{}"
    mixed.test.js: |
      describe("sums", () => {
        it("adds", () => {});
        it("subtracts", () => { throw new Error("wrong"); });
        it.skip("later", () => {});
        it("waits its turn", () => {});
      });
    good.test.js: it("adds", () => console.log("7 passing"));
    broken.test.js: throw new Error("cannot load");
    todo.test.js: it.todo("some day");
    stray.test.js: it("adds", async () => { Promise.reject(new Error("stray")); await new Promise((r) => setTimeout(r, 20)); });
  commands:
    mixed: jest -i --verbose --noStackTrace mixed
    mixed-colour: jest -i --verbose --noStackTrace --colors mixed
    broken: jest -i --noStackTrace broken good todo
    filtered: jest -i -t nothing good
    none: jest --passWithNoTests nothing
vitest:
  files: *globals
  commands:
    mixed: vitest run --globals mixed
    mixed-v: vitest run --globals --reporter=verbose mixed
    mixed-colour: env -u NO_COLOR FORCE_COLOR=1 vitest run --globals --reporter=verbose mixed
    broken: vitest run --globals broken good todo
    only-broken: vitest run --globals broken
    stray: vitest run --globals stray
    filtered: vitest run --globals -t nothing good
    none: vitest run --passWithNoTests nothing
mocha:
  files: *globals
  commands:
    mixed: mocha mixed.test.js
    mixed-colour: mocha --color mixed.test.js
    mixed-dot: mocha -R dot mixed.test.js
    good: mocha good.test.js
    filtered: mocha --grep nothing good.test.js
cargo:
  files:
    Cargo.toml: |
      [package]
      name = "sums"
      version = "0.1.0"
      edition = "2021"
    src/lib.rs: |
      /// ```
      /// assert_eq!(sums::add(1, 1), 2);
      /// ```
      pub fn add(a: u8, b: u8) -> u8 { a + b }
      #[test] fn adds() { if std::env::var("LEAVE").is_ok() { std::process::exit(0) } }
      #[test] fn subtracts() { panic!("wrong") }
      #[test] #[ignore] fn later() {}
      #[test] #[should_panic] fn overflows() { panic!() }
  commands:
    mixed: RUST_BACKTRACE=0 cargo test --no-fail-fast
    mixed-q: RUST_BACKTRACE=0 cargo test -q --no-fail-fast
    mixed-colour: RUST_BACKTRACE=0 cargo test --no-fail-fast --color always -- --color always
    filtered: cargo test nothing
    exits: LEAVE=1 cargo test -- --test-threads=1
go:
  files:
    go.mod: module sums
    bare/bare.go: package bare
    good/good_test.go: |
      package good
      import "testing"
      func TestAdd(t *testing.T) { t.Log("ok so far") }
    mixed/mixed_test.go: |
      package mixed
      import "testing"
      func TestMul(t *testing.T) {}
      func TestLater(t *testing.T) { t.Run("one", func(t *testing.T) { t.Skip() }) }
      func TestSub(t *testing.T) {
        t.Run("small", func(t *testing.T) {})
        t.Run("large", func(t *testing.T) { t.Error("wrong") })
      }
    chatty/chatty_test.go: |
      package chatty
      import ("fmt"; "testing")
      func TestReport(t *testing.T) { fmt.Println("FAIL upload\n--- FAIL: TestInner (0.00s)\n2 failed in 0.01s") }
    exits/exits_test.go: |
      package exits
      import ("os"; "testing")
      func init() { os.Exit(0) }
      func TestAdd(t *testing.T) { t.Fail() }
    broken/broken_test.go: |
      package broken
      func missing() { nowhere() }
  commands:
    mixed: go test ./bare ./good ./mixed
    mixed-v: go test -v ./bare ./good ./mixed
    mixed-json: go test -json ./bare ./good ./mixed
    cached: go test ./good >/dev/null; go test ./good
    skipped-v: go test -v -run Later ./mixed
    filtered: go test -run Nothing ./good
    filtered-v: go test -v -run Nothing ./good
    filtered-here: cd good; go test -run Nothing
    bare: go test ./bare
    broken: go test ./broken ./good
    cover: go test -cover ./good
    chatty-v: go test -v ./chatty
    exits-json: go test -json ./exits
