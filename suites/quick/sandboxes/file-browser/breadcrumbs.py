"""The row of links above a folder's listing. Paths are normalised: no doubled or trailing slashes."""

import posixpath


def trail(path):
    """Every folder on the way to a path, outermost first, ending with the path itself."""
    if path == "/":
        return ["/"]
    return [*trail(posixpath.dirname(path)), path]


def render(path):
    return " > ".join(posixpath.basename(step) or "Home" for step in trail(path))
