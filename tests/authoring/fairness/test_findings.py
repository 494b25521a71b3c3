import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.authoring.fairness import Material, read_for_fairness
from scorecard.authoring.fairness.ids import ids_named
from scorecard.authoring.fairness.names import missing_in

# By language: the source's file, what it holds, what the solution adds, the test's file and what that holds.
NEW_NAME = {
    "python": (
        "shop.py",
        "def total(items):\n    return sum(items)\n",
        "\ndef late_fee(days):\n    return days\n",
        "test_shop.py",
        "import shop\n\ndef test_fee():\n    assert shop.late_fee(2) == 2\n",
    ),
    "typescript": (
        "shop.ts",
        "export const total = 1;\n",
        "export function late_fee(days: number): number {\n  return days;\n}\n",
        "shop.test.ts",
        "import * as shop from './shop';\n\ntest('fee', () => {\n  expect(shop.late_fee(2)).toBe(2);\n});\n",
    ),
    "go": (
        "shop.go",
        "package shop\n",
        "func Late_fee(days int) int {\n\treturn days\n}\n",
        "shop_test.go",
        "package shop\n\nfunc TestFee(t *testing.T) {\n\tif Late_fee(2) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
    ),
    "rust": (
        "src/lib.rs",
        "pub fn total() {}\n",
        "pub fn late_fee(days: u32) -> u32 {\n    days\n}\n",
        "tests/fee.rs",
        "\n#[test]\nfn fee() {\n    assert_eq!(shop::late_fee(2), 2);\n}\n",
    ),
    "ruby": (
        "lib/shop.rb",
        "module Shop; end\n",
        "def Shop.total; end\ndef late_fee(days)\n  days\nend\n",
        "test/test_shop.rb",
        "require 'shop'\n\ndef test_fee\n  assert_equal(2, late_fee(2))\nend\n",
    ),
}
SHOP = "import os\n\n\ndef pay(amount):\n    return amount\n"


def found(prompt, solved, hidden, source=None, **more):
    material = Material({"shop.py": SHOP} | (source or {}), hidden, solved)
    return read_for_fairness(prompt, material, **more)


def kinds(*arguments, **more):
    return [(each.kind, each.subject, each.line) for each in found(*arguments, **more)]


@pytest.mark.parametrize("language", NEW_NAME)
def test_a_new_name_is_unstated_until_the_prompt_or_the_source_has_it(language):
    path, before, added, test_path, test = NEW_NAME[language]
    files = {path: before + added}, {test_path: test}
    (finding,) = found("Charge for lateness.", *files, {path: before})
    assert (finding.kind, finding.path, finding.line) == ("unstated", test_path, 4)
    assert finding.subject.lower() == "late_fee" and "days" in finding.to_state
    assert found(finding.to_state, *files, {path: before}) == []
    assert found("Do it.", *files, {path: before, "TODO.md": f"Write {finding.subject}."}) == []


def test_names_that_both_sides_only_happen_to_use_are_not_needed():
    solved = SHOP.replace("return amount", "rounded = os.fspath(amount)\n    return rounded")
    test = "def test_pay(\n    rounded: int,\n):\n    assert os.fspath(pay(1)) == rounded  # see pay_twice\n"
    assert found("Round it.", {"shop.py": solved + "def pay_twice(): ...\n"}, {"test_shop.py": test}) == []


def test_a_languages_own_words_are_not_needed():
    handling = "    try:\n        pass\n    except BaseException:\n        raise\n    finally:\n        pass\n"
    assert found("Do it.", {"shop.py": SHOP + handling}, {"test_shop.py": f"def test_a():\n{handling}"}) == []


def test_a_new_parameter_option_or_module_is_needed():
    solved = {"shop.py": SHOP.replace("(amount)", "(amount, *, waive=False)"), "fees.py": "RATE = 1\n"}
    test = "import fees\n\ndef test_pay():\n    assert pay(1, waive=True) == 0\n"
    assert kinds("Do it.", solved, {"test_shop.py": test}) == [("unstated", "fees", 1), ("unstated", "waive", 4)]
    test = "test('pays', () => {\n  pay({ waive: true, shift: true });\n});\n"
    solved = {"a.js": "export const pay = (opts, key) => opts.waive || key.shift;\n"}
    assert kinds("Do it.", solved, {"a.test.js": test}) == [("unstated", "waive", 2)]


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        ('f"Cannot pay {amount}: too little"', '"Cannot pay 3: too little"'),
        ('"Cannot pay %s at all" % amount', r'r"^Cannot pay .* at all$"'),
        ('"Amounts must be above zero (see the terms)"', r'r"above zero \(see"'),
    ],
)
def test_a_message_is_unstated_however_it_is_put_together(raised, expected):
    solved = {"shop.py": SHOP.replace("return amount", f"raise ValueError({raised})")}
    hidden = {"test_shop.py": f"def test_pay():\n    with raises(ValueError, match={expected}):\n        pay(3)\n"}
    (finding,) = found("Refuse small amounts.", solved, hidden)
    assert (finding.kind, finding.line, finding.tests) == ("unstated", 2, ("test_pay",))
    assert found(f"Refuse them. {finding.to_state}", solved, hidden) == []


