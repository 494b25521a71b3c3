import unittest
from calc import *


class Calc(unittest.TestCase):
    def test_add(self):
        assert add(2, 3) == 5
