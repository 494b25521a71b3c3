"""Month-on-month movement of figures such as revenue and profit, which may be negative."""


def percent_change(before, after):
    """The change in percent: positive for a rise, negative for a fall, None when starting from zero."""
    if before == 0:
        return None
    return (after - before) / abs(after) * 100


def describe(before, after):
    change = percent_change(before, after)
    if change is None:
        return "new"
    if change == 0:
        return "flat"
    return f"{'up' if change > 0 else 'down'} {abs(change):.1f}%"
