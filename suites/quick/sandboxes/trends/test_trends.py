import unittest

from trends import describe, percent_change


class TrendsTest(unittest.TestCase):
    def test_no_movement(self):
        self.assertEqual(describe(40, 40), "flat")

    def test_a_rise_is_positive(self):
        self.assertGreater(percent_change(10, 12), 0)
