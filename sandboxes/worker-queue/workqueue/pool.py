"""Workers that each run one job at a time."""


class Pool:
    def __init__(self, broker, metrics, size, duration_of, on_result):
        self.broker = broker
        self.metrics = metrics
        self.duration_of = duration_of
        self.on_result = on_result
        self.running = {f"worker-{number}": None for number in range(1, size + 1)}

    def tick(self):
        for worker in self.running:
            self._finish(worker)
            if self.running[worker] is None:
                self._start(worker)

    def _start(self, worker):
        lease = self.broker.lease(worker)
        if lease is None:
            return
        now = self.broker.clock()
        self.metrics.observe("wait", now - lease.job.submitted_at)
        self.running[worker] = (lease, now, now + self.duration_of(lease.job))

    def _finish(self, worker):
        if self.running[worker] is None:
            return
        lease, started_at, ends_at = self.running[worker]
        now = self.broker.clock()
        if now < ends_at:
            return
        self.running[worker] = None
        if self.broker.ack(lease):
            self.metrics.count("completed")
            self.metrics.observe("run", now - started_at)
            self.on_result(lease.job)
