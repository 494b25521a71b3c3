import unittest

from latency import report, summarize


class LatencyTest(unittest.TestCase):
    def test_summary(self):
        self.assertEqual(summarize([30, 10, 20]), {"count": 3, "median": 20, "worst": 30})

    def test_report(self):
        self.assertEqual(report({"/cart": [4, 8]}), "/cart: n=2, median 6 ms, worst 8 ms")
