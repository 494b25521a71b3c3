"""JUnit's XML, as the `junit` key finds it and as Maven, Gradle and PHPUnit write it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from scorecard.verify.results.records import NamedResult, ReportFile, ResultStatus, RunnerCall, UnreadableReport


def read_junit(report: ReportFile) -> list[RunnerCall]:
    """One call, whose ids are CLASSNAME.NAME."""
    return [RunnerCall("junit", [result_of(case) for case in cases_in(report)])]


def cases_in(report: ReportFile) -> Iterator[Element]:
    """Every `testcase`, however deep. A report that declares entities is refused, since they can be made to explode."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse_declaration
    parser.AttlistDeclHandler = _refuse_declaration
    try:
        parser.Parse(report.data, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UnreadableReport(f"is cut off or is not XML ({error})") from error
    return builder.close().iter("testcase")


def result_of(case: Element) -> NamedResult:
    """The result of one `testcase`."""
    name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
    status, message = _ending(case)
    return NamedResult(name, status, message, case.get("file"))


def _ending(case: Element) -> tuple[ResultStatus, str]:
    for child in case:
        if child.tag in ("failure", "error"):
            return "failed", child.get("message") or child.text or ""
    skipped = case.find("skipped")
    if skipped is not None:
        return "skipped", skipped.get("message") or skipped.text or ""
    # CTest and GoogleTest say it in an attribute.
    if case.get("status") in ("fail", "failed"):
        return "failed", ""
    if case.get("status") in ("notrun", "disabled", "skipped"):
        return "skipped", ""
    return "passed", ""


def _refuse_declaration(*_: object) -> None:
    raise UnreadableReport("declares XML entities or attributes, which no test runner does")
