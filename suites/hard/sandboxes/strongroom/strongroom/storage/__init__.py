"""What is on the disk, and how it becomes the state in memory."""
