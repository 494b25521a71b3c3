"""Bits and pieces."""

import re
from datetime import date, timedelta

from toolshed import state
from toolshed.errors import ShedError


def parse_money(text):
    """Cents, from text such as "12" or "12.50"."""
    match = re.fullmatch(r"(\d+)(?:\.(\d\d))?", text)
    if not match:
        raise ShedError(f"not an amount: {text}")
    return int(match[1]) * 100 + int(match[2] or 0)


def slugify(name):
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def parse_date(text):
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ShedError(f"not a date: {text}") from None


def say(text):
    state.out.write(text + "\n")


def format_money(cents):
    sign = "-" if cents < 0 else ""
    return f"{sign}${abs(cents) // 100}.{abs(cents) % 100:02}"


def next_open_day(start, days):
    """The first day, `days` or more after `start`, on which the shed is open. It shuts on Sundays and Mondays."""
    day = start + timedelta(days=days)
    while day.weekday() in (6, 0):
        day += timedelta(days=1)
    return day


def record(event):
    state.db["journal"].append([state.today.isoformat(), event])


def plural(count, noun):
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def format_date(day):
    """Leaves out the year when it is this one."""
    text = f"{day.day} {day:%b}"
    return text if day.year == state.today.year else f"{text} {day.year}"


def table(rows):
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)


def describe_loan(loan):
    from toolshed.core import tools

    return f"{tools.get(loan['tool'])['name']}, due {format_date(parse_date(loan['due']))}"
