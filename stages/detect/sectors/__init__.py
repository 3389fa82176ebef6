"""What the detector knows of the clutter on each bearing."""
