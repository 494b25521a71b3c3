"""The lines of JSON that our own hooks append to one file, from inside Python, Node and Ruby.

Every line has `call`, which tells one call of a runner from the others. A call's first line has `runner`, and its
last has `end`. Each line between has `id` and `status`, and may have `message`, `file` and `kind`.
"""

import json
from typing import Any, get_args

from scorecard.verify.results.records import (
    NamedResult,
    ReportFile,
    ResultKind,
    ResultStatus,
    RunnerCall,
    UnreadableReport,
)

_STATUSES, _KINDS = get_args(ResultStatus), get_args(ResultKind)


def read_events(report: ReportFile) -> list[RunnerCall]:
    """The calls in the order in which they began."""
    calls: dict[str, RunnerCall] = {}
    try:
        for line in report.data.splitlines():
            event = json.loads(line.decode("utf-8", "replace"))
            if "runner" in event:
                calls[event["call"]] = RunnerCall(str(event["runner"]), finished=False)
            elif "end" in event:
                calls[event["call"]].finished = True
            else:
                calls[event["call"]].results.append(_result(event))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableReport("is cut off or damaged") from error
    return list(calls.values())


def _result(event: Any) -> NamedResult:
    result = NamedResult(
        event["id"], event["status"], event.get("message") or "", event.get("file"), event.get("kind") or "test"
    )
    texts = (result.id, result.message, result.file or "")
    if result.status not in _STATUSES or result.kind not in _KINDS or not all(isinstance(text, str) for text in texts):
        raise ValueError(event)
    return result
