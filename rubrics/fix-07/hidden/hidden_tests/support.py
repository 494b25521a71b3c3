import unittest

from workqueue import Broker, ManualClock


class BrokerCase(unittest.TestCase):
    def setUp(self):
        self.clock = ManualClock()
        self.broker = Broker(self.clock, max_depth=50, lease_ms=500, max_deliveries=3, redelivery_ms=100)

    def submit(self, *names):
        """A name such as "a1" has the key "a"; a name without a digit has none."""
        for name in names:
            self.broker.submit(name, key=name[0] if name[-1].isdigit() else None)

    def take(self, expected):
        lease = self.broker.lease("worker")
        self.assertEqual(lease and lease.job.payload, expected)
        return lease

    def dead(self):
        return [job.payload for job in self.broker.dead]
