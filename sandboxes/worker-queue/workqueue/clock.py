class ManualClock:
    """A clock for tests and replays. Call it for the time in milliseconds."""

    def __init__(self, now=0):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, milliseconds):
        self.now += milliseconds
