import unittest

from breadcrumbs import render, trail


class Fixed(unittest.TestCase):
    def test_relative_path(self):
        self.assertEqual(trail("docs/api"), ["docs", "docs/api"])
        self.assertEqual(trail("a/b/c/d"), ["a", "a/b", "a/b/c", "a/b/c/d"])
        self.assertEqual(render("img/icons"), "img > icons")

    def test_single_name(self):
        self.assertEqual(trail("notes"), ["notes"])

    def test_empty_path(self):
        self.assertEqual(trail(""), [])
