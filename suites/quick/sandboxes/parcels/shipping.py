"""The carrier's tariff, in cents."""

import math

from catalog import order_weight

BASE_FEE = 400
PER_STARTED_KILOGRAM = 150


def quote(order):
    """The price of posting an order. An empty order costs nothing."""
    if not order:
        return 0
    return BASE_FEE + PER_STARTED_KILOGRAM * math.ceil(order_weight(order))
