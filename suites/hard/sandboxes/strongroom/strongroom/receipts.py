"""Lets a client repeat a call whose answer it never got."""

from dataclasses import asdict

from strongroom.clock import DAY
from strongroom.errors import Conflict
from strongroom.model import ObjectInfo

LIFETIME = 7 * DAY


def describe(verb, *paths):
    """Return what tells one call from another."""
    return [verb, *paths]


def recall(state, request_id, call):
    """Return the result of the first call with this id, or None."""
    receipt = state.receipts.get(request_id)
    if receipt is None:
        return None
    if receipt["call"] != call:
        raise Conflict(f"the request id {request_id} was used for {' '.join(receipt['call'])}")
    return ObjectInfo(**receipt["result"])


def keep(tx, request_id, call, result):
    if request_id is not None:
        tx.emit("receipt_stored", id=request_id, call=call, result=asdict(result))
