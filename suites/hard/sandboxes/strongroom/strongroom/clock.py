"""Time, as whole seconds since 1970 in UTC."""

import calendar
import time

from strongroom.errors import Invalid

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class SystemClock:
    """The machine's clock."""

    def now(self):
        return int(time.time())


class ManualClock:
    """A clock that moves only when it is told to."""

    def __init__(self, start=1_700_000_000):
        self._now = start

    def now(self):
        return self._now

    def advance(self, seconds=0, *, hours=0, days=0):
        self._now += seconds + hours * HOUR + days * DAY


def iso(moment):
    """Format a moment like 2024-03-01T09:30:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def month_of(moment):
    """Name the month that holds a moment, like 2024-03."""
    return time.strftime("%Y-%m", time.gmtime(moment))


def month_bounds(month):
    """Return the first second of a month and that of the next."""
    try:
        year, number = (int(part) for part in month.split("-"))
        days = calendar.monthrange(year, number)[1]
    except ValueError:
        raise Invalid(f"{month!r} is not a month like 2024-03") from None
    start = calendar.timegm((year, number, 1, 0, 0, 0))
    return start, start + days * DAY


def split_by_month(start, end):
    """Yield each month between two moments, with its share of the seconds."""
    while start < end:
        month = month_of(start)
        stop = min(end, month_bounds(month)[1])
        yield month, stop - start
        start = stop
