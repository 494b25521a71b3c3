"""Work that an operator or cron starts."""
