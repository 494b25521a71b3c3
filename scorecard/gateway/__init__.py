"""The holder of the key: it passes a sandboxed program's model calls to the provider, recording and metering them."""

from scorecard.gateway.server import Gateway
from scorecard.gateway.upstream import Upstream

__all__ = ["Gateway", "Upstream"]
