"""An overlay's instruction file reaches the requests of the vendors' real programs."""

import json

import pytest
from support.engine import use_engine
from support.streaming import Say, StreamingProvider, conversation
from support.workspace import TOUCH


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("agent", "model", "file"), [("claude", "anthropic/m", "CLAUDE.md"), ("codex", "openai/m", "AGENTS.md")]
)
def test_a_program_reads_the_overlay_and_not_what_is_omitted(space, agent, model, file):
    use_engine()
    space.suite(TOUCH | {"files": {file: "Indent with walruses.\n"}})
    space.write({f"notes/{file}": "Indent with ocelots.\n"})
    space.write({"lineup.yml": f"- {{label: laid, overlay: notes}}\n- {{label: bare, omit: {file}}}\n"})
    with StreamingProvider(conversation(Say("Done."))) as provider:
        flags = ("--model", model, "--api-base", provider.base(model.partition("/")[0]), "--backend", "docker")
        result = space.json("run", "--lineup", "lineup.yml", "--agent", agent, "--jobs", "1", *flags, status=0)
    first, second = (json.dumps(seen.body) for seen in provider.seen)
    assert "ocelots" in first and "ocelots" not in second
    assert "walruses" not in first + second
    assert [row["changed_files"] for row in result["attempts"]] == [0, 0]
