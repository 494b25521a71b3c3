import unittest

from campaigns import conversion_rate, cost_per_conversion, summary


class Fixed(unittest.TestCase):
    def test_rate_without_visits(self):
        self.assertEqual(conversion_rate(0, 0), 0.0)
        self.assertEqual(conversion_rate(2, 0), 0.0)

    def test_cost_without_conversions(self):
        self.assertIsNone(cost_per_conversion(80, 0))
        self.assertIsNone(cost_per_conversion(0, 0))

    def test_summary_of_a_new_campaign(self):
        self.assertEqual(summary("Launch", 0, 0, 0), "Launch: 0.0% converted, n/a each")
        self.assertEqual(summary("Radio", 340, 0, 99), "Radio: 0.0% converted, n/a each")
