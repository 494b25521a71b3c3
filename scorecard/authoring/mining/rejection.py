"""Why a commit made no task."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RejectionReason:
    """Why a commit gives no task.

    `clause` ends a sentence about some commits. A reason with a `remedy` may well hold for a whole project.

    One that is `passing` can go away while the commit and the flags stay the same, so it is not remembered.
    """

    clause: str
    remedy: str | None = None
    passing: bool = False


_OWN_SETUP = "Give the commands that install the project with --setup."
_WHOLE_CLONE = "Clone the repository again, without --filter."
REASONS = {
    "shallow_clone": RejectionReason(
        "lost their parent to a shallow clone", "Run `git fetch --unshallow` there.", passing=True
    ),
    "partial_clone": RejectionReason("have files that the clone lacks", _WHOLE_CLONE, passing=True),
    "too_large": RejectionReason(
        "are too large for a sandbox", "Leave files out with `ignore`, in the suite's `defaults`."
    ),
    "no_runner": RejectionReason(
        "have tests whose runner is unknown", "Give the command that runs the tests with --verify."
    ),
    "network": RejectionReason("could not reach their packages", "Pass --setup-network host.", passing=True),
    "dependency": RejectionReason("have dependencies that do not install", _OWN_SETUP),
    "lock": RejectionReason("have a lock file that does not match their manifest", _OWN_SETUP),
    "memory": RejectionReason("ran out of memory in set-up", "Raise `memory` in the suite's `defaults`."),
    "disk": RejectionReason("met a full disk", "Free some space, as with `scorecard clean`.", passing=True),
    "missing_tool": RejectionReason(
        "need a program that is missing", "Name an image that has it with --image.", passing=True
    ),
    "toolchain": RejectionReason("need another toolchain", "Name an image that has it with --image.", passing=True),
    "setup": RejectionReason("could not be set up", _OWN_SETUP),
    "timeout": RejectionReason(
        "ran out of time", "Give a quicker --verify, or a longer `verify_timeout` in `defaults`."
    ),
    "submodules": RejectionReason("have tests that need a submodule", "Leave those tests out with --verify."),
    "lfs": RejectionReason("have tests that need files in Git LFS", "Leave those tests out with --verify."),
    "needs_network": RejectionReason(
        "have tests that need the network", "Add `services`, or `network: true`, to the suite's `defaults`."
    ),
    "tests_fail": RejectionReason("fail their own tests", "Say how the project is tested with --verify and --setup."),
    "no_test_to_fix": RejectionReason("have no test that fails before and passes after"),
    "flaky": RejectionReason("have only tests whose results vary"),
    "unfair": RejectionReason("have only tests that are bound to the solution"),
    "unsupported": RejectionReason("have only tests that do not follow from the written prompt"),
    "writer": RejectionReason("got no prompt from the writer", "Name another model with --writer.", passing=True),
    "unproven": RejectionReason("did not pass the last proof", "Look at the suite's `defaults`, or pass --verify."),
    "internal": RejectionReason("met a fault in scorecard", "Please report it, with the lines above.", passing=True),
    "sandbox": RejectionReason(
        "lost their sandbox", "Run `scorecard doctor`, or choose another --backend.", passing=True
    ),
}


class Rejection(Exception):
    """A candidate makes no task. `reason` is a key of REASONS, and `detail` says what was seen."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
