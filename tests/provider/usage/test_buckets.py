import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.provider.usage import SOURCES, decode, find_usage
from scorecard.records import BUCKETS, Tokens

_ = None  # the columns are input, cached, cache_write, reasoning, output, total


def anthropic(fresh, said, read=..., written=..., thinking=..., **more):
    usage = {"input_tokens": fresh, "output_tokens": said, "cache_read_input_tokens": read}
    usage |= {"cache_creation_input_tokens": written, **more}
    if thinking is not ...:
        usage["output_tokens_details"] = {"thinking_tokens": thinking}
    return {key: value for key, value in usage.items() if value is not ...}


def anthropic_stream(opening, *deltas):
    events = [{"type": "message_delta", "usage": delta} for delta in deltas]
    return [{"type": "message_start", "message": {"usage": opening}}, *events, {"type": "message_stop"}]


def chat(prompt, completion, total, reasoning=None, **prompt_details):
    usage = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total}
    if prompt_details:
        usage["prompt_tokens_details"] = prompt_details
    return usage if reasoning is None else usage | {"completion_tokens_details": {"reasoning_tokens": reasoning}}


def gemini(**counts):
    return {f"{name}TokenCount": number for name, number in counts.items()}


def gemini_stream(*chunks):
    return [{"usageMetadata": chunk} for chunk in chunks]


DELTA = {"choices": [{"delta": {"content": "x"}}], "usage": None}
RESPONSES = {"input_tokens": 12000, "output_tokens": 1400, "total_tokens": 13400}
RESPONSES |= {"input_tokens_details": {"cached_tokens": 8192, "cache_write_tokens": 3072}}
RESPONSES |= {"output_tokens_details": {"reasoning_tokens": 1088}}
LIFETIMES = {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000}

PROVIDERS = {
    "nothing reported": ("none", None, (_, _, _, _, _, _)),
    "null is unreported": ("anthropic", anthropic(412, 57, read=None), (412, _, _, _, 57, 469)),
    "zero is reported": ("anthropic", anthropic(25, 0, 0, 0, 0), (25, 0, 0, 0, 0, 25)),
    "lifetimes split the writes": (
        "anthropic",
        anthropic(14, 900, 21000, 3000, 640, cache_creation=LIFETIMES),
        (14, 21000, 3000, 640, 260, 24914),
    ),
    "compaction is billed on top": (
        "anthropic",
        anthropic(10, 5, iterations=[anthropic(900, 80, type="compaction"), anthropic(10, 5, type="message")]),
        (910, _, _, _, 85, 995),
    ),
    "deltas are running totals": (
        "anthropic",
        anthropic_stream(anthropic(30, 1, 5000, 200), {"output_tokens": 40}, {"output_tokens": 95}),
        (30, 5000, 200, _, 95, 5325),
    ),
    "a null in a delta changes nothing": (
        "anthropic",
        anthropic_stream(anthropic(30, 2, 5000, 0), anthropic(2700, 310, None, None, 110)),
        (2700, 5000, 0, 110, 200, 8010),
    ),
    "no details": ("openai-chat", chat(820, 64, 884), (820, _, _, _, 64, 884)),
    "details are parts": (
        "openai-chat",
        chat(9000, 700, 9700, 512, cached_tokens=6144, cache_write_tokens=2048),
        (808, 6144, 2048, 512, 188, 9700),
    ),
    "the last chunk has it": (
        "openai-chat",
        [DELTA, DELTA, {"choices": [], "usage": chat(1500, 33, 1533, 0, cached_tokens=1024)}],
        (476, 1024, _, 0, 33, 1533),
    ),
    "no chunk has it": ("openai-chat", [DELTA, DELTA], (_, _, _, _, _, _)),
    "input holds the cache": ("openai-responses", RESPONSES, (736, 8192, 3072, 1088, 312, 13400)),
    "the closing event has it": (
        "openai-responses",
        [{"type": "response.created", "response": {"usage": None}}, {"response": {"usage": RESPONSES}}],
        (736, 8192, 3072, 1088, 312, 13400),
    ),
    "thoughts and the tool prompt stand apart": (
        "gemini",
        gemini(prompt=10000, cachedContent=7000, toolUsePrompt=450, thoughts=800, candidates=120, total=11370),
        (3450, 7000, _, 800, 120, 11370),
    ),
    "the last figures win": (
        "gemini",
        gemini_stream(
            gemini(prompt=600, total=600),
            gemini(prompt=600, candidates=18, thoughts=90, total=708),
            gemini(prompt=600, candidates=52, thoughts=90, total=742),
        ),
        (600, _, _, 90, 52, 742),
    ),
    "a blocked prompt has no output": ("gemini", gemini(prompt=77, total=77), (77, _, _, _, _, 77)),
    "a miss is plain input": (
        "deepseek",
        chat(5000, 420, 5420, 300) | {"prompt_cache_hit_tokens": 4608, "prompt_cache_miss_tokens": 392},
        (392, 4608, _, 300, 120, 5420),
    ),
    "hits named twice count once": (
        "deepseek",
        chat(5000, 420, 5420, cached_tokens=4608) | {"prompt_cache_hit_tokens": 4608},
        (392, 4608, _, _, 420, 5420),
    ),
    "reasoning beside the completion": (
        "xai",
        chat(700, 250, 1130, 180, cached_tokens=640),
        (60, 640, _, 180, 250, 1130),
    ),
    "converse": (
        "bedrock",
        {"inputTokens": 9, "outputTokens": 210, "totalTokens": 4669}
        | {"cacheReadInputTokens": 4100, "cacheWriteInputTokens": 350},
        (9, 4100, 350, _, 210, 4669),
    ),
}
PROGRAMS = {
    "thoughts are the gap": (
        "gemini-cli",
        {"total_tokens": 2114, "input_tokens": 2000, "output_tokens": 60, "cached": 1200, "input": 800},
        (800, 1200, _, 54, 60, 2114),
    ),
    "as Anthropic": ("claude-cli", anthropic(200, 100, 4000, 600, 40, iterations=[]), (200, 4000, 600, 40, 60, 4900)),
    "as OpenAI, with no total": (
        "codex-cli",
        {"input_tokens": 2000, "cached_input_tokens": 1200, "cache_write_input_tokens": 200}
        | {"output_tokens": 100, "reasoning_output_tokens": 40},
        (600, 1200, 200, 40, 60, 2100),
    ),
    "long writes are among the writes": (
        "openclaw",
        {"input": 200, "output": 100, "cacheRead": 4000, "cacheWrite": 600, "cacheWrite1h": 400, "total": 4900},
        (200, 4000, 600, _, 100, 4900),
    ),
    "output holds reasoning": (
        "openclaw",
        {"input": 600, "output": 100, "cacheRead": 1200, "cacheWrite": 200, "reasoningTokens": 40, "total": 2100},
        (600, 1200, 200, 40, 60, 2100),
    ),
    "its total is too small": (
        "antigravity",
        {"input_tokens": 9200, "output_tokens": 760, "thinking_tokens": 610}
        | {"cache_read_tokens": 15000, "total_tokens": 9960},
        (9200, 15000, _, 610, 150, 24960),
    ),
}
OLD_ROWS = [
    ({"prompt_tokens": 1300, "completion_tokens": 90}, (1300, _, _, _, 90, 1390)),
    ({"prompt_tokens": 2000, "candidates_tokens": 150, "total_tokens": 2600}, (2000, _, _, _, 150, 2600)),
    (
        {"prompt_token_count": 4000, "cached_content_token_count": 2500, "thoughts_token_count": 300}
        | {"candidates_token_count": 80, "total_token_count": 4380},
        (1500, 2500, _, 300, 80, 4380),
    ),
    (anthropic(50, 400, 8000, 1200), (50, 8000, 1200, _, 400, 9650)),
    (
        {"inputTokens": 1, "cachedTokens": 2, "cacheWriteTokens": 3, "reasoningTokens": 4, "outputTokens": 5}
        | {"totalTokens": 6},
        (1, 2, 3, 4, 5, 6),
    ),
    ({"input": 0, "prompt_tokens": 9, "output": 3, "outputTokens": 9, "cached": None}, (0, _, _, _, 3, 3)),
    ({"input": 700, "prompt_token_count": 900, "cached_content_token_count": 200}, (700, 200, _, _, _, 900)),
    (chat(900, 50, 950, 30, cached_tokens=200), (700, 200, _, 30, 20, 950)),
    (chat(900, 50, 950) | {"cache_read_input_tokens": 200}, (700, 200, _, _, 50, 950)),
    ({"outcome": True}, (_, _, _, _, _, _)),
]