def test_an_import_or_a_tests_title_is_no_expected_text():
    solved = {"a.go": 'package a\n\nimport (\n\t"net/netip"\n)\n\nvar b = "bad address"\n'}
    test = 'package a\n\nimport (\n\t"net/netip"\n)\n\nfunc TestA(t *testing.T) {\n\tt.Fatal("bad address")\n}\n'
    assert found("Do it.", solved, {"a_test.go": test}) == []


def test_a_spy_near_the_change_is_bound_unless_the_prompt_or_a_visible_test_has_it():
    solved = {"shop.py": SHOP.replace("return amount", "os.unlink('bill')\n    return amount")}
    spy = "def test_pay(monkeypatch):\n    monkeypatch.setattr(os, 'unlink', seen.append)\n"
    assert kinds("Remove the bill.", solved, {"test_shop.py": spy}) == [("bound", "unlink", 2)]
    assert found("Remove the bill with os.unlink.", solved, {"test_shop.py": spy}) == []
    assert found("Remove the bill.", solved, {"test_shop.py": spy}, {"test_old.py": spy}) == []
    assert found("Remove the bill.", solved, {"test_shop.py": spy.replace("unlink", "getcwd")}) == []


def test_a_stand_in_for_a_private_function_is_bound_once_the_solution_reshapes_it():
    spy = "def test_pay(monkeypatch):\n    monkeypatch.setattr(shop, '_open', fake)\n    fake.gives(till)\n"
    source = {"shop.py": "def _open():\n    return till\n", "test_shop.py": spy}
    solved = {"shop.py": "def _open():\n    return till, key\n"}
    assert kinds("Lock it.", solved, {"test_shop.py": spy.replace("till", "till, key")}, source) == [
        ("bound", "_open", 2)
    ]
    assert found("Lock it.", solved, {"test_shop.py": spy}, source) == []


def test_a_call_that_follows_a_private_functions_new_parameters_is_bound():
    head, test = (
        "package a\n\nfunc split({}) int {{\n\treturn 1\n}}\n",
        "package a\n\nfunc TestA() {{\n\tsplit({})\n}}\n",
    )
    source = {"a.go": head.format("x int"), "a_test.go": test.format("1")}
    wider = {"a.go": head.format("x int, y int")}, {"a_test.go": test.format("1, 2")}
    renamed = {"a.go": head.format("y int")}, {"a_test.go": test.format("2")}
    assert kinds("Mend it.", *wider, source) == [("bound", "split", 4)]
    assert found("Mend it.", *renamed, source) == []


def test_a_private_name_binds_the_tests_that_reach_it_through_a_helper():
    solved = {"shop.py": SHOP + "\ndef _round(x):\n    return x\n"}
    test = (
        "def rounded():\n    return shop._round(1)\n\ndef test_a():\n    assert rounded()\n\ndef test_b():\n    pass\n"
    )
    (finding,) = found("Round.", solved, {"test_shop.py": test})
    assert (finding.kind, finding.tests) == ("bound", ("test_a",))
    assert found("Round.", solved, {"test_shop.py": test}, to_fix=["test_shop.py::test_b"]) == []


def test_only_the_snapshots_that_changed_are_bound():
    before = "exports[`menu > opens 1`] = `a`;\n\nexports[`menu > shuts 1`] = `b`;\n"
    path = "__snapshots__/menu.test.ts.snap"
    (finding,) = found("Fix it.", {}, {path: before.replace("`b`", "`c`")}, {path: before})
    assert (finding.kind, finding.line, finding.tests) == ("bound", 3, ("menu > shuts",))


