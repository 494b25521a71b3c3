import unittest

from workqueue import Broker, ManualClock, QueueFull


class BrokerTest(unittest.TestCase):
    def setUp(self):
        self.clock = ManualClock()
        self.broker = Broker(self.clock, max_depth=3, lease_ms=500)

    def test_jobs_come_out_in_order(self):
        self.broker.submit("a")
        self.broker.submit("b")
        self.assertEqual([self.broker.lease("w").job.payload for _ in range(2)], ["a", "b"])

    def test_a_key_runs_one_job_at_a_time(self):
        self.broker.submit("a", key="acme")
        self.broker.submit("b", key="acme")
        first = self.broker.lease("w1")
        self.assertIsNone(self.broker.lease("w2"))
        self.broker.ack(first)
        self.assertEqual(self.broker.lease("w2").job.payload, "b")

    def test_a_stalled_job_is_delivered_again(self):
        self.broker.submit("a")
        self.broker.lease("w1")
        self.clock.advance(600)
        self.assertEqual(self.broker.lease("w2").job.deliveries, 2)

    def test_a_full_queue_refuses(self):
        for payload in "abc":
            self.broker.submit(payload)
        with self.assertRaises(QueueFull):
            self.broker.submit("d")
