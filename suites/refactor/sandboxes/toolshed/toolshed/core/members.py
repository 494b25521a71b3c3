"""Who may borrow."""

from toolshed import state
from toolshed.errors import ShedError
from toolshed.utils import parse_date, record, slugify


def add(name):
    handle = slugify(name)
    if handle in state.db["members"]:
        raise ShedError(f"{handle} is already a member")
    state.db["members"][handle] = {"name": name, "joined": state.today.isoformat()}
    record(f"{handle} joined")
    return handle


def get(handle):
    if handle not in state.db["members"]:
        raise ShedError(f"no member {handle}")
    return state.db["members"][handle]


def loan_limit(handle):
    """Members of under 30 days' standing borrow one tool at a time."""
    return 1 if (state.today - parse_date(get(handle)["joined"])).days < 30 else 3