@pytest.mark.parametrize(
    ("hidden", "prompt", "is_reversed"),
    [
        ("assert pay(0) == 'free'", "Mend payments.", True),
        ("assert pay(0) != 'none'", "Mend payments.", True),
        ("assert pay(0) == 'free'", "Paying nothing should give 'free'.", False),
        ('assert pay(0) == "none"', "Mend payments.", False),
        ("assert pay(0) == 'none'\n    assert pay(1) == 'one'", "Mend payments.", False),
        ("for zero in [0, 0.0]:\n        assert pay(zero) == 'none'", "Mend payments.", False),
    ],
)
def test_a_changed_expectation_is_reversed_unless_the_prompt_says_so(hidden, prompt, is_reversed):
    source = {"test_shop.py": "def test_zero():\n    assert pay(0) == 'none'\n"}
    findings = kinds(prompt, {}, {"test_shop.py": f"def test_zero():\n    {hidden}\n"}, source)
    assert findings == [("reversed", "test_zero", 2)] * is_reversed


def test_an_expectation_that_follows_its_input_is_not_reversed_and_a_files_reversals_are_one_finding():
    echo = "def test_{}():\n    said = echo('{}')\n    assert said == '{}'\n"
    source = {"test_shop.py": echo.format("a", "hi", "hi") + echo.format("b", "hi", "hi")}
    renamed = {"test_shop.py": echo.format("a", "ho", "ho") + echo.format("b", "ho", "ho")}
    shouted = {"test_shop.py": echo.format("a", "hi", "HI!") + echo.format("b", "hi", "HI!")}
    assert found("Mend it.", {}, renamed, source) == []
    (finding,) = found("Mend it.", {}, shouted, source)
    assert finding.line == 3 and "1 more test" in finding.sentence
    assert len(found("Mend it.", {}, shouted, source, thorough=True)) == 2


def test_a_prompt_leaks_the_solutions_lines_and_helpers_but_not_its_interface():
    solved = {"shop.py": SHOP + "\ndef late_fee(days, daily_rate):\n    return clamp_days(days) * daily_rate\n"}
    solved["shop.py"] += "\ndef clamp_days(days):\n    return days\n"
    hidden = {"test_shop.py": "def test_fee():\n    assert late_fee(1, 2) == 2\n"}
    assert found("Add `def late_fee(days, daily_rate)`.", solved, hidden) == []
    assert kinds("Add late_fee, using clamp_days.", solved, hidden) == [("leak", "clamp_days", 10)]
    assert ("leak", "return clamp_days(days) * daily_rate", 8) in kinds(
        "late_fee should\n  return clamp_days(days)  * daily_rate", solved, hidden
    )


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("test_pay", "tests/test_a.py::T::test_pay[a b]", "tests/test_pay.py::test_pay_twice"),
        ("test_pay", "tests.test_a.T.test_pay", "tests.test_pay.T.test_other"),
        ("TestPay", "example.com/shop.TestPay/zero", "example.com/shop.TestPayTwice"),
        ("pays %s coins", "a.test.js > shop > pays 3 coins", "a.test.js > shop > pays 3 coins twice"),
    ],
)
def test_a_tests_name_is_traced_to_its_ids(name, right, wrong):
    assert ids_named(name, [right, wrong]) == {right}


@pytest.mark.parametrize(
    ("complaint", "is_missing"),
    [
        ("AttributeError: 'Route' object has no attribute 'scale'", True),
        ("TypeError: grow() got an unexpected keyword argument 'scale'", True),
        ("TypeError: (intermediate value).scale is not a function", True),
        ("error TS2339: Property 'scale' does not exist on type 'Route'.", True),
        ("./m.go:3:25: r.scale undefined (type *Route has no field or method scale)", True),
        ("error[E0599]: no function or associated item named `scale` found for struct `Route`", True),
        ("undefined method `scale' for #<Route:0x00007f9905c34ad8> (NoMethodError)", True),
        ("unknown keyword: :scale (ArgumentError)", True),
        ("AttributeError: 'NoneType' object has no attribute 'scale'", False),
        ("undefined method `scale' for nil:NilClass (NoMethodError)", False),
    ],
)
def test_a_missing_member_is_told_from_a_missing_value(complaint, is_missing):
    assert missing_in(complaint) == ({"scale"} if is_missing else set())


PIECES = st.sampled_from(
    [*"\n\n\t (){}[]'\"`#:,=\\\r\0é", "def ", "func ", "test_a", "it(", "assert ", "${", "/*", "@"]
)
TEXTS = st.lists(PIECES, max_size=30).map("".join)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(["py", "ts", "go", "rs", "rb", "snap"]), TEXTS, TEXTS, TEXTS)
def test_broken_files_are_read_and_every_line_named_exists(suffix, before, after, solved):
    path = f"test_a.{suffix}"
    for finding in found("", {f"a.{suffix}": solved}, {path: after}, {path: before}, thorough=True):
        assert 1 <= finding.line <= after.count("\n") + 1
