"""The command line. Command modules import click alone until they run, which keeps `--help` quick."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
from typing import TYPE_CHECKING

import click

from scorecard.version import __version__

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# Each command's module, in the order of `--help`. The module defines `<name>_command`.
_COMMANDS = {
    "run": "run",
    "grade": "grade.command",
    "review": "review",
    "report": "report",
    "compare": "report",
    "list": "report",
    "show": "read",
    "search": "read",
    "open": "read",
    "init": "author",
    "mine": "mine",
    "new": "author",
    "try": "try_task",
    "check": "check",
    "freeze": "author",
    "reverify": "check",
    "import": "exchange",
    "export": "exchange",
    "doctor": "system",
    "clean": "system",
    "install": "install",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            from scorecard.util.text import nearest

            ctx.fail(f"No such command {cmd_name!r}.{nearest(cmd_name, _COMMANDS)}")
        module = importlib.import_module(f"scorecard.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="scorecard")
def scorecard() -> None:
    """Find out whether a new model is better at your work.

    Start with `scorecard run --suite builtin:quick --model NAME`, or `scorecard init` for a suite of your own.
    """


class _Progress(io.FileIO):
    """Standard error, which drops what it cannot write. A full log or a closed terminal is no reason to lose a run."""

    def write(self, data: ReadableBuffer) -> int:
        try:
            return super().write(data) or len(memoryview(data))
        except OSError:
            return len(memoryview(data))


def main() -> None:
    """Run the command line, whatever state its standard streams are in."""
    gc.set_threshold(20_000)  # at the usual 700, imports set off hundreds of collections that find nothing
    # A closed stream's number would go to the next file that is opened, and with it all that is printed.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout = sys.stdout or os.fdopen(1, "w", encoding="utf-8", closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr is sys.__stderr__:
        progress = io.BufferedWriter(_Progress(2, "w", closefd=False))
        sys.stderr = io.TextIOWrapper(progress, sys.stdout.encoding, "backslashreplace", line_buffering=True)
    scorecard(prog_name="scorecard")
