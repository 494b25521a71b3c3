"""The ways in which a task is broken, each of which refuses it before anything is spent."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from scorecard.errors import SuiteError
from scorecard.files import tree
from scorecard.prepare import Start
from scorecard.records import NamedTests
from scorecard.suite import DEFAULT_PROTECT
from scorecard.util.text import last_lines, nearest
from scorecard.verify.commands import CheckRun, one_line
from scorecard.verify.expectation import Expectation
from scorecard.verify.findings import assess, merged_tests
from scorecard.verify.results import NamedResult
from scorecard.verify.trial import Trial

_NOT_FOUND = re.compile(r"(?m)(?:^|[ :])([\w.+-]+): (?:command )?not found$|No module named (pytest)$")
_IDS_NAMED = 5


def refuse_untouched(start: Start, untouched: Mapping[str, CheckRun], expected: Expectation) -> None:
    """Refuse a task that an idle agent would pass, or whose guard no agent could."""
    named, verify, guard = start.task.tests, untouched.get("verify"), untouched.get("guard")
    if named:
        passed = {name for name, result in merged_tests(list(untouched.values())).items() if result.passed}
        if passed.issuperset(named.fix):
            raise SuiteError("every test in `fix` already passes untouched, so an idle agent would pass.")
    elif verify and not assess(verify, expected):
        raise SuiteError(
            "`verify` already passes untouched, so an idle agent would pass. Make it fail until it is done."
        )
    if guard is None or (named and guard.results.source == "report"):
        return
    if finding := assess(guard):
        _refuse_missing_command(start, guard)
        raise SuiteError(
            f"`guard` already {finding.clause}, untouched. It should hold only what works.\n{last_lines(guard.text)}"
        )


def refuse_unproven(start: Start, untouched: Mapping[str, CheckRun]) -> None:
    """Refuse a task with no solution, where the untouched run alone shows that nobody could pass it."""
    verify = untouched.get("verify")
    if verify is None:
        return
    if start.task.verify_in == "fresh":
        _refuse_missing_command(start, verify)
    named = start.task.tests
    if named is None:
        return
    # The tests in what did not build or load are unknown.
    tests = merged_tests(list(untouched.values()))
    unloaded = [result.id for result in tests.values() if result.kind == "load"]
    if len(unloaded) == len(tests) and verify.build_error():
        return
    if not tests:
        raise SuiteError(_without_ids(verify))
    unknown = [name for name in (*named.fix, *named.keep) if name not in tests]
    unknown = [name for name in unknown if not any(part in name for part in unloaded)]
    _refuse_ids(unknown, tests, "the checks do not run")


def refuse_solution(start: Start, solved: Trial) -> None:
    """Refuse a task whose solution does not pass."""
    solution, runs = start.task.solution, solved.verifier.runs
    if solved.accepted or solution is None:
        return
    for run in runs.values():
        _refuse_missing_command(start, run)
    if start.task.tests and "verify" in runs:
        _refuse_named_tests(start.task.tests, runs)
    raise SuiteError(
        f"its solution, {solution.name}, does not pass. {solved.verdict.explanation} "
        f"Mend the solution or the check.\n{last_lines(solved.verifier.log)}"
    )


def missing_tests(start: Start) -> list[str]:
    """Test files that `verify` names, and that neither the start nor the hidden files have."""
    present = {os.path.basename(path) for path in (*start.tree, *tree.load(start.task.hidden, start.store))}
    named = re.findall(r"(?<![\w./*-])(?:\./)?(\w[\w./-]*\.(?:py|[cm]?[jt]s))\b", start.task.verify)
    is_test = tree.matcher(DEFAULT_PROTECT)
    return [path for path in named if is_test(path) and os.path.basename(path) not in present and tree.is_safe(path)]


def _refuse_named_tests(named: NamedTests, solved: Mapping[str, CheckRun]) -> None:
    verify = solved["verify"]
    if any(run.output.timed_out for run in solved.values()):
        return
    tests = merged_tests(list(solved.values()))
    if not tests and verify.results.source != "report" and not verify.build_error():
        raise SuiteError(_without_ids(verify))
    if tests:
        missed = [name for name in (*named.fix, *named.keep) if name not in tests or not tests[name].passed]
        errors = [f"{error.id}: {one_line(error.message)}" for run in solved.values() for error in run.load_errors]
        _refuse_ids(missed, tests, "its solution does not pass", errors[:1])


def _refuse_ids(
    names: list[str], tests: Mapping[str, NamedResult], what: str, load_errors: list[str] | None = None
) -> None:
    if not names:
        return
    lines = [f"`tests` names ids that {what}. Correct them, or take them out:"]
    for name in names[:_IDS_NAMED]:
        if name in tests:
            lines.append(f"    `{name}`: {tests[name].status}. {one_line(tests[name].message)}".rstrip())
        else:
            lines.append(f"    `{name[:300]}`: there is no such test.{_nearest_id(name, tests)}")
    if len(names) > _IDS_NAMED:
        lines.append(f"    and {len(names) - _IDS_NAMED:,} more")
    lines += [f"    Could not load {error}" for error in load_errors or ()]
    raise SuiteError("\n".join(lines))


def _nearest_id(name: str, tests: Mapping[str, NamedResult]) -> str:
    ids = [result.id for result in tests.values() if result.kind != "load"]
    if not ids:
        return ""
    ending_alike = [each for each in ids if each.endswith(name)]
    if ending_alike:
        return f" Did you mean `{ending_alike[0]}`?"
    return nearest(name[:300], ids) or f" The ids look like `{ids[0]}`."


def _without_ids(verify: CheckRun) -> str:
    return (
        "`tests` names tests, but `verify` reports none by id. Have it write JUnit XML and name that with `junit`, "
        f"or remove the `tests` file.\n{last_lines(verify.text)}"
    )


def _refuse_missing_command(start: Start, check: CheckRun) -> None:
    found = _NOT_FOUND.search(check.text[-4000:])
    if not found or not check.output.exit_code or not (found[2] or check.output.exit_code == 127):
        return
    if image := start.environment.image:
        remedy = f"the image {image}. Choose another `image`, or install it with `setup` or a `dockerfile`"
    else:
        remedy = f"this machine's tools, which {start.environment.backend} uses. Install it, or use --backend docker"
    raise SuiteError(f"`{check.command.strip()}` needs `{found[1] or found[2]}`, which is not in {remedy}.")
