"""`scorecard grade`: the command, and its full-screen queue."""
