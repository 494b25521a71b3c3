import unittest

from breadcrumbs import render, trail


class BreadcrumbsTest(unittest.TestCase):
    def test_trail_ends_with_the_path(self):
        self.assertEqual(trail("/srv/www")[-2:], ["/srv", "/srv/www"])

    def test_render_ends_with_the_folder(self):
        self.assertTrue(render("/srv/www").endswith("srv > www"))
