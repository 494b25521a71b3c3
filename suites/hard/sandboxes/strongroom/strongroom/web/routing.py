"""The table of routes."""

import re

from strongroom.errors import NotFound

_ROUTES = []


def route(method, pattern, *, public=False):
    """Register a handler. In the pattern, <name> is one part of the path and <name...> is the rest."""
    expression = re.sub(r"<(\w+)\.\.\.>", r"(?P{\1}.+)", pattern)
    expression = re.sub(r"<(\w+)>", r"(?P{\1}[^/]+)", expression)
    compiled = re.compile(expression.replace("{", "<").replace("}", ">"))

    def register(handler):
        _ROUTES.append((method, compiled, handler, public))
        return handler

    return register


def find(method, path):
    """Return a request's handler, its arguments, and whether it needs no user."""
    if method == "HEAD":
        method = "GET"
    for wanted, pattern, handler, public in _ROUTES:
        match = pattern.fullmatch(path)
        if match and wanted == method:
            return handler, match.groupdict(), public
    raise NotFound("there is no such route")
