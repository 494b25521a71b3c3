"""The verdict on an agent's changes."""
