"""Keeps a program's request from reaching beyond the model: to the web, or to anything else at the provider."""

from __future__ import annotations

from collections.abc import Callable

from scorecard.gateway.wire import Refused
from scorecard.provider.dialects import ANTHROPIC, CHAT, GEMINI, RESPONSES
from scorecard.provider.dialects.base import GatewayDialect, objects
from scorecard.provider.dialects.gemini import field
from scorecard.provider.dialects.responses import inputs
from scorecard.records import Json

_ANTHROPIC_CLIENT_TOOLS = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_RESPONSES_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch")
_GEMINI_FUNCTIONS = ("functionDeclarations", "function_declarations")


def confine(dialect: GatewayDialect, body: Json) -> list[str]:
    """Remove the tools that would run at the provider, and name them. Refuse what could not be recorded."""
    return _BY_DIALECT[dialect](body)


def _anthropic(body: Json) -> list[str]:
    removed = _keep_tools(body, lambda tool: str(tool.get("type") or "custom").startswith(_ANTHROPIC_CLIENT_TOOLS))
    return removed + _drop(body, "mcp_servers", "container")


def _chat(body: Json) -> list[str]:
    removed = _keep_tools(body, lambda tool: tool.get("type", "function") in ("function", "custom"))
    return removed + _drop(body, "web_search_options", "search_parameters", "plugins")


def _responses(body: Json) -> list[str]:
    for key in ("background", "prompt"):
        if body.get(key):
            raise Refused(f"A request with `{key}` cannot be recorded and metered. Leave that key out.")
    return [name for holder in (body, *inputs(body)) for name in _nested_tools(holder)]


def _nested_tools(holder: Json) -> list[str]:
    removed = _keep_tools(holder, _runs_at_client)
    return removed + [name for tool in objects(holder.get("tools")) for name in _nested_tools(tool)]


def _runs_at_client(tool: Json) -> bool:
    if tool.get("type") == "shell":
        return (tool.get("environment") or {}).get("type") == "local"
    if tool.get("type") == "tool_search":
        return tool.get("execution") == "client"
    return tool.get("type") in _RESPONSES_CLIENT_TOOLS


def _gemini(body: Json) -> list[str]:
    if field(body, "cachedContent"):
        raise Refused("A request with `cachedContent` cannot be recorded. Send the whole conversation.")
    tools = objects(body.get("tools"))
    removed = []
    for tool in tools:
        removed += _drop(tool, *(key for key in tool if key not in _GEMINI_FUNCTIONS))
    if removed:
        body["tools"] = [tool for tool in tools if tool]
        if not body["tools"]:
            _drop(body, "tools", "toolConfig", "tool_config")
    return removed


def _keep_tools(holder: Json, allowed: Callable[[Json], bool]) -> list[str]:
    tools = objects(holder.get("tools"))
    removed = [tool for tool in tools if not allowed(tool)]
    if not removed:
        return []
    holder["tools"] = [tool for tool in tools if allowed(tool)]
    choice = holder.get("tool_choice")
    if not holder["tools"] and holder.get("type") is None:
        _drop(holder, "tools", "parallel_tool_calls", "tool_choice")
    elif isinstance(choice, dict) and _chooses_one_of(choice, removed):
        del holder["tool_choice"]
    return [str(tool.get("type")) for tool in removed]


def _chooses_one_of(choice: Json, tools: list[Json]) -> bool:
    key = "name" if "name" in choice else "type"
    return any(tool.get(key) == choice.get(key) for tool in tools)


def _drop(body: Json, *keys: str) -> list[str]:
    return [key for key in keys if body.pop(key, None) is not None]


_BY_DIALECT = {ANTHROPIC: _anthropic, CHAT: _chat, RESPONSES: _responses, GEMINI: _gemini}
