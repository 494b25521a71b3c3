import unittest

from tax import receipt, tax_on


class StillWorks(unittest.TestCase):
    def test_nearest_cent(self):
        for cents, rate, tax in [(249, "5", 12), (251, "5", 13), (-249, "5", -12), (0, "5", 0), (4999, "0.01", 0)]:
            self.assertEqual(tax_on(cents, rate), tax)

    def test_tax_is_whole_cents(self):
        self.assertIsInstance(tax_on(999, "7.5"), int)

    def test_tax_is_worked_out_on_the_subtotal(self):
        self.assertEqual(receipt([108, 108, 108], "5"), {"subtotal": 324, "tax": 16, "total": 340})
