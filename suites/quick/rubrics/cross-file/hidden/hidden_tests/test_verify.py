import unittest

from shipping import quote


class Fixed(unittest.TestCase):
    def test_under_a_kilogram(self):
        self.assertEqual(quote({"mug": 1}), 550)
        self.assertEqual(quote({"mug": 1, "tea": 2}), 550)

    def test_whole_kilograms(self):
        self.assertEqual(quote({"tea": 8}), 550)
        self.assertEqual(quote({"kettle": 5}), 1300)

    def test_started_kilograms(self):
        self.assertEqual(quote({"kettle": 1}), 700)
        self.assertEqual(quote({"kettle": 2, "mug": 2}), 1000)
