"""The waiting list for each tool."""

from toolshed import state
from toolshed.core import members, tools
from toolshed.errors import ShedError
from toolshed.utils import record


def waiting(code):
    return state.db["holds"].get(code, [])


def place(code, handle):
    tools.get(code)
    members.get(handle)
    if handle in waiting(code):
        raise ShedError(f"{handle} is already waiting for {code}")
    state.db["holds"].setdefault(code, []).append(handle)
    record(f"{handle} is waiting for {code}")
    return len(waiting(code))


def claim(code, handle):
    queue = waiting(code)
    if queue and queue[0] != handle:
        raise ShedError(f"{code} is held for {queue[0]}")
    del queue[:1]
