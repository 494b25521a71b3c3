import unittest

from latency import report, summarize


class Fixed(unittest.TestCase):
    def test_summary_of_nothing(self):
        self.assertEqual(summarize([]), {"count": 0, "median": None, "worst": None})

    def test_idle_endpoint_is_reported(self):
        text = report({"/search": [9], "/admin": []})
        self.assertEqual(text, "/admin: no requests\n/search: n=1, median 9 ms, worst 9 ms")
