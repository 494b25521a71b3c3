"""Sales tax. Amounts are whole cents, and a negative amount is a refund."""


def tax_on(cents, rate):
    """Tax in whole cents. The rate is a percentage as text, such as "8.25"."""
    return round(cents * float(rate) / 100)


def receipt(lines, rate):
    """Totals for a list of amounts. Tax is worked out once, on the subtotal."""
    subtotal = sum(lines)
    tax = tax_on(subtotal, rate)
    return {"subtotal": subtotal, "tax": tax, "total": subtotal + tax}
