"""JUnit's XML, as the `junit` key finds it and as Maven, Gradle and PHPUnit write it."""

from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from scorecard.verify.results.records import NamedResult, ReportFile, ResultStatus, RunnerCall, UnreadableReport

MAX_CASES = 300_000
_MAX_DEPTH = 200
_ENDINGS = ("failure", "error", "skipped")
_NOT_IN_XML = bytes([*range(1, 9), 11, 12, *range(14, 32)])  # some runners copy a test's colours in all the same


def read_junit(report: ReportFile) -> list[RunnerCall]:
    """One call, whose ids are CLASSNAME.NAME."""
    return [RunnerCall("junit", [result_of(case) for case in cases_in(report)])]


def cases_in(report: ReportFile) -> list[Element]:
    """Every `testcase`, however deep. A report that declares entities is refused, since they can be made to explode."""
    collector = _CaseCollector()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = collector.start
    parser.EndElementHandler = collector.end
    parser.CharacterDataHandler = collector.text
    parser.EntityDeclHandler = _refuse_declaration
    parser.AttlistDeclHandler = _refuse_declaration
    try:
        parser.Parse(report.data.translate(None, _NOT_IN_XML), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UnreadableReport(f"is cut off or is not XML ({error})") from error
    return collector.cases


class _CaseCollector:
    """Keeps only the cases and their endings, so that no report can fill the memory with a tree."""

    def __init__(self) -> None:
        self.cases: list[Element] = []
        self._open: list[Element | None] = [None]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent, element = self._open[-1], None
        if tag == "testcase":
            element = Element(tag, attributes)
            self.cases.append(element)
        elif tag in _ENDINGS and parent is not None and parent.tag == "testcase" and parent.find(tag) is None:
            element = SubElement(parent, tag, attributes)
        self._open.append(element)
        if len(self.cases) > MAX_CASES or len(self._open) > _MAX_DEPTH:
            raise UnreadableReport(f"has more than {MAX_CASES:,} tests or {_MAX_DEPTH} levels")

    def end(self, _: str) -> None:
        self._open.pop()

    def text(self, text: str) -> None:
        element = self._open[-1]
        if element is not None and element.tag in _ENDINGS and not element.text:
            element.text = text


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
