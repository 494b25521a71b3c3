"""Sizes and durations as people type and read them."""

import re

from strongroom.clock import DAY, HOUR, MINUTE
from strongroom.errors import Invalid

_SIZES = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3, "t": 1024**4}
_DURATIONS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def parse_size(text):
    """Read a size like 512, 20k or 3GiB."""
    match = re.fullmatch(r"(\d+)\s*([kmgt]?)(?:i?b)?", text.strip().lower())
    if not match:
        raise Invalid(f"{text!r} is not a size like 20M")
    return int(match[1]) * _SIZES[match[2]]


def format_size(size):
    """Write a size with at most one decimal."""
    if size < 1024:
        return f"{size} B"
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        size /= 1024
        if size < 1024:
            break
    return f"{size:.1f} {unit}"


def parse_duration(text):
    """Read a duration like 90s, 12h or 1d12h, as seconds."""
    text = text.strip().lower()
    if not re.fullmatch(r"(\d+[smhdw])+", text):
        raise Invalid(f"{text!r} is not a duration like 12h")
    total = 0
    for count, unit in re.findall(r"(\d+)([smhdw])", text):
        total += int(count) * _DURATIONS[unit]
    return total


def format_cents(cents):
    """Write an amount of money like 12.05."""
    return f"{cents // 100}.{cents % 100:02d}"
