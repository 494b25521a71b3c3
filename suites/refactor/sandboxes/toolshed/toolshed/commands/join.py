"""Signs up a member."""

from toolshed.core import members
from toolshed.utils import plural, say

NAME = "join"
ARGUMENTS = ["name"]


def run(args):
    handle = members.add(args.name)
    say(f"Welcome, {handle}. You may borrow {plural(members.loan_limit(handle), 'tool')}.")
