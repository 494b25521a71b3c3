"""What attempts add up to: a run's totals and patterns, and how runs compare."""
