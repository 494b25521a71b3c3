"""The HTTP client that litellm is given, which takes a model call over once litellm has built and signed it."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx

from scorecard.provider.connection import client_options
from scorecard.provider.dialects import dialect_at


class BuiltRequest(BaseException):
    """Carries a request out of litellm, which would swallow an Exception."""

    def __init__(self, request: httpx.Request) -> None:
        self.request = request


@dataclass
class Tapped:
    """What the tap saw of one of our calls. In a `rehearsal`, nothing at all is sent."""

    rehearsal: bool = False
    response: httpx.Response | None = None  # the last that litellm fetched by itself


tapped: ContextVar[Tapped | None] = ContextVar("tapped", default=None)  # None in a user's own use of litellm


class Tap(httpx.Client):
    def __init__(self, **options: Any) -> None:
        super().__init__(**client_options(), **options, follow_redirects=True, timeout=600)

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        """Raise BuiltRequest for our own call to an API that we can read. Send anything else."""
        call = tapped.get()
        if call is None:
            return super().send(request, **options)
        if call.rehearsal or dialect_at(request.url.path):
            raise BuiltRequest(request)
        call.response = super().send(request, **options)
        return call.response

    def close(self) -> None:
        """Stay open: each of litellm's handlers closes its client when it is dropped, and they all share this one."""
