"""What a customer sees of their orders."""

from status import Status


def label(status):
    """The wording for a Status. Anything else raises ValueError."""
    if status is Status.PLACED:
        return "Being packed"
    if status is Status.SHIPPED:
        return "On its way"
    if status is Status.DELIVERED:
        return "Delivered"
    if status is Status.CANCELLED:
        return "Cancelled"
    raise ValueError(f"unknown status: {status!r}")


def is_past(status):
    return status in (Status.DELIVERED, Status.CANCELLED)


def page(orders):
    """Sorts a mapping of order number to Status into the page's two sections."""
    sections = {"current": [], "past": []}
    for number, status in orders.items():
        sections["past" if is_past(status) else "current"].append(f"{number}: {label(status)}")
    return sections
