"""Plans runs, and schedules their attempts."""
