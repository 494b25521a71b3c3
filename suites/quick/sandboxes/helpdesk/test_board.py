import unittest

from board import rows, workload
from models import Agent, Ticket


class BoardTest(unittest.TestCase):
    def test_row(self):
        self.assertEqual(rows([Ticket(1, "VPN down", Agent("desk1", "network"))]), ["#1 VPN down - desk1 (network)"])

    def test_workload(self):
        agent = Agent("desk1", "network")
        self.assertEqual(workload([Ticket(1, "VPN down", agent), Ticket(2, "Slow wifi", agent)]), {"desk1": 2})
