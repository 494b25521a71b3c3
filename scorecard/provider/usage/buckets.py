"""Each source counts tokens in its own way. These decoders turn them all into the same six disjoint buckets."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from scorecard.records import Json, Tokens, add_known

_MOST_TOKENS = 10**15  # anything larger is garbage, and would overflow a float when priced


def decode(source: str, raw: Any) -> Tokens:
    """Sort a usage object, or the events of a stream, into buckets. A count that is missing stays None."""
    if isinstance(raw, list):
        raw = find_usage(raw)[1]
    if not isinstance(raw, dict):
        return Tokens()
    return _DECODERS[source](raw)


def find_usage(body: Any) -> tuple[str, Json | None]:
    """Find the raw usage in a whole response body or a list of stream events, and tell its source by its shape."""
    source = "none"
    merged: Json = {}
    events = body if isinstance(body, list) else [body]
    for event in events:
        found = _usage_in(event)
        if found:
            # Streams carry running totals, and a null leaves the earlier value alone.
            merged |= {key: value for key, value in found.items() if value is not None or key not in merged}
            source = _source_of(event, merged)
    return source, merged or None


def count_at(raw: Any, *paths: str) -> int | None:
    """Find the first real count among some dotted paths."""
    for path in paths:
        value = raw
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if type(value) in (int, float) and 0 <= value < _MOST_TOKENS and value == int(value):
            return int(value)
    return None


def _usage_in(event: Any) -> Json | None:
    if not isinstance(event, dict):
        return None
    holders = [event, event.get("response"), event.get("message"), event.get("x_groq")]
    if isinstance(event.get("choices"), list):
        holders += event["choices"]
    for holder in holders:
        for key in ("usage", "usageMetadata"):
            if isinstance(holder, dict) and isinstance(holder.get(key), dict):
                return dict(holder[key])
    return {key: value for key, value in event.items() if "eval_" in key and key.endswith("count")}


def _source_of(event: Json, usage: Json) -> str:
    if "input_tokens" in usage or "output_tokens" in usage:
        # The same key holds the cache counts at OpenAI and leaves them out at Anthropic.
        anthropic = str(event.get("type")).startswith("message") or "cache_read_input_tokens" in usage
        if "prompt_tokens" not in usage or anthropic:
            return "anthropic" if anthropic else "openai-responses"
    for source, keys in _TELLING_KEYS.items():
        if not usage.keys().isdisjoint(keys):
            return source
    return "none"


def _buckets(
    prompt: int | None,
    cached: int | None,
    written: int | None,
    reasoning: int | None,
    output: int | None,
    total: int | None = None,
) -> Tokens:
    parts = (prompt, cached, written, reasoning, output)
    return Tokens(*parts, reduce(add_known, parts) if total is None else total)


def _without(whole: int | None, *parts: int | None) -> int | None:
    """Parts that exceed their whole were never inside it."""
    inside = sum(part or 0 for part in parts)
    return whole if whole is None or inside > whole else whole - inside


def _anthropic(raw: Json) -> Tokens:
    thinking = count_at(raw, "output_tokens_details.thinking_tokens")
    tokens = _buckets(
        count_at(raw, "input_tokens"),
        count_at(raw, "cache_read_input_tokens"),
        count_at(raw, "cache_creation_input_tokens"),
        thinking,
        _without(count_at(raw, "output_tokens"), thinking),
    )
    iterations = raw.get("iterations")
    if not isinstance(iterations, list):
        return tokens
    for step in iterations:
        if isinstance(step, dict) and step.get("type") == "compaction":  # billed, but not in the counts above
            tokens += _anthropic({**step, "iterations": None})
    return tokens


def _nested(prompt: str, cached: str, written: str, reasoning: str, output: str) -> Callable[[Json], Tokens]:
    """A decoder for counts where the prompt holds the cache and the output holds the reasoning."""

    def decoder(raw: Json) -> Tokens:
        asked, read, wrote, thought, said = (
            count_at(raw, *paths.split()) for paths in (prompt, cached, written, reasoning, output)
        )
        total = count_at(raw, "total_tokens")
        beyond = 0  # what the total holds beyond the prompt and the output
        if total is not None and asked is not None and said is not None:
            beyond = total - asked - said
        if beyond and beyond != thought and beyond == (read or 0) + (wrote or 0):
            beyond = 0  # it is the cache, which some proxies count apart
        else:
            asked = _without(asked, read, wrote)
        if beyond > 0 and beyond >= (thought or 0):
            thought = beyond  # xAI counts reasoning apart, and some servers show it nowhere else
        else:
            said = _without(said, thought)
        return _buckets(asked, read, wrote, thought, said, total)

    return decoder


_chat = _nested(
    "prompt_tokens",
    "prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cached_tokens cache_read_input_tokens",
    "prompt_tokens_details.cache_write_tokens prompt_tokens_details.cache_creation_tokens cache_creation_input_tokens",
    "completion_tokens_details.reasoning_tokens reasoning_tokens",
    "completion_tokens",
)
_responses = _nested(
    "input_tokens",
    "input_tokens_details.cached_tokens cached_input_tokens",
    "input_tokens_details.cache_write_tokens cache_write_input_tokens",
    "output_tokens_details.reasoning_tokens reasoning_output_tokens",
    "output_tokens",
)


def _gemini(raw: Json) -> Tokens:
    cached = count_at(raw, "cachedContentTokenCount")
    prompt = add_known(_without(count_at(raw, "promptTokenCount"), cached), count_at(raw, "toolUsePromptTokenCount"))
    rest = (count_at(raw, key) for key in ("thoughtsTokenCount", "candidatesTokenCount", "totalTokenCount"))
    return _buckets(prompt, cached, None, *rest)


def _bedrock(raw: Json) -> Tokens:
    keys = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "", "outputTokens", "totalTokens")
    return _buckets(*(count_at(raw, key) for key in keys))


def _ollama(raw: Json) -> Tokens:
    cached = count_at(raw, "prompt_eval_cached_count")
    return _buckets(
        _without(count_at(raw, "prompt_eval_count"), cached), cached, None, None, count_at(raw, "eval_count")
    )


def _cohere(raw: Json) -> Tokens:
    prompt = count_at(raw, "billed_units.input_tokens", "tokens.input_tokens")
    return _buckets(prompt, None, None, None, count_at(raw, "billed_units.output_tokens", "tokens.output_tokens"))


def _gemini_cli(raw: Json) -> Tokens:
    prompt, cached, output, total = (
        count_at(raw, key) for key in ("input_tokens", "cached", "output_tokens", "total_tokens")
    )
    # It prints no count of thoughts, but its total holds them.
    thoughts = None if total is None or prompt is None or output is None else max(total - prompt - output, 0)
    return _buckets(_without(prompt, cached), cached, None, thoughts, output, total)


def _openclaw(raw: Json) -> Tokens:
    prompt, cached, written, reasoning, output, total = (
        count_at(raw, key) for key in ("input", "cacheRead", "cacheWrite", "reasoningTokens", "output", "total")
    )
    return _buckets(prompt, cached, written, reasoning, _without(output, reasoning), total)


def _antigravity(raw: Json) -> Tokens:
    prompt, cached, thinking, output = (
        count_at(raw, key) for key in ("input_tokens", "cache_read_tokens", "thinking_tokens", "output_tokens")
    )
    return _buckets(prompt, cached, None, thinking, _without(output, thinking))  # its own total omits cache reads


def _legacy_row(raw: Json) -> Tokens:
    """Each bucket comes from its canonical name, else from the first older name that the row has."""
    found = {
        bucket: next((name for name in (bucket, *older.split()) if count_at(raw, name) is not None), "")
        for bucket, older in _OLDER_NAMES.items()
    }
    prompt, cached, written, reasoning, output, total = (
        count_at(raw, name) if name else None for name in found.values()
    )
    if found["input"] in ("prompt_tokens", "prompt_token_count"):
        anthropic_names = {"cache_read_input_tokens", "cache_creation_input_tokens"}.intersection(found.values())
        same_family = found["cached"] in _CACHE_INSIDE_PROMPT
        if same_family or (anthropic_names and total == (prompt or 0) + (output or 0)):
            prompt = _without(prompt, cached, written)
    if found["output"] == "completion_tokens" and found["reasoning"].endswith("reasoning_tokens"):
        output = _chat(raw).output
    return _buckets(prompt, cached, written, reasoning, output, total)


_CACHE_INSIDE_PROMPT = ("cached_content_token_count", "prompt_tokens_details.cached_tokens", "cached_tokens")
_OLDER_NAMES = {
    "input": "inputTokens input_tokens prompt_tokens prompt_token_count promptTokens",
    "cached": "cachedTokens cache_read_input_tokens " + " ".join(_CACHE_INSIDE_PROMPT),
    "cache_write": "cacheWriteTokens cache_creation_input_tokens cache_write_tokens",
    "reasoning": "reasoningTokens thoughts_token_count reasoning_tokens completion_tokens_details.reasoning_tokens",
    "output": "outputTokens output_tokens completion_tokens candidates_token_count candidates_tokens completionTokens",
    "total": "totalTokens total_tokens total_token_count",
}
_TELLING_KEYS = {
    "openai-chat": ("prompt_tokens", "completion_tokens", "total_tokens"),
    "gemini": ("promptTokenCount", "candidatesTokenCount", "totalTokenCount"),
    "bedrock": ("inputTokens", "outputTokens"),
    "ollama": ("prompt_eval_count", "eval_count"),
    "cohere": ("billed_units", "tokens"),
}
_DECODERS: dict[str, Callable[[Json], Tokens]] = {
    "none": lambda raw: Tokens(),
    "anthropic": _anthropic,
    "openai-chat": _chat,
    "openai-responses": _responses,
    "gemini": _gemini,
    "deepseek": _chat,
    "xai": _chat,
    "bedrock": _bedrock,
    "ollama": _ollama,
    "cohere": _cohere,
    "claude-cli": _anthropic,
    "codex-cli": _responses,
    "gemini-cli": _gemini_cli,
    "openclaw": _openclaw,
    "antigravity": _antigravity,
    "legacy-row": _legacy_row,
}
SOURCES = tuple(_DECODERS)
