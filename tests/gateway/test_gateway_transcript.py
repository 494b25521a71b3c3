"""Requests repeat their whole conversation, and the transcript does not."""

import json

import pytest
from support.streaming import Say, in_turn
from support.streaming_rig import PROVIDERS, ask, served

TOOLS = {
    "anthropic": [{"name": "bash"}],
    "chat": [{"type": "function", "function": {"name": "bash"}}],
    "responses": [{"type": "function", "name": "bash"}],
    "gemini": [{"functionDeclarations": [{"name": "bash"}]}],
}
AGAIN = in_turn(Say("Looking.", call=("bash", {"command": "ls"})))


def go_on(api, body, reply, result):
    """Add a reply and the result of its call to a request, as a program would."""
    if api == "anthropic":
        answer = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": result}
        body["messages"] += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": [answer]}]
    elif api == "chat":
        message = reply["choices"][0]["message"]
        body["messages"] += [
            message,
            {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": result},
        ]
    elif api == "responses":
        answer = {"type": "function_call_output", "call_id": reply["output"][-1]["call_id"], "output": result}
        body["input"] += [*reply["output"], answer]
    else:
        answer = {"functionResponse": {"id": "made-up", "name": "bash", "response": {"output": result}}}
        body["contents"] += [reply["candidates"][0]["content"], {"role": "user", "parts": [answer]}]


def converse(rig, api, request, steps, result="a.py"):
    for _ in range(steps):
        go_on(api, request[1], rig.post(*request).json(), result)


@pytest.mark.parametrize("api", PROVIDERS)
def test_each_thing_is_said_once_even_when_the_steps_are_alike(sandbox, api):
    with served(sandbox, AGAIN, api) as rig:
        converse(rig, api, ask(api, tools=TOOLS[api]), 5)
    kinds = [event["type"] for event in rig.events]
    assert kinds == ["config", "message", "request", "reply", *["result", "request", "reply"] * 4]
    assert not any("thread" in event for event in rig.events)
    ids = [reply["calls"][0]["id"] for reply in rig.of("reply")]
    assert len(set(ids)) == 5
    assert [(each["id"], each["name"], each["text"]) for each in rig.of("result")] == [
        (id, "bash", "a.py") for id in ids[:4]
    ]
    assert (rig.meter.totals.turns, rig.meter.totals.tool_calls) == (10, {"bash": 5})


def test_asides_and_sub_agents_get_threads(sandbox):
    main, helper = (ask("anthropic", text=text, tools=TOOLS["anthropic"]) for text in ("Fix it.", "Look around."))
    with served(sandbox, AGAIN, "anthropic", main_has_tools=True) as rig:
        rig.post(*ask("anthropic", text="Fix it."))
        for request in (main, helper, helper, main):
            converse(rig, "anthropic", request, 1)
    assert [reply.get("thread") for reply in rig.of("reply")] == ["side-1", None, "side-2", "side-2", None]
    assert [result.get("thread") for result in rig.of("result")] == ["side-2", None]


def test_a_history_that_the_program_edits_adds_only_the_edit(sandbox):
    request = ask("chat", tools=TOOLS["chat"])
    with served(sandbox, AGAIN) as rig:
        converse(rig, "chat", request, 3, "x" * 10_000)
        before = len(rig.events)
        request[1]["messages"][2]["content"] = "[cleared]"
        request[1]["messages"].insert(0, {"role": "system", "content": "Hurry."})
        request[1]["temperature"] = 1
        rig.post(*request)
    added = [(event["type"], event.get("text", "")[:9]) for event in rig.events[before:-2]]
    assert added == [("config", ""), ("message", "Hurry."), ("result", "[cleared]"), ("result", "x" * 9)]
    assert "tools" not in rig.events[before] and "thread" not in rig.events[-1]


def test_a_conversation_kept_by_the_provider_stays_one_thread(sandbox):
    with served(sandbox, in_turn(Say("Done?")), "responses") as rig:
        previous = None
        for _ in range(3):
            previous = rig.post(*ask("responses", text="Go on.", previous_response_id=previous)).json()["id"]
    assert [event["text"] for event in rig.of("message")] == ["Go on."] * 3
    assert "thread" not in json.dumps(rig.events)
