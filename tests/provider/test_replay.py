"""What the provider said goes back as it came, in a request that the vendor's own SDK types accept."""

import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from support.conversation import HELLO, Recorder, after, ask
from support.provider import EVERY_ROUTE, Http, Say, Stream, bash, in_order
from support.provider_streams import events_of
from support.sdk_types import validate

from scorecard.records import ModelSettings

USAGE = {"prompt_tokens": 9, "completion_tokens": 1}
CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}


def chat(message, finish="stop", **more):
    return Http(200, {"choices": [{"message": message, "finish_reason": finish}], "usage": USAGE, **more})


def deltas(*pieces):
    chunks = [{"choices": [{"index": 0, "delta": piece}]} for piece in pieces]
    return Stream([*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": USAGE}, "[DONE]"])


def two_turns(provider, settings, first):
    """The first reply, its event, and the request that quotes it."""
    provider.script, meter = in_order(first, "Done."), Recorder()
    reply = ask(settings, meter)
    ask(settings, messages=json.loads(json.dumps(after(reply))))  # an agent may store its conversation
    assert len(provider.requests) == 2
    return reply, meter.of("reply")[0], provider.requests[1]


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_conversation_goes_on_in_every_api(provider, route):
    first = Say("Looking.", [bash("ls"), bash("pwd")], {"input": 70, "output": 9}, thinking="Let me see.")
    reply, event, request = two_turns(provider, provider.settings(route), first)
    assert (reply.text, event["reasoning"], event["tokens"]["total"]) == ("Looking.", "Let me see.", 79)
    assert [json.loads(call.arguments) for call in reply.calls] == [{"command": "ls"}, {"command": "pwd"}]
    assert reply.message["content"] == "Looking."
    assert [call["id"] for call in reply.message["tool_calls"]] == [call.id for call in reply.calls]
    assert request.wants_stream and request.last == "ok\nok"
    assert "Let me see." in json.dumps(request.messages)
    validate(request)


INTERLEAVED = {
    "anthropic": [
        {"type": "thinking", "thinking": "One.", "signature": "Zmlyc3Q="},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "functions.bash:0", "name": "bash", "input": {"command": "ls"}},
        {"type": "redacted_thinking", "data": "aGlkZGVu"},
        {"type": "thinking", "thinking": "Two.", "signature": "c2Vjb25k"},
        {"type": "tool_use", "id": "toolu_b", "name": "bash", "input": {"command": "pwd"}},
    ],
    "bedrock": [
        {"reasoningContent": {"reasoningText": {"text": "One.", "signature": "Zmlyc3Q="}}},
        {"toolUse": {"toolUseId": "a", "name": "bash", "input": {"command": "ls"}}},
        {"reasoningContent": {"reasoningText": {"text": "Two.", "signature": "c2Vjb25k"}}},
        {"text": "And."},
        {"toolUse": {"toolUseId": "b", "name": "bash", "input": {"command": "pwd"}}},
    ],
    "gemini": [
        {"text": "Looking.", "thoughtSignature": "Zmlyc3Q="},
        {"functionCall": {"name": "bash", "args": {"command": "ls"}, "id": "own-id"}, "thoughtSignature": "c2Vjb25k"},
        {"text": "And."},
        {"functionCall": {"name": "bash", "args": {"command": "pwd"}}},
    ],
}
BODIES = {
    "anthropic": lambda blocks: {"content": blocks, "stop_reason": "tool_use"},
    "bedrock": lambda blocks: {"output": {"message": {"content": blocks}}, "stopReason": "tool_use"},
    "gemini": lambda blocks: {"candidates": [{"content": {"parts": blocks}, "finishReason": "STOP"}]},
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("route", INTERLEAVED)
def test_interleaved_blocks_keep_their_order(provider, route, streamed):
    body = BODIES[route](INTERLEAVED[route])
    first = Stream(events_of(route, body)) if streamed else Http(200, body)
    _, event, request = two_turns(provider, provider.settings(route), first)
    key = "parts" if route == "gemini" else "content"
    assert request.messages[1][key] == event["message"][key] == INTERLEAVED[route]


def test_bedrock_gets_a_signature_of_the_request_as_it_is_sent(provider):
    _, _, request = two_turns(provider, provider.settings("bedrock"), Say(calls=[bash("ls")], thinking="Hm."))
    headers = {name: request.headers[name] for name in ("content-type", "x-amz-date")}
    data = json.dumps(request.body, separators=(",", ":")).encode()
    again = AWSRequest("POST", provider.url + request.path, data=data, headers=headers)
    again.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIAMADEUP", "made-up"), "bedrock", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    assert request.headers["authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize("prefix", ["openai", "openrouter", "cerebras", "deepseek", "mistral"])
@pytest.mark.parametrize(
    "own_fields",
    [{}, {"reasoning": "Hm."}, {"reasoning_content": "Hm."}, {"reasoning_details": [{"type": "x", "data": "c2ln"}]}],
)
def test_a_chat_server_gets_its_own_message_back_and_no_more(provider, prefix, own_fields):
    message = {"role": "assistant", "content": None, "tool_calls": [CALL], **own_fields}
    settings = ModelSettings(name=f"{prefix}/x", api_base=provider.api_base())
    _, event, request = two_turns(provider, settings, chat(message))
    assert request.messages[2] == event["message"] == message


def test_streamed_reasoning_details_are_put_together(provider):
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "c2ln", "index": 0}
    pieces = [{**text, "text": "Let me "}, {**text, "text": "see."}, {**text, "signature": "c2ln"}, sealed, sealed]
    first = deltas(*({"reasoning_details": [piece]} for piece in pieces), {"tool_calls": [{**CALL, "index": 0}]})
    _, _, request = two_turns(provider, provider.settings(), first)
    whole = [{**text, "text": "Let me see.", "signature": "c2ln"}, sealed, sealed]
    assert request.messages[2] == {"role": "assistant", "reasoning_details": whole, "tool_calls": [CALL]}


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
BARE_CALL = {"name": "bash", "arguments": {"command": "ls"}}


@pytest.mark.parametrize(
    ("first", "text", "calls"),
    [
        (chat({"content": [THOUGHT, {"type": "text", "text": "Hi."}], "tool_calls": [CALL]}), "Hi.", 1),
        (chat({"content": ["Hi."], "tool_calls": []}), "Hi.", 0),
        (chat({"content": {"type": "text", "text": "Hi."}, "tool_calls": None}, finish=None), "Hi.", 0),
        (chat({"tool_calls": [{"function": BARE_CALL}, {"id": 7, "function": BARE_CALL}]}), "", 2),
        (chat({"content": None, "function_call": BARE_CALL}, "function_call"), "", 1),
        (deltas({"content": ""}, {"content": [THOUGHT]}, {"content": "H"}, {"content": "i."}), "Hi.", 0),
        (deltas({"content": "\ud83d"}, {"content": "\ude00"}), "😀", 0),
    ],
)
def test_loose_forms_of_a_chat_reply_are_read(provider, first, text, calls):
    reply, _, _ = two_turns(provider, provider.settings(), first)
    assert reply.text == text
    assert [json.loads(call.arguments) for call in reply.calls] == [{"command": "ls"}] * calls


def test_commentary_goes_back_but_is_no_part_of_the_answer(provider):
    def said(phase, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "m", "role": "assistant", "phase": phase, "content": content}

    output = [said("commentary", "Checking."), said("final_answer", "It is 4.")]
    reply, _, request = two_turns(provider, provider.settings("responses"), Http(200, {"output": output}))
    assert (reply.text, request.messages[2:4]) == ("It is 4.", output)


def test_optional_arguments_stay_optional_in_the_responses_api(provider):
    ask(provider.settings("responses"))
    body = provider.requests[0].body
    assert [tool["strict"] for tool in body["tools"]] == [False, False]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_reply_that_was_cut_off_while_thinking_can_be_followed(provider, route):
    reply, _, request = two_turns(provider, provider.settings(route), Say(thinking="Hm", finish="length"))
    assert (reply.finish, request.last) == ("length", "Go on.")


@pytest.mark.parametrize("route", ["openai", "anthropic", "gemini", "responses"])
def test_an_agents_edit_of_a_message_is_what_goes_back(provider, route):
    provider.script = Say("A long story.", [bash("ls")], thinking="Hm.")
    messages = after(ask(provider.settings(route)))
    messages[len(HELLO)]["content"] = "In short."
    ask(provider.settings(route), messages=messages)
    sent = json.dumps(provider.requests[1].body)
    assert "In short." in sent and "A long story." not in sent


def test_an_api_with_no_dialect_is_read_by_litellm_with_its_raw_usage(provider):
    message = {"role": "assistant", "content": [{"type": "text", "text": "Hi."}]}
    usage = {"billed_units": {"input_tokens": 7, "output_tokens": 2}, "tokens": {"input_tokens": 70}}
    body = {"id": "1", "finish_reason": "COMPLETE", "message": message, "usage": usage}
    provider.script, meter = in_order(Http(503), Http(200, body)), Recorder()
    assert ask(ModelSettings(name="cohere_chat/x", api_base=f"{provider.url}/v2/chat"), meter).text == "Hi."
    assert (meter.of("failure")[0]["status"], meter.totals.spend.tokens.total) == (503, 9)
