"""What there is to borrow."""

from toolshed import state
from toolshed.errors import ShedError
from toolshed.utils import record, slugify


def add(name, daily_fee):
    code = base = slugify(name)
    copy = 1
    while code in state.db["tools"]:
        copy += 1
        code = f"{base}-{copy}"
    state.db["tools"][code] = {"name": name, "daily_fee": daily_fee}
    record(f"{code} added")
    return code


def get(code):
    if code not in state.db["tools"]:
        raise ShedError(f"no tool {code}")
    return state.db["tools"][code]
