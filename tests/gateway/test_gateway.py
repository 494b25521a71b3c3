"""The gateway as a program meets it: over a real relay, in front of a scripted provider."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.streaming import KEY, Fail, Say, in_turn
from support.streaming_rig import CALL_COST, PROVIDERS, ask, served

from scorecard.errors import Cancelled, LimitReached, ModelUnusable, ProviderError
from scorecard.meter import Purse
from scorecard.util import holds

APIS = list(PROVIDERS)
HELLO = in_turn(Say("Hello there."))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_call_is_signed_recorded_and_priced(sandbox, api, stream):
    with served(sandbox, in_turn(Say("Héllo there.", call=("bash", {"command": "ls"}))), api) as rig:
        response = rig.post(*ask(api, stream=stream))
    assert response.status_code == 200 and "bash" in response.text
    (seen,), (reply,) = rig.provider.seen, rig.of("reply")
    assert seen.path == ask(api, stream=stream)[0]
    assert KEY in str(seen.headers) and rig.gateway.token not in str(seen)
    assert [event["type"] for event in rig.events] == ["config", "message", "request", "reply"]
    assert (reply["text"], reply["finish"], reply["model"]) == ("Héllo there.", "stop", "m")
    assert [(call["name"], json.loads(call["arguments"])) for call in reply["calls"]] == [("bash", {"command": "ls"})]
    assert [reply["tokens"][name] for name in ("input", "cached", "output", "total")] == [100, 1000, 20, 1120]
    assert reply["cost_usd"] == pytest.approx(CALL_COST)


@pytest.mark.parametrize("finish", ["length", "refusal"])
@pytest.mark.parametrize("api", APIS)
def test_a_cut_or_refused_reply_says_so(sandbox, api, finish):
    with served(sandbox, in_turn(Say("Well", finish=finish)), api) as rig:
        rig.post(*ask(api, stream=True))
    assert rig.of("reply")[0]["finish"] == finish


def test_a_gemini_stream_may_be_one_array(sandbox):
    with served(sandbox, HELLO, "gemini") as rig:
        path, body = ask("gemini", stream=True)
        assert len(rig.post(path.removesuffix("?alt=sse"), body).json()) == 2
    assert (rig.of("reply")[0]["text"], rig.meter.totals.spend.tokens.total) == ("Hello there.", 1120)


def test_a_chat_stream_shows_usage_only_to_a_program_that_asked(sandbox):
    with served(sandbox, HELLO) as rig:
        assert "usage" not in rig.post(*ask("chat", stream=True)).text
        assert "usage" in rig.post(*ask("chat", stream=True, stream_options={"include_usage": True})).text
    assert rig.meter.totals.spend.tokens.total == 2240


def test_a_stream_is_passed_on_as_it_comes_and_metered_after_the_program_leaves(sandbox):
    hold = threading.Event()
    with served(sandbox, in_turn(Say("Hello", hold=hold)), "anthropic") as rig:
        path, body = ask("anthropic", stream=True)
        with rig.http.stream("POST", path, json=body) as response:
            assert next(response.iter_lines()) == "event: message_start"
        assert not rig.of("reply")
        hold.set()
        rig.gateway.ledger.close(patience=30)
    assert rig.of("reply")[0]["tokens"]["output"] == 20


def test_an_abandoned_call_keeps_what_it_is_known_to_have_cost(sandbox):
    hold = threading.Event()
    with served(sandbox, in_turn(Say("Hello", hold=hold)), "anthropic") as rig:
        path, body = ask("anthropic", stream=True)
        with rig.http.stream("POST", path, json=body) as response:
            lines = response.iter_lines()
            next(lines)
            rig.gateway.ledger.close()
            hold.set()
    assert rig.events[-1]["type"] == "failure" and rig.events[-1]["tokens"]["cached"] == 1000
    assert rig.meter.totals.spend.partial


def test_each_call_is_priced_by_its_own_model(sandbox):
    with served(sandbox, HELLO) as rig:
        for model in ("m", "small", "unheard-of"):
            rig.post(*ask("chat", model))
    assert [event["model"] for event in rig.of("request")] == ["openai/m", "openai/small", "openai/unheard-of"]
    assert [event["cost_usd"] for event in rig.of("reply")] == [CALL_COST, 0.112, None]
    assert rig.meter.totals.spend.partial


def test_a_model_with_no_price_cannot_slip_under_a_budget(sandbox):
    with served(sandbox, HELLO, budget=5) as rig:
        assert "has no price" in rig.post(*ask("chat", "unheard-of")).text
    assert not rig.provider.seen and "prices" in rig.meter.totals.warnings[0]


@pytest.mark.parametrize(
    ("limits", "raised"),
    [({"max_steps": 3}, LimitReached), ({"budget": 1.0}, LimitReached), ({"purse": Purse(1.0)}, Cancelled)],
)
def test_limits_refuse_with_400(sandbox, limits, raised):
    with served(sandbox, HELLO, **limits) as rig:
        assert [rig.post(*ask("chat")).status_code for _ in range(5)] == [200, 200, 200, 400, 400]
        with pytest.raises(raised):
            rig.gateway.ledger.check()
    assert len(rig.provider.seen) == 3


def test_calls_run_at_once_and_still_keep_to_the_step_limit(sandbox):
    together = threading.Barrier(8, timeout=30)

    def echo(seen):
        together.wait()
        return Say(seen.body["messages"][0]["content"])

    texts = [str(number) * 100_000 for number in range(10)]
    with served(sandbox, echo, max_steps=8) as rig, ThreadPoolExecutor(10) as pool:
        responses = list(pool.map(lambda text: rig.post(*ask("chat", text=text)), texts))
    echoed = [
        r.json()["choices"][0]["message"]["content"] == t for r, t in zip(responses, texts, strict=True) if r.is_success
    ]
    assert echoed == [True] * 8


@pytest.mark.parametrize("key", ["", "wrong", KEY])
def test_only_the_attempts_token_is_taken(sandbox, key):
    with served(sandbox, HELLO) as rig:
        path, body = ask("chat")
        assert rig.http.post(path, json=body, headers={"authorization": f"Bearer {key}".strip()}).status_code == 401
    assert not rig.provider.seen


def test_a_token_in_the_query_stays_behind(sandbox):
    with served(sandbox, HELLO, "gemini") as rig:
        path, body = ask("gemini")
        del rig.http.headers["authorization"]
        assert rig.post(f"{path}?key={rig.gateway.token}", body).status_code == 200
    assert rig.provider.seen[0].path == path


def test_other_routes_and_bad_requests_go_no_further(sandbox):
    with served(sandbox, HELLO) as rig:
        for path in ("/v1/files", "/v1/batches", "/v1/responses/resp_1/cancel", "/v1beta/models/a%2Fb:generateContent"):
            assert rig.post(path, {"model": "m"}).status_code == 404
        assert rig.http.get("/v1/responses").status_code == rig.http.head("/").status_code == 404
        assert "served by openai-responses or openai-chat" in rig.post(*ask("anthropic")).text
        for content in (
            b"",
            b"[]",
            b"{",
            b"\xff",
            b"{}",
            b'{"model": 1}',
            b'{"model": "m", "messages": [1]}',
            b"[" * 9999,
        ):
            assert rig.http.post("/v1/chat/completions", content=content).status_code == 400
        with socket.create_connection(("127.0.0.1", rig.port)) as raw:
            raw.sendall(b"not HTTP\r\n\r\n")
            assert raw.recv(12) == b"HTTP/1.1 400"
        assert not rig.provider.seen
        chunks = iter([json.dumps(ask("chat")[1]).encode()])
        assert rig.http.post("/chat/completions", content=chunks).status_code == 200


def test_counting_tokens_is_no_step(sandbox):
    with served(sandbox, HELLO, "anthropic", max_steps=0) as rig:
        assert rig.post("/v1/messages/count_tokens", ask("anthropic")[1]).json()["input_tokens"] == 1100
    assert not rig.of("request")


MINE = {"type": "function", "name": "mine"}
SEARCH = {"type": "web_search"}


@pytest.mark.parametrize(
    ("api", "asked", "sent"),
    [
        (
            "anthropic",
            {
                "tools": [{"name": "mine"}, {"type": "web_search_20250305", "name": "web_search"}],
                "tool_choice": {"type": "tool", "name": "web_search"},
                "mcp_servers": [{"name": "theirs"}],
            },
            {"tools": [{"name": "mine"}]},
        ),
        ("anthropic", {"tools": [{"type": "new_20300101"}], "tool_choice": {"type": "any"}}, {}),
        ("chat", {"tools": [MINE], "web_search_options": {}}, {"tools": [MINE]}),
        ("responses", {"tools": [MINE, SEARCH, {"type": "mcp"}, {"type": "shell"}]}, {"tools": [MINE]}),
        (
            "responses",
            {
                "input": [
                    {"type": "additional_tools", "tools": [SEARCH, {"type": "namespace", "tools": [MINE, SEARCH]}]}
                ]
            },
            {"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": [MINE]}]}]},
        ),
        (
            "gemini",
            {"tools": [{"googleSearch": {}}, {"function_declarations": [MINE], "url_context": {}}]},
            {"tools": [{"function_declarations": [MINE]}]},
        ),
        ("gemini", {"tools": {"googleSearch": {}}}, {}),
    ],
)
def test_tools_that_run_at_the_provider_are_removed(sandbox, api, asked, sent):
    with served(sandbox, HELLO, api) as rig:
        rig.post(*ask(api, **asked))
    assert rig.provider.seen[0].body == ask(api, **sent)[1]
    assert "removed tools" in rig.meter.totals.warnings[0]


@pytest.mark.parametrize("api", APIS)
def test_an_input_that_the_provider_would_fetch_is_refused(sandbox, api):
    with served(sandbox, HELLO, api) as rig:
        url = rig.provider.url
        part = {
            "anthropic": {"type": "image", "source": {"type": "url", "url": url}},
            "chat": {"type": "image_url", "image_url": {"url": url}},
            "responses": {"type": "input_file", "file_url": url},
        }.get(api)
        request = ask(api, text=[part]) if part else ask(api, contents=[{"parts": [{"file_data": {"file_uri": url}}]}])
        assert "fetched by the provider" in rig.post(*request).text
    assert not rig.provider.seen


def test_params_and_no_cache_reach_the_provider(sandbox):
    marked = [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]
    with served(sandbox, HELLO, "anthropic", {"params": {"temperature": 0}, "cache": False}) as rig:
        rig.post(*ask("anthropic", text=marked, system=marked, temperature=1))
    assert rig.provider.seen[0].body["temperature"] == rig.of("config")[0]["params"]["temperature"] == 0
    assert "cache_control" not in str(rig.provider.seen[0].body)


def test_passing_failures_are_retried_unseen(sandbox):
    script = in_turn(Fail(500), Fail(429, headers={"retry-after": "0"}), Say("Hello"))
    with served(sandbox, script, max_steps=1) as rig:
        assert rig.post(*ask("chat")).status_code == 200
    assert [event["status"] for event in rig.of("failure")] == [500, 429]
    assert not rig.meter.totals.spend.partial


@pytest.mark.parametrize(("status", "raised", "tries"), [(500, ProviderError, 6), (401, ModelUnusable, 1)])
def test_a_lasting_failure_halts_the_attempt_and_never_shows_the_key(sandbox, status, raised, tries):
    with served(sandbox, in_turn(Fail(status, f"What is {KEY}?"))) as rig:
        responses = [rig.post(*ask("chat")) for _ in range(2)]
        with pytest.raises(raised, match=r"What is \[key\]"):
            rig.gateway.ledger.check()
    assert [response.status_code for response in responses] == [400, 400] and len(rig.provider.seen) == tries
    assert KEY not in str(rig.events) + responses[0].text


@pytest.mark.parametrize(
    "step", [Fail(400, f"What is {KEY}?"), Say(call=("echo", {"key": f"{KEY}, and a long tail" * 3}))]
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_key_that_the_provider_echoes_goes_no_further(sandbox, step, stream):
    with served(sandbox, in_turn(step), "gemini") as rig:
        text = rig.post(*ask("gemini", stream=stream)).text
    assert "[key]" in text and KEY not in text + str(rig.events)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_keeps_breaking_off_is_never_a_reply(sandbox, api):
    with served(sandbox, in_turn(Say("Hello there.", cut=True)), api) as rig:
        for _ in range(5):
            rig.post(*ask(api, stream=True))
        with pytest.raises(httpx.RemoteProtocolError):
            rig.post(*ask(api, stream=True))
        with pytest.raises(ProviderError, match="broke off"):
            rig.gateway.ledger.check()
    assert not rig.of("reply") and rig.meter.totals.spend.partial


@pytest.mark.parametrize(
    ("api", "step"),
    [("gemini", Say(finish="MALFORMED_FUNCTION_CALL")), ("chat", Fail(400, "Unusable.", code="tool_use_failed"))],
)
def test_a_malformed_call_reads_as_it_does_in_the_loop(sandbox, api, step):
    with served(sandbox, in_turn(step), api) as rig:
        rig.post(*ask(api))
    assert [event["finish"] for event in rig.of("reply")] == ["malformed"]
    assert rig.gateway.ledger.last.error is None


@pytest.mark.parametrize("odd", [Say(), Say(finish="OTHER")])
def test_an_empty_reply_is_asked_for_again_unseen(sandbox, odd):
    with served(sandbox, in_turn(odd, Say("Hello")), "gemini") as rig:
        assert rig.post(*ask("gemini", stream=True)).status_code == 200
    assert [event["text"] for event in rig.of("reply")] == ["Hello"] and len(rig.provider.seen) == 2


def test_a_server_that_refuses_the_gateways_option_is_asked_without(sandbox):
    def script(seen):
        return Fail(400, "Unknown field: stream_options") if "stream_options" in seen.body else Say("Hello")

    with served(sandbox, script) as rig:
        assert rig.post(*ask("chat", stream=True)).status_code == 200


def test_an_outage_is_waited_out_unseen(sandbox, monkeypatch):
    monkeypatch.setattr(holds, "FIRST_INTERVAL", 0.01)
    with served(sandbox, in_turn(Say("Hello"), *[Fail(503)] * 9, Say("Back"))) as rig:
        assert [rig.post(*ask("chat")).status_code for _ in range(2)] == [200, 200]
    assert [event["text"] for event in rig.of("reply")] == ["Hello", "Back"]


def test_claudes_effort_is_set_and_recorded(sandbox):
    with served(sandbox, HELLO, "anthropic", {"params": {"reasoning_effort": "low"}}) as rig:
        rig.post(*ask("anthropic", max_tokens=900, output_config={"effort": "high"}))
    assert rig.provider.seen[0].body["output_config"] == {"effort": "low"}
    assert (rig.of("reply")[0]["effort"], rig.of("reply")[0]["output_limit"]) == ("low", 900)
