"""Checks that the agent never sees."""
