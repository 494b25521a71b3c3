import unittest

from breadcrumbs import render, trail


class StillWorks(unittest.TestCase):
    def test_absolute_path_starts_at_the_root(self):
        self.assertEqual(trail("/var/log"), ["/", "/var", "/var/log"])
        self.assertEqual(render("/var/log"), "Home > var > log")

    def test_root(self):
        self.assertEqual(trail("/"), ["/"])
