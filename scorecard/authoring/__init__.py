"""Making tasks and checking that they are sound: `init`, `new`, `check`, and Harbor imports."""
