"""Takes a tool back."""

from toolshed.core import holds, loans, members
from toolshed.utils import format_money, say

NAME = "return"
ARGUMENTS = ["tool"]


def run(args):
    fee = loans.finish(args.tool)
    say(f"Returned late: {format_money(fee)} charged." if fee else "Returned on time.")
    for handle in holds.waiting(args.tool)[:1]:
        say(f"Put it aside for {members.get(handle)['name']}.")
