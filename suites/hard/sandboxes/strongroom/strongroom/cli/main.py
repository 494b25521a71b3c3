"""Parses the command line and runs a command."""

import argparse
import os
import sys

from strongroom.cli import admin, files, operations
from strongroom.cli.registry import COMMANDS, Context
from strongroom.errors import StoreError

MODULES = (files, admin, operations)


def build_parser():
    parser = argparse.ArgumentParser(prog="strongroom")
    parser.add_argument("--store", default=os.environ.get("STRONGROOM", "."), help="the store's folder")
    parser.add_argument("--as", dest="user", default="root", help="act as this user")
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    groups = {}
    for name, arguments, function in COMMANDS:
        group, _, leaf = name.rpartition(" ")
        parent = top
        if group:
            if group not in groups:
                groups[group] = top.add_parser(group, help=f"{group} commands").add_subparsers(required=True)
            parent = groups[group]
        child = parent.add_parser(leaf, help=function.__doc__)
        for flags, options in arguments:
            child.add_argument(*flags, **options)
        child.set_defaults(function=function)
    return parser


def main(argv, out=None, clock=None):
    """Run a command, and return its exit status."""
    args = build_parser().parse_args(argv)
    context = Context(args.store, args.user, out or sys.stdout, clock)
    try:
        return args.function(context, args) or 0
    except (StoreError, OSError) as error:
        print(f"strongroom: {error}", file=sys.stderr)
        return 1
