import unittest

from campaigns import conversion_rate, summary


class CampaignsTest(unittest.TestCase):
    def test_rate(self):
        self.assertEqual(conversion_rate(5, 20), 0.25)

    def test_summary(self):
        self.assertEqual(summary("Spring", 200, 10, 50), "Spring: 5.0% converted, $5.00 each")
