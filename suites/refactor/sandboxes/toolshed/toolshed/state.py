"""What the running command works on. `cli.main` fills it in."""

db = None
today = None
out = None
