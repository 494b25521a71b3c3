"""Sends the feed to the hooks that users have added."""

import json
import urllib.request
from dataclasses import asdict, dataclass, field

from strongroom import names, tokens
from strongroom.errors import CursorExpired
from strongroom.state import ROOT

BATCH = 5000
TIMEOUT = 10


@dataclass
class Deliveries:
    sent: int = 0
    failed: list = field(default_factory=list)


def post(url, body, headers):
    """Send one request. It raises OSError unless the answer is a success."""
    request = urllib.request.Request(url, data=body, headers=headers, method="POST")
    with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
        response.read()


def _send(store, hook, message, transport):
    body = json.dumps({"hook": hook.id, **message}).encode()
    headers = {
        "Content-Type": "application/json",
        "X-Strongroom-Signature": tokens.signature(f"hook:{store.settings.secret}", body),
    }
    transport(hook.url, body, headers)


def _advance(store, hook, cursor):
    with store.engine.write(ROOT) as tx:
        current = tx.state.hooks.get(hook.id)
        if current is not None and current.cursor < cursor:
            tx.emit("hook_advanced", id=hook.id, cursor=cursor)


def _serve(store, hook, transport, deliveries):
    bucket, prefix = names.split_path(hook.scope)
    cursor = hook.cursor
    while True:
        try:
            page = store.root.changes(cursor, bucket=bucket, limit=BATCH, housekeeping=True)
        except CursorExpired:
            head = store.head()
            _send(store, hook, {"gap": True, "changes": []}, transport)
            _advance(store, hook, head)
            return
        changes = [change for change in page.changes if change.key and change.key.startswith(prefix)]
        if changes:
            _send(store, hook, {"gap": False, "changes": [asdict(change) for change in changes]}, transport)
            deliveries.sent += len(changes)
        cursor = page.cursor
        _advance(store, hook, cursor)
        if not page.more:
            return


def deliver(store, transport=post):
    """Send each hook what it has not had. One that fails is tried again on the next run."""
    deliveries = Deliveries()
    for hook in store.root.hooks():
        try:
            _serve(store, hook, transport, deliveries)
        except OSError as error:
            deliveries.failed.append(f"{hook.id}: {error}")
    return deliveries
