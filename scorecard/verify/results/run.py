"""Runs a check with the hooks that ask its runners for reports, and then fetches the reports.

That takes two calls to the sandbox. The reports do not travel in the command's own output, which is cut to size and
is what people read.
"""

import io
import os
from functools import cache
from pathlib import Path
from shlex import quote

from scorecard.errors import TooLarge
from scorecard.files.tar import tar_of
from scorecard.protocols import Sandbox
from scorecard.verify.results.console import read_summary
from scorecard.verify.results.globs import listing_command
from scorecard.verify.results.merge import merged, unfinished_runners
from scorecard.verify.results.readers.junit import read_junit
from scorecard.verify.results.records import CheckResults, ReportFile, ResultSource, RunnerCall, UnreadableReport
from scorecard.verify.results.table import FAMILIES

REPORT_BYTES = 50_000_000
_HOOKS = Path(__file__).with_name("hooks")
_READERS = {family.name: family.read for family in FAMILIES}


def run_check(
    sandbox: Sandbox, command: str, *, timeout: float, junit: str | None = None, source: ResultSource | None = None
) -> CheckResults:
    """Run a check's command in a strict shell, and give a result for each test where that can be had.

    `junit` is a glob of the reports that the command writes. They are removed first, and no other report is used.
    Without `source`, the results come from the first source that works. With it, they come from that source alone:
    a report that is missing is then a `problem`, and no report is asked for unless the source is `report`.
    """
    wants_report = source in (None, "report")
    if not wants_report:
        output = sandbox.exec(command, timeout=timeout, strict=True)
    elif junit:
        remove = f'{listing_command(junit)} | while IFS= read -r file; do rm -f "$file"; done'
        output = sandbox.exec(f"({remove}) 2>/dev/null || :; {command}", timeout=timeout, strict=True)
    else:
        output = sandbox.exec(_asking(sandbox) + command, timeout=timeout, stdin=_hooks_archive(), strict=True)
    summary = read_summary(output.text())
    if source and not wants_report:
        return CheckResults(output, source, summary=summary)

    try:
        calls = _fetch_calls(sandbox, junit)
    except UnreadableReport as error:
        return CheckResults(output, "report", summary=summary, problem=f"wrote a test report that {error}")
    tests = merged(calls, sandbox.workdir)
    unfinished = unfinished_runners(calls)
    if tests or (calls and (source or junit)):
        return CheckResults(output, "report", tests, summary, unfinished=unfinished)
    if junit:
        return CheckResults(output, "report", summary=summary, problem=f"wrote no test report that matches `{junit}`")
    if source:
        return CheckResults(output, "report", summary=summary, problem="ended without a report from its test runner")
    if summary:
        return CheckResults(output, "console", summary=summary, unfinished=unfinished)
    return CheckResults(output, "exit-status", unfinished=unfinished)


def _folders(sandbox: Sandbox) -> str:
    """Where the hooks may go, as words for a shell. The first is read-only in a sandbox that has an agent's tools."""
    return f"{quote(sandbox.tools + '/.results')} {quote(sandbox.home + '/.scorecard-results')}"


def _asking(sandbox: Sandbox) -> str:
    """Shell text that sets the hooks up if it can. It is part of one line, so the command keeps its line numbers."""
    unpack = '{ [ ! -e "$sc_hooks" ] || rm -rf "$sc_hooks"; } && mkdir -p "$sc_hooks" && tar -xomf - -C "$sc_hooks"'
    names = " ".join(family.name for family in FAMILIES)
    return (
        f"for sc_hooks in {_folders(sandbox)}; do if {{ {unpack}; }} 2>/dev/null; then "
        f'sc_families="{names}"; . "$sc_hooks/ask.sh" 2>/dev/null || :; break; fi; done; exec </dev/null; '
    )


@cache
def _hooks_archive() -> bytes:
    paths = [path for path in _HOOKS.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    folders = dict.fromkeys(["reports", "bin", *(f"bin/{family.name}" for family in FAMILIES)])
    files = {path.relative_to(_HOOKS).as_posix(): path.read_bytes() for path in paths}
    return tar_of({**folders, **files}).read()


def _fetch_calls(sandbox: Sandbox, junit: str | None) -> list[RunnerCall]:
    """Read every report, oldest first, and take the hooks away."""
    mark = os.urandom(16).hex()
    script = f"""sc_send() {{ [ ! -f "$2" ] || {{ printf '{mark}%s %s{mark}' "$1" "$2"; cat "$2"; }}; }}\n"""
    if junit:
        oldest_first = f"{listing_command(junit)} | tr '\\n' '\\0' | xargs -0 -r ls -dtr"
        script += f'{oldest_first} | while IFS= read -r file; do sc_send junit "$file"; done'
    else:
        script += f'for sc_hooks in {_folders(sandbox)}; do [ ! -f "$sc_hooks/send.sh" ] || . "$sc_hooks/send.sh"; done'
    sink = io.BytesIO()
    try:
        sandbox.get(script, sink, limit=REPORT_BYTES)
    except TooLarge as error:
        raise UnreadableReport(f"is larger than {REPORT_BYTES // 1_000_000} MB") from error

    calls = []
    parts = sink.getvalue().split(mark.encode())
    for heading, data in zip(parts[1::2], parts[2::2], strict=False):
        name, _, path = heading.decode("utf-8", "replace").partition(" ")
        read = _READERS.get(name, read_junit)
        calls += read(ReportFile(path, data, sandbox.workdir))
    return calls
