"""The project's instruction files, such as AGENTS.md, which the built-in loop reads into its system prompt."""

from __future__ import annotations

import io
import shlex

from scorecard.protocols import Sandbox
from scorecard.records import Json
from scorecard.util.text import decode_saved

MOST_BYTES = 100_000  # of one file


def instruction_choices(definition: Json) -> list[list[str]]:
    """Give each item of an agent's `instructions` as a list of paths, of which the first that exists is read."""
    return [[item] if isinstance(item, str) else item for item in definition.get("instructions", ())]


def system_prompt(definition: Json, sandbox: Sandbox) -> str:
    """Give the agent's system prompt, followed by each of its instruction files that the task's start has."""
    parts = [definition["system"]]
    texts: list[str] = []
    for paths in instruction_choices(definition):
        path, text = _read_first(paths, sandbox)
        if text and text not in texts:  # one is often a link to another
            texts.append(text)
            parts.append(f"The project's instructions, from {path}:\n\n{text}\n")
    return "\n".join(part for part in parts if part)


def _read_first(paths: list[str], sandbox: Sandbox) -> tuple[str, str]:
    command = (
        f'for f in {shlex.join(paths)}; do if [ -f "./$f" ]; then '
        f'printf "%s\\n" "$f"; head -c {MOST_BYTES + 1} "./$f"; break; fi; done'
    )
    sink = io.BytesIO()
    sandbox.get(command, sink, limit=2 * MOST_BYTES)
    name, _, content = sink.getvalue().partition(b"\n")
    if len(content) <= MOST_BYTES:
        return name.decode(), decode_saved(content).strip()
    # The cut is made at a line's end, since half a character would make the whole look like another encoding.
    kept = content[:MOST_BYTES].rpartition(b"\n")[0] or content[:MOST_BYTES]
    return name.decode(), decode_saved(kept).strip() + "\n[The file goes on. Open it to read the rest.]"
