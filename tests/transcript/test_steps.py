from hypothesis import given, settings
from hypothesis import strategies as st

from scorecard.transcript.events import read_event
from scorecard.transcript.steps import pair_calls
from scorecard.transcript.totals import Totals

KINDS = ["start", "config", "message", "request", "reply", "failure", "result", "note", "warning", "end", "mine"]
FIELDS = ["t", "thread", "text", "calls", "id", "name", "arguments", "tokens", "total", "cost_usd", "error", "tools"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=4,
)


def reply(*ids, **more):
    return {"type": "reply", "calls": [{"id": each, "name": "bash", "arguments": "{}"} for each in ids], **more}


def result(call_id, text, **more):
    return {"type": "result", "id": call_id, "text": text, **more}


def answers(step):
    return [paired.result and paired.result.text for paired in step.calls]


def test_results_find_their_calls_in_any_order_and_within_their_thread():
    lines = [reply("a", "b"), reply("a", thread="x"), result("b", "2"), result("a", "1"), result("a", "3", thread="x")]
    main, side, second, *_ = pair_calls(map(read_event, lines))
    assert (answers(main), answers(side)) == (["1", "2"], ["3"])
    assert (main.number, side.number, second.step, second.call.id) == (1, 1, main, "b")


def test_calls_that_share_an_id_are_answered_in_order_from_the_newest_step():
    lines = [reply("0"), reply("0", "0"), result("0", "first"), result("0", "second"), result("other", "stray")]
    old, new, _, _, stray = pair_calls(map(read_event, lines))
    assert (answers(old), answers(new), stray.call) == ([None], ["first", "second"], None)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.dictionaries(st.sampled_from(FIELDS), VALUES)), max_size=4))
def test_whatever_an_agent_records_can_be_read(recorded):
    events = [read_event({**fields, "type": kind}) for kind, fields in recorded]
    assert [moment.event for moment in pair_calls(events)] == events
    assert Totals(events).replies == [kind for kind, _ in recorded].count("reply")
