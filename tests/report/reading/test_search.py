import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.archives import HOSTILE, add_grade, add_run
from support.terminal import invoke, invoke_json

from scorecard.archive import Archive
from scorecard.report.reading.search import Query
from scorecard.util import codec


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = Archive(tmp_path / "results")
    output = 'KeyError: "a.b"\n\tat C:\\src\\Café (x+1)\n' + HOSTILE
    add_run(archive, {"fix-01": "PF", "explain-02": "?"}, model="openai/older", talk={"output": output})
    add_run(archive, {"fix-01": "F"}, model="openai/newer", talk={"output": "keyerror: a-b"})
    return archive


def found(*arguments):
    return [row["id"][16:] for row in invoke_json("search", *arguments)["attempts"]]


def test_filters(archive):
    older = ["older/fix-01/rep1", "older/fix-01/rep2", "older/explain-02/rep1"]
    assert found("KeyError") == ["newer/fix-01/rep1", *older]
    assert found("KeyError", "--match-case") == found("keyerror", "--run", "older") == older
    assert found("KeyError", "--task", "explain*") == older[2:]
    assert found("KeyError", "--limit", 1) == ["newer/fix-01/rep1"]
    add_grade(archive, "older/explain-02/1", "pass")
    assert found("KeyError", "--outcome", "pass") == [older[0], older[2]]


@pytest.mark.parametrize("text", ['"a.b"', "C:\\src\\CAFÉ", "(x+1)", '"\n\tat', "\x1b[31m", "</script>"])
def test_text_is_literal_and_found_though_json_escapes_it(archive, text):
    assert len(found(text)) == 3


def test_a_pattern_needs_regex_and_the_files_own_keys_never_match(archive):
    assert (len(found("a.b")), len(found("a.b", "--regex"))) == (3, 4)
    assert found("cost_usd") == found("command") == []
    assert "No transcript" in invoke("search", "absent").stderr
    assert "not a regular expression" in invoke("search", "(", "--regex", status=2).stderr


@pytest.mark.parametrize(
    "pattern",
    [r"Key\w+: ", "absent|Café", "KeyErrox?r", r"(absent|key)error", r"\x4beyError", "(?x) Key Error", "^bash pytest"],
)
def test_a_pattern_finds_all_that_it_matches(archive, pattern):
    assert len(found(pattern, "--regex", "--run", "older")) == 3


def test_a_match_says_where_it_is(archive):
    lines = invoke("search", "--run", "newer", "--", "-k step1").stdout.splitlines()
    assert lines == [f"{archive.find_run().id}/fix-01/rep1  fail (verify)", "  step 2 call      bash pytest -k step1"]
    assert r"\x1b[31m" in invoke("search", "tick").stdout


def test_a_transcript_without_the_bytes_is_never_parsed(archive):
    for result in archive.folder.glob("*older/*/*/result.json"):
        result.write_text("damaged", encoding="utf-8")
    assert invoke("search", "a-b").stderr == "Found in 1 attempt.\n"
    assert invoke("search", r"key\w+: a-b|absent", "--regex").stderr == "Found in 1 attempt.\n"
    assert "damaged" in invoke("search", "a.b").stderr


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text('aZ "\\/\n\t<&é\u00c9ßя𝒳😀\x00\x7f\u2028', min_size=1), st.booleans(), st.booleans())
def test_the_test_on_bytes_never_hides_a_match(text, ascii_only, for_html):
    arguments = json.dumps({"command": f"x{text}x"}, ensure_ascii=ascii_only)
    if for_html:
        arguments = arguments.replace("/", "\\/").replace("<", "\\u003C").replace("&", "\\u0026")
    for event in ({"text": text}, {"arguments": arguments}):
        for sought in (text, text.replace("é", "É").replace("я", "Я")):
            assert Query(sought).may_match(codec.dumps(event).encode().lower())
