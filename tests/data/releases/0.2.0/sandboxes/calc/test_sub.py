import unittest
from calc import *


class Calc(unittest.TestCase):
    def test_sub(self):
        assert sub(5, 3) == 2
