"""The options, output and error handling that commands share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click

from scorecard.errors import EXIT_INCOMPLETE, EXIT_INTERRUPTED, ScorecardError
from scorecard.sandbox.registry import BACKENDS

if TYPE_CHECKING:
    from scorecard.archive import Archive

F = TypeVar("F", bound=Callable[..., Any])


class Command(click.Command):
    """Adds `--debug`, lets SCORECARD_* variables set options, and turns errors into a message and an exit status."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(click.Option(["--debug"], is_flag=True, help="Show a traceback on failure."))
        for parameter in self.params:
            if isinstance(parameter, click.Option) and parameter.opts[0] in _FROM_ENVIRONMENT:
                parameter.envvar = "SCORECARD_" + parameter.opts[0][2:].upper().replace("-", "_")

    def invoke(self, ctx: click.Context) -> Any:
        debug = ctx.params.pop("debug")
        _interrupt_on_signals()
        status = 0
        try:
            with until_closed(sys.stdout):
                status = super().invoke(ctx)
                sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            status = EXIT_INTERRUPTED
        except Exception as error:
            if debug:
                raise
            status = _explain(error)
        ctx.exit(status or 0)


_FROM_ENVIRONMENT = {
    *("--suite", "--results", "--backend", "--image", "--json", "--debug"),
    *("--jobs", "--setup-network", "--allow-network"),
}


def _interrupt_on_signals() -> None:
    """A kill or a closed terminal stops a command as Ctrl-C does, so that its sandboxes are removed."""
    import signal
    import threading

    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, signal.default_int_handler)


@contextmanager
def until_closed(stream: TextIO) -> Iterator[None]:
    """Write to a stream for as long as it has a reader.

    If the stream's reader has left, as `head` does, only this block ends, so the exit status stays true.
    """
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _explain(error: Exception) -> int:
    if isinstance(error, ScorecardError):
        say(f"Error: {error}")
        return error.exit_status
    if isinstance(error, OSError):
        say(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        return ScorecardError.exit_status
    say(f"Error: an unexpected {type(error).__name__}: {error}\nRun again with --debug to see where.")
    return EXIT_INCOMPLETE


def command(name: str, **settings: Any) -> Callable[[Callable[..., int | None]], click.Command]:
    """Declare a command. Its function returns the exit status, or None for 0."""
    return click.command(name, cls=Command, **settings)


suite_option = click.option("--suite", metavar="FILE", help="The suite, or builtin:NAME.  [default: ./tasks.yml]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
backend_option = click.option(
    "--backend", type=click.Choice(list(BACKENDS)), help="Where sandboxes run.  [default: docker, else bubblewrap]"
)
task_option = click.option(
    "--task", "--case", "tasks", metavar="GLOB", multiple=True, help="Only these tasks. Repeatable."
)


def archive_options(function: F) -> F:
    """Adds `suite` and `results`, for `open_archive`."""
    results = click.option("--results", metavar="DIR", help="The archive.  [default: results, beside the suite]")
    return suite_option(results(function))


def sandbox_options(function: F) -> F:
    """Adds `backend`, `image`, `setup_network` and `allow_network`."""
    image = click.option("--image", metavar="NAME", help="Use this image for every task.")
    setup_network = click.option(
        "--setup-network",
        type=click.Choice(["default", "host"]),
        help="`host` gives set-up and builds this machine's network and package settings.",
    )
    allow_network = click.option(
        "--allow-network", is_flag=True, help="Go on where the backend cannot cut a sandbox's network."
    )
    return backend_option(image(setup_network(allow_network(function))))


def model_options(function: F) -> F:
    """Adds `provider`, `api_base` and `params`, which is a dictionary."""
    provider = click.option("--provider", metavar="NAME", help="The model's provider, where its name has no prefix.")
    api_base = click.option("--api-base", metavar="URL", help="The address of the model's server.")
    params = click.option(
        "--param",
        "params",
        metavar="K=V",
        multiple=True,
        callback=_read_params,
        help="A request parameter, such as temperature=0. A value may be JSON. Repeatable.",
    )
    return provider(api_base(params(function)))


def _read_params(ctx: click.Context, option: click.Parameter, written: tuple[str, ...]) -> dict[str, Any]:
    import json

    params: dict[str, Any] = {}
    for pair in written:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not name or not equals:
            raise click.BadParameter(f"`{pair}` is not NAME=VALUE, such as temperature=0.")
        if name in params:
            say(f"Warning: --param {name} is given twice, and the last value is used. To compare two, use --lineup.")
        try:
            params[name] = json.loads({"True": "true", "False": "false"}.get(value, value), parse_constant=str)
        except ValueError:
            if value.startswith(("{", "[")):
                raise click.BadParameter(f"The value of `{name}` is not JSON. Put it in single quotes.") from None
            params[name] = value
    return params


class _Dollars(click.ParamType):  # type: ignore[type-arg]  # it is not generic in click 8.2
    name = "USD"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            usd = float(str(value).strip().removeprefix("$"))
        except ValueError:
            usd = 0
        if not 0 < usd < float("inf"):
            self.fail(f"`{value}` is not an amount above 0, such as 2.50.", param, ctx)
        return usd


DOLLARS = _Dollars()


def open_archive(suite: str | None, results: str | None) -> Archive:
    """Open the archive that the options name. Its warnings go to stderr."""
    from scorecard.archive import Archive

    return Archive.locate(suite, results, say)


def say(message: str) -> None:
    """Print a line of progress or a warning on stderr."""
    from scorecard.util.text import printable

    with until_closed(sys.stderr):
        click.echo(printable(message), err=True)


def print_json(value: Any) -> None:
    """Print a value as JSON, in UTF-8 whatever the locale."""
    from scorecard.util.codec import dumps

    with until_closed(sys.stdout):
        click.echo(dumps(value, indent=2).encode())
