"""Re-reading the archive in a terminal: one attempt in full, or a search of them all."""
