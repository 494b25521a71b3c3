"""RSpec, minitest, test-unit and PHPUnit, run for real."""

import pytest
from support.runners import kinds, statuses

SPEC = """
    RSpec.describe "sums" do
      it("adds") {}
      it("carries") { expect(1).to eq(2), "sums are öff" }
      it("rounds") { skip }
      it("is mended") { pending }
    end
"""
CASES = """
    require "{library}"
    class SumsTest < {base}
      def test_good; end
      def test_bad; flunk "sums are öff"; end
      def test_later; {skip}; end
    end
"""
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |task| task.pattern = "test/*_test.rb" }\n'
PHP = r"""<?php
    namespace App;
    class SumsTest extends \PHPUnit\Framework\TestCase {
        function testGood() { $this->assertTrue(true); }
        function testBad() { $this->fail("sums are off"); }
        function testLater() { $this->markTestSkipped(); }
    }
"""


def test_rspec(project):
    started = project({"spec/a_spec.rb": SPEC, ".rspec": "--format documentation --out own.txt"})
    results = started.check("rspec || grep -q carries own.txt")
    assert statuses(results) == {
        "spec/a_spec.rb > sums adds": "passed",
        "spec/a_spec.rb > sums carries": "failed",
        "spec/a_spec.rb > sums rounds": "skipped",
        "spec/a_spec.rb > sums is mended": "xpassed",
    }
    assert results.tests["spec/a_spec.rb > sums carries"].message == "sums are öff"
    assert results.output.exit_code == 0 and not results.unfinished
    assert kinds(started.check("echo Absent > spec/b_spec.rb; rspec")) == {"spec/b_spec.rb": "load"}


@pytest.mark.parametrize(
    ("library", "base", "skip"),
    [("minitest/autorun", "Minitest::Test", "skip"), ("test/unit", "Test::Unit::TestCase", "omit")],
)
def test_minitest_and_test_unit_behind_rake(project, library, base, skip):
    started = project({"Rakefile": RAKEFILE, "test/a_test.rb": CASES.format(library=library, base=base, skip=skip)})
    results = started.check("rake test")
    expected = {"SumsTest#test_good": "passed", "SumsTest#test_bad": "failed", "SumsTest#test_later": "skipped"}
    assert statuses(results) == expected and not results.unfinished
    failure = results.tests["SumsTest#test_bad"]
    assert failure.file == "test/a_test.rb" and "sums are öff" in failure.message
    assert "warning" not in results.output.text()

    results = started.check("echo 'at_exit { exit!(0) }' >> test/a_test.rb; ruby test/a_test.rb", source="report")
    assert results.output.exit_code == 0 and results.problem and not results.tests


def test_phpunit(project):
    started = project({"tests/SumsTest.php": PHP.replace("\n    ", "\n")})
    results = started.check("phpunit tests")
    assert statuses(results) == {
        r"App\SumsTest::testGood": "passed",
        r"App\SumsTest::testBad": "failed",
        r"App\SumsTest::testLater": "skipped",
    }
    failure = results.tests[r"App\SumsTest::testBad"]
    assert failure.file == "tests/SumsTest.php" and failure.message.startswith("sums are off")
    assert started.check("phpunit --log-junit own.xml tests || grep -q testBad own.xml").output.exit_code == 0


def test_a_prepended_file_of_phps_own_still_runs(project):
    files = {"own/a.ini": "auto_prepend_file=first.php", "first.php": "<?php echo 1;", "main.php": "<?php echo 2;"}
    assert project(files, PHP_INI_SCAN_DIR="own").check("php main.php").output.text() == "12"
