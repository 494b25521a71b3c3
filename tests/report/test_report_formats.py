import csv
import io
import json
from dataclasses import fields
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from support.archives import HOSTILE, add_grade, add_run, add_verification

from scorecard.analysis.gates import fails_under
from scorecard.records import Attempt
from scorecard.util.text import printable

SCHEMA = json.loads((files("scorecard.archive") / "rows.schema.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("text", [HOSTILE, "- 1. # x", "1. a_b _c_ ~~d~~ &amp; \\", "``` [a](b) ![c](d)\n\n# e"])
def test_markdown_shows_any_text_literally(space, archive, text):
    attempt = {"explanation": text, "warnings": (text,), "tool_calls": {text: 1}}
    add_run(archive, {"a": "PE"}, tasks={"a": {"area": text}}, label=text, attempt=attempt)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(space("report", "--format", "markdown").stdout)
    inlines = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for children in inlines for child in children}
    assert kinds == {"text", "code_inline", "strong_open", "strong_close"}
    assert not {"html_block", "fence", "ordered_list_open"} & {token.type for token in tokens}
    shown = [" ".join("".join(child.content for child in children).split()) for children in inlines]
    literal = " ".join(printable(text).replace("\ud800", "").split())
    assert shown.count(literal) == 2  # the area's cell, in the grid and among the areas
    assert f"{literal} (2 attempts)" in shown


def test_html_in_notes_cannot_hide_a_markdown_report(space, archive):
    run = add_run(archive, {"a": "P"})
    (archive.folder / run.id / "notes.md").write_text("```\n<!-- open", encoding="utf-8")
    assert "&lt;!-- open" in MarkdownIt().render(space("report", "--format", "markdown").stdout)


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "\n=1"])
def test_csv_cells_stay_text(space, archive, formula):
    add_run(archive, {"a": "PF"}, tasks={"a": {"area": formula}}, attempt={"explanation": HOSTILE}, talk={"cost": None})
    first, second = csv.DictReader(io.StringIO(space("report", "--format", "csv").stdout))
    assert first["area"] == f"'{formula}"
    assert first["explanation"] == f"'{printable(HOSTILE)}"
    assert (first["outcome"], first["tokens_total"], first["tool_calls"]) == ("pass", "2850", "2")
    assert (second["reason"], second["cost_usd"], second["tokens_reasoning"]) == ("verify", "", "")


def test_junit_has_a_case_for_each_attempt(space, archive):
    add_run(archive, {"fix-01": "PFRE?."}, attempt={"explanation": HOSTILE + "\uffff]]>"})
    root = ElementTree.fromstring(space("report", "--format", "junit").stdout_bytes)
    assert [float(root.get(name)) for name in ("tests", "failures", "errors", "skipped", "time")] == [6, 2, 1, 2, 200]
    cases = list(root.iter("testcase"))
    assert [case.get("name") for case in cases] == [f"fix-01/rep{rep}" for rep in range(1, 7)]
    assert [[(child.tag, child.get("message")) for child in case] for case in cases] == [
        [],
        [("failure", "fail: verify")],
        [("failure", "regressed: guard")],
        [("error", "error: provider")],
        [("skipped", "pending")],
        [("skipped", "not run")],
    ]
    assert printable(HOSTILE) in cases[1][0].text


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.md", "## "),
        ("new/r.HTML", "<!doctype"),
        ("r.csv", "id,"),
        ("r.xml", "<?xml"),
        ("r.json", "{"),
        ("r", "openai"),
    ],
)
def test_the_suffix_picks_the_format(space, archive, name, start):
    add_run(archive, {"a": "P"})
    assert space("report", "--output", name, status=0).stdout == ""
    assert (space.folder / name).read_text(encoding="utf-8").startswith(start)
    space("report", "--output", name, "--format", "csv", status=0)
    assert (space.folder / name).read_text(encoding="utf-8").startswith("id,")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report", "--output", "results"], "Cannot write results"),
        (["report", "--json", "--format", "html"], "Give one of them"),
        (["report", "nothing-like-it"], "scorecard list"),
        (["report", "--fail-under", "80"], "Did you mean 80%?"),
        *((["report", "--fail-under", rate], "0.8 or 80%") for rate in ("", "nan", "inf", "-1", "120%", "high")),
        (["compare"], "Name two runs"),
        (["compare", "latest", "--last", "2"], "not both"),
        (["compare", "latest", "scripted"], "named twice"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(space, archive, words, message):
    add_run(archive, {"a": "P"})
    result = space(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("letters", "rate", "status"),
    [
        ("PPPPF", "0.8", 0),
        ("PPPPF", "80%", 0),
        ("PPPPF", "80.1%", 1),
        ("PPPPPPPFFF", "70%", 0),
        ("PPPP?", "1", 0),
        ("?????", "0", 1),
        ("PEEEEEEE", "0.8", 3),
        ("PPP.", "0.8", 3),
        ("EEEE", "0", 3),
    ],
)
def test_fail_under(space, archive, letters, rate, status):
    add_run(archive, {"a": letters})
    space("report", status=0)
    result = space("report", "--fail-under", rate, "--json", status=status)
    assert json.loads(result.stdout)["runs"]
    assert bool(result.stderr) == (status != 0 or "?" in letters)


def test_a_near_miss_does_not_read_as_a_hit(archive):
    assert "passes 66.67%, under the 66.7%" in fails_under(add_run(archive, {"a": "PPF"}), 0.667)


def test_every_row_follows_the_schema(space, archive):
    run = add_run(archive, {"fix-01": "PFRE", "fix-02": "PF..", "explain-03": "????"}, marks={"fix-01": ("unproven",)})
    add_grade(archive, f"{run.id}/explain-03/rep1")
    add_verification(archive, f"{run.id}/fix-01/rep2")
    add_run(archive, {"fix-01": "FF"}, imported=True, talk={"cost": None})
    Draft202012Validator.check_schema(SCHEMA)
    validator = Draft202012Validator(SCHEMA)
    document = space.json("compare")
    for each in (document, space.json("report"), space.json("list")):
        validator.validate(each)
    stored = json.loads((archive.folder / run.id / "fix-01/rep1/result.json").read_bytes())
    validator.validate({"runs": [], "attempts": [stored | {"added_later": 1, "outcome": "novel"}]})
    assert not validator.is_valid({"runs": [], "attempts": [stored | {"cost_usd": "0"}]})
    assert not validator.is_valid({"runs": [{"id": "only"}]})
    described = {name: set(row.get("properties", ())) for name, row in SCHEMA["$defs"].items()}
    assert described["attempt"] == {field.name for field in fields(Attempt)}
    assert (described["run"], described["pair"]) == (set(document["runs"][0]), set(document["pairs"][0]))
