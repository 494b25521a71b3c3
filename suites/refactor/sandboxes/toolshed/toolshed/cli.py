"""Parses the command line, runs one command and saves the shed."""

import argparse
import sys
from datetime import date
from pathlib import Path

from toolshed import state, storage
from toolshed.commands import (
    add_tool,
    history,
    hold,
    join,
    lend,
    overdue,
    pay,
    renew,
    roster,
    shelf,
    statement,
    take_back,
)
from toolshed.errors import ShedError
from toolshed.utils import parse_date

COMMANDS = [add_tool, history, hold, join, lend, overdue, pay, renew, roster, shelf, statement, take_back]


def build_parser():
    parser = argparse.ArgumentParser(prog="toolshed")
    parser.add_argument("--file", type=Path, default=Path("shed.json"))
    parser.add_argument("--today", help="act as on this day, YYYY-MM-DD")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        subparser = subparsers.add_parser(command.NAME, help=command.__doc__)
        subparser.set_defaults(run=command.run)
        for name in command.ARGUMENTS:
            subparser.add_argument(name)
    return parser


def main(argv=None, out=None):
    """Returns the exit status. A refused command leaves the file as it was."""
    args = build_parser().parse_args(argv)
    try:
        state.today = parse_date(args.today) if args.today else date.today()
        state.db = storage.load(args.file)
        state.out = out or sys.stdout
        args.run(args)
    except ShedError as error:
        print(f"toolshed: {error}", file=sys.stderr)
        return 1
    storage.save(args.file)
    return 0
