"""What the user should be told about a reply that was taken."""

from __future__ import annotations

from scorecard.meter import Meter
from scorecard.provider.replies import ParsedReply
from scorecard.records import Json


def warnings_about(reply: ParsedReply, charge: Json, meter: Meter, *, cache: bool) -> list[str]:
    """List the warnings that a reply and its charge call for. `cache` is false under `--no-cache`."""
    warnings = []
    if reply.doubt:
        warnings.append(f"{reply.doubt} It was taken as the model's, but may be a fault of the provider.")
    if charge["tokens"]["cached"] and not cache:
        warnings.append("The provider cached the prompt despite --no-cache: it does so by itself.")
    if charge["cost_usd"] is None and has_budget(meter) and reply.finish != "malformed":
        warnings.append("A reply came with no usage that could be priced, so the budget does not count it.")
    return warnings


def has_budget(meter: Meter) -> bool:
    """Say whether the attempt, or the whole command, has a budget to keep."""
    return meter.budget is not None or meter.purse.budget is not None
