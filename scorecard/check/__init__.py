"""Proves that a task tells right from wrong: briefly before every run, and at length for `check`."""
