import unittest

from campaigns import conversion_rate, cost_per_conversion, summary


class StillWorks(unittest.TestCase):
    def test_ordinary_figures(self):
        self.assertAlmostEqual(conversion_rate(1, 3), 1 / 3)
        self.assertEqual(cost_per_conversion(9, 2), 4.5)
        self.assertEqual(summary("Mail", 8, 1, 12.5), "Mail: 12.5% converted, $12.50 each")

    def test_free_campaign_shows_its_cost(self):
        self.assertEqual(summary("Referral", 10, 5, 0), "Referral: 50.0% converted, $0.00 each")

    def test_negative_counts_are_refused(self):
        for conversions, visits in [(1, -5), (-1, 5), (-1, 0)]:
            with self.assertRaises(ValueError):
                conversion_rate(conversions, visits)
