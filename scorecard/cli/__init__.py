"""The command line. Command modules import click alone until they run, which keeps `--help` quick."""

from __future__ import annotations

import importlib
import io
import sys

import click

from scorecard.version import __version__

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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    scorecard(prog_name="scorecard")
