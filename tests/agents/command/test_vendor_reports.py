"""The programs' own reports, and the Antigravity preset against a stand-in for Google's program."""

import json

import pytest
from support.streaming import Say, in_turn
from support.streaming_rig import attempt, curl

from scorecard.agents import load_definition
from scorecard.agents.command.vendors import Report
from scorecard.errors import AgentError

# It takes the published flags, settings and variables, and prints the published events.
STAND_IN = """#!/usr/bin/env python3
import argparse, json, os, pathlib, urllib.request

flags = argparse.ArgumentParser()
flags.add_argument("--version", action="version", version="0.0-stand-in")
flags.add_argument("--dangerously-skip-permissions", action="store_true", required=True)
for name in ("--print-timeout", "--output-format", "--model", "--prompt"):
    flags.add_argument(name, required=True)
given = flags.parse_args()
settings = pathlib.Path.home() / ".gemini/antigravity-cli/settings.json"
assert json.loads(settings.read_text())["modelProvider"] == "gemini"
body = {"contents": [{"role": "user", "parts": [{"text": given.prompt}]}], "tools": [{"functionDeclarations": [{}]}]}
address = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/{given.model}:generateContent"
request = urllib.request.Request(address, json.dumps(body).encode(), {"x-goog-api-key": os.environ["GEMINI_API_KEY"]})
text = json.load(urllib.request.urlopen(request))["candidates"][0]["content"]["parts"][0]["text"]
usage = {"input_tokens": 100, "output_tokens": 20, "cache_read_tokens": 1000, "total_tokens": 120}
print(json.dumps({"event": "init", "init": {"model": given.model}}))
print(json.dumps({"event": "result", "result": {"status": "SUCCESS", "response": text, "usage": usage}}))
"""
HELLO = in_turn(Say("Hello"))


def test_the_antigravity_preset_drives_a_stand_in_and_says_that_it_is_unproven(local, tmp_path, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path))
    preset = load_definition("antigravity")
    download, rest = preset["install"].split("\n", 1)
    assert download.startswith("curl") and "curl" not in rest
    install = f'mkdir -p "$HOME/.local/bin"; mv stand-in "$HOME/.local/bin/agy"\n{rest}'
    with attempt(local, preset | {"files": {"stand-in": STAND_IN}, "install": install}, HELLO, "gemini") as rig:
        assert (rig.work().answer, rig.installed.version) == ("Hello", "0.0-stand-in")
    assert rig.of("message")[0]["text"] == "Fix it." and not rig.meter.totals.warnings
    assert "not been run for real" in preset["notice"]


def as_codex(backend, command, event):
    definition = {"command": f"{command}; echo '{json.dumps(event)}'", "report": "codex"}
    with attempt(backend, definition, HELLO) as rig:
        return rig.work(), rig.meter.totals.warnings


def test_a_report_that_differs_from_the_gateways_count_is_a_warning(local):
    event = {"type": "turn.completed", "usage": {"input_tokens": 1100, "output_tokens": 20}}
    (warning,) = as_codex(local, f"{curl()}; {curl()}; echo", event)[1]
    assert "reports 1,120 total tokens and the gateway metered 2,240" in warning
    assert "no report of its usage" in as_codex(local, f"{curl()}; echo", {})[1][0]


def test_a_failure_that_only_the_report_shows_still_counts(local):
    event = {"type": "turn.failed", "error": {"message": "It went wrong"}}
    assert as_codex(local, f"{curl()}; echo", event)[0].stop == "exit"
    with pytest.raises(AgentError, match="It went wrong"):
        as_codex(local, "true", event)


def test_a_vendors_program_that_never_asks_the_model_is_an_error(local):
    with pytest.raises(AgentError, match="status 0 before its first model call"):
        as_codex(local, "true", {})


@pytest.mark.parametrize("vendor", ["claude", "codex", "gemini", "openclaw", "antigravity"])
def test_lines_of_any_other_shape_are_passed_over(vendor):
    report = Report(vendor)
    for line in (b"", b"\xff\0", b"7", b"null", b"[]", b"{}", b'{"type": "item.completed"}', b"[" * 9999, b"{", b"}"):
        report.feed(line + b"\n")
    assert report == Report(vendor)
