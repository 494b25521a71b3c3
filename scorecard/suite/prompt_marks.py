"""The marks that say that no person has written, or edited, a mined task's prompt."""

from scorecard.files.store import sha256
from scorecard.records import Task


def prompt_digest(prompt: str) -> str:
    """Return a short digest of a prompt's words, so that wrapping it again is no edit."""
    return "sha256:" + sha256(" ".join(prompt.split()).encode())[:16]


def prompt_marks(task: Task) -> tuple[str, ...]:
    """Return `draft` or `model-written` while a prompt is as `mine` wrote it, and otherwise nothing."""
    if not task.mined or task.mined.get("prompt_digest") != prompt_digest(task.prompt):
        return ()
    if "writer" in task.mined:
        return ("model-written",)
    return ("draft",)
