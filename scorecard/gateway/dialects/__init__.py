"""The four APIs that the gateway speaks."""

from scorecard.gateway.dialects.anthropic import Anthropic
from scorecard.gateway.dialects.gemini import Gemini
from scorecard.gateway.dialects.openai import Chat, Responses

ANTHROPIC, CHAT, RESPONSES, GEMINI = Anthropic(), Chat(), Responses(), Gemini()
