"""Late fees and payments. A positive balance is owed to the shed."""

from toolshed import state
from toolshed.core import tools
from toolshed.utils import format_money, parse_date, record

MOST_PER_LOAN = 2000


def days_late(loan):
    return max(0, (state.today - parse_date(loan["due"])).days)


def late_fee(loan):
    return min(MOST_PER_LOAN, days_late(loan) * tools.get(loan["tool"])["daily_fee"])


def post(handle, cents, note):
    state.db["ledger"].append({"member": handle, "cents": cents, "note": note, "on": state.today.isoformat()})
    record(f"{handle}: {note} {format_money(cents)}")


def entries(handle):
    return [entry for entry in state.db["ledger"] if entry["member"] == handle]


def balance(handle):
    return sum(entry["cents"] for entry in entries(handle))
