"""Names the cause of a failed set-up from what its tools printed."""

from __future__ import annotations

import re

from scorecard.errors import UsageError
from scorecard.protocols import Output
from scorecard.records import Task
from scorecard.util.text import last_lines, without_colours

_OWN_SETUP = "Give the task a `setup` of its own."
_MEND_MANIFEST = "Mend the manifest, or give the task a `setup` or an `image` in which it installs."
# The first that matches decides. Each has a reason, its signs, a cause and a remedy.
_CAUSES = (
    ("disk", r"No space left on device|ENOSPC", "the disk is full", "Free some space, as with `scorecard clean`."),
    (
        "toolchain",
        r"The project asks for the Rust toolchain",
        "the Rust toolchain that the project names is not installed, and could not be downloaded",
        "Choose an `image` that has it, or install it with rustup if the sandbox uses this machine's tools.",
    ),
    (
        "network",
        r"Temporary failure in name resolution|Name or service not known|Could not resolve host|Couldn't resolve host"
        r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|ETIMEDOUT|ECONNRESET|[Nn]etwork is unreachable|dns error"
        r"|NewConnectionError|ConnectTimeoutError|ReadTimeoutError|ProxyError|dial tcp|spurious network error"
        r"|CERTIFICATE_VERIFY_FAILED|SELF_SIGNED_CERT|UNABLE_TO_(GET|VERIFY)|invalid peer certificate|x509: "
        r"|error sending request|Could not (fetch specs|reach host)|Could not transfer artifact"
        r"|too many 5\d\d error|\bE50[234]\b|50[234] (Bad Gateway|Service Unavailable|Gateway Time)",
        "the package index could not be reached",
        "",
    ),
    (
        "setup",
        r"unable to detect version|not a git repository|Error getting the version from source|NotVCSError",
        "the project reads its version from git, and a sandbox has no history",
        "Set the variable that overrides it in `env`.",
    ),
    (
        "toolchain",
        r"requires a different Python|current Python version \(.*\) does not satisfy|EBADENGINE.*\n.*not compatible"
        r"|engine \"node\" is incompatible|requires at least Node|requires go >=|requires rustc \d"
        r"|lock file version \S+ (requires|was found)|feature `edition\d+` is required",
        "the project needs another version of its language than the sandbox has",
        "Choose an `image` that has it.",
    ),
    (
        "lock",
        r"are in sync|OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|lockfile needs to be updated",
        "the lock file does not match the manifest",
        f"Bring it up to date. Or else: {_OWN_SETUP.lower()}",
    ),
    (
        "dependency",
        r"No matching distribution found|ResolutionImpossible|No solution found when resolving|\bE404\b|ETARGET"
        r"|ERESOLVE|ERR_PNPM_(FETCH_404|NO_MATCHING_VERSION)|no matching package named|failed to select a version"
        r"|unknown revision|Could not find gem",
        "a dependency cannot be installed",
        _MEND_MANIFEST,
    ),
    (
        "missing_tool",
        r"ensurepip is not\s+available",
        "this Python cannot make a virtual environment",
        "Install it, as with `sudo apt install python3-venv`, or choose another `image`.",
    ),
)
_NOT_FOUND = re.compile(r"([\w.+-]+): (?:command )?not found$", re.MULTILINE)
_NOT_BUILT = re.compile(r"subprocess-exited-with-error|Failed (to build|building wheel)")
_RAISED = re.compile(r"(npm (error|ERR!) +)?[\w.]*(Error|Exception): ")
# What pip and npm print around the output of any program of a package's that fails.
_WRAPPING = re.compile(
    r"subprocess-exited-with-error|originates from a subprocess"
    r"|^npm (error|ERR!)( (code|errno|path|command|A complete log)\b|$)"
)


class SetupFailed(UsageError):
    """A set-up did not succeed. The first line of the message is the cause.

    `reason` is `network`, `dependency`, `lock`, `missing_tool`, `toolchain`, `timeout`, `memory`, `disk` or `setup`.
    """

    def __init__(self, task: Task, command: str, output: Output, *, on_host_network: bool) -> None:
        self.command = command
        self.output = output
        text = without_colours(output.text())
        self.reason, self.cause, remedy = _diagnose(output, text)
        if self.reason == "network" and on_host_network:
            remedy = "Check this machine's own route to it, and its settings for indexes, proxies and certificates."
        elif self.reason == "network":
            remedy = "To use this machine's network, indexes and certificates, pass --setup-network host."
        elif not remedy and task.setup is None:
            remedy = _OWN_SETUP
        elif not remedy:
            remedy = "Mend its `setup`."
        ending = f"exited {output.exit_code}"
        if output.timed_out:
            ending = "ran out of time"
        super().__init__(
            f"The set-up of `{task.id}` {ending}: {self.cause}.\nIt ran: {command[:600]}\n{last_lines(text)}\n{remedy}"
        )


def _diagnose(output: Output, text: str) -> tuple[str, str, str]:
    if output.out_of_memory:
        return "memory", "it ran out of memory", "Raise the task's `memory`."
    for reason, signs, cause, remedy in _CAUSES:
        if re.search(signs, text):
            return reason, cause, remedy
    if output.timed_out:
        return "timeout", "it was still running", "Move the slow part to a `dockerfile`."
    if _NOT_BUILT.search(text):
        return "dependency", f"a package could not be built ({_telling_line(text)})", _MEND_MANIFEST
    if missing := _NOT_FOUND.search(text[-2000:]):
        remedy = "Install it, or choose an `image` or a `dockerfile` that has it."
        return "missing_tool", f"the sandbox has no `{missing[1]}`", remedy
    return "setup", _telling_line(text), ""


def _telling_line(text: str) -> str:
    """Return the last exception that was raised, or else the first line that speaks of an error, or else the last."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and not _WRAPPING.search(line)]
    raised = [line for line in lines if _RAISED.match(line)]
    errors = [line for line in lines if re.search(r"(?i)\berr(or)?\b|\wError:|fatal", line)]
    return (raised[-1:] or errors[:1] or lines[-1:] or ["it printed nothing"])[0][:200].rstrip(".")
