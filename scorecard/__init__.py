"""Find out whether a new model is better at your work."""
