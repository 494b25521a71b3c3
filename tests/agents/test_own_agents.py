"""Agents that users write, starting with the examples in docs/agents.md."""

import json
import re
import sys
from pathlib import Path

import pytest
from support.conversation import work
from support.provider import bash, steps

import scorecard.agents
from scorecard.agents import build_agent, load_definition, preset_names
from scorecard.errors import AgentError, SuiteError, UsageError
from scorecard.protocols import Finish
from scorecard.provider.usage import Prices

MANUAL = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")
PRESETS = Path(scorecard.agents.__file__).parent / "presets"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for path in tmp_path.rglob("*.py"):
        sys.modules.pop(path.stem, None)


def save(name, text=None):
    """A file with this text, or with that of the manual's example of this name."""
    text = text or re.search(rf"```\w+\n(# {re.escape(name)}\n.*?)```", MANUAL, re.DOTALL)[1]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_the_manuals_yaml_agent(provider, sandbox):
    provider.script = steps(bash("echo hi"), "Done.")
    assert work(provider.settings(), sandbox, save("test-first.yml"))[0] == Finish("Done.")
    assert provider.requests[0].system.startswith("Write a failing test")
    assert (provider.requests[0].tools, provider.requests[1].last) == (["bash", "read", "edit"], "hi")
    assert load_definition("test-first.yml")["name"] == "test-first"


def test_the_manuals_python_agent(provider, sandbox):
    save("one_shot.py")
    sandbox.exec("echo 'x = 1' > a.py", timeout=10)
    provider.script = "echo 'x = 2' > a.py"
    finish, meter = work(provider.settings(), sandbox, "one_shot:OneShot")
    assert finish == Finish("The script ended with status 0.")
    assert sandbox.exec("cat a.py", timeout=10).text() == "x = 2\n"
    assert [event["type"] for event in meter.events] == ["config", "message", "message", "request", "reply", "note"]
    assert meter.of("message")[1]["text"] == provider.requests[0].prompt == "Do the task.\n\nx = 1\n"
    assert load_definition("one_shot:OneShot")["name"] == "one-shot"


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_is_a_file_that_a_user_could_have_written(name):
    definition = load_definition(name)
    assert definition == load_definition(str(PRESETS / f"{name}.yml")) == json.loads(json.dumps(definition))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")])
def test_a_file_as_an_editor_saved_it(encoding, newline):
    text = "system: |\n  Sois précis.\n  Vite.\n"
    clean = load_definition(save("mine.yml", text))
    Path("mine.yml").write_text(text, encoding=encoding, newline=newline)
    assert load_definition("mine.yml") == clean


def test_an_agent_with_no_tools_and_no_system_prompt(provider, sandbox):
    work(provider.settings(), sandbox, save("bare.yml", 'system: ""\ntools: []\n'))
    assert provider.requests[0].messages == [{"role": "user", "content": "Do the task."}]
    assert "tools" not in provider.requests[0].body


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nsystem_prompt: b\n", r"mine.yml:2.*`system`"),
        ("tools: [bash, edti]\n", r"mine.yml:1.*edit"),
        ("command: ls\nsystem: a\n", "`system` has no effect"),
        ("install: ls\n", "needs a `command`"),
        ("calls: fenced\ntools: [edit]\n", "only tool is `bash`"),
        ("name: reference\n", "baseline"),
        ("\n", "empty"),
    ],
)
def test_a_faulty_file_is_refused(text, message):
    with pytest.raises(SuiteError, match=message):
        load_definition(save("mine.yml", text))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leen", "Did you mean `lean`"),
        ("mien.yml", "Did you mean `mine.yml`"),
        ("absent:Agent", "Cannot import `absent`"),
        ("broken:Agent", "ZeroDivisionError"),
        ("quits:Agent", "SystemExit"),
        ("mine:Idel", "Did you mean `Idle`"),
        ("mine:Idle", "needs a method `work"),
        ("mine:Needy", "no arguments"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(provider, name, message):
    save("mine.yml", "system: a")
    save("broken.py", "1 / 0")
    save("quits.py", "raise SystemExit(0)")
    save("mine.py", "class Idle: ...\nclass Needy:\n def __init__(self, x): ...\n def work(self, job): ...")
    with pytest.raises(UsageError, match=message):
        build_agent(load_definition(name), provider.settings(), Prices({}))


def test_changed_code_is_refused_on_resume(provider):
    definition = load_definition(save("lab/mine.py", "class A:\n def work(self, job): ...") + ":A")
    save("lab/mine.py", "class A:\n def work(self, job): return 'new'")
    with pytest.raises(UsageError, match="has changed"):
        build_agent(definition, provider.settings(), Prices({}))


def test_two_files_of_one_name_are_not_confused():
    load_definition(save("old/mine.py", "class A:\n def work(self, job): ...") + ":A")
    with pytest.raises(UsageError, match="Rename"):
        load_definition(save("new/mine.py", "class A:\n def work(self, job): return 'new'") + ":A")


def test_a_return_that_is_no_answer_is_the_agents_error(provider, sandbox):
    save("mine.py", "class A:\n def work(self, job): return 7")
    with pytest.raises(AgentError, match="returned 7"):
        work(provider.settings(), sandbox, "mine:A")


def test_each_message_of_a_python_agent_is_recorded_once(provider, sandbox):
    program = """
class A:
    def work(self, job):
        messages = [{"role": "user", "content": "one"}]
        reply = job.model.complete(messages, [], job.meter)
        messages += [reply.message, {"role": "tool", "tool_call_id": reply.calls[0].id, "content": "two"}]
        job.model.complete(messages, [], job.meter)
        job.model.complete([{"role": "user", "content": "anew"}], [], job.meter)
"""
    save("mine.py", program)
    provider.script = bash("ls")
    _, meter = work(provider.settings(), sandbox, "mine:A")
    given = [(e["type"], e.get("kept", e["text"])) for e in meter.events if e["type"] in ("message", "result", "note")]
    assert given == [("message", "one"), ("result", "two"), ("note", 0), ("message", "anew")]
    assert meter.of("result")[0]["name"] == "bash"


def test_lean_sends_at_least_a_third_less_than_full(provider, sandbox):
    provider.script = steps(bash("seq 400"), bash("seq 100"), bash("true"), "Done.")
    for agent in ("full", "lean"):
        work(provider.settings("anthropic"), sandbox, agent)
    sizes = [request.size for request in provider.requests]
    assert sum(sizes[4:]) < sum(sizes[:4]) * 2 / 3
