"""Token buckets from a provider's raw usage, and what they cost."""

from scorecard.provider.usage.buckets import SOURCES, decode, find_usage
from scorecard.provider.usage.prices import Prices, prices_block

__all__ = ["SOURCES", "Prices", "decode", "find_usage", "prices_block"]
