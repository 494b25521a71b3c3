import unittest

from status import Status
from tracking import label, page


class StillWorks(unittest.TestCase):
    def test_other_statuses(self):
        sections = page({1: Status.PLACED, 2: Status.SHIPPED, 3: Status.DELIVERED, 4: Status.CANCELLED})
        self.assertEqual(sections["current"], ["1: Being packed", "2: On its way"])
        self.assertEqual(sections["past"], ["3: Delivered", "4: Cancelled"])

    def test_anything_else_is_refused(self):
        for value in ["lost", None]:
            with self.assertRaises(ValueError):
                label(value)
