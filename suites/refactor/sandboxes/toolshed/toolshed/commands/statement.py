"""Shows a member's account."""

from toolshed.core import fees, members
from toolshed.utils import format_date, parse_date, say, table

NAME = "statement"
ARGUMENTS = ["member"]


def _amount(cents):
    text = f"${abs(cents) // 100}.{abs(cents) % 100:02}"
    return f"({text})" if cents < 0 else text


def run(args):
    say(f"Statement for {members.get(args.member)['name']}")
    rows = []
    for entry in fees.entries(args.member):
        rows.append([format_date(parse_date(entry["on"])), entry["note"], _amount(entry["cents"])])
    say(table([*rows, ["", "balance", _amount(fees.balance(args.member))]]))
