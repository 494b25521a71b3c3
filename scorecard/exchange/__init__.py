"""Results and tasks in from other tools, and runs out to them."""
