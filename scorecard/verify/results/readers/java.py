"""The JUnit reports of Maven and Gradle, one for each test class."""

import re
from dataclasses import replace

from scorecard.verify.results.readers.junit import cases_in, result_of
from scorecard.verify.results.records import ReportFile, RunnerCall

_MODULE = re.compile(r"\./(.+)/(?:target/\w+-reports|build/test-results)/")
_OUTSIDE_TESTS = ("", "initializationError", "classMethod", "executionError")


def read_java(report: ReportFile) -> list[RunnerCall]:
    """Ids are CLASS.METHOD, after the module's folder and a colon where the project has modules."""
    module = _MODULE.match(report.path)
    call = RunnerCall("java")
    for case in cases_in(report):
        result = result_of(case)
        if case.get("name", "") in (*_OUTSIDE_TESTS, case.get("classname")):
            result = replace(result, kind="load")
        if module:
            result = replace(result, id=f"{module[1]}: {result.id}")
        call.results.append(result)
    return [call]
