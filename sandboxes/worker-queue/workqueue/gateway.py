"""The web tier's side: a request waits here for its rendered invoice."""

from dataclasses import dataclass

from workqueue.broker import QueueFull


@dataclass
class Request:
    payload: object
    tries: int = 0
    due_at: int = 0


class Gateway:
    def __init__(self, broker, metrics, settings):
        self.broker = broker
        self.metrics = metrics
        self.settings = settings
        self._pending = {}
        self._paused = []

    def accept(self, payload):
        self.metrics.count("requests")
        self._send(Request(payload))

    def deliver(self, job):
        if self._pending.pop(job.id, None) is not None:
            self.metrics.count("ok")

    def tick(self):
        now = self.broker.clock()
        for job_id in [job_id for job_id, request in self._pending.items() if request.due_at <= now]:
            self._pause(self._cancel(job_id))
        ready = [request for request in self._paused if request.due_at <= now]
        self._paused = [request for request in self._paused if request.due_at > now]
        for request in ready:
            self._send(request)

    def _send(self, request):
        request.tries += 1
        try:
            job = self.broker.submit(request.payload)
        except QueueFull:
            self.metrics.count("rejected")
            self._pause(request)
            return
        self.metrics.count("enqueued")
        request.due_at = self.broker.clock() + self.settings.request_timeout_ms
        self._pending[job.id] = request

    def _cancel(self, job_id):
        return self._pending.pop(job_id)

    def _pause(self, request):
        if request.tries >= self.settings.request_tries:
            self.metrics.count("failed")
            return
        request.due_at = self.broker.clock() + self.settings.request_pause_ms
        self._paused.append(request)
