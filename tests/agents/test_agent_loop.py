"""The built-in loop, with real litellm and a real shell."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.conversation import DOLLAR_A_TOKEN, ONE_DOLLAR, Recorder, work
from support.provider import ROUTES, Call, Http, Say, bash, by_prompt, call, steps

from scorecard.agents import build_agent, load_definition
from scorecard.agents.calls import is_call_as_text, split_fenced
from scorecard.protocols import Finish, Job
from scorecard.provider import open_model
from scorecard.provider.usage import Prices

each_route = pytest.mark.parametrize("route", ROUTES)


def files(sandbox):
    return sandbox.exec("ls", timeout=10).text().split()


@each_route
def test_the_transcript_holds_what_the_model_was_given(provider, sandbox, route):
    provider.script = steps(Say("First.", [bash("echo é > a; cat a"), bash("exit 3")]), "It says é.")
    finish, meter = work(provider.settings(route, params={"temperature": 0}), sandbox, "lean", prompt="Look.\n")
    assert finish == Finish("It says é.", "done")
    kinds = "config message message request reply result result request reply"
    assert [event["type"] for event in meter.events] == kinds.split()
    config, system, prompt = meter.events[:3]
    assert config["params"] == {"temperature": 0}
    assert [tool["function"]["name"] for tool in config["tools"]] == provider.requests[0].tools == ["bash", "edit"]
    assert system["text"] in provider.requests[0].system + provider.requests[0].prompt
    assert prompt["text"] == "Look.\n"
    assert [(r["text"], r["exit_code"]) for r in meter.of("result")] == [("é", 0), ("[Exit code 3.]", 3)]
    assert provider.requests[1].last == "é\n[Exit code 3.]"
    assert [r["id"] for r in meter.of("result")] == [each["id"] for each in meter.of("reply")[0]["calls"]]
    assert (meter.totals.turns, meter.totals.tool_calls) == (4, {"bash": 2})
    assert meter.totals.spend.tokens.total == provider.tally["total"]


BAD_CALLS = [
    (Call("bash", None), "a JSON object, not null"),
    (Call("bash", ["touch ran"]), "a JSON object, not a list"),
    (call("shell", command="touch ran"), "no tool `shell`. The tools are: bash, read"),
    (call("bash"), "`command` is missing"),
    (call("bash", command=7), "must be of type string, not a number"),
    (call("bash", command="touch ran", cwd="/"), "no argument 'cwd'"),
    (bash("touch ran\0"), "NUL"),
]


@each_route
def test_each_bad_call_gets_its_own_error_and_the_good_one_runs(provider, sandbox, route):
    bad = BAD_CALLS + [(Call("bash", '{"command": "touch ran'), "not valid JSON")] * (route == "openai")
    provider.script = steps([*(each for each, _ in bad), bash("touch good")], "Done.")
    finish, meter = work(provider.settings(route), sandbox)
    assert (finish.stop, files(sandbox)) == ("done", ["good"])
    for result, (_, message) in zip(meter.of("result")[:-1], bad, strict=True):
        assert result["error"] and message in result["text"]
        assert result["text"] in provider.requests[1].last


def test_broken_arguments_are_archived_as_written_but_not_sent_back(provider, sandbox):
    provider.script = steps(Call("bash", "{oops"), "Done.")
    _, meter = work(provider.settings(), sandbox)
    assert meter.of("reply")[0]["calls"][0]["arguments"] == "{oops"
    assert provider.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


@each_route
def test_half_a_surrogate_pair_does_not_break_the_next_request(provider, sandbox, route):
    provider.script = steps(Say("a\ud83d", [bash("echo \ud83d")]), "Done.")
    assert work(provider.settings(route), sandbox)[0] == Finish("Done.")


@each_route
@pytest.mark.parametrize("cut", [Say("I will", [bash("touch ran")], finish="length"), Say(finish="length")])
def test_a_cut_off_reply_is_neither_run_nor_an_answer(provider, sandbox, route, cut):
    provider.script = cut
    finish, _ = work(provider.settings(route), sandbox)
    assert (finish.stop, len(provider.requests), files(sandbox)) == ("length", 4, [])
    assert "cut off" in provider.requests[1].last


def test_cut_offs_count_only_in_a_row(provider, sandbox):
    provider.script = steps(*[Say("I will", finish="length"), bash("true")] * 4, "Done.")
    assert work(provider.settings(), sandbox)[0] == Finish("Done.")


@each_route
def test_a_refusal_stops_the_agent(provider, sandbox, route):
    provider.script = Say(finish="refusal")
    assert work(provider.settings(route), sandbox)[0].stop == "refusal"


def test_a_call_that_gemini_could_not_parse_is_the_models_fault(provider, sandbox):
    provider.script = steps(Say(finish="MALFORMED_FUNCTION_CALL"), "Done.")
    finish, meter = work(provider.settings("gemini"), sandbox)
    assert (finish, meter.of("failure")) == (Finish("Done."), [])
    assert "could not be read" in provider.requests[1].last


def test_a_call_written_as_text_gets_a_format_error_and_the_user_a_hint(provider, sandbox):
    provider.script = steps('{"name": "bash", "arguments": {"command": "touch ran"}}', "Done.")
    finish, meter = work(provider.settings(), sandbox)
    assert (finish, files(sandbox)) == (Finish("Done."), [])
    assert provider.requests[1].last.startswith("Format error")
    assert "--agent text" in meter.totals.warnings[0]


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ('<tool_call>\n{"name": "run", "arguments": {}}\n</tool_call>', True),
        ('```json\n{"name": "edit", "parameters": {"path": "a"}}\n```', True),
        ('{"arguments": {"command": "ls"}, "name": "bash"}', True),
        ("<function=bash><parameter=command>ls</parameter></function>", True),
        ('[TOOL_CALLS]bash{"command": "ls"}', True),
        ('[bash(command="ls")]', True),
        ("Fixed. To check:\n```bash\npytest\n```", False),
        ('The config is {"name": "bash", "version": 5}, and edit(path) is slow.', False),
        ("The parser mishandles a <tool_call> tag.", False),
    ],
)
def test_what_counts_as_a_call_written_as_text(text, is_call):
    assert is_call_as_text(text, ["bash", "edit"]) == is_call


@pytest.mark.parametrize("reply", [Say(calls=[Call("bash", "{")]), Say("I", finish="length"), Say("<function=bash>")])
def test_malformed_replies_are_paid_for_until_the_budget_is_spent(provider, sandbox, reply):
    reply.usage = ONE_DOLLAR
    provider.script = reply
    finish, meter = work(provider.settings(), sandbox, prices=DOLLAR_A_TOKEN, budget=2.5)
    assert (finish.stop, len(provider.requests), meter.totals.spend.cost_usd) == ("budget", 3, 3)


@pytest.mark.parametrize(("limit", "stop"), [({"max_steps": 1}, "max_steps"), ({"budget": 0.5}, "budget")])
def test_the_last_paid_reply_is_carried_out(provider, sandbox, limit, stop):
    provider.script = Say(calls=[bash("touch a"), call("delegate", task="More."), bash("touch b")], usage=ONE_DOLLAR)
    finish, _ = work(provider.settings(), sandbox, prices=DOLLAR_A_TOKEN, **limit)
    assert (finish.stop, files(sandbox), len(provider.requests)) == (stop, ["a", "b"], 1)


def test_a_command_ends_with_the_attempts_time(provider, sandbox):
    work(provider.settings(), sandbox)
    provider.script = [bash("echo began; sleep 600"), bash("touch after")]
    finish, meter = work(provider.settings(), sandbox, timeout=2, command_timeout=600)
    assert (finish.stop, files(sandbox)) == ("timeout", ["after"])
    assert meter.of("result")[0]["text"].startswith("began\n[The command was killed at its time limit")


def test_an_overflow_keeps_the_work(provider, sandbox):
    provider.script = steps(bash("touch fixed"), Http(400, "prompt is too long"))
    assert (work(provider.settings(), sandbox)[0].stop, files(sandbox)) == ("context", ["fixed"])


def test_a_sub_agent_has_its_own_conversation_and_the_same_meter(provider, sandbox):
    provider.script = by_prompt(
        {
            "Count the files.": steps(Say(calls=[bash("touch sub")], usage=ONE_DOLLAR), Say("One.", usage=ONE_DOLLAR)),
            "": steps(
                Say(calls=[call("delegate", task="Count the files.")], usage=ONE_DOLLAR), Say("1", usage=ONE_DOLLAR)
            ),
        }
    )
    finish, meter = work(provider.settings(), sandbox, prices=DOLLAR_A_TOKEN)
    assert (finish.answer, files(sandbox), meter.totals.spend.cost_usd) == ("1", ["sub"], 4)
    assert [event.get("thread") for event in meter.of("reply")] == [None, "delegate-1", "delegate-1", None]
    assert "delegate" not in provider.requests[1].tools
    assert "Do the task." not in json.dumps(provider.requests[1].body)
    assert provider.requests[3].last == "One."


def test_a_sub_agent_that_overflows_does_not_stop_its_parent(provider, sandbox):
    provider.script = by_prompt(
        {"Read": Http(400, "prompt is too long"), "": steps(call("delegate", task="Read."), "Ok.")}
    )
    assert work(provider.settings(), sandbox)[0] == Finish("Ok.")
    assert "stopped before it had finished (context)" in provider.requests[-1].last


def test_one_agent_serves_many_conversations_at_once(provider, sandbox):
    provider.script = steps(call("nothing"), lambda request: request.prompt)
    agent = build_agent(load_definition("lean"), provider.settings(), Prices({}))
    model = open_model(provider.settings(), Prices({}))
    jobs = [Job(f"Job {n}.", sandbox, model, Recorder(), 5) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert [finish.answer for finish in pool.map(agent.work, jobs)] == [job.prompt for job in jobs]
    assert sum(job.meter.totals.spend.tokens.total for job in jobs) == provider.tally["total"]


@each_route
def test_the_text_agent_counts_like_the_others(provider, sandbox, route):
    first = "Let me look.\n```bash\necho hi\n```"
    provider.script = steps(first, "```bash\ntouch ran", Say("```bash\ntouch ran\n```", finish="length"), "It says hi.")
    finish, meter = work(provider.settings(route), sandbox, "text")
    assert (finish, files(sandbox)) == (Finish("It says hi."), [])
    assert not any(request.tools for request in provider.requests)
    assert provider.requests[1].last == "hi"
    assert "no closing fence" in provider.requests[2].last
    reply, result = meter.of("reply")[0], meter.of("result")[0]
    assert reply["text"] == "Let me look."
    assert json.dumps(first) in json.dumps(reply["message"])
    assert reply["calls"] == [{"id": result["id"], "name": "bash", "arguments": '{"command": "echo hi"}'}]
    assert (meter.totals.turns, meter.totals.tool_calls, result["exit_code"]) == (5, {"bash": 2}, 0)


@pytest.mark.parametrize("slip", ["I run `ls`:\n```\nls\n```", "```console\nls\n```\n", bash("ls")])
def test_the_text_agent_is_told_of_a_command_in_the_wrong_form(provider, sandbox, slip):
    answer = "It printed:\n```\nnothing\n```"
    provider.script = steps(slip, "```bash\ntouch ran\n```", answer)
    finish, _ = work(provider.settings(), sandbox, "text")
    assert "opens with ```bash" in provider.requests[1].last
    assert "tool_calls" not in provider.requests[1].messages[-2]
    assert (finish, files(sandbox)) == (Finish(answer), ["ran"])


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("a\r\n```Bash \r\nls\r\npwd\r\n```\r\n", ["ls\npwd"]),
        ("1. Run\n   ```sh\n   ls\n   ```\n2. Then\n```shell\npwd\n```", ["ls", "pwd"]),
        ("````bash\ncat <<E\n```\nE\n````", ["cat <<E\n```\nE"]),
        ("I will look: ```bash\nls\n```", ["ls"]),
        ("```bash\nls```", ["ls"]),
        ("```bash ls -l```", ["ls -l"]),
        ("```bash\ncat <<'E'\n```sh\nls\n```\nE\n```", ["cat <<'E'\n```sh\nls\n```\nE"]),
        ("```bash\necho $((1<<n))\n```", ["echo $((1<<n))"]),
        ("````markdown\n```bash\nls\n```\n````", []),
        ("```python\nprint()\n```", []),
        ("<think>```bash\nrm a\n```</think>No.", []),
        ("```bash\ngrep '</think>' log\n```", ["grep '</think>' log"]),
        ("```bash\nls", None),
    ],
)
def test_fences_as_models_write_them(text, commands):
    assert split_fenced(text)[1] == commands
