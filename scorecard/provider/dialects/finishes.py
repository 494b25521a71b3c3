"""What each provider's word for the end of a reply means."""

from __future__ import annotations

_WORDS = {
    "stop": "stop end_turn stop_sequence tool_use tool_calls tool_call function_call completed complete eos eos_token",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded continuation",
    "refusal": "refusal content_filter content_filtered guardrail_intervened sensitive safety recitation blocklist "
    "prohibited_content spii language escalation model_armor image_safety image_prohibited_content",
    "malformed": "malformed_function_call unexpected_tool_call too_many_tool_calls malformed_tool_use "
    "malformed_model_output",
    # The provider's own failures, which are never the model's answer.
    "error": "error failed abort aborted cancelled timeout network_error insufficient_system_resource other "
    "malformed_response missing_thought_signature",
    "disabled": "pup_limited_disabled",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}


def meaning_of(reason: str) -> str:
    """Translate a finish reason to `stop`, `length`, `refusal`, `malformed`, `error`, `disabled` or `unknown`."""
    return _MEANINGS.get(reason.lower(), "unknown")
