"""The providers' APIs. The built-in loop and the gateway read every reply through these."""

from __future__ import annotations

from scorecard.provider.dialects.anthropic import Anthropic
from scorecard.provider.dialects.base import Dialect
from scorecard.provider.dialects.chat import Chat
from scorecard.provider.dialects.converse import Converse
from scorecard.provider.dialects.gemini import Gemini
from scorecard.provider.dialects.ollama import Ollama
from scorecard.provider.dialects.responses import Responses

ANTHROPIC = Anthropic()
CHAT = Chat()
CONVERSE = Converse()
GEMINI = Gemini()
OLLAMA = Ollama()
RESPONSES = Responses()


def dialect_at(path: str) -> Dialect | None:
    """Tell the API of a model call from the path that it is sent to."""
    for dialect in (ANTHROPIC, CHAT, CONVERSE, GEMINI, OLLAMA, RESPONSES):
        if dialect.path.search(path):
            return dialect
    return None
