import unittest

from status import Status
from tracking import label, page


class TrackingTest(unittest.TestCase):
    def test_label(self):
        self.assertEqual(label(Status.SHIPPED), "On its way")

    def test_page(self):
        self.assertEqual(page({"A1": Status.PLACED}), {"current": ["A1: Being packed"], "past": []})
