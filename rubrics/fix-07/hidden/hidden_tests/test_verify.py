from hidden_tests.support import BrokerCase


class Fixed(BrokerCase):
    def assert_over(self, lease):
        for action in [self.broker.extend, self.broker.fail, self.broker.ack]:
            self.assertIs(action(lease), False, action.__name__)

    def test_a_failed_job_holds_its_key_through_the_pause(self):
        self.submit("a1", "a2")
        self.broker.fail(self.take("a1"))
        self.submit("a3")
        self.take(None)
        self.clock.advance(100)
        for name in ["a1", "a2", "a3"]:
            self.assertTrue(self.broker.ack(self.take(name)))

    def test_a_stalled_job_runs_again_before_its_successor(self):
        self.submit("a1", "a2")
        self.take("a1")
        self.clock.advance(500)
        self.take("a1")
        self.take(None)

    def test_returning_jobs_keep_their_places(self):
        self.submit("x", "a1", "y", "z")
        x, a1, y = self.take("x"), self.take("a1"), self.take("y")
        for lease in [x, y, a1]:
            self.broker.fail(lease)
        self.clock.advance(100)
        for name in ["x", "a1", "y", "z"]:
            self.take(name)
        self.submit("late")
        self.clock.advance(500)
        for name in ["x", "a1", "y", "z", "late"]:
            self.take(name)

    def test_an_old_lease_cannot_touch_the_new_one(self):
        self.submit("a1", "a2")
        old = self.take("a1")
        self.clock.advance(600)
        self.take("a1")
        self.clock.advance(400)
        self.assert_over(old)
        self.take(None)
        self.clock.advance(100)
        self.assertTrue(self.broker.ack(self.take("a1")))

    def test_a_lease_is_over_before_anyone_asks_for_the_job(self):
        for action in ["ack", "fail", "extend"]:
            self.setUp()
            self.submit("a1", "a2")
            lease = self.take("a1")
            self.clock.advance(500)
            self.assertIs(getattr(self.broker, action)(lease), False, action)
            self.take("a1")

    def test_a_second_ack_does_not_free_the_key(self):
        self.submit("a1", "a2", "a3")
        first = self.take("a1")
        self.broker.ack(first)
        self.take("a2")
        self.assert_over(first)
        self.take(None)

    def test_two_leases_that_look_alike_are_told_apart(self):
        self.broker = type(self.broker)(self.clock, lease_ms=500, redelivery_ms=0)
        self.submit("a1")
        old = self.take("a1")
        self.broker.fail(old)
        new = self.take("a1")
        self.assert_over(old)
        self.assertTrue(self.broker.ack(new))

    def test_a_job_that_always_stalls_dies_and_frees_its_key(self):
        self.submit("a1", "a2")
        for _ in range(3):
            last = self.take("a1")
            self.clock.advance(500)
        self.take("a2")
        self.assert_over(last)
        self.assertEqual(self.dead(), ["a1"])

    def test_stalls_and_failures_share_the_deliveries(self):
        self.submit("a1", "a2")
        self.take("a1")
        self.clock.advance(500)
        self.broker.fail(self.take("a1"))
        self.clock.advance(200)
        self.broker.fail(self.take("a1"))
        self.take("a2")
        self.assertEqual(self.dead(), ["a1"])
