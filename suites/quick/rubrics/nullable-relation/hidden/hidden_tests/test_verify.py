import unittest

from board import rows, workload
from models import Agent, Ticket


class Fixed(unittest.TestCase):
    def test_unassigned_ticket_is_listed(self):
        tickets = [Ticket(9, "New laptop"), Ticket(4, "No sound", Agent("desk2", "hardware"))]
        self.assertEqual(rows(tickets), ["#4 No sound - desk2 (hardware)", "#9 New laptop - unassigned"])

    def test_unassigned_ticket_is_nobodys_work(self):
        tickets = [Ticket(9, "New laptop", None), Ticket(4, "No sound", Agent("desk2", "hardware"))]
        self.assertEqual(workload(tickets), {"desk2": 1})
        self.assertEqual(workload(tickets[:1]), {})
