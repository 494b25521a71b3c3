"""Suites as users write them: loading, sealing into tasks with digests, locking, and the defaults."""

from scorecard.suite.defaults import DEFAULT_PROTECT, RUNNER_CONFIG
from scorecard.suite.document import read_yaml
from scorecard.suite.load import builtin_path, load_suite, locate_suite
from scorecard.suite.lock import check_lock, write_lock
from scorecard.suite.rubric import Rubric, read_rubric
from scorecard.suite.sealing import seal
from scorecard.suite.secrets import find_secrets, secret_kinds
from scorecard.suite.selection import select
from scorecard.suite.spec import Suite, TaskSpec
from scorecard.suite.toolchain import Toolchain, toolchain_for

__all__ = [
    "DEFAULT_PROTECT",
    "RUNNER_CONFIG",
    "Rubric",
    "Suite",
    "TaskSpec",
    "Toolchain",
    "builtin_path",
    "check_lock",
    "find_secrets",
    "load_suite",
    "locate_suite",
    "read_rubric",
    "read_yaml",
    "seal",
    "secret_kinds",
    "select",
    "toolchain_for",
    "write_lock",
]
