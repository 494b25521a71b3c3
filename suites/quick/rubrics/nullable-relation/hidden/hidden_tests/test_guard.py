import unittest

from board import rows, workload
from models import Agent, Ticket


class StillWorks(unittest.TestCase):
    def test_agent_without_a_team(self):
        tickets = [Ticket(3, "Reset password", Agent("temp1"))]
        self.assertEqual(rows(tickets), ["#3 Reset password - temp1"])
        self.assertEqual(workload(tickets), {"temp1": 1})

    def test_closed_tickets_are_left_out(self):
        tickets = [Ticket(1, "Done", Agent("desk1", "network"), closed=True), Ticket(2, "Spam", closed=True)]
        self.assertEqual(rows(tickets), [])
        self.assertEqual(workload(tickets), {})

    def test_oldest_first(self):
        agent = Agent("desk1", "network")
        tickets = [Ticket(10, "B", agent), Ticket(2, "A", agent)]
        self.assertEqual(rows(tickets), ["#2 A - desk1 (network)", "#10 B - desk1 (network)"])
