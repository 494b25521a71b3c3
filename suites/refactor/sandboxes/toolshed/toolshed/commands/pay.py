"""Takes a payment."""

from toolshed.core import fees, members
from toolshed.utils import format_money, parse_money, say

NAME = "pay"
ARGUMENTS = ["member", "amount"]


def run(args):
    members.get(args.member)
    fees.post(args.member, -parse_money(args.amount), "payment")
    say(f"Balance: {format_money(fees.balance(args.member))}.")
