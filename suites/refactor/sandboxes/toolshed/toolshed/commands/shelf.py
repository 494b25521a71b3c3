"""Lists the tools."""

from toolshed import state
from toolshed.core import holds, loans
from toolshed.utils import format_date, parse_date, say, table

NAME = "shelf"
ARGUMENTS = []


def run(args):
    rows = [["tool", "where", "waiting"]]
    for code in sorted(state.db["tools"]):
        loan = loans.find(code)
        where = f"out until {format_date(parse_date(loan['due']))}" if loan else "in"
        rows.append([code, where, ", ".join(holds.waiting(code))])
    say(table(rows))
