import unittest

from trends import describe, percent_change


class StillWorks(unittest.TestCase):
    def test_start_from_zero(self):
        self.assertIsNone(percent_change(0, 5))
        self.assertEqual(describe(0, 5), "new")

    def test_flat(self):
        self.assertEqual(describe(-7, -7), "flat")

    def test_direction_from_a_loss(self):
        self.assertGreater(percent_change(-100, -50), 0)
        self.assertLess(percent_change(-50, -100), 0)
        self.assertEqual(describe(-100, 100), "up 200.0%")
