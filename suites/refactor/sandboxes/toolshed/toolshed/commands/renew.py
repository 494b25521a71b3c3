"""Extends a loan."""

from toolshed.core import loans
from toolshed.utils import describe_loan, say

NAME = "renew"
ARGUMENTS = ["tool"]


def run(args):
    loan = loans.renew(args.tool)
    say(f"Renewed: {describe_loan(loan)}.")
