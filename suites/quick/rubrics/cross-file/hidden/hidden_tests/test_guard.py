import unittest

from catalog import packing_slip
from shipping import quote


class StillWorks(unittest.TestCase):
    def test_packing_slip(self):
        self.assertEqual(packing_slip({"mug": 2, "tea": 1}), "2 x Stoneware mug\n1 x Loose tea\nNet weight: 825 g")

    def test_nothing_to_post(self):
        self.assertEqual(quote({}), 0)

    def test_unknown_product(self):
        with self.assertRaises(KeyError):
            quote({"spoon": 1})
