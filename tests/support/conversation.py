"""Calls a model, or runs an agent, with a meter whose events can be read."""

from scorecard.agents import build_agent, load_definition
from scorecard.errors import LimitReached
from scorecard.meter import Meter
from scorecard.protocols import Finish, Job
from scorecard.provider import open_model
from scorecard.provider.usage import Prices

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]
DOLLAR_A_TOKEN = {"scripted": {"input": 0, "output": 1_000_000}}
ONE_DOLLAR = {"output": 1}


class Recorder(Meter):
    def __init__(self, **limits):
        self.events = []
        super().__init__(self.events.append, **limits)

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]


def ask(settings, meter=None, *, messages=HELLO, prices=None):
    tools = load_definition("lean")["tool_definitions"]
    return open_model(settings, Prices(prices or {})).complete(messages, tools, meter or Recorder())


def after(reply, messages=HELLO, result="ok"):
    """The conversation once a reply's calls have been answered."""
    results = [{"role": "tool", "tool_call_id": call.id, "content": result} for call in reply.calls]
    return [*messages, reply.message, *(results or [{"role": "user", "content": "Go on."}])]


def work(settings, sandbox, agent="full", *, prompt="Do the task.", prices=None, command_timeout=20, **limits):
    """The agent's Finish, also when a limit stopped it, and its meter."""
    meter, prices = Recorder(**limits), Prices(prices or {})
    job = Job(prompt, sandbox, open_model(settings, prices), meter, command_timeout)
    try:
        return build_agent(load_definition(agent), settings, prices).work(job), meter
    except LimitReached as limit:
        return Finish(stop=limit.stop), meter
