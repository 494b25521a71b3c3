import unittest

from tax import receipt, tax_on


class TaxTest(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(tax_on(2000, "8.25"), 165)
        self.assertEqual(tax_on(1999, "20"), 400)

    def test_receipt(self):
        self.assertEqual(receipt([400, 600], "5"), {"subtotal": 1000, "tax": 50, "total": 1050})
