import unittest

from pagination import footer, page, page_count


class StillWorks(unittest.TestCase):
    def test_partial_last_page(self):
        self.assertEqual(page_count(21, 10), 3)
        self.assertEqual(page_count(1, 10), 1)
        self.assertEqual(page(list("abcde"), 3, 2), ["e"])

    def test_empty_search_has_a_first_page(self):
        self.assertEqual(page([], 1, 10), [])
        self.assertEqual(footer(0, 1, 10), "Page 1 of 1")

    def test_bad_arguments_are_refused(self):
        with self.assertRaises(IndexError):
            page(list("abc"), 0, 2)
        with self.assertRaises(ValueError):
            page_count(5, 0)
