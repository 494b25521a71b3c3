import unittest

from latency import report, summarize


class StillWorks(unittest.TestCase):
    def test_even_count(self):
        self.assertEqual(summarize([7, 1, 2, 100]), {"count": 4, "median": 4.5, "worst": 100})

    def test_instant_responses_are_requests(self):
        self.assertEqual(summarize([0, 0]), {"count": 2, "median": 0, "worst": 0})
        self.assertEqual(report({"/logo": [0, 0, 3]}), "/logo: n=3, median 0 ms, worst 3 ms")
        self.assertIn("n=2", report({"/logo": [0, 0]}))

    def test_samples_keep_their_order(self):
        samples = [3, 1, 2]
        summarize(samples)
        self.assertEqual(samples, [3, 1, 2])
