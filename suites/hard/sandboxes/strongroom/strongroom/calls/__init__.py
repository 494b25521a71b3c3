"""The calls that a session offers, by subject."""
