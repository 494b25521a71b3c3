"""Counts byte-seconds for the monthly statements."""

from strongroom.clock import split_by_month


def account_of(bucket):
    return f"{bucket.owner}:{bucket.name}"


class Meter:
    def __init__(self):
        self.levels = {}  # account -> [bytes, since]
        self.accrued = {}  # month -> account -> byte-seconds

    def set_level(self, account, level, at):
        """Note that an account holds `level` bytes from `at` on."""
        previous, since = self.levels.pop(account, (0, at))
        if previous:
            for month, seconds in split_by_month(since, at):
                totals = self.accrued.setdefault(month, {})
                totals[account] = totals.get(account, 0) + previous * seconds
        if level:
            self.levels[account] = [level, at]

    def totals(self, month, now):
        """Return each account's byte-seconds in a month, up to `now`."""
        totals = dict(self.accrued.get(month, {}))
        for account, (level, since) in self.levels.items():
            for name, seconds in split_by_month(since, now):
                if name == month:
                    totals[account] = totals.get(account, 0) + level * seconds
        return totals

    def to_json(self):
        return {
            "levels": dict(self.levels),
            "accrued": {month: dict(totals) for month, totals in self.accrued.items()},
        }

    @classmethod
    def from_json(cls, data):
        meter = cls()
        meter.levels = data["levels"]
        meter.accrued = data["accrued"]
        return meter
