import unittest

from workqueue.replay import replay


class ReplayTest(unittest.TestCase):
    def test_ordinary_traffic_is_served(self):
        lines = [line for _, line in replay([(10, 24)])]
        self.assertEqual(len(lines), 2)
        for line in lines:
            self.assertIn(" failed=0 ", line)
