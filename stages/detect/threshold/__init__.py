"""What counts as clutter, and the threshold that follows from it."""
