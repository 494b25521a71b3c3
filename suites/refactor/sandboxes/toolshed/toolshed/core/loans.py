"""Tools that are out."""

from toolshed import state
from toolshed.core import fees, holds, members, tools
from toolshed.errors import ShedError
from toolshed.utils import format_money, next_open_day, parse_date, plural, record

LOAN_DAYS = 7
MOST_OWED = 1000


def find(code):
    return next((loan for loan in state.db["loans"] if loan["tool"] == code), None)


def get(code):
    loan = find(code)
    if loan is None:
        raise ShedError(f"{code} is not out")
    return loan


def held_by(handle):
    return [loan for loan in state.db["loans"] if loan["member"] == handle]


def start(code, handle):
    tools.get(code)
    limit = members.loan_limit(handle)
    if find(code):
        raise ShedError(f"{code} is already out")
    if len(held_by(handle)) >= limit:
        raise ShedError(f"{handle} may have {plural(limit, 'tool')} at a time")
    if fees.balance(handle) > MOST_OWED:
        raise ShedError(f"{handle} owes more than {format_money(MOST_OWED)}")
    holds.claim(code, handle)
    loan = {"tool": code, "member": handle, "due": next_open_day(state.today, LOAN_DAYS).isoformat()}
    state.db["loans"].append(loan)
    record(f"{handle} borrowed {code}")
    return loan


def renew(code):
    loan = get(code)
    if fees.days_late(loan) or holds.waiting(code):
        raise ShedError(f"{code} cannot be renewed")
    loan["due"] = next_open_day(parse_date(loan["due"]), LOAN_DAYS).isoformat()
    record(f"{code} renewed")
    return loan


def finish(code):
    """Returns the late fee."""
    loan = get(code)
    fee = fees.late_fee(loan)
    state.db["loans"].remove(loan)
    record(f"{code} returned")
    if fee:
        fees.post(loan["member"], fee, f"late {code}")
    return fee
