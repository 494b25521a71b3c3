from collections import Counter, defaultdict
from statistics import median_low

COUNTERS = ("requests", "ok", "failed", "enqueued", "rejected", "completed")


class Metrics:
    def __init__(self):
        self._counts = Counter()
        self._samples = defaultdict(list)

    def count(self, name):
        self._counts[name] += 1

    def observe(self, name, milliseconds):
        self._samples[name].append(milliseconds)

    def flush(self, depth):
        """The figures since the last flush, as a log line."""
        fields = [f"{name}={self._counts[name]}" for name in COUNTERS]
        fields.append(f"depth={depth}")
        fields += [f"{name}_p50={median_low(self._samples[name] or [0])}ms" for name in ("wait", "run")]
        self._counts.clear()
        self._samples.clear()
        return " ".join(fields)
