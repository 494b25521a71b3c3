"""Addresses for blog posts."""

import re
import unicodedata


def slugify(title):
    """Lower-case ASCII words joined by hyphens. Accents and apostrophes are dropped."""
    text = unicodedata.normalize("NFKD", title).lower()
    text = "".join(char for char in text if not unicodedata.combining(char) and char not in "'\u2019")
    return re.sub(r"[^a-z0-9]", "-", text) or "untitled"


def unique_slug(title, taken):
    """The title's slug, numbered from 2 if it is already taken."""
    base = slug = slugify(title)
    number = 2
    while slug in taken:
        slug = f"{base}-{number}"
        number += 1
    return slug
