"""`install` and `files`."""

import pytest
from support.engine import BUSYBOX_IMAGE
from support.streaming import Say, in_turn
from support.streaming_rig import attempt

from scorecard.agents import load_definition
from scorecard.agents.command.install import install
from scorecard.errors import AgentError, SuiteError

HELLO = in_turn(Say("Hello"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCORECARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "agents"


def test_what_one_image_installs_runs_in_another(docker):
    definition = {
        "files": {"greet": "#!/bin/sh\necho hello\n"},
        "install": "mkdir bin; cp greet bin/greet; python3 -c 'print(6 * 7)' >VERSION",
        "command": "greet",
    }
    with attempt(docker, definition, HELLO, image=BUSYBOX_IMAGE) as rig:
        assert (rig.work().answer, rig.installed.version) == ("hello\n", "42")


def test_it_runs_once_until_something_changes_or_the_cache_is_damaged(local, cache):
    definition = {"install": 'echo "$SCORECARD_AGENT_VERSION" >wanted', "version": "1.10"}

    def installs(**changes):
        said = []
        assert install("it", definition | changes, local, said.append, None).version == changes.get("version", "1.10")
        return len(said)

    assert [installs(), installs(command="other")] == [1, 0]
    next(cache.glob("*.tar")).write_bytes(b"cut short")
    assert [installs(), installs(version="2"), installs(files={"a": "b"}), installs()] == [1, 1, 1, 0]


def test_a_failed_install_shows_its_last_lines_and_keeps_nothing(local, cache):
    with pytest.raises(AgentError, match=r"(?s)failed with status 1.*no such package"):
        install("it", {"install": "echo no such package >&2; false | cat; echo carried on"}, local, print, None)
    assert not list(cache.glob("*.tar"))


def test_files_are_read_into_the_definition_however_they_were_saved(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "é.py").write_bytes("x = 'é'\r\n".encode("utf-16"))
    (tmp_path / "lib" / ".env").write_text("SECRET=1", encoding="utf-8")
    (tmp_path / "main.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\n")
    (tmp_path / "mine.yml").write_text("command: main.sh\nversion: 1.10\nfiles: [./main.sh, lib]", encoding="utf-8")
    definition = load_definition(str(tmp_path / "mine.yml"))
    assert (definition["files"], definition["version"]) == ({"main.sh": "#!/bin/sh\n", "lib/é.py": "x = 'é'\n"}, "1.10")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("files: [missing.py]", "missing.py"),
        ("files: [program]", "is not text"),
        ("files: {../up: text}", "relative path"),
        ("speaks: [antropic]", "anthropic"),
        ("env: {'A; B': c}", "A; B"),
    ],
)
def test_a_wrong_agent_file_is_refused(tmp_path, line, message):
    (tmp_path / "program").write_bytes(b"\x7fELF\0\0")
    (tmp_path / "mine.yml").write_text(f"command: run\n{line}", encoding="utf-8")
    with pytest.raises(SuiteError, match=message):
        load_definition(str(tmp_path / "mine.yml"))
