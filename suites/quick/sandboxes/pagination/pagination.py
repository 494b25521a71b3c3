"""Splits search results into pages, numbered from 1."""


def page_count(total, per_page):
    """How many pages to offer. A search with no results still has its first page."""
    if per_page < 1:
        raise ValueError("per_page must be at least 1")
    return total // per_page + 1


def page(results, number, per_page):
    """The results on one page. A page that is not offered raises IndexError."""
    if not 1 <= number <= page_count(len(results), per_page):
        raise IndexError(f"no page {number}")
    start = (number - 1) * per_page
    return results[start : start + per_page]


def footer(total, number, per_page):
    return f"Page {number} of {page_count(total, per_page)}"
