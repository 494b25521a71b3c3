import unittest

from pagination import footer, page, page_count


class Fixed(unittest.TestCase):
    def test_full_last_page(self):
        for total, per_page, pages in [(20, 10, 2), (7, 7, 1), (3, 1, 3), (100, 25, 4)]:
            self.assertEqual(page_count(total, per_page), pages)
            self.assertEqual(footer(total, 1, per_page), f"Page 1 of {pages}")

    def test_no_page_after_the_last_result(self):
        self.assertEqual(page(list("abcd"), 2, 2), ["c", "d"])
        with self.assertRaises(IndexError):
            page(list("abcd"), 3, 2)
