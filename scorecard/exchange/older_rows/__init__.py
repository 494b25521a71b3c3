"""Imports result rows that another script wrote, as runs."""
