"""Token buckets from a provider's raw usage, and what they cost."""

from scorecard.usage.buckets import SOURCES, decode, find_usage
from scorecard.usage.prices import Prices, prices_block

__all__ = ["SOURCES", "Prices", "decode", "find_usage", "prices_block"]
