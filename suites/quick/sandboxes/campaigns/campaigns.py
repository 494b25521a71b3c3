"""Figures for the marketing dashboard."""


def conversion_rate(conversions, visits):
    """The share of visits that converted. Negative counts raise ValueError."""
    if conversions < 0 or visits < 0:
        raise ValueError("counts cannot be negative")
    return conversions / visits


def cost_per_conversion(spend, conversions):
    """Dollars spent for each conversion."""
    return spend / conversions


def summary(name, visits, conversions, spend):
    rate = conversion_rate(conversions, visits)
    cost = cost_per_conversion(spend, conversions)
    return f"{name}: {rate:.1%} converted, ${cost:.2f} each"
