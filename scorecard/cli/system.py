"""`doctor` and `clean`."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from scorecard.cli.common import command, json_option, model_options, print_json, say
from scorecard.errors import EXIT_FOUND, UsageError
from scorecard.sandbox.registry import BACKENDS, backends_to_try

if TYPE_CHECKING:
    from scorecard.sandbox.doctor import Observation

_STATES = {"keys": {True: "set", False: "not set"}, "model": {True: "ok", False: "failed"}}
_backend_option = click.option(
    "--backend", type=click.Choice(list(BACKENDS)), help="Only this backend.  [default: all but kubernetes]"
)


@command("doctor")
@_backend_option
@click.option("--setup-network", type=click.Choice(["default", "host"]), help="As you would pass it to `run`.")
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="As you would pass it to `run`.")
@click.option("--model", metavar="NAME", help="Try this model instead, in two small calls that cost about a cent.")
@model_options
@json_option
def doctor_command(
    backend: str | None,
    setup_network: str | None,
    jobs: int | None,
    model: str | None,
    provider: str | None,
    api_base: str | None,
    params: dict[str, Any],
    as_json: bool,
) -> int:
    """Show what is there, what is missing and how to get it.

    It starts a sandbox on each backend. Exits 1 when no backend can isolate a model's commands, or when the one that
    you name does not work. With --model it tries that model alone, and exits 1 when a run could not use it.
    """
    if model:
        return _examine_model(model, provider, api_base, params, as_json)
    if provider or api_base or params:
        raise UsageError("--provider, --api-base and --param describe a model. Name it with --model.")

    from dataclasses import asdict

    from scorecard.runner.plan import DEFAULT_JOBS
    from scorecard.sandbox import doctor
    from scorecard.util.caches import cache_folder, cache_limit, cache_size
    from scorecard.util.text import printable
    from scorecard.version import __version__

    tried = backends_to_try(backend, must_isolate=False)
    backends = [doctor.examine_backend(name, setup_network, jobs or DEFAULT_JOBS) for name in tried]
    usable = backends_to_try(backend, must_isolate=True)
    default = next((each.name for each in backends if each.ok and each.name in usable), None)
    for name in BACKENDS:
        if not backend and name not in tried:
            backends.append(doctor.Observation(name, None, f"Try it with `scorecard doctor --backend {name}`."))
    sections = {"backends": backends, "programs": doctor.examine_programs(), "keys": doctor.examine_keys()}
    size, limit = cache_size(), cache_limit()
    if as_json:
        summary = {"schema": 1, "ready": bool(default), "backend": default, "version": __version__}
        cache = {"cache": str(cache_folder()), "cache_bytes": size, "cache_limit_bytes": limit}
        print_json(summary | cache | {name: [asdict(each) for each in found] for name, found in sections.items()})
    else:
        for name, findings in sections.items():
            click.echo(printable(_section(name, findings)))
        held = f"It holds {size / 2**20:,.0f} MiB, of at most {limit / 2**20:,.0f} MiB."
        click.echo(printable(f"scorecard {__version__} keeps its cache in {cache_folder()}. {held}"))
        click.echo(f"Ready: sandboxes will run on {default}." if default else "Not ready: mend a backend, as above.")
    return 0 if default else EXIT_FOUND


def _examine_model(name: str, provider: str | None, api_base: str | None, params: dict[str, Any], as_json: bool) -> int:
    from dataclasses import asdict

    from scorecard.provider.checkup import check_up, is_usable
    from scorecard.provider.usage import Prices
    from scorecard.records import ModelSettings
    from scorecard.sandbox.doctor import Observation
    from scorecard.suite import load_suite, locate_suite
    from scorecard.util.text import printable

    prices = {}
    if locate_suite(must_exist=False).exists():
        prices = load_suite(None).prices
    settings = ModelSettings(name=name, provider=provider, api_base=api_base, params=params)
    checked = check_up(settings, Prices(prices))
    ready = is_usable(checked)
    if as_json:
        print_json({"schema": 1, "ready": ready, "model": name, "checks": [asdict(each) for each in checked]})
    else:
        click.echo(printable(_section("model", [Observation(**asdict(each)) for each in checked])))
        click.echo(printable(f"Ready: {name} can be run." if ready else "Not ready: mend what failed, as above."))
    return 0 if ready else EXIT_FOUND


def _section(title: str, findings: Sequence[Observation]) -> str:
    states = _STATES.get(title, {True: "ok", False: "missing"})
    width = max(len(each.name) for each in findings)
    lines = [title.title()]
    for each in findings:
        lead = f"  {each.name:{width}}  {'untried' if each.ok is None else states[each.ok]:7}  "
        paragraphs = [*each.detail.split("\n"), *(f"Warning: {warning}" for warning in each.warnings)]
        for paragraph in paragraphs:
            for line in _wrapped(paragraph):
                lines.append((lead + line).rstrip())
                lead = " " * len(lead)
    return "\n".join(lines) + "\n"


def _wrapped(paragraph: str) -> list[str]:
    if not paragraph or paragraph.startswith(" "):  # a command stays on one line, so that it can be copied
        return [paragraph]
    return textwrap.wrap(paragraph, 80, break_long_words=False, break_on_hyphens=False)


@command("clean")
@_backend_option
@json_option
def clean_command(backend: str | None, as_json: bool) -> None:
    """Remove leftover sandboxes and all caches.

    Results are never touched, nor is anything that a live run is using.
    """
    from dataclasses import asdict

    from scorecard.sandbox.clean import clean
    from scorecard.util.text import count

    done = clean(backends_to_try(backend, must_isolate=False), must_reach=bool(backend))
    if as_json:
        print_json({"schema": 1, **asdict(done)})
        return
    for name in done.unreachable:
        say(f"Skipped {name}, which does not work here; `scorecard doctor` says why.")
    sandboxes = f"{done.sandboxes:,} leftover sandbox{'' if done.sandboxes == 1 else 'es'}"
    if done.live_runs:
        owners = ", ".join(map(str, done.live_runs))
        click.echo(f"Removed {sandboxes}. Kept the caches for {count(len(done.live_runs), 'live run')} (pid {owners}).")
    else:
        kept = f"{done.images_and_volumes:,} of the engine's images and volumes"
        click.echo(f"Removed {sandboxes}, {kept}, and {done.cache_bytes / 1e6:,.1f} MB of cached files.")
