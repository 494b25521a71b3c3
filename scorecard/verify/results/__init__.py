"""Reads what test runners report."""
