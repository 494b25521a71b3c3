"""What `cargo test` prints, along with its JSON messages about the programs that it built."""

import json
import posixpath
import re

from scorecard.util.text import without_colours
from scorecard.verify.results.readers.nextest import NEXTEST_OPENING, read_nextest
from scorecard.verify.results.records import NamedResult, ReportFile, ResultKind, ResultStatus, RunnerCall

_ARTIFACT = re.compile(r'^\{"reason":"compiler-artifact".*', re.MULTILINE)
_HEADING = re.compile(r"^ {5}Running (.+)|^ {3}Doc-tests (\S+)$", re.MULTILINE)
_PROGRAM = re.compile(r"/deps/([\w-]+)")
_OPENING = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_NAME = r"\S{1,500}(?: - [^\n(]{0,300}\(line \d+\))?"  # a doc test's has its item and line
_TEST = re.compile(rf"test ({_NAME})(?: - [a-z ]{{1,20}})? \.\.\. (ok$|FAILED|ignored)?", re.MULTILINE)
_RECAP = re.compile(r"^(?:failures|successes):$", re.MULTILINE)
_CAPTURED = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_TOTALS = re.compile(r"^test result: \w+\. (\d{1,9}) passed", re.MULTILINE)
_BUILD_ERROR = re.compile(r"^error(?:\[E\d+\])?: .*(?:\n +--> .*)?", re.MULTILINE)
_THREAD_NUMBER = re.compile(r"(?<=') \(\d+\)(?= panicked)")


def read_cargo(report: ReportFile) -> list[RunnerCall]:
    """Ids are SOURCE::NAME, where SOURCE is the file that the test's program is built from, such as `tests/api.rs`."""
    text = without_colours(report.data.decode("utf-8", "replace"))
    if NEXTEST_OPENING.search(text):
        return read_nextest(text)
    call = RunnerCall("cargo")
    before, *parts = _HEADING.split(text)
    if "error: could not compile" in before and (error := _BUILD_ERROR.search(before)):
        call.results.append(NamedResult("cargo build", "failed", error[0], kind="load"))
    sources = _sources(before)
    for program, library, printed in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if library:
            _read_program(call, printed, f"{library} doc", None, "doc")
        elif name := _PROGRAM.search(program):
            source = sources.get(name[1])
            _read_program(call, printed, source or name[1].rpartition("-")[0], source, "test")
    return [call]


def _sources(text: str) -> dict[str, str]:
    """The source file of each program, by the program's name."""
    sources = {}
    for line in _ARTIFACT.findall(text):
        try:
            artifact = json.loads(line)
            sources[posixpath.basename(artifact["executable"])] = str(artifact["target"]["src_path"])
        except (ValueError, KeyError, TypeError, RecursionError):
            continue  # a library, which has no program
    return sources


def _read_program(call: RunnerCall, printed: str, prefix: str, file: str | None, kind: ResultKind) -> None:
    if not _OPENING.search(printed):  # it has a harness of its own
        return
    progress, *recaps = _RECAP.split(printed)
    totals = _TOTALS.findall(printed)
    marks = dict(_TEST.findall(progress))
    failed = {name for name, mark in marks.items() if mark == "FAILED"}
    if recaps and "\nfailures:\n" in printed:
        failed |= {line.strip() for line in recaps[-1].splitlines() if line.startswith("    ")} & marks.keys()
    captured = _CAPTURED.split("\0".join(recaps))
    messages = dict(zip(captured[1::2], captured[2::2], strict=True))

    # What a test prints uncaptured comes between its name and its "ok". The totals then tell that it passed.
    others = [name for name, mark in marks.items() if name not in failed and mark != "ignored"]
    others_passed = bool(totals) and sum(map(int, totals)) == len(others)
    for name, mark in marks.items():
        status: ResultStatus
        if name in failed:
            status = "failed"
        elif mark == "ignored":
            status = "skipped"
        elif mark == "ok" or others_passed:
            status = "passed"
        else:
            continue
        message = _THREAD_NUMBER.sub("", messages.get(name, "").partition("\0")[0].partition("\nnote: run with")[0])
        call.results.append(NamedResult(f"{prefix}::{name}", status, message, file, kind))
    if not totals:
        call.finished = False
