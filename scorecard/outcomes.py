"""The words for how an attempt ended. docs/verdicts.md gives their meanings.

An archive from a later release, or a user's own agent, may hold others, and those are read as they are.
"""

from typing import Literal

Outcome = Literal["pass", "fail", "regressed", "error", "pending"]
Reason = Literal[
    "verify",
    "no_tests",
    "verify_timeout",
    "tampered",
    "weak_test",
    "modified",
    "too_large",
    "crashed",
    "no_answer",
    "rubric",
    "guard",
    "provider",
    "sandbox",
    "internal",
]
Stop = Literal["done", "max_steps", "timeout", "budget", "context", "length", "refusal", "exit"]
Cause = Literal["no_change", "no_source_change", "limit", "broke_build", "partial", "broke_other", "wrong_fix"]
