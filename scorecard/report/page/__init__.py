"""The HTML pages: a report or a comparison, and the grading queue."""
