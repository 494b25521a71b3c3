"""Monthly statements."""

import csv
from dataclasses import dataclass

from strongroom import access
from strongroom.clock import month_bounds
from strongroom.errors import Denied
from strongroom.units import format_cents

GIB = 1024**3

# The GiB-months up to which a price holds, and that price in cents.
TIERS = ((100, 4), (10_000, 3), (None, 2))


@dataclass(frozen=True)
class Statement:
    owner: str
    month: str
    byte_seconds: dict  # by bucket
    cents: int


def price(byte_seconds, month):
    """Return what so much storage costs in a month, rounded up to a cent."""
    start, end = month_bounds(month)
    unit = GIB * (end - start)
    total = 0
    floor = 0
    for ceiling, cents in TIERS:
        top = byte_seconds
        if ceiling is not None:
            top = min(top, ceiling * unit)
        total += max(0, top - floor) * cents
        floor = max(floor, top)
    return -(-total // unit)


def _usage(store, state, month):
    month_bounds(month)
    usage = {}
    for account, amount in sorted(state.meter.totals(month, store.clock.now()).items()):
        owner, _, bucket = account.partition(":")
        usage.setdefault(owner, {})[bucket] = amount
    return usage


def statement(session, owner, month):
    """Return one owner's statement. For the running month, it is what has accrued so far."""
    with session.store.engine.read() as state:
        if owner != session.user and not access.is_admin(state, session.user):
            raise Denied("only an administrator reads someone else's statement")
        buckets = _usage(session.store, state, month).get(owner, {})
    return Statement(owner, month, buckets, price(sum(buckets.values()), month))


def statements(session, month):
    """Return the statement of everyone who stored something in a month."""
    with session.store.engine.read() as state:
        access.require_admin(state, session.user)
        usage = _usage(session.store, state, month)
    return [Statement(owner, month, buckets, price(sum(buckets.values()), month)) for owner, buckets in usage.items()]


def write_csv(found, file):
    """Write statements in the form that accounting imports."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["month", "owner", "bucket", "byte_seconds", "amount"])
    for entry in found:
        for bucket, amount in entry.byte_seconds.items():
            writer.writerow([entry.month, entry.owner, bucket, amount, ""])
        total = sum(entry.byte_seconds.values())
        writer.writerow([entry.month, entry.owner, "", total, format_cents(entry.cents)])
