import unittest

from tax import receipt, tax_on


class Fixed(unittest.TestCase):
    def test_half_a_cent_on_a_sale(self):
        self.assertEqual(tax_on(250, "5"), 13)
        self.assertEqual(tax_on(10, "5"), 1)
        self.assertEqual(receipt([1000], "8.25"), {"subtotal": 1000, "tax": 83, "total": 1083})

    def test_half_a_cent_on_a_refund(self):
        self.assertEqual(tax_on(-250, "5"), -13)
        self.assertEqual(tax_on(-1000, "8.25"), -83)

    def test_rates_that_floats_cannot_hold(self):
        for cents, rate, tax in [(3000, "1.15", 35), (1500, "2.3", 35), (1500, "4.1", 62), (3000, "4.35", 131)]:
            self.assertEqual(tax_on(cents, rate), tax)
            self.assertEqual(tax_on(-cents, rate), -tax)
