"""Plays a traffic profile, given as SECONDS:RATE phases, through the whole service."""

import random
import sys

from workqueue.broker import Broker
from workqueue.clock import ManualClock
from workqueue.gateway import Gateway
from workqueue.metrics import Metrics
from workqueue.pool import Pool
from workqueue.settings import Settings

TICK_MS = 10
REPORT_MS = 5_000


def replay(phases, settings=Settings(), seed=1):
    """Yields the time and a log line for every five seconds."""
    chance, clock, metrics = random.Random(seed), ManualClock(), Metrics()
    broker = Broker(clock, settings.max_depth, settings.lease_ms, settings.max_deliveries, settings.redelivery_ms)
    gateway = Gateway(broker, metrics, settings)
    pool = Pool(broker, metrics, settings.workers, lambda job: settings.render_ms, gateway.deliver)
    for seconds, rate in phases:
        for _ in range(seconds * 1000 // TICK_MS):
            clock.advance(TICK_MS)
            for _ in range(TICK_MS):
                if chance.random() < rate / 1000:
                    gateway.accept("invoice")
            gateway.tick()
            pool.tick()
            if clock() % REPORT_MS == 0:
                yield clock(), metrics.flush(broker.depth())


if __name__ == "__main__":
    for now, line in replay([tuple(map(int, phase.split(":"))) for phase in sys.argv[1:]]):
        print(f"{now // 1000:>4}s {line}")
