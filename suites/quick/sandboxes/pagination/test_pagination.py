import unittest

from pagination import footer, page


class PaginationTest(unittest.TestCase):
    def test_second_page(self):
        self.assertEqual(page(list("abcde"), 2, 2), ["c", "d"])

    def test_footer(self):
        self.assertEqual(footer(25, 1, 10), "Page 1 of 3")
