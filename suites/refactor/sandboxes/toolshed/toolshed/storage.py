"""The shed's one JSON file."""

import json

from toolshed import state


def load(path):
    if not path.exists():
        return {"members": {}, "tools": {}, "loans": [], "holds": {}, "ledger": [], "journal": []}
    return json.loads(path.read_text(encoding="utf-8"))


def save(path):
    state.db["saved_on"] = state.today.isoformat()
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(state.db, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    draft.replace(path)
