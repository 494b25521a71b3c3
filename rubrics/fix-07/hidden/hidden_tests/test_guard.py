from hidden_tests.support import BrokerCase
from workqueue import QueueFull
from workqueue.replay import replay


class StillWorks(BrokerCase):
    def test_other_keys_pass_a_busy_one(self):
        self.submit("a1", "a2", "x", "y", "b1")
        first = self.take("a1")
        for name in ["x", "y", "b1", None]:
            self.take(name)
        self.assertTrue(self.broker.ack(first))
        self.take("a2")

    def test_other_jobs_pass_one_that_is_pausing(self):
        self.submit("a1", "x", "y", "b1")
        self.broker.fail(self.take("a1"))
        self.broker.fail(self.take("x"))
        self.take("y")
        self.take("b1")

    def test_zero_is_a_key(self):
        self.broker.submit("first", key=0)
        self.broker.submit("second", key=0)
        self.take("first")
        self.take(None)

    def test_pauses_double_until_the_job_is_dead(self):
        self.submit("x")
        for pause in [100, 200]:
            self.assertTrue(self.broker.fail(self.take("x")))
            self.clock.advance(pause - 1)
            self.take(None)
            self.clock.advance(1)
        self.broker.fail(self.take("x"))
        self.assertEqual((self.dead(), self.broker.depth()), (["x"], 0))

    def test_an_extended_lease_lasts(self):
        self.submit("x")
        lease = self.take("x")
        for _ in range(3):
            self.clock.advance(499)
            self.take(None)
            self.assertTrue(self.broker.extend(lease))
        self.assertTrue(self.broker.ack(lease))
        self.assertFalse(self.broker.ack(lease))

    def test_depth_counts_waiting_jobs_only(self):
        self.submit(*["a1"] * 50)
        with self.assertRaises(QueueFull):
            self.submit("x")
        lease = self.take("a1")
        self.submit("x")
        self.assertTrue(self.broker.fail(lease))
        self.assertEqual(self.broker.depth(), 51)

    def test_ordinary_traffic_is_served(self):
        [(_, line)] = replay([(5, 24)])
        self.assertIn(" failed=0 ", line)
        self.assertNotIn(" ok=0 ", line)
