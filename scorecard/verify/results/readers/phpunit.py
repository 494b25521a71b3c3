"""PHPUnit's JUnit report, which stays empty until the run ends."""

from dataclasses import replace

from scorecard.verify.results.readers.junit import cases_in, result_of
from scorecard.verify.results.records import ReportFile, RunnerCall


def read_phpunit(report: ReportFile) -> list[RunnerCall]:
    """Ids are CLASS::METHOD, as PHPUnit prints them."""
    if not report.data:
        return [RunnerCall("phpunit", finished=False)]
    call = RunnerCall("phpunit")
    for case in cases_in(report):
        result = result_of(case)
        name = "::".join(filter(None, (case.get("class"), case.get("name"))))
        call.results.append(replace(result, id=name, message=result.message.removeprefix(name)))
    return [call]
