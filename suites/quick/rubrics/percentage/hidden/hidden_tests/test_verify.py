import unittest

from trends import describe, percent_change


class Fixed(unittest.TestCase):
    def test_rise(self):
        self.assertEqual(describe(80, 100), "up 25.0%")
        self.assertAlmostEqual(percent_change(3, 7), 400 / 3)

    def test_fall(self):
        self.assertEqual(describe(200, 150), "down 25.0%")
        self.assertAlmostEqual(percent_change(50, -25), -150)

    def test_fall_to_zero(self):
        self.assertEqual(describe(60, 0), "down 100.0%")
