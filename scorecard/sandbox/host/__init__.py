"""The backends whose sandboxes are child processes: `bubblewrap` and `local`."""
