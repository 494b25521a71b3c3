"""Lends a tool to a member."""

from toolshed.core import loans
from toolshed.utils import describe_loan, say

NAME = "lend"
ARGUMENTS = ["tool", "member"]


def run(args):
    loan = loans.start(args.tool, args.member)
    say(f"Lent: {describe_loan(loan)}.")
