"""Shows the journal."""

from toolshed import state
from toolshed.utils import format_date, parse_date, say

NAME = "history"
ARGUMENTS = []


def run(args):
    for day, event in state.db["journal"]:
        say(f"{format_date(parse_date(day))}: {event}")
