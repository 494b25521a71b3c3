"""Trees of files by digest, their store, tar archives and patches."""
