"""Text as people save it, and text made safe to show."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Controls, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)|\x0f")


def decode_saved(data: bytes) -> str:
    """Read a file saved as UTF-8, Windows-1252 or with a byte order mark, and give it LF line ends."""
    if not data:  # the library would log that it could not decode it
        return ""
    from bs4.dammit import UnicodeDammit

    # Latin-1 takes any bytes, so the library never gets as far as guessing.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    return re.sub(r"\r+\n|\r", "\n", text)


def without_colours(text: str) -> str:
    """Remove the escape codes that a program wrote for a terminal."""
    return _TERMINAL_CODE.sub("", text)


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a page would obey or hide. Tabs and line ends stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest name, with a space before it, or nothing."""
    import difflib

    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean `{by_lower[close[0]]}`?" if close else ""


def count(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural unless it is one."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def last_lines(text: str, lines: int = 12) -> str:
    """The end of some output, indented to stand under a message."""
    return "\n".join(f"    {line[:300]}" for line in text.strip().splitlines()[-lines:])


def money(usd: float | None) -> str:
    """Write an amount of dollars. Unknown, free and nearly free all look different."""
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    if usd == 0 or usd >= 1:
        return f"${usd:,.2f}"
    if usd >= 0.01:
        return f"${usd:.3f}"
    return f"${usd:.4f}"


def duration(seconds: float | None) -> str:
    """Write a length of time, as in 4.2s, 3m05s or 1h20m."""
    if seconds is None:
        return "unknown"
    if seconds < 59.5:
        return f"{seconds:.1f}s" if seconds < 9.95 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Join names as a sentence would. A long list ends by counting the rest."""
    shown = list(names)
    if len(shown) > most + 1:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
