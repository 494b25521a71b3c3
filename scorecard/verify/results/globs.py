"""Finds the files that a glob names, in a sandbox that may have only BusyBox."""

import posixpath
import re
from shlex import quote

_PART = re.compile(r"\*\*/|\*\*|\[!?[^\]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def listing_command(glob: str) -> str:
    """A shell command that prints the files, one to a line. `**` stands for any number of folders."""
    path = posixpath.normpath(glob)
    if not path.startswith("/"):
        path = f"./{path}"
    fixed = re.split(r"[*?\[]", path)[0]
    folder = fixed[: fixed.rindex("/") + 1]
    pattern = "".join(_expression(part) for part in _PART.findall(path))
    depth = ""
    if "**" not in path:
        depth = f"-maxdepth {path[len(folder) :].count('/') + 1} "
    return f"find {quote(folder)} {depth}-type f | LC_ALL=C grep -Ex {quote(pattern)}"


def _expression(part: str) -> str:
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    if len(part) > 1:
        return part.replace("[!", "[^", 1)
    if part in r".^$+(){}|[\\":
        return "\\" + part
    return part
