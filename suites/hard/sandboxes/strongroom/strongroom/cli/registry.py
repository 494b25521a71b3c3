"""How commands are declared, and what they are given."""

import functools

from strongroom.errors import Invalid
from strongroom.store import Store

COMMANDS = []


def argument(*flags, **options):
    return flags, options


def command(name, *arguments):
    """Register a function as a command. Its docstring is the help."""

    def register(function):
        COMMANDS.append((name, arguments, function))
        return function

    return register


def parse_tags(pairs):
    tags = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise Invalid(f"{pair!r} is not like name=value")
        tags[name] = value
    return tags


class Context:
    def __init__(self, folder, user, out, clock):
        self.folder = folder
        self.user = user
        self.out = out
        self.clock = clock

    @functools.cached_property
    def store(self):
        return Store.open(self.folder, self.clock)

    @property
    def session(self):
        return self.store.session(self.user)

    def say(self, text):
        print(text, file=self.out)

    def table(self, rows):
        """Print rows with their columns lined up."""
        rows = [[str(cell) for cell in row] for row in rows]
        widths = [max(len(cell) for cell in column) for column in zip(*rows)]
        for row in rows:
            self.say("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
