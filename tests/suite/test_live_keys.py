"""A key from the user's environment is refused wherever it is found, before anything holds it."""

from urllib.parse import quote

import pytest
import yaml
from support.workspace import TOUCH

KEY = "sk-live/4be1+77c0d95a36f2"
FROM_FOLDER = {name: value for name, value in TOUCH.items() if name != "files"} | {"sandbox": "project"}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def refusal(space, *flags):
    said = space("run", *(flags or ("--agent", "noop")), status=2).output
    assert "OPENAI_API_KEY" in said and KEY not in said
    assert not space.provider.requests
    for path in (space.folder / "results").rglob("*"):
        assert path.is_dir() or b"77c0d95a36f2" not in path.read_bytes().replace(b"\0", b"")
    return said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_source_file_is_named_and_ignore_is_the_remedy(space, encoding):
    space.write({"project/notes.txt": "start\n"})
    (space.folder / "project/.envrc").write_bytes(f"export OPENAI_API_KEY={KEY}\r\n".encode(encoding))
    space.suite(FROM_FOLDER)
    assert "`.envrc` in the source" in refusal(space)
    space.suite(FROM_FOLDER | {"ignore": [".envrc"]})
    space("run", "--dry-run", "--agent", "noop", status=0)


def test_a_key_across_two_chunks_of_a_large_file_is_found(space):
    space.write({"project/dump.log": "x" * ((1 << 18) - 5) + KEY})
    space.suite(FROM_FOLDER)
    assert "dump.log" in refusal(space)


@pytest.mark.parametrize(
    ("keys", "files", "named"),
    [
        ({"env": {"KEY": KEY}}, {}, "`env`"),
        ({"prompt": f"Use {KEY}."}, {}, "`prompt`"),
        ({"files": {"a.txt": KEY}}, {}, "`a.txt`"),
        ({}, {"rubrics/touch/hidden/conf.py": KEY}, "`conf.py` in the hidden files"),
        ({}, {"rubrics/touch/solution.sh": f"touch done # {KEY}"}, "solution"),
    ],
)
def test_any_part_of_a_task_is_searched(space, keys, files, named):
    space.write(files)
    space.suite(TOUCH | keys)
    assert named in refusal(space)


def test_an_overlay_is_searched(space):
    space.suite(TOUCH)
    space.write({"notes/.mcp.json": KEY, "lineup.yml": yaml.safe_dump([{"label": "a", "overlay": "notes"}])})
    assert ".mcp.json" in refusal(space, *space.provider.flags(), "--lineup", "lineup.yml")


def test_addresses_and_parameters_are_searched(space):
    space.suite(TOUCH)
    address = f"{space.provider.api_base()}?key={quote(KEY, safe='')}"
    assert "--api-base" in refusal(space, "--model", "openai/scripted", "--api-base", address)
    assert "--param" in refusal(space, *space.provider.flags(), "--param", f'extra_body={{"auth": "{KEY}"}}')
    space.write({"lineup.yml": yaml.safe_dump([{"label": "a", "api_base": address}])})
    assert "address" in refusal(space, *space.provider.flags(), "--lineup", "lineup.yml")
    space.run()
    space.provider.requests.clear()
    assert "--api-base" in refusal(space, "--resume", "latest", "--api-base", address)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "x"),
        ("OPENAI_API_KEY", "ollama"),
        ("OPENAI_API_KEY", "sk-no-key-required"),
        ("GPG_KEY", "7169605F62C751356D054A26A821E680E5FA6305"),
    ],
)
def test_stand_ins_and_public_keys_do_not_count(space, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    space.suite(TOUCH | {"files": {"README.md": f"Set {name} to {value}."}})
    space("run", "--dry-run", "--agent", "noop", status=0)
