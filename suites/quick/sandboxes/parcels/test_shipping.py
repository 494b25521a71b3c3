import unittest

from shipping import quote


class ShippingTest(unittest.TestCase):
    def test_empty_order(self):
        self.assertEqual(quote({}), 0)

    def test_heavier_orders_cost_more(self):
        self.assertGreater(quote({"kettle": 3}), quote({"mug": 1}))
