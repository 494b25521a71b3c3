"""Holds jobs until a worker has finished them."""

import itertools
from dataclasses import dataclass


class QueueFull(Exception):
    pass


@dataclass
class Job:
    id: int
    payload: object
    key: object
    submitted_at: int
    deliveries: int = 0
    not_before: int = 0


@dataclass
class Lease:
    job: Job
    worker: str
    expires_at: int


class Broker:
    def __init__(self, clock, max_depth=400, lease_ms=30_000, max_deliveries=3, redelivery_ms=1_000):
        self.clock = clock
        self.max_depth = max_depth
        self.lease_ms = lease_ms
        self.max_deliveries = max_deliveries
        self.redelivery_ms = redelivery_ms
        self.dead = []
        self._ids = itertools.count(1)
        self._waiting = []
        self._leases = {}
        self._busy_keys = set()

    def depth(self):
        """How many jobs wait, whether or not they may run yet."""
        return len(self._waiting)

    def submit(self, payload, key=None):
        """Adds a job and returns it. Any hashable value but None is a key."""
        if self.depth() >= self.max_depth:
            raise QueueFull(f"{self.max_depth} jobs are waiting")
        job = Job(next(self._ids), payload, key, self.clock())
        self._waiting.append(job)
        return job

    def lease(self, worker):
        """Lends a job to a worker for `lease_ms`. Returns None when no job may run."""
        self._reclaim()
        now = self.clock()
        for index, job in enumerate(self._waiting):
            if job.not_before > now or job.key in self._busy_keys:
                continue
            del self._waiting[index]
            job.deliveries += 1
            if job.key is not None:
                self._busy_keys.add(job.key)
            self._leases[job.id] = Lease(job, worker, now + self.lease_ms)
            return self._leases[job.id]
        return None

    def ack(self, lease):
        """Marks the job as done. Returns whether the lease was still good."""
        return self._close(lease)

    def fail(self, lease):
        """Gives the job back, to run again after a pause that doubles each time."""
        if not self._close(lease):
            return False
        job = lease.job
        if job.deliveries >= self.max_deliveries:
            self.dead.append(job)
        else:
            job.not_before = self.clock() + self.redelivery_ms * 2 ** (job.deliveries - 1)
            self._waiting.append(job)
        return True

    def extend(self, lease):
        """Keeps the job for another `lease_ms` from now."""
        if lease.job.id not in self._leases:
            return False
        self._leases[lease.job.id].expires_at = self.clock() + self.lease_ms
        return True

    def _close(self, lease):
        self._busy_keys.discard(lease.job.key)
        return self._leases.pop(lease.job.id, None) is not None

    def _reclaim(self):
        for lease in list(self._leases.values()):
            if lease.expires_at < self.clock():
                self._close(lease)
                self._waiting.append(lease.job)