@pytest.mark.parametrize("case", PROVIDERS | PROGRAMS)
def test_each_source_fills_the_same_buckets(case):
    source, raw, expected = (PROVIDERS | PROGRAMS)[case]
    assert decode(source, raw) == Tokens(*expected)


@pytest.mark.parametrize("case", PROVIDERS)
def test_the_shape_of_a_body_chooses_its_decoder(case):
    source, raw, expected = PROVIDERS[case]
    body = raw if isinstance(raw, list) else {"usageMetadata" if source == "gemini" else "usage": raw}
    body = body | {"type": "message"} if source == "anthropic" and isinstance(body, dict) else body
    assert decode(*find_usage(body)) == Tokens(*expected)


@pytest.mark.parametrize(("row", "expected"), OLD_ROWS)
def test_older_names(row, expected):
    assert decode("legacy-row", row) == Tokens(*expected)


@pytest.mark.parametrize("junk", [-1, True, "12", 1.5, float("nan"), float("inf"), 10**400, [], {}])
def test_what_is_no_count_is_unreported(junk):
    assert decode("openai-chat", chat(junk, 5, junk)) == Tokens(output=5, total=5)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.tuples(*[st.integers(0, 10**7)] * 5))
def test_every_dialect_gives_back_the_buckets_that_went_in(counts):
    fresh, read, written, thought, said = counts
    expected, prompt = Tokens(*counts, sum(counts)), fresh + read + written
    cache = {"cached_tokens": read, "cache_write_tokens": written}
    assert decode("anthropic", anthropic(fresh, said + thought, read, written, thought)) == expected
    assert decode("openai-chat", chat(prompt, said + thought, sum(counts), thought, **cache)) == expected
    assert decode("xai", chat(prompt, said, sum(counts), thought, **cache)) == expected


KEYS = st.sampled_from(
    sorted({*RESPONSES, *chat(1, 1, 1, 1, a=1), *gemini(prompt=1), "usage", "message", "iterations"})
)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(JSON)
def test_any_json_decodes_to_counts_or_nothing(raw):
    for tokens in [decode(*find_usage(raw)), *(decode(source, raw) for source in SOURCES)]:
        assert all(getattr(tokens, name) is None or getattr(tokens, name) >= 0 for name in BUCKETS)
