class ShedError(Exception):
    """A refusal, worded for the person at the desk."""
