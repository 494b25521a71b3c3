"""The wall display of open tickets."""

from collections import Counter


def owner(ticket):
    agent = ticket.assignee
    return f"{agent.handle} ({agent.team})" if agent.team else agent.handle


def rows(tickets):
    """A line for each open ticket, oldest first."""
    waiting = sorted((ticket for ticket in tickets if not ticket.closed), key=lambda ticket: ticket.number)
    return [f"#{ticket.number} {ticket.subject} - {owner(ticket)}" for ticket in waiting]


def workload(tickets):
    """How many open tickets each agent holds, by handle."""
    return dict(Counter(ticket.assignee.handle for ticket in tickets if not ticket.closed))
