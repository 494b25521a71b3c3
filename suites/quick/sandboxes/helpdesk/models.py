from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Agent:
    handle: str
    team: str | None = None


@dataclass
class Ticket:
    number: int
    subject: str
    assignee: Agent | None = None
    closed: bool = False
