"""Lists the members."""

from toolshed import state
from toolshed.core import fees, loans
from toolshed.utils import format_date, format_money, parse_date, plural, say, table

NAME = "roster"
ARGUMENTS = []


def run(args):
    rows = [["member", "joined", "has", "balance"]]
    for handle, member in sorted(state.db["members"].items()):
        joined = format_date(parse_date(member["joined"]))
        has = plural(len(loans.held_by(handle)), "tool")
        rows.append([handle, joined, has, format_money(fees.balance(handle))])
    say(table(rows))
