"""Figures for monitoring, in Prometheus's text format."""

from strongroom.storage import snapshots


def _line(name, value, **labels):
    if not labels:
        return f"strongroom_{name} {value}"
    inside = ",".join(f'{label}="{text}"' for label, text in sorted(labels.items()))
    return f"strongroom_{name}{{{inside}}} {value}"


def _bucket_lines(bucket):
    histories = bucket.objects.values()
    yield _line("bucket_bytes", bucket.used, bucket=bucket.name)
    yield _line("bucket_versions", sum(len(history) for history in histories), bucket=bucket.name)
    held = sum(1 for history in histories for version in history if version.held)
    yield _line("bucket_holds", held, bucket=bucket.name)
    if bucket.quota is not None:
        yield _line("bucket_quota_bytes", bucket.quota, bucket=bucket.name)


def render(store):
    with store.engine.read() as state:
        last_snapshot = max(snapshots.available(store.disk), default=0)
        lines = [
            _line("transactions_total", state.seq),
            _line("transactions_since_snapshot", state.seq - last_snapshot),
            _line("journal_files", len(store.engine.journal.segments())),
            _line("users", len(state.users)),
            _line("uploads", len(state.uploads)),
        ]
        for name in sorted(state.buckets):
            lines.extend(_bucket_lines(state.buckets[name]))
        for hook in state.hooks.values():
            lines.append(_line("hook_lag", state.seq - hook.cursor, hook=hook.id))
    return "\n".join(lines) + "\n"
