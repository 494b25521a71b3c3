"""Lists late loans, the longest overdue first."""

from toolshed import state
from toolshed.core import fees
from toolshed.utils import describe_loan, format_money, plural, say

NAME = "overdue"
ARGUMENTS = []


def run(args):
    late = [loan for loan in state.db["loans"] if fees.days_late(loan)]
    say(f"{plural(len(late), 'loan')} overdue.")
    for loan in sorted(late, key=lambda loan: loan["due"]):
        fee = format_money(fees.late_fee(loan))
        say(f"{loan['member']}: {describe_loan(loan)}, {fee} so far")
