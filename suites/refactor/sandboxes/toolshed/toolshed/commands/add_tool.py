"""Adds a tool, with its fee for each late day."""

from toolshed.core import tools
from toolshed.utils import format_money, parse_money, say

NAME = "add-tool"
ARGUMENTS = ["name", "fee"]


def run(args):
    fee = parse_money(args.fee)
    code = tools.add(args.name, fee)
    say(f"Added {code}, {format_money(fee)} a day when late.")
