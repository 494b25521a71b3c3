"""Puts a member on a tool's waiting list."""

from toolshed.core import holds
from toolshed.utils import plural, say

NAME = "hold"
ARGUMENTS = ["tool", "member"]


def run(args):
    place = holds.place(args.tool, args.member)
    say(f"On the list, with {plural(place - 1, 'member')} ahead.")
