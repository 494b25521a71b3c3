import unittest

from status import Status
from tracking import label, page


class Fixed(unittest.TestCase):
    def test_returned_has_a_label(self):
        self.assertEqual(label(Status.RETURNED), "Returned to us")

    def test_returned_is_a_past_order(self):
        sections = page({"B7": Status.RETURNED, "B8": Status.SHIPPED})
        self.assertEqual(sections, {"current": ["B8: On its way"], "past": ["B7: Returned to us"]})
